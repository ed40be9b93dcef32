"""Metrics, health and drift of the workers and of the retrainer."""
