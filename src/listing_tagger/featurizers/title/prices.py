"""Prices in one currency."""

import math
from collections import Counter

import numpy as np

from listing_tagger.featurizers.batch import Batch, currency_code
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.parts import Array, Part

# Rough values in US dollars. Members see the logarithm of a price, so rough is enough.
RATES = {
    "USD": 1.0, "EUR": 1.1, "GBP": 1.3, "CHF": 1.15, "CAD": 0.73, "AUD": 0.66, "JPY": 0.0067,
    "CNY": 0.14, "KRW": 0.00073, "INR": 0.012, "SGD": 0.75, "MYR": 0.22, "PHP": 0.018,
    "IDR": 0.000062, "THB": 0.029, "VND": 0.00004, "BRL": 0.18, "MXN": 0.054, "PLN": 0.25,
    "SEK": 0.095, "RUB": 0.011,
}  # fmt: skip

# Sellers fill a price that they do not know with nines.
_PLACEHOLDERS = np.array([10.0**digits - cents for digits in range(6, 13) for cents in (1, 0.01)])


class Prices(Part):
    log_rates: dict[str, float]
    """The empty name, for a price with no currency, has the rate of the commonest one."""
    usual: float
    """What a missing price counts as, so that leaving a price out does not move a score far."""

    @classmethod
    def fit(cls, batch: Batch, rates: dict[str, float]) -> "Prices":
        rates = RATES | {currency_code(currency): rate for currency, rate in rates.items()}
        currencies = Counter(currency_code(listing.currency) for listing in batch.listings)
        rates[""] = rates.get(currencies.most_common(1)[0][0], 1)
        log_rates = {currency: math.log(rate) for currency, rate in rates.items()}
        logs = cls(log_rates, math.nan).logarithms(batch)
        known = logs[np.isfinite(logs)]
        return cls(log_rates, float(np.median(known)) if len(known) else 0)

    def logarithms(self, batch: Batch) -> Array:
        """One column."""
        rates = batch.by_currency(lambda currency: self.log_rates.get(currency, math.nan))
        return _logarithms(batch.prices, rates, self.usual)


@compiled
def _logarithms(prices: Array, log_rates: Array, usual: float) -> Array:
    logs = np.full((len(prices), 1), usual, np.float32)
    for row, price in enumerate(prices):
        if price > 0 and price not in _PLACEHOLDERS and not np.isnan(log_rates[row]):
            logs[row, 0] = np.log(price) + log_rates[row]
    return logs
