"""JSON Schemas of the events, made from the types that read and write them."""

from typing import Any

import msgspec

from listing_tagger import events
from listing_tagger.lifecycle.decision import Decision
from listing_tagger.streams.retraining.triggers import Trigger

EVENT_TYPES: dict[str, type] = {
    "listing": events.Listing,
    "label": events.Label,
    "category": events.CategoryEvent,
    "quality": events.QualityEvent,
    "trigger": Trigger,
    "decision": Decision,
}

_GRADE = {"enum": [0, 1, None]}
# What the input types check in __post_init__, where msgspec cannot see it.
_INPUT_LIMITS: dict[str, dict[str, Any]] = {
    "id": {"minLength": 1, "maxLength": events.MAX_ID_LENGTH},
    "title": {"maxLength": events.MAX_TITLE_LENGTH},
    "description": {"maxLength": events.MAX_DESCRIPTION_LENGTH},
    "brand": {"maxLength": events.MAX_TITLE_LENGTH},
    "seller_category": {"maxLength": events.MAX_TITLE_LENGTH},
    "currency": {"maxLength": events.MAX_CODE_LENGTH},
    "country": {"maxLength": events.MAX_CODE_LENGTH},
    "category": {"maxItems": events.MAX_PATH_DEPTH},
    "group_id": {"maxLength": events.MAX_ID_LENGTH},
    "clarity": _GRADE,
    "conciseness": _GRADE,
}


def json_schema(name: str) -> dict[str, Any]:
    kind = EVENT_TYPES[name]
    definitions = msgspec.json.schema(kind)["$defs"]
    for definition in definitions.values():
        definition.pop("description", None)  # Docstrings speak to Python programmers.
    schema = definitions.pop(kind.__name__)
    if issubclass(kind, events.Listing):
        for field, constraints in schema["properties"].items():
            constraints.update(_INPUT_LIMITS.get(field, {}))
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | schema | ({"$defs": definitions} if definitions else {})
