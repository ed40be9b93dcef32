"""Apache Kafka on loopback, for the demo, the tests and trying things out."""

from listing_tagger.streams.broker.cluster import LocalKafka, free_ports

__all__ = ["LocalKafka", "free_ports"]
