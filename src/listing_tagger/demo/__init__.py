"""The whole system on one machine, to watch."""
