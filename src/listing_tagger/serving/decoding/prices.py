"""Prices as people write them: 15.00 USD, $1,299.00, 1.299,00 €, and as programs do."""

import base64
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from listing_tagger.serving.decoding.cells import MISSING, plain

logger = logging.getLogger(__name__)

_UNIT = r"((?:[^\W\d_]{1,4}\.?)?[$¢-¥฿₠-₿]?)"
_PRICE = re.compile(rf"(-?){_UNIT}(-?[\d.,]*\d(?:e[+-]?\d+)?)(?:[.,]-?)?{_UNIT}", re.IGNORECASE)
_SPACING = re.compile(r"[\s'’]")
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"-?\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}")  # India groups in twos: 1,29,900
_SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "₱": "PHP", "฿": "THB", "₫": "VND"}
_OTHER_MARK = {".": ",", ",": "."}
_MAX_LENGTH = 100

# The keys of a price that is an object, in lower case and without underscores.
_CURRENCY_KEYS = ("currency", "currencycode")
# Each part of the amount, with how many of it make one: google.type.Money has units and nanos.
_AMOUNT_KEYS = {"amount": 1, "value": 1, "units": 1, "nanos": 10**9, "amountmicros": 10**6}


class PriceReader:
    """One source's prices. Those such as 1,299 are read as its unmistakable `examples` suggest."""

    def __init__(
        self,
        examples: Iterable[Any] = (),
        file: str | None = None,
        decimal: str | None = None,
        delimiter: str | None = None,
    ) -> None:
        self.file = file
        found = (_match(e) for e in examples if isinstance(e, str))
        marks = Counter(_decimal_mark(match[3]) for match in found if match)
        evident = max(".,", key=marks.__getitem__) if marks["."] or marks[","] else None
        self.guessing = file is not None and not (decimal or evident)
        self.decimal = decimal or evident or ("," if delimiter == ";" else ".")

    def read(self, value: Any) -> tuple[float | None, str | None]:
        """The amount, and the currency if the value names one. Raises ValueError."""
        if type(value) is not str:
            value = plain(value)
            if value is None:
                return None, None
            if isinstance(value, Mapping):
                return self._read_object(value)
            if type(value) in (float, int, Decimal):
                return _finite(value), None
            if not isinstance(value, str):
                raise ValueError(f"price is a {type(value).__name__}, not a number")
        return self._read_text(value)

    def _read_object(self, price: Mapping[Any, Any]) -> tuple[float | None, str | None]:
        # Any other key, such as a divisor, might change what the amount means.
        if len(price) <= len(_AMOUNT_KEYS):
            parts = {str(k).replace("_", "").lower(): v for k, v in price.items()}
            parts = {key: value for key, value in parts.items() if value not in (None, "")}
            codes = [parts.pop(key) for key in _CURRENCY_KEYS if key in parts]
            code = next((c for c in codes if isinstance(c, str) and _is_code(c)), None)
            if not parts:
                return None, code
            if parts.keys() == {"scale", "value"}:
                with suppress(ValueError, TypeError, ArithmeticError):
                    return _finite(_scaled(parts["value"], int(parts["scale"]))), code
            elif len(parts) == 1 or parts.keys() == {"units", "nanos"}:
                with suppress(KeyError, ArithmeticError):
                    amounts = (Decimal(str(v)) / _AMOUNT_KEYS[k] for k, v in parts.items())
                    return _finite(sum(amounts)), code
        raise ValueError("price is an object with no plain amount")

    def _read_text(self, cell: str) -> tuple[float | None, str | None]:
        cell = cell.strip()
        whole, _, cents = cell.partition(".")
        if len(cents) < 3 and (whole + cents).isdecimal():
            return _finite(cell), None
        if cell.lower() in MISSING:
            return None, None
        if match := _match(cell):
            sign, before, number, after = match.groups()
            mark = _decimal_mark(number) or self._mark_for(number)
            whole, _, cents = number.partition(mark)
            separator = _OTHER_MARK[mark]
            if (separator not in whole or _GROUPED.fullmatch(whole)) and separator not in cents:
                unit = (after or before).upper()
                code = unit if _is_code(unit) else None
                amount = _finite(sign + number.replace(separator, "").replace(mark, "."))
                return amount, _SYMBOLS.get(unit, code)
        raise ValueError(f"price is {cell[:40]!r}, not a number")

    def _mark_for(self, number: str) -> str:
        if self.guessing and _EITHER_WAY.fullmatch(number):
            self.guessing = False
            logger.warning(
                "%s: the price %s is read with %r as its decimal mark. If that is wrong, give "
                "--decimal %s",
                *(self.file, number, self.decimal, _OTHER_MARK[self.decimal]),
            )
        return self.decimal


def decimal_of(unscaled: bytes, scale: int) -> Decimal | None:
    """A decimal as Avro and Kafka Connect write it, or None for one too long to be converted."""
    if len(unscaled) > _MAX_LENGTH or abs(scale) > _MAX_LENGTH:
        return None
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def _scaled(value: Any, scale: int) -> Decimal | None:
    """Debezium writes a decimal that has no fixed scale as that scale and base64."""
    if str(value).isdecimal():
        return Decimal(value).scaleb(-scale)
    return decimal_of(base64.b64decode(value, validate=True), scale)


def _finite(number: Any) -> float | None:
    try:
        amount = float(number)
    except OverflowError:
        return None
    return amount if math.isfinite(amount) else None


def _is_code(currency: str) -> bool:
    return len(currency) == 3 and currency.isascii() and currency.isalpha()


def _match(cell: str) -> re.Match[str] | None:
    if len(cell) > _MAX_LENGTH:
        return None
    return _PRICE.fullmatch(_SPACING.sub("", unicodedata.normalize("NFKC", cell)))


def _decimal_mark(number: str) -> str | None:
    """None where the number alone does not tell."""
    marks = [character for character in number if character in ".,"]
    if not marks or _EITHER_WAY.fullmatch(number):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else _OTHER_MARK[marks[-1]]
