"""All that is known about older stored formats.

A record in an older format is upgraded in memory each time it is read. Nothing is written back,
so a store on a read-only disk opens too, and the checksums of its files stay true.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import msgspec
import numpy as np

from listing_tagger.events import MAX_CODE_LENGTH
from listing_tagger.parts import Arrays

# Raise it for any change that needs a step here, or that an older release would misread.
FORMAT = 2

Kind = Literal[
    "manifest",
    "state",
    "job",
    "model",
    "drift_reference",
    "label_rules",
    "label_history",
    "held_out",
    "verdict",
    "row",
]
Record = dict[str, Any]
"""Decoded JSON. Where the stored object held an array, the record holds that array's name."""
Step = Callable[[Record, Arrays], None]

_STEPS: dict[tuple[Kind, int], list[Step]] = defaultdict(list)


def upgrade(kind: Kind, content: bytes, written_as: int, arrays: Arrays | None = None) -> bytes:
    """The JSON that this release would have written. A `format` field in it is left as it was."""
    steps = [step for old in range(written_as, FORMAT) for step in _STEPS.get((kind, old), [])]
    if not steps:
        return content
    record, arrays = msgspec.json.decode(content), Arrays() if arrays is None else arrays
    for step in steps:
        step(record, arrays)
    return msgspec.json.encode(record)


def _upgrades(kind: Kind, from_format: int) -> Callable[[Step], Step]:
    """Registers a step, which edits a record in place. Steps run in the order of this file."""

    def register(step: Step) -> Step:
        _STEPS[kind, from_format].append(step)
        return step

    return register


def upgrade_recipe(recipe: Record) -> Record:
    """Gives format 1's settings their present names. A recipe file may still use the old ones."""
    category = _table(recipe, "category")
    _rename(category, first_level="first_layer", second_opinion="reranker")
    _rename(_table(category, "first_layer"), rarity_power="idf_power")
    members = _table(_table(category, "first_layer"), "members")
    for name in members:
        _rename(_table(members, name), learner="model", rivals="hard_negatives")
    return recipe


def _table(record: Record, name: str) -> Record:
    """Empty where there is none, since a recipe file can hold anything."""
    return record[name] if isinstance(record.get(name), dict) else {}


def _rename(record: Record, **new_names: str) -> None:
    for old, new in new_names.items():
        if old in record and new not in record:
            record[new] = record.pop(old)


@_upgrades("manifest", from_format=1)
def _rename_recipe_settings(manifest: Record, _: Arrays) -> None:
    upgrade_recipe(manifest["recipe"])


@_upgrades("model", from_format=1)
def _arrange_category_members_in_stages(model: Record, _: Arrays) -> None:
    if (stack := model["category"]["stack"]) is None:
        return
    first = stack.pop("first_level")
    _rename(first, opinions="score_names")
    _rename(_table(first, "terms"), rarity="idf", unseen_rarity="unseen_idf")
    stack["stages"] = [{"member": first, "ranker": stack.pop("ranker")}]
    if second := stack.pop("second_opinion"):
        member = {name: second.pop(name) for name in ("encoder", "examples")}
        stack["stages"].append(second | {"member": member | {"type": "similarity"}})
    path_count = len(model["category"]["taxonomy"]["paths"])
    stack["shortlist_size"] = min(stack["shortlist_size"], path_count)


@_upgrades("model", from_format=1)
def _add_missing_spelled_words(model: Record, arrays: Arrays) -> None:
    """The earliest logistic members summed no word's n-grams in advance."""
    stack = _table(model["quality"], "stack")
    for layer in ("first_layer", "second_layer"):
        for member in _table(stack, layer).values():
            if member["type"] == "logistic" and "spelled" not in member:
                keys, slots = np.zeros(0, np.uint64), np.full(1, -1, np.int32)
                member["spelled"] = {
                    "vocabulary": {"keys": arrays.add(keys), "slots": arrays.add(slots)},
                    "weights": arrays.add(np.zeros((1, 2), np.float32)),
                }


@_upgrades("row", from_format=1)
def _drop_long_codes(row: Record, _: Arrays) -> None:
    """A currency or a country could be of any length."""
    for field in ("currency", "country"):
        if len(row.get(field) or "") > MAX_CODE_LENGTH:
            del row[field]


@_upgrades("job", from_format=1)
def _guess_whether_it_has_begun(job: Record, _: Arrays) -> None:
    """A young job with no offsets has not begun, whereas an old one has probably lost them."""
    job["begun"] = datetime.now(UTC) - datetime.fromisoformat(job["created"]) > timedelta(hours=12)
