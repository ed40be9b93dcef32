"""Saves small stores as a release writes them, with the events that they give.

Run it with each release that has a new format. It needs `pip install onnx`.

    python tests/releases/freeze.py fast accurate paper
"""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
import numpy as np

from listing_tagger import Tagger
from listing_tagger.catalogues.sample import sample_labels

HERE = Path(__file__).resolve().parent
DIMENSIONS = 16


def write_tiny_encoder(folder, labels):
    """Stands in for MiniLM: it looks up a random vector for each word of the sample's titles."""
    from onnx import TensorProto, helper, numpy_helper

    words = ["[UNK]", *sorted(set(re.findall(r"\w+", " ".join(r.title for r in labels).lower())))]
    vectors = np.random.default_rng(0).normal(size=(len(words), DIMENSIONS)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["vectors", "input_ids"], ["tokens"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "length"])],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "length", DIMENSIONS])],
        [numpy_helper.from_array(vectors, "vectors")],
    )
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    numbers = {word: number for number, word in enumerate(words)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": numbers, "unk_token": "[UNK]"},
    }
    folder.mkdir()
    (folder / "model.onnx").write_bytes(network.SerializeToString())
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


def freeze(recipe):
    """Works in the current folder, and through public names only, which every release has."""
    labels, listings = sample_labels(200), sample_labels(60, seed=11)
    if recipe == "accurate":
        write_tiny_encoder(Path("encoder"), labels)
    Path("labels.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(labels))
    options = ["--models", "models", "--recipe", HERE / "recipes" / f"{recipe}.toml"]
    train = [sys.executable, "-m", "listing_tagger", "train", "labels.jsonl", *options]
    subprocess.run(train, check=True)
    Path("labels.jsonl").unlink()
    pairs = list(zip(listings, Tagger.load("models").tag(listings), strict=True))
    Path("events.json").write_bytes(msgspec.json.encode(pairs))
    [manifest] = Path("models").rglob("manifest.json")
    name = f"format-{json.loads(manifest.read_bytes())['format']}"
    shutil.make_archive(str(HERE / (name if recipe == "fast" else f"{name}-{recipe}")), "zip")


if __name__ == "__main__":
    for recipe in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            freeze(recipe)
