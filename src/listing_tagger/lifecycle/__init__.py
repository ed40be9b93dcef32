"""A version from training to retirement: its labels, measures, gate, store and drift."""
