"""Apache Kafka on loopback, for the demo, the tests and trying things out."""

from listing_tagger.streams.broker.cluster import LocalKafka

__all__ = ["LocalKafka"]
