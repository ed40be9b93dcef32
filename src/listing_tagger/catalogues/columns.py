"""Which column holds which field: the user's word first, then the names that exports use."""

import re
from collections.abc import Collection, Sequence

from listing_tagger.errors import UserError

# Best first, and folded as `fold` does.
ALIASES = {
    "id": "id listingid productid itemid offerid handle urlhandle sku sellersku skuid asin uniqid",
    "title": "title producttitle listingtitle itemtitle productname itemname name product",
    "description": "description bodyhtml productdescription itemdescription longdescription "
    "descriptionhtml body desc shortdescription",
    "brand": "brand brandname vendor manufacturer",
    "price": "price variantprice regularprice retailprice unitprice listprice saleprice",
    "currency": "currency currencycode pricecurrency",
    "country": "country countrycode",
    "category": "category googleproductcategory productcategory categorypath categories "
    "productcategorytree categorytree categoryname categoryid producttype",
    "seller_category": "sellercategory producttype",
    "clarity": "clarity clear",
    "conciseness": "conciseness concise",
    "audit": "audit",
}

Sources = dict[str, list[str]]
"""For each field, its columns. Only a category has several: one for each level."""

_NOT_ALPHANUMERIC = re.compile(r"^g:|[\W_]")
_LEVEL = re.compile(r"(?:category|cat|level|lvl|l|(?:category|cat)(?:level|lvl|l))(\d)(?:name)?")
_SUBCATEGORIES = ("subcategory", "subsubcategory")
_SHOPIFY_IDS = {"handle", "urlhandle"}


def fold(name: str) -> str:
    """ "Body (HTML)" and "body_html" are one name, and so are Google's "g:id" and "ID"."""
    return _NOT_ALPHANUMERIC.sub("", name.strip().casefold())


class Columns:
    def __init__(self, choices: Sequence[str]) -> None:
        """`choices` are as given to --column."""
        self.chosen: dict[str, str] = {}
        for choice in choices:
            key, equals, source = choice.partition("=")
            field = next((field for field in ALIASES if fold(field) == fold(key)), None)
            if not field or not equals:
                raise UserError(
                    f"--column {choice} must read FIELD=COLUMN, as in title=Name. "
                    f"The fields are {', '.join(ALIASES)}."
                )
            self.chosen[field] = source.strip()
        wanted = [part.strip() for source in self.chosen.values() for part in source.split(",")]
        self.by_number = any(wanted) and all(part.isdigit() for part in wanted if part)
        self._named = {fold(part) for part in wanted if part and not self.by_number}

    def recognise(self, names: Sequence[str]) -> tuple[bool, int]:
        """Whether a row has a name for the title, and how many names of fields it has."""
        folded = set(map(fold, names))
        titles = ALIASES["title"].split()
        if "title" in self.chosen and not self.by_number:
            titles = [fold(self.chosen["title"])]
        known = self._named.union(*map(str.split, ALIASES.values()))
        return not folded.isdisjoint(titles), len(folded & known)

    def may_use(self, name: str) -> bool:
        """Whether a column of this name could be one of the fields."""
        key = fold(name)
        if any(source[:1].isdigit() or source == name for source in self.chosen.values()):
            return True
        known = self._named.union(_SUBCATEGORIES, ["type"], *map(str.split, ALIASES.values()))
        return key in known or bool(_LEVEL.fullmatch(key))

    def locate(self, names: Sequence[str], file: str, empty: Collection[str] = ()) -> Sources:
        """`empty` columns hold no value, and give way to others that could be the same field."""
        sources = {field: self._chosen(field, names, file) for field in self.chosen}
        taken = {name for source in sources.values() for name in source}
        free = {fold(name): name for name in reversed(names) if name not in taken}
        shopify = not _SHOPIFY_IDS.isdisjoint(map(fold, names))
        for field, aliases in ALIASES.items():
            if field in sources:
                continue
            own = aliases.split() + (["type"] if shopify and field.endswith("category") else [])
            found = [[free[alias]] for alias in own if alias in free]
            if field == "category":
                found = _with_levels(found, free)
            if found:
                sources[field] = min(found, key=lambda source: source[0] in empty)
                free = {key: name for key, name in free.items() if name not in sources[field]}
        if not sources.get("title"):
            raise UserError(missing_column("title", names, file))
        return {field: source for field, source in sources.items() if source}

    def _chosen(self, field: str, names: Sequence[str], file: str) -> list[str]:
        source = self.chosen[field]
        if not source:
            return []
        found = []
        several = field == "category" and source not in names
        for wanted in map(str.strip, source.split(",")) if several else [source]:
            matches = [name for name in names if name == wanted]
            matches += [name for name in names if fold(name) == fold(wanted)]
            if wanted.isdecimal() and int(wanted) > 0:
                matches += names[int(wanted) - 1 : int(wanted)]
            if not matches:
                raise UserError(
                    f"{file} has no column {wanted!r} for --column {field}. "
                    f"Found: {_listed(names)}."
                )
            found.append(matches[0])
        return found


def missing_column(field: str, names: Sequence[str], file: str) -> str:
    return (
        f"{file} has no {field} column. Found: {_listed(names)}. Name it with "
        f"--column {field}=NAME, or by its number if the file has no header: --column {field}=2."
    )


def _with_levels(whole: list[list[str]], free: dict[str, str]) -> list[list[str]]:
    """Adds the category that is spread over lvl1, lvl2, … or over category and subcategory."""
    levels = {int(match[1]): name for key, name in free.items() if (match := _LEVEL.fullmatch(key))}
    numbered = [levels[level] for level in sorted(levels)]
    below = [free[key] for key in _SUBCATEGORIES if key in free]
    if below and whole:
        return [whole[0] + below, *whole]
    if whole and levels and min(levels) == 2:
        return [whole[0] + numbered, *whole]
    return [numbered, *whole] if len(levels) > 1 else whole + [numbered] * len(levels)


def _listed(names: Sequence[str], shown: int = 30) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(name[:40] for name in names[:shown]) + more
