"""The options that the Kafka commands share."""

from typing import Annotated

from cyclopts import Parameter, validators

from listing_tagger.serving.decoding import DecodingSettings
from listing_tagger.streams.settings import KafkaSettings

KafkaOptions = Annotated[KafkaSettings, Parameter(name="*", group="Kafka")]
LOCAL_KAFKA = KafkaSettings()
Decoding = Annotated[DecodingSettings, Parameter(name="*", group="Reading records")]
DEFAULT_DECODING = DecodingSettings()
Flag = Annotated[bool, Parameter(negative=())]
Workers = Annotated[
    int,
    Parameter(
        help="Processes to tag with. Each needs a core and a partition.",
        validator=validators.Number(gte=1),
    ),
]
