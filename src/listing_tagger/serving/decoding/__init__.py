"""From a record's bytes to a listing or a label, or to the reason why there is none."""

from listing_tagger.serving.decoding.decoder import Decoder, DecodingSettings
from listing_tagger.serving.decoding.failures import Deleted, Reason, RegistryUnavailable, Unusable
from listing_tagger.serving.decoding.fields import OPTIONAL_FIELDS, FieldReader

__all__ = [
    "OPTIONAL_FIELDS",
    "Decoder",
    "DecodingSettings",
    "Deleted",
    "FieldReader",
    "Reason",
    "RegistryUnavailable",
    "Unusable",
]
