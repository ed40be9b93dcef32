"""The protocol that every category member follows, tried on the frozen stores' members."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.models.category.shortlist import Shortlist


@pytest.mark.parametrize(
    ("recipe", "stage"), [("accurate", 0), ("accurate", 1), ("paper", 0)], ids=str
)
def test_a_member_adds_its_scores_for_the_candidates_that_it_is_given(tmp_path, recipe, stage):
    if stage:
        pytest.importorskip("onnxruntime")
    archive = Path(__file__).parents[1] / "releases" / f"format-1-{recipe}.zip"
    shutil.unpack_archive(archive, tmp_path)
    store = ModelStore(tmp_path / "models")
    stages = store.load_model(store.require_live()).category.stack.stages
    batch = Batch(sample_labels(20, seed=3))
    chosen = stages[0].member.score(batch, Shortlist.blank(len(batch), 6))
    backwards = chosen._replace(paths=chosen.paths[:, ::-1].copy())

    member, width = stages[stage].member, chosen.scores.shape[2]
    scored, scored_backwards = member.score(batch, chosen), member.score(batch, backwards)

    assert np.array_equal(scored_backwards.paths, backwards.paths)
    assert np.array_equal(scored.scores[:, :, :width], chosen.scores)
    added = scored.scores[:, :, width:]
    assert np.ptp(added, axis=1).any()
    assert np.array_equal(scored_backwards.scores[:, ::-1, width:], added)
