"""What every Kafka command stands on: clients, topics, offsets and transactions."""
