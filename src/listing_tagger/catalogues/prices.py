"""Prices as people write them: 15.00 USD, $1,299.00, 1.299,00 €."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from listing_tagger.catalogues.cells import MISSING

logger = logging.getLogger(__name__)

_UNIT = r"((?:[^\W\d_]{1,4}\.?)?[$¢-¥฿₠-₿]?)"
_PRICE = re.compile(rf"(-?){_UNIT}(-?[\d.,]*\d(?:e[+-]?\d+)?)(?:[.,]-?)?{_UNIT}", re.IGNORECASE)
_SPACING = re.compile(r"[\s'’]")
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"-?\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}")  # India groups in twos: 1,29,900
_SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "₱": "PHP", "฿": "THB", "₫": "VND"}
_OTHER_MARK = {".": ",", ",": "."}


class PriceReader:
    """One file's prices. Those such as 1,299 are read as its unmistakable ones suggest."""

    def __init__(
        self, examples: Iterable[Any], file: str, decimal: str | None, delimiter: str | None
    ) -> None:
        self.file = file
        found = (_match(e) for e in examples if isinstance(e, str))
        marks = Counter(_decimal_mark(match[3]) for match in found if match)
        evident = max(".,", key=marks.__getitem__) if marks["."] or marks[","] else None
        self.guessing = not (decimal or evident)
        self.decimal = decimal or evident or ("," if delimiter == ";" else ".")

    def read(self, value: Any) -> tuple[float | None, str | None]:
        """The amount, and the currency where the cell names one."""
        if value is None:
            return None, None
        if type(value) in (float, int, Decimal):
            return float(value), None
        cell = str(value)
        whole, _, cents = cell.partition(".")
        if len(cents) < 3 and (whole + cents).isdecimal():
            return float(cell), None
        if cell.strip().lower() in MISSING:
            return None, None
        if match := _match(cell):
            sign, before, number, after = match.groups()
            mark = _decimal_mark(number) or self._mark_for(number)
            whole, _, cents = number.partition(mark)
            separator = _OTHER_MARK[mark]
            if (separator not in whole or _GROUPED.fullmatch(whole)) and separator not in cents:
                unit = (after or before).upper()
                code = unit if len(unit) == 3 and unit.isascii() and unit.isalpha() else None
                amount = float(sign + number.replace(separator, "").replace(mark, "."))
                return amount, _SYMBOLS.get(unit, code)
        raise ValueError(f"price is {cell[:40]!r}, not a number; --column price= leaves prices out")

    def _mark_for(self, number: str) -> str:
        if self.guessing and _EITHER_WAY.fullmatch(number):
            self.guessing = False
            logger.warning(
                "%s: the price %s is read with %r as its decimal mark. If that is wrong, give "
                "--decimal %s",
                *(self.file, number, self.decimal, _OTHER_MARK[self.decimal]),
            )
        return self.decimal


def _match(cell: str) -> re.Match[str] | None:
    return _PRICE.fullmatch(_SPACING.sub("", unicodedata.normalize("NFKC", cell[:100])))


def _decimal_mark(number: str) -> str | None:
    """None where the number alone does not tell."""
    marks = [character for character in number if character in ".,"]
    if not marks or _EITHER_WAY.fullmatch(number):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else _OTHER_MARK[marks[-1]]
