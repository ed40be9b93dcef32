"""Arrays in, predictions out: both ensembles, their training and their store."""
