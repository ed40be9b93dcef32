"""Finds our fields in events of another shape."""

from collections.abc import Mapping, Sequence
from typing import Any

from listing_tagger.errors import UserError
from listing_tagger.events import Label


class FieldMapping:
    """Built from NAME=PATH pairs. A field that no pair names is read under its own name."""

    def __init__(self, pairs: Sequence[str]) -> None:
        names = Label.__struct_fields__
        self._paths = {name: [name] for name in names}
        for pair in pairs:
            name, _, path = (part.strip() for part in pair.partition("="))
            if name not in names or not path:
                raise UserError(
                    f"Cannot use the field mapping {pair!r}. Write NAME=PATH, such as "
                    f"title=product.name, where NAME is one of {', '.join(names)}."
                )
            self._paths[name] = path.split(".")

    def apply(self, event: Any) -> dict[str, Any]:
        return {name: _follow(event, path) for name, path in self._paths.items()}


def _follow(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, dict | Mapping):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
