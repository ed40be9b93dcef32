"""Fitted models as plain data: JSON for the structure and safetensors for the arrays.

A model is a tree of `Part`s, so no model needs saving code of its own and nothing is pickled.
"""

import math
import mmap
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

Array = np.ndarray
T = TypeVar("T")

_DTYPES = {"F": "f", "I": "i", "U": "u"}


class Part(msgspec.Struct, dict=True):
    """Its fields are JSON values, arrays or other parts. Derive the rest with cached_property."""


class Arrays(dict[str, Array]):
    """The arrays of one saved value, under the names that stand for them in its JSON."""

    def add(self, array: Array) -> str:
        name = str(len(self))
        self[name] = np.ascontiguousarray(array)
        return name


def save(value: object, stem: Path) -> None:
    """Writes `<stem>.json` and `<stem>.safetensors`."""
    from safetensors.numpy import save_file

    arrays = Arrays()

    def set_aside(item: object) -> object:
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray):
            raise NotImplementedError(f"a model cannot hold a {type(item).__name__}")
        return arrays.add(item)

    stem.with_suffix(".json").write_bytes(msgspec.json.encode(value, enc_hook=set_aside))
    save_file(arrays, stem.with_suffix(".safetensors"))


def load(kind: type[T], stem: Path) -> T:
    structure = stem.with_suffix(".json").read_bytes()
    return assemble(kind, structure, map_arrays(stem.with_suffix(".safetensors")))


def assemble(kind: type[T], structure: bytes, arrays: Arrays) -> T:
    return msgspec.json.decode(structure, type=kind, dec_hook=lambda _, name: arrays[name])


def map_arrays(path: Path) -> Arrays:
    """safetensors' own numpy loader copies; mapping lets workers share the model's pages."""
    with path.open("rb") as file:
        # Copy-on-write, because numba compiles a second variant of a loop for read-only arrays.
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    data_start = 8 + int.from_bytes(pages[:8], "little")
    arrays = Arrays()
    for name, entry in msgspec.json.decode(pages[8:data_start]).items():
        code, shape = entry["dtype"], entry["shape"]
        dtype = "?" if code == "BOOL" else f"<{_DTYPES[code[0]]}{int(code[1:]) // 8}"
        start = data_start + entry["data_offsets"][0]
        arrays[name] = np.frombuffer(pages, dtype, math.prod(shape), start).reshape(shape)
    return arrays
