"""Runs a sentence model with ONNX Runtime. It needs the `text` extra."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from okm.errors import InputError, WorkspaceError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""The ONNX export of sentence-transformers/all-MiniLM-L6-v2. It reads English."""

_GRAPHS, _TOKENIZER = ("onnx/model.onnx", "model.onnx"), "tokenizer.json"
_MOST_TOKENS, _TEXTS_AT_ONCE = 128, 16
_NO_EXTRA = "the sentence model needs the text extra; run `pip install 'okm[text]'`"


class SentenceModel:
    def __init__(self, graph: Path, tokenizer: Path) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError:
            raise WorkspaceError(_NO_EXTRA) from None
        options = onnxruntime.SessionOptions()
        # Requests share the processor with it, so its threads must sleep while they have no work.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            loaded = tokenizers.Tokenizer.from_file(tokenizer)
            loaded.padding, loaded.truncation = tokenizers.Padding(), tokenizers.Truncation(_MOST_TOKENS)
            self._tokenizer = loaded.compile()
            self.embed(["a first try"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"{graph.parent}: this is not a sentence model that okm can run: {error}") from error

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each text: the mean of its tokens' vectors."""
        # Texts of like length go together, so that little padding is computed.
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        parts = [order[start : start + _TEXTS_AT_ONCE] for start in range(0, len(order), _TEXTS_AT_ONCE)]
        vectors = np.concatenate([self._embed_together([texts[at] for at in part]) for part in parts])
        return vectors[np.argsort(order)]

    def _embed_together(self, texts: list[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch(texts)
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {each.name: offered[each.name] for each in self._session.get_inputs()})[0]
        pooled = output if output.ndim == 2 else (output * mask[:, :, None]).sum(1) / mask.sum(1, keepdims=True)
        return np.asarray(pooled, np.float32)


_loaded = lru_cache(1)(SentenceModel)


def load_model(name: str, *, download: bool = False) -> SentenceModel:
    """`name` is an absolute folder, or a repository on the model hub. Only `download` lets it reach the network."""
    if Path(name).is_absolute():
        graphs = [Path(name, file) for file in _GRAPHS if Path(name, file).is_file()]
        if not graphs or not Path(name, _TOKENIZER).is_file():
            raise InputError(f"{name}: a model's folder must hold {_TOKENIZER}, and {' or '.join(_GRAPHS)}")
        return _loaded(graphs[0], Path(name, _TOKENIZER))
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise WorkspaceError(_NO_EXTRA) from None
    faults = []
    for file in _GRAPHS:
        try:
            paths = [Path(hf_hub_download(name, each, local_files_only=not download)) for each in (file, _TOKENIZER)]
        except Exception as error:  # the hub's client passes on the errors of its HTTP library
            faults.append(str(error).strip().partition("\n")[0])
        else:
            return _loaded(*paths)
    if not download:
        raise WorkspaceError(f"the sentence model {name} is not on this machine; fetch it with `okm text enable`")
    raise InputError(f"{name} is no folder, and its {_GRAPHS[0]} could not be fetched from the model hub: {faults[0]}")
