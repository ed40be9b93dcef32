"""Reads Avro and Protobuf records with the schema that each one names."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from listing_tagger.errors import UserError
from listing_tagger.serving.decoding.failures import Reason, Unusable
from listing_tagger.serving.decoding.registry_client import RegistryClient
from listing_tagger.serving.decoding.settings import DecodingSettings

MAX_SCHEMA_ID = 2**31 - 1


class Registry:
    def __init__(self, settings: DecodingSettings) -> None:
        self._client = RegistryClient(settings)
        self._avro = AvroDeserializer(self._client)
        # A client caches a schema in the form first asked for, and Protobuf needs the compiled one.
        self._protobuf_client = RegistryClient(settings)
        self._protobuf = cache(self._protobuf_deserialiser)

    def is_json(self, schema_id: int) -> bool:
        return self._schema_type(schema_id) == "JSON"

    def deserialise(self, schema_id: int, record: bytes) -> Any:
        """The record as dicts, lists, strings and numbers."""
        try:
            if self._schema_type(schema_id) == "PROTOBUF":
                return self._read_protobuf(schema_id, record)
            # Avro's decimals and UUIDs become text.
            return msgspec.to_builtins(self._avro(record))
        except (Unusable, UserError):
            raise
        except Exception as error:
            # On damaged bytes the parsers raise anything from EOFError to IndexError.
            raise Unusable(
                Reason.MALFORMED, f"the record does not fit schema {schema_id}: {error!r}"
            ) from None

    def _schema_type(self, schema_id: int) -> str:
        if schema_id > MAX_SCHEMA_ID:
            raise Unusable(Reason.UNKNOWN_SCHEMA, f"{schema_id} is too large to be a schema id")
        return self._client.get_schema(schema_id).schema_type

    def _read_protobuf(self, schema_id: int, record: bytes) -> dict[str, Any]:
        frame = SchemaId("PROTOBUF")
        frame.from_bytes(io.BytesIO(record))
        message = self._protobuf(schema_id, *frame.message_indexes or ())(record)
        return MessageToDict(message, preserving_proto_field_name=True)

    def _protobuf_deserialiser(self, schema_id: int, *message_indexes: int) -> Callable[..., Any]:
        """ProtobufDeserializer wants a generated class, so build one from the writer's schema."""
        schema = self._protobuf_client.get_schema(schema_id, fmt="serialized")
        resolver = ProtobufDeserializer(Empty, schema_registry_client=self._protobuf_client)
        file, pool = resolver._get_parsed_schema(schema)
        message = resolver._get_message_desc(
            pool, pool.FindFileByName(file.name), list(message_indexes)
        )
        return ProtobufDeserializer(GetMessageClass(message))
