"""How a file will be read, shown before anything is trained on it."""

from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from listing_tagger.catalogues.formats import Source, display_name, open_table
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import Catalogue
from listing_tagger.events import CategoryPath, Label, path_text
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.terminal import printable

_BRANCHES_SHOWN = (12, 5)
_CELL_WIDTH = 100


class Node(Struct):
    name: str
    rows: int
    children: "list[Node]"


class Preview(Struct):
    platform: str | None
    columns: dict[str, str]
    """Each field that is read, with its column."""
    other_columns: list[str]
    rows: dict[str, int]
    remarks: list[str]
    listings: list[Label]
    categories: int
    tree: list[Node]
    """The top two levels, largest first."""

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield f"Columns, read as those of {self.platform}" if self.platform else "Columns"
        yield from (f"  {field:<16} {column}" for field, column in self.columns.items())
        if self.other_columns:
            yield f"  {'not read':<16} {_cut(', '.join(self.other_columns), 3 * _CELL_WIDTH)}"
        yield from ("", "Rows")
        yield from (f"  {count:,} {outcome}" for outcome, count in self.rows.items())
        yield from (f"  {remark}" for remark in self.remarks)
        for number, listing in enumerate(self.listings, 1):
            yield from ("", f"Listing {number}")
            for field, value in msgspec.to_builtins(listing).items():
                shown = path_text(value) if field == "category" else _cut(str(value), _CELL_WIDTH)
                yield f"  {field:<16} {shown}"
        if self.tree:
            yield from ("", f"The top of the tree of {self.categories:,} categories")
            yield from _outline(self.tree, 0)


def preview(source: Source, options: FileOptions, rules: LabelRules, shown: int) -> Preview:
    """Reads the whole file as `train` would, but needs no labels."""
    listings: list[Label] = []
    given: Counter[CategoryPath] = Counter()
    with open_table(source, options) as table:
        catalogue = Catalogue(table, display_name(source), options, Label)
        for row in catalogue:
            if isinstance(label := row.listing, Label) and not row.is_variant:
                listings += [label] * (len(listings) < shown)
                given[label.category or ()] += 1
    catalogue.refuse_if_all_bad()
    # One stand-in for each row, so that the rules' account is of the whole file.
    stand_ins = {path: Label("?", "", category=path) for path in given}
    labels = [stand_ins[path] for path in given.elements()]
    rules = rules.favouring(labels)
    resolved, account = rules.apply(labels)
    paths = Counter(label.category for label in resolved if label.category)
    fields = catalogue.fields
    read = {name for source in fields.sources.values() for name in source} if fields else set()
    return Preview(
        platform=fields.platform.name or None if fields else None,
        columns=fields.used() if fields else {},
        other_columns=[name for name in fields.names if name not in read] if fields else [],
        rows=dict(catalogue.counts),
        remarks=[*catalogue.remarks(), *account.describe()],
        listings=rules.apply(listings)[0],
        categories=len(paths),
        tree=_tree(paths, 0),
    )


def _tree(paths: Counter[CategoryPath], depth: int) -> list[Node]:
    branches: dict[str, Counter[CategoryPath]] = {}
    for path, count in paths.items():
        if len(path) > depth < len(_BRANCHES_SHOWN):
            branches.setdefault(path[depth], Counter())[path] = count
    nodes = [Node(name, below.total(), _tree(below, depth + 1)) for name, below in branches.items()]
    return sorted(nodes, key=lambda node: (-node.rows, node.name))


def _outline(nodes: list[Node], depth: int) -> Iterator[str]:
    indent, shown = "  " * (depth + 1), _BRANCHES_SHOWN[depth]
    for node in nodes[:shown]:
        yield f"{indent}{node.name} ({node.rows:,})"
        if node.children:
            yield from _outline(node.children, depth + 1)
    if len(nodes) > shown:
        yield f"{indent}and {len(nodes) - shown:,} more"


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[:width]}…"
