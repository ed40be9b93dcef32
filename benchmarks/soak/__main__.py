"""python -m benchmarks.soak --seed 1"""

import json
import logging
import random
import sys
import tempfile
from pathlib import Path

from cyclopts import run

from benchmarks.soak.faults import QUIET_FAULTS, SHORT_EXPIRIES, Fleet
from benchmarks.soak.scenario import is_exact, soak
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.training import train
from listing_tagger.streams.broker import LocalKafka
from tests.support.streams import fresh_settings

FAULTS = [
    *["kill_worker", "kill_worker_mid_batch", "stop_worker_mid_batch", "kill_broker"] * 2,
    *["scale_up", "scale_down", "grow_input", *QUIET_FAULTS],
]


def main(*, seed: int = 1, listings: int = 200_000, transactions: bool = True):
    """Three brokers and three workers under faults. Exits with 1 unless both audits are clean."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    faults = random.Random(seed).sample(FAULTS, len(FAULTS))
    faults.insert(len(faults) // 2, "swap_model")
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalKafka(size=3, properties=SHORT_EXPIRIES) as cluster,
    ):
        store, trained = ModelStore(Path(folder)), train(sample_labels(), load_recipe("fast"))
        store.save(trained)
        store.promote(store.save(trained))
        kafka = fresh_settings(cluster, partitions=6)
        fleet = Fleet(cluster, kafka, folder, seed, transactions)
        figures = soak(kafka, fleet, faults, 3, listings, seed)
    print(json.dumps({"seed": seed, **figures}, indent=2))
    sys.exit(not is_exact(figures))


run(main)
