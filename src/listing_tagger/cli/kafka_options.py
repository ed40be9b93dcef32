"""The options that every Kafka command takes."""

from typing import Annotated

from cyclopts import Parameter

from listing_tagger.streams.settings import KafkaSettings

KafkaOptions = Annotated[KafkaSettings, Parameter(name="*", group="Kafka", negative=())]
LOCAL_KAFKA = KafkaSettings()
