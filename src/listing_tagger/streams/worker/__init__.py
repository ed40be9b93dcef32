"""The workers behind `run` and `replay`."""
