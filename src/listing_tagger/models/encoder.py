"""A pretrained sentence encoder, kept inside the model so that workers download nothing."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from listing_tagger.errors import UserError, needs_extra
from listing_tagger.featurizers.compiled import in_threads
from listing_tagger.parts import Array, Part

logger = logging.getLogger(__name__)

_PURPOSE = "A model with a sentence encoder"
# Eight-bit weights run about twice as fast; not every publisher offers them.
_NETWORK_FILES = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
)


class Encoder(Part):
    network: Array
    """The bytes of an ONNX graph whose first output is a vector for each token."""
    tokenizer: Array
    most_tokens: int = 48

    @classmethod
    def fetch(cls, name_or_folder: str, most_tokens: int = 48) -> "Encoder":
        """From a Hugging Face model name, or from a folder laid out in the same way."""
        network = next(filter(None, (_read(name_or_folder, f) for f in _NETWORK_FILES)), None)
        tokenizer = _read(name_or_folder, "tokenizer.json")
        if not network or not tokenizer:
            raise UserError(
                f"Found no sentence encoder at {name_or_folder}. Give the name of a Hugging Face "
                "model that this machine can download, "
                "or a folder that holds tokenizer.json and onnx/model.onnx."
            )
        return cls(
            np.frombuffer(network, np.uint8), np.frombuffer(tokenizer, np.uint8), most_tokens
        )

    def encode(self, texts: list[str]) -> Array:
        """A unit vector for each text."""
        session, tokenizer = self._runtime
        inputs = [item.name for item in session.get_inputs()]
        vectors = np.empty((len(texts), session.get_outputs()[0].shape[-1]), np.float32)
        # One at a time: eight-bit layers take their scale from the whole batch, so in a batch a
        # listing's neighbours would change its vector.
        for row, text in enumerate(texts):
            readable = text[: 16 * self.most_tokens].encode("utf-8", "replace").decode()
            ids = np.array([tokenizer.encode(readable).ids], np.int64)
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": 0 * ids,
            }
            vectors[row] = session.run(None, {name: feed[name] for name in inputs})[0][0].mean(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def encode_on_every_core(self, texts: list[str]) -> Array:
        chunks = [texts[start : start + 500] for start in range(0, len(texts) or 1, 500)]
        return np.concatenate(in_threads(self.encode, chunks))

    @cached_property
    def _runtime(self) -> tuple[Any, Any]:
        with needs_extra("accurate", _PURPOSE):
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(
            self.network.tobytes(), options, providers=["CPUExecutionProvider"]
        )
        tokenizer = Tokenizer.from_str(self.tokenizer.tobytes().decode())
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=self.most_tokens)
        return session, tokenizer.compile()


def _read(name_or_folder: str, file: str) -> bytes | None:
    if Path(name_or_folder).is_dir():
        path = Path(name_or_folder, file)
        return path.read_bytes() if path.is_file() else None
    with needs_extra("accurate", _PURPOSE):
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(name_or_folder, file)).read_bytes()
    except (OSError, ValueError) as error:
        logger.debug("%s has no %s: %s", name_or_folder, file, error)
        return None
