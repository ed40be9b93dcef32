"""Finds the schema that a record names, with each failure sorted by whose fault it is."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from listing_tagger.errors import UserError
from listing_tagger.serving.decoding import avro, protobuf
from listing_tagger.serving.decoding.failures import Reason, RegistryUnavailable, Unusable

MAX_SCHEMA_ID = 2**31 - 1
# How long an id that the registry lacks is not asked for again, and how many are remembered.
UNKNOWN_FOR_SECONDS = 30
_MOST_UNKNOWN = 100_000

# The worker does the retrying, so that it goes on polling Kafka meanwhile.
_DEFAULTS = {"timeout": 4, "max.retries": 0}
_NUMERIC = ("timeout", "retries", "capacity", ".ms", ".sec")

# No such subject, version or schema. A bare 404 comes from a wrong URL or a proxy.
_NOT_REGISTERED = (40401, 40402, 40403)

_LOGIN_IN_URL = re.compile(r"(?<=//)([^/]*)@")


Reader = Callable[[bytes], Any]


class Registry:
    def __init__(self, url: str, options: Sequence[str]) -> None:
        self._client = _client(url, options)
        # A client caches a schema in the form first asked for, and Protobuf's may come compiled.
        self._protobuf_client = _client(url, options)
        self._readers: dict[int, Reader | None] = {}
        self._unknown: dict[int, str] = {}
        self._forget_at = 0.0

    def is_json(self, schema_id: int) -> bool:
        return self._reader(schema_id) is None

    def deserialise(self, schema_id: int, record: bytes) -> Any:
        """An Avro or Protobuf record as mappings, lists, strings and numbers."""
        read = self._reader(schema_id)
        assert read
        try:
            return read(record)
        except Unusable:
            raise
        except Exception as error:
            # On damaged bytes the parsers raise anything from EOFError to IndexError.
            raise Unusable(
                Reason.MALFORMED, f"the record does not fit schema {schema_id}: {error!r}"
            ) from None

    def _reader(self, schema_id: int) -> Reader | None:
        if schema_id in self._readers:
            return self._readers[schema_id]
        if time.monotonic() > self._forget_at or len(self._unknown) > _MOST_UNKNOWN:
            self._unknown.clear()
            self._forget_at = time.monotonic() + UNKNOWN_FOR_SECONDS
        if schema_id in self._unknown:
            raise Unusable(Reason.UNKNOWN_SCHEMA, self._unknown[schema_id])
        try:
            return self._readers.setdefault(schema_id, self._new_reader(schema_id))
        except Unusable as refusal:
            self._unknown[schema_id] = refusal.detail
            raise
        except RegistryUnavailable:
            # The batch will be read again. Under a rate limit it ends only if answers are kept.
            self._forget_at = time.monotonic() + UNKNOWN_FOR_SECONDS
            raise

    def _new_reader(self, schema_id: int) -> Reader | None:
        if schema_id > MAX_SCHEMA_ID:
            raise Unusable(Reason.UNKNOWN_SCHEMA, f"{schema_id} is too large to be a schema id")
        with _sorted_failures():
            schema = self._client.get_schema(schema_id)
            if schema.schema_type == "JSON":
                return None
            if schema.schema_type == "PROTOBUF":
                schema = self._protobuf_client.get_schema(schema_id, fmt="serialized")
                make, imports = protobuf.reader, _references(self._protobuf_client, schema)
            else:
                make, imports = avro.reader, _references(self._client, schema)
        try:
            return make(schema, imports)
        except OSError:
            raise  # This machine is at fault, as when it has no temporary folder.
        except Exception as error:
            raise Unusable(
                Reason.UNKNOWN_SCHEMA, f"schema {schema_id} cannot be read: {error!r}"
            ) from None


def _references(client: SchemaRegistryClient, schema: Schema) -> dict[str, Schema]:
    """The schemas that this one needs, by name, each after those that it needs in turn."""
    found: dict[str, Schema] = {}
    form = "serialized" if schema.schema_type == "PROTOBUF" else None
    for reference in schema.references or ():
        name = reference.name or ""
        if not protobuf.BUILT_IN.fullmatch(name):
            subject, version = reference.subject or "", reference.version or -1
            needed = client.get_version(subject, version, deleted=True, fmt=form).schema
            found |= _references(client, needed) | {name: needed}
    return found


def _client(url: str, options: Sequence[str]) -> SchemaRegistryClient:
    try:
        return SchemaRegistryClient(_DEFAULTS | dict(map(_option, options)) | _address(url))
    except (OSError, TypeError, ValueError) as error:
        raise UserError(f"A --schema-registry-option is wrong: {error}.") from None


def _address(urls: str) -> dict[str, str]:
    """Takes any login out of the URLs, because the HTTP client logs them."""
    if not all(url.strip().startswith(("http://", "https://")) for url in urls.split(",")):
        raise UserError("--schema-registry-url must start with https:// or http://.")
    address = {"url": _LOGIN_IN_URL.sub("", urls)}
    if login := _LOGIN_IN_URL.search(urls):
        address["basic.auth.user.info"] = unquote(login[1])
    return address


def _option(pair: str) -> tuple[str, str | int]:
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise ValueError("write it as NAME=VALUE")
    return name, int(value) if name.endswith(_NUMERIC) else value


@contextmanager
def _sorted_failures() -> Iterator[None]:
    """Only the registry's own word that it lacks a schema counts against a record."""
    try:
        yield
    except SchemaRegistryError as error:
        if error.error_code in _NOT_REGISTERED:
            raise Unusable(Reason.UNKNOWN_SCHEMA, error.error_message) from None
        if error.http_status_code in (401, 403):
            raise UserError(
                f"The Schema Registry refused the login (HTTP {error.http_status_code}). "
                "Give --schema-registry-option basic.auth.user.info=USER:PASSWORD."
            ) from None
        raise _unavailable(f"HTTP {error.http_status_code}") from None
    except Exception as error:
        raise _unavailable(f"{type(error).__name__}: {error}") from None


def _unavailable(cause: str) -> RegistryUnavailable:
    return RegistryUnavailable(
        f"The Schema Registry gave no schema ({cause}). "
        "Check that it is running, and --schema-registry-url."
    )
