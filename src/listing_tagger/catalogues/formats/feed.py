"""Product feeds in RSS and Atom, as Google Merchant Center and Meta take them."""

import io
import itertools
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from lxml import etree

from listing_tagger.catalogues.formats.table import Cells, Table
from listing_tagger.catalogues.options import DEFAULT_OPTIONS, FileOptions
from listing_tagger.errors import UserError

_ROOTS = ("rss", "feed", "RDF")
_ITEMS = ("item", "entry")
_BLOCK = 65_536
# An attribute in Google's namespace wins over the feed's own: <g:id> is the id, and Atom's is not.
_GOOGLE = "base.google.com"
_OWN = ("www.w3.org/2005/Atom", "purl.org/atom", "purl.org/rss/1.0/}", "userland.com/rss")


def read(stream: io.BufferedReader, name: str, options: FileOptions) -> Table:
    items = _items(stream, name, options.encoding)
    return Table(enumerate(items, 1), None, "item", platform="RSS or Atom")


def _items(stream: io.BufferedReader, name: str, encoding: str) -> Iterator[Cells]:
    try:
        parser = etree.XMLPullParser(
            ("start", "end"),
            tag=[f"{{*}}{tag}" for tag in (*_ROOTS, *_ITEMS)],
            # By default, the encoding is the one that the file declares.
            encoding=None if encoding == DEFAULT_OPTIONS.encoding else encoding,
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_comments=True,
            remove_pis=True,
        )
        # Shop plugins often print an empty line before the declaration.
        parser.feed(stream.read(_BLOCK).lstrip())
        _check_root(next(parser.read_events(), (None, None))[1], name)
        depth = 0
        for block in itertools.chain(iter(partial(stream.read, _BLOCK), b""), [None]):
            parser.feed(block) if block else parser.close()
            for event, element in parser.read_events():
                if _field(element.tag)[0].rpartition(":")[2] not in _ITEMS:
                    continue
                depth += 1 if event == "start" else -1
                if not depth:
                    yield _cells(element)
                    element.clear()
                    while element.getprevious() is not None:
                        del element.getparent()[0]
    except LookupError as error:
        raise UserError(f"There is no text encoding {encoding!r}. Try cp1252.") from error
    except etree.XMLSyntaxError as error:
        raise UserError(
            f"{name} is not well-formed XML: {error.msg}. Mend it there or export it again. "
            "If it is not in the encoding that it declares, name the right one with --encoding."
        ) from error


def _check_root(root: Any, name: str) -> None:
    if root is None or root.getparent() is not None or etree.QName(root).localname not in _ROOTS:
        raise UserError(
            f"{name} is XML or a web page, but not an RSS or Atom feed. "
            "Export it as a Google Merchant feed, CSV, JSON, Parquet or xlsx."
        )
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise UserError(
            f"{name} declares XML entities, which are never expanded. "
            "Export it again without its <!DOCTYPE>."
        )


def _cells(item: Any) -> Cells:
    """An element that is repeated becomes a list. Any markup inside one is left out."""
    own: Cells = {}
    googles: Cells = {}
    for element in item.iterchildren(etree.Element):
        text = " ".join(element.itertext()) if len(element) else element.text
        if text and (text := text.strip()):
            name, is_googles = _field(element.tag)
            cells = googles if is_googles else own
            earlier = cells.setdefault(name, text)
            if isinstance(earlier, list):
                earlier.append(text)
            elif earlier != text:
                cells[name] = [earlier, text]
    return own | googles


@lru_cache(maxsize=1_000)
def _field(tag: str) -> tuple[str, bool]:
    """An element's name as a column, and whether it is one of Google's attributes."""
    namespace, _, name = tag.rpartition("}")
    is_googles = _GOOGLE in namespace
    is_own = not namespace or any(known in f"{namespace}}}" for known in _OWN)
    return name if is_googles or is_own else f"other:{name}", is_googles
