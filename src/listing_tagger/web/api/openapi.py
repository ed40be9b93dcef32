"""The OpenAPI document, made from the types that the API reads and writes."""

from importlib.metadata import version
from typing import Any

import msgspec

from listing_tagger import events
from listing_tagger.serving.decoding import OPTIONAL_FIELDS
from listing_tagger.serving.explanation import Explanation
from listing_tagger.web.access import JSON, Error
from listing_tagger.web.api.answers import MAX_LISTINGS, Failure
from listing_tagger.web.api.backend import FOUND_BY_DEFAULT, Categories, Version

LONGEST_QUERY = 500
MOST_FOUND = 100_000

Schema = dict[str, Any]

_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "The origin or the host name is not allowed.",
    "413": "The body is too large.",
    "422": "A field or a parameter cannot be used, or the list is too long.",
    "503": "The server is overloaded. Try again.",
}


def document(needs_token: bool, explains: bool) -> Schema:
    result = _any_of(_ref("Result"), _ref("Failure"))
    # A list is taken whatever its items are, and each that cannot be used gets a Failure.
    item = _any_of(_ref("Listing"), {"description": "Anything else gets a Failure."})
    text = {"type": "string", "maxLength": LONGEST_QUERY}
    limit = {"type": "integer", "minimum": 1, "maximum": MOST_FOUND}
    paths = {
        "/v1/tag": _operation(
            "tag",
            "The category and the title advice for a listing, or for each of a list.",
            _any_of(_ref("Result"), {"type": "array", "items": result}),
            _any_of(_ref("Listing"), {"type": "array", "items": item, "maxItems": MAX_LISTINGS}),
        ),
        "/v1/taxonomy": _operation(
            "taxonomy",
            "Every category, or those that match a search.",
            _ref("Categories"),
            q=("Words or parts of words in a category's path, or its id.", text),
            limit=(f"The most to give. A search gives {FOUND_BY_DEFAULT} by default.", limit),
        ),
        "/v1/version": _operation("version", "The version being served.", _ref("Version")),
    }
    if explains:
        levels = f"^[^>]*(>[^>]*){{0,{events.MAX_PATH_DEPTH - 1}}}$"
        paths["/v1/explain"] = _operation(
            "explain",
            "Why a listing gets its category.",
            _ref("Explanation"),
            _ref("Listing"),
            why_not=("A path joined by >, or an id, that lost.", text | {"pattern": levels}),
        )
    token = {"token": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "listing-tagger", "version": version("listing-tagger")},
        "paths": paths,
        "security": [{"token": []}] if needs_token else [],
        "components": {"schemas": _schemas(), "securitySchemes": token},
    }


def _operation(
    name: str, summary: str, answer: Schema, body: Schema | None = None, **query: tuple[str, Schema]
) -> Schema:
    def content(schema: Schema) -> Schema:
        return {"content": {JSON: {"schema": schema}}}

    refusals = {
        code: {"description": why} | content(_ref("Error")) for code, why in _REFUSALS.items()
    }
    operation = {
        "operationId": name,
        "summary": summary,
        "parameters": [
            {"name": key, "in": "query", "description": meaning, "schema": schema}
            for key, (meaning, schema) in query.items()
        ],
        "responses": {"200": {"description": "The answer."} | content(answer)} | refusals,
    }
    if body is None:
        return {"get": operation}
    return {"post": operation | {"requestBody": {"required": True} | content(body)}}


def _schemas() -> dict[str, Schema]:
    types = events.Listing, events.Result, Failure, Explanation, Categories, Version, Error
    _, schemas = msgspec.json.schema_components(types, ref_template=_ref("{name}")["$ref"])
    for schema in schemas.values():
        schema.pop("description", None)  # Docstrings speak to Python programmers.
    result = schemas["Result"]["properties"]
    result["category"] = _any_of(result["category"], {"type": "null"})

    listing = schemas["Listing"]
    listing |= {"required": ["title"], "examples": [{"title": "Wireless Optical Mouse"}]}
    fields = listing["properties"]
    fields["id"] = {"type": ["string", "number", "null"], "maxLength": events.MAX_ID_LENGTH}
    fields["title"] = {"type": ["string", "number"], "maxLength": events.MAX_TITLE_LENGTH}
    for name in OPTIONAL_FIELDS:
        fields[name]["anyOf"].append({"description": "A value that makes no sense is left unread."})
    return schemas


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}
