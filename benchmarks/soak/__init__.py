"""Exactly-once under faults, in the manner of Kafka's own transactions test."""
