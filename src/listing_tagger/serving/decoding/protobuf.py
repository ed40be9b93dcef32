"""Reads Protobuf records with their writer's schema, and so with no generated classes."""

import base64
import importlib
import io
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from listing_tagger.serving.decoding.cells import MAX_PARTS
from listing_tagger.serving.decoding.prices import decimal_of

# The registry takes these files as known, and holds no copy of them.
BUILT_IN = re.compile(r"(?:google/protobuf|google/type|confluent|confluent/types?)/\w+\.proto")

_IMPORT = re.compile(r"""\bimport\s*(?:public|weak)?\s*["']([^"']+)""")
_RECORD_FILE = "listing_tagger_record.proto"
# The well-known types that only wrap one value.
_WRAPPER = re.compile(r"google\.protobuf\.(?:\w*Value|Struct)")

Files = dict[str, FileDescriptorProto]
"""By name, each after those that it imports."""


def reader(schema: Schema, references: dict[str, Schema]) -> Callable[[bytes], Any]:
    """`references` are the schemas that it imports, each after those that it needs."""
    files: Files = {}
    for name, each in (*references.items(), (_RECORD_FILE, schema)):
        _add(name, each.schema_str or "", files)
    pool = DescriptorPool()
    for file in files.values():
        pool.Add(file)

    @cache
    def message_class(*indexes: int) -> type[Message]:
        file = files[_RECORD_FILE]
        names, messages = [file.package], file.message_type
        for index in indexes:
            if not 0 <= index < len(messages):
                raise ValueError(f"it has no message number {index}")
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))

    def read(record: bytes) -> Any:
        frame = SchemaId("PROTOBUF")
        payload = frame.from_bytes(io.BytesIO(record)).read()
        return _message(message_class(*frame.message_indexes or ()).FromString(payload))

    return read


def _add(name: str, schema: str, files: Files) -> None:
    """Some registries give the compiled schema that was asked for, and others its source."""
    if ";" in schema or "{" in schema:
        _add_built_in(_IMPORT.findall(schema), files)
        file = _compile(schema, files)
    else:
        file = FileDescriptorProto.FromString(base64.b64decode(schema))
        _add_built_in(file.dependency, files)
    file.name = name
    files[name] = file


def _add_built_in(names: Collection[str], files: Files) -> None:
    for name in names:
        if name not in files and BUILT_IN.fullmatch(name):
            module = name.removesuffix(".proto").replace("/", ".") + "_pb2"
            if module.startswith("confluent"):
                module = "confluent_kafka.schema_registry." + module
            try:
                descriptor = importlib.import_module(module).DESCRIPTOR
            except ModuleNotFoundError:
                # confluent-kafka long kept Java's confluent/type under another name.
                descriptor = importlib.import_module(module.replace(".type.", ".types.")).DESCRIPTOR
            _add(name, base64.b64encode(descriptor.serialized_pb).decode(), files)


def _compile(source: str, imports: Files) -> FileDescriptorProto:
    from grpc_tools import protoc

    with tempfile.TemporaryDirectory() as folder:
        text, known, compiled = (Path(folder, name) for name in (_RECORD_FILE, "known", "compiled"))
        text.write_text(source, "utf-8")
        known.write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        options = f"-I{folder}", f"--descriptor_set_in={known}", f"-o{compiled}"
        if protoc.main(["protoc", *options, str(text)]):
            raise ValueError("protoc cannot compile it, and has said why on standard error")
        return FileDescriptorSet.FromString(compiled.read_bytes()).file[0]


class _Lazy(Mapping[str, Any]):
    """Converts a value only when it is asked for, so an unread field can neither fail nor cost."""

    def __init__(self, names: Collection[str], convert: Callable[[str], Any]) -> None:
        self._names, self._convert = names, convert

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._convert(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _message(message: Any) -> Any:
    kind = message.DESCRIPTOR
    if kind.full_name == "confluent.type.Decimal":
        return decimal_of(message.value, message.scale)
    if _WRAPPER.fullmatch(kind.full_name):
        name = message.WhichOneof("kind") if kind.oneofs else kind.fields[0].name
        return None if name in (None, "null_value") else _field(message, name)
    # proto3 does not send an empty string, so a string with no `optional` is always there.
    names = {field.name for field, _ in message.ListFields()} | _always_present(kind)
    return _Lazy(names, lambda name: _field(message, name))


@cache
def _always_present(kind: Any) -> set[str]:
    return {f.name for f in kind.fields if f.type == f.TYPE_STRING and not f.has_presence}


def _field(message: Any, name: str) -> Any:
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        inner = field.message_type.fields_by_name["value"]
        keys = {str(key): key for key in islice(value, MAX_PARTS)}
        return _Lazy(keys, lambda key: _value(inner, value[keys[key]]))
    if field.is_repeated:
        # No field of a listing is a list of lists, and converting one could take a second.
        return [{} if _is_list(item) else _value(field, item) for item in value[: MAX_PARTS + 1]]
    return _value(field, value)


def _is_list(item: Any) -> bool:
    kind = item.DESCRIPTOR.full_name if isinstance(item, Message) else None
    return kind == "google.protobuf.ListValue" or (
        kind == "google.protobuf.Value" and item.HasField("list_value")
    )


def _value(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type:
        return _message(value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if field.type == field.TYPE_FLOAT:
        return float(str(np.float32(value)))  # 9.99, and not 9.989999771118164.
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value
