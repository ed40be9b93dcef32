"""Every speed and memory figure, each beside its peer from the same run."""
