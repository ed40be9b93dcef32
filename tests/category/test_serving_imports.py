import subprocess
import sys

from listing_tagger import Listing

PROGRAM = """
import sys
import listing_tagger.streams.worker.service
from listing_tagger import Listing, Tagger

[result] = Tagger.load(sys.argv[1]).tag([Listing("1", "Wireless optical mouse mouse")])
print(result.category.confidence, *{name.partition(".")[0] for name in sys.modules})
"""


def test_a_worker_loads_nothing_that_only_training_needs(sample_store, tagger):
    [expected] = tagger.tag([Listing("1", "Wireless optical mouse mouse")])
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, sample_store], text=True)
    confidence, *imported = output.split()
    assert float(confidence) == expected.category.confidence
    assert not {"sklearn", "lightgbm", "gensim", "pyarrow", "jax", "xgboost"} & set(imported)
