import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from listing_tagger import Listing, Tagger, UserError, parts
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.models.encoder import Encoder
from listing_tagger.models.model import Model

pytest.importorskip("onnxruntime")

MINI_LM = "Xenova/all-MiniLM-L6-v2"


def test_an_encoder_from_a_folder_is_the_one_from_the_hub(tmp_path):
    (tmp_path / "onnx").mkdir()
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(Path(hf_hub_download(MINI_LM, file)), tmp_path / file)
    texts = ["sofa", "couch", "screwdriver \ud800"]
    sofa, couch, screwdriver = vectors = Encoder.fetch(str(tmp_path)).encode(texts)
    assert np.array_equal(vectors, Encoder.fetch(MINI_LM).encode(texts))
    assert sofa @ couch > sofa @ screwdriver + 0.3


def test_a_folder_without_an_encoder_is_named(tmp_path):
    with pytest.raises(UserError, match=r"tokenizer\.json"):
        Encoder.fetch(str(tmp_path))


def test_only_unsure_listings_are_encoded_and_neighbours_change_nothing(
    fit, accuracy, tmp_path, monkeypatch
):
    parts.save(fit(sample_labels(500), 'extends = "accurate"\nfolds = 3').model, tmp_path / "model")
    tagger = Tagger(parts.load(Model, tmp_path / "model"), "test")
    unseen, encoded, encode = sample_labels(200, seed=7), [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts)
    )
    assert accuracy(tagger, unseen) > 0.8
    assert 10 < len(encoded) < 120
    assert [tagger.tag([row])[0] for row in unseen[:50]] == tagger.tag(unseen[:50])
    assert tagger.tag([Listing("1", "xqzjkv")])[0].category.path == ()
