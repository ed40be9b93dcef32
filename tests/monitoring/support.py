"""Made-up predictions, and the metrics port as a client sees it."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from listing_tagger.models.predictions import CategoryPredictions, Predictions


def traffic(count, seed=0, path_count=3_000, **fixed):
    """Predictions from one distribution, but for the signals given as keywords."""
    random = np.random.default_rng(seed)
    drawn = {
        "category_mix": random.integers(path_count, size=count),
        "confidence": random.beta(3, 1, count),
        "unknown_words": random.binomial(10, 0.1, count) / 10,
        "title_length": random.gamma(4, 15, count).round(),
        "clarity": random.beta(20, 1, count),
        "conciseness": random.beta(2, 1, count),
    }
    signals = drawn | {name: np.broadcast_to(value, count) for name, value in fixed.items()}
    category = CategoryPredictions(
        candidates=signals["category_mix"][:, None],
        probabilities=signals["confidence"][:, None],
        accepted_depth=np.ones(count, np.int32),
        needs_review=signals["confidence"] < 0.5,
        unknown_word_rate=signals["unknown_words"],
    )
    return Predictions(
        category, signals["clarity"], signals["conciseness"], signals["title_length"]
    )


def get(port, path):
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def samples(families):
    """Values by name, less our prefix, followed by the label values in the order of their names."""
    return {
        " ".join([name.removeprefix("listing_tagger_"), *map(labels.get, sorted(labels))]): value
        for family in families
        for name, labels, value, *_ in family.samples
    }


def scrape(port):
    return samples(text_string_to_metric_families(get(port, "/metrics")[1]))
