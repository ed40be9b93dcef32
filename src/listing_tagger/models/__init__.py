"""Arrays in, predictions out: both ensembles and their training."""
