"""`serve` beside the servers that a team would otherwise write."""
