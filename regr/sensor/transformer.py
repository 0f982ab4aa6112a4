"""Any Hugging Face encoder as a learner.

A *subword* is a token of the encoder, and its *owner* is the row that its vector counts toward. A *whole* is the text
that the rows are the words of. A `RowIndex` is made from the `counts` of items in each of some lists. It gives each
item's list, in `wholes`, and its place there, in `positions`.
"""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from regr.errors import DeclarationError
from regr.graph import Property
from regr.sensor.base import Node, SensorError
from regr.sensor.batch import Batch
from regr.sensor.columns import Column, split
from regr.sensor.modules import TorchLearner
from regr.sensor.rows import RowIndex
from regr.sensor.subwords import NO_OWNER, SubwordWindow, cut_windows, group_by_length
from regr.sensor.text import as_text, texts_by_row

_USUAL_POSITIONS = 512


class TransformerLearner(TorchLearner):
    """A pretrained encoder. Each row's vector is the mean of its subwords, read in the context of its whole.

    A text longer than the encoder's window is read in overlapping windows, and each subword takes its vector from the
    one that gives it the most context. The saved model holds the tokenizer and the weights, so it loads offline.

    Args:
        name: a model on the Hugging Face hub, or a folder.
        source: text on the same rows; or the text of a whole, whose words then are the rows.
        window: the most subwords to read at once, if fewer than the encoder allows.
        freeze: "embeddings" leaves the table of subwords as it is, and "all" the whole encoder.
        bfloat16: train in mixed precision. By default, where the device has it. Prediction is always float32.
        learning_rate: its own rate, in place of the program's.
    """

    reads_text = True

    def __init__(
        self,
        name: str | PathLike[str],
        source: Property,
        *,
        window: int | None = None,
        freeze: str | None = None,
        bfloat16: bool | None = None,
        learning_rate: float = 5e-5,
    ) -> None:
        super().__init__(source, learning_rate=learning_rate)
        if freeze not in (None, "embeddings", "all"):
            raise DeclarationError(f"TransformerLearner can freeze 'embeddings' or 'all', not {freeze!r}.")
        self.name = str(name)
        self.window = window
        self.freeze = freeze
        self.bfloat16 = bfloat16
        self._tokenizer: Any = None

    def settings(self) -> dict[str, Any]:
        return {"encoder": Path(self.name).name, "window": self.window}  # the name alone, since a folder may move

    def saved_arguments(self) -> dict[str, Any]:
        return super().saved_arguments() | {"name": Path(self.name).name}  # a saved one never reads its folder

    def prepare(self, batches: Iterable[Batch], node: Node) -> None:
        transformers = _transformers()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
            model = transformers.AutoModel.from_pretrained(self.name, trust_remote_code=False).float()
        except (OSError, ValueError) as error:
            raise SensorError(f"{node} cannot load {self.name!r}, as a folder or from the hub: {error}") from error
        if not tokenizer.is_fast:
            raise SensorError(f"{node} needs a tokenizer that gives offsets, and {self.name!r} has none.")
        config = json.loads(model.config.to_json_string(use_diff=False), object_hook=_without_origin)
        self.sizes = {
            "config": config,
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "longest": min(_usable_positions(model), tokenizer.model_max_length),
        }
        self._tokenizer = _plain_tokenizer(self.sizes["tokenizer"])
        self.module = self._encoder_of(model)

    def build(self, **sizes: Any) -> nn.Module:
        transformers = _transformers()
        config = transformers.AutoConfig.for_model(**_without_code(sizes["config"]))
        model = transformers.AutoModel.from_config(config, trust_remote_code=False).float()
        self._tokenizer = _plain_tokenizer(sizes["tokenizer"])
        return self._encoder_of(model)

    def compute(self, batch: Batch, node: Node) -> Column:
        rows = batch.rows(node.kind)
        model = self.built(batch, node)
        if self.freeze == "all":
            model.eval()
        words = [as_text(word) for word in texts_by_row(batch, node)]
        vectors = []
        owners = []
        for group in group_by_length(self._windows(words, rows)):
            vectors.append(self._encode(model, group, batch))
            owners += [window.owners for window in group]
        subwords = torch.cat(vectors)  # [subwords, width]
        targets = torch.from_numpy(np.concatenate(owners)).to(batch.device)
        # The extra row collects the subwords that have no owner, and is dropped.
        sums = subwords.new_zeros(len(rows) + 1, subwords.shape[1]).index_add(0, targets, subwords)
        counts = targets.bincount(minlength=len(sums)).clamp(min=1)
        return (sums / counts[:, None])[:-1]

    def _encoder_of(self, model: Any) -> nn.Module:
        """Return the model's encoder, frozen as asked."""
        encoder: Any = model.get_encoder() if model.config.is_encoder_decoder else model
        if self.freeze == "all":
            encoder.requires_grad_(False)
        elif self.freeze == "embeddings":
            model.get_input_embeddings().requires_grad_(False)
        assert isinstance(encoder, nn.Module)
        return encoder

    def _windows(self, words: list[str], rows: RowIndex) -> list[SubwordWindow]:
        """Return the windows of all wholes. Owners are rows of the batch, and a spare last row takes what has none."""
        longest = self.sizes["longest"]
        if self.window:
            longest = min(self.window, longest)
        texts = [text for text in split(words, rows.bounds) if text]
        encodings = self._tokenizer.encode_batch([" ".join(text) for text in texts])
        spare_row = len(rows)
        first_row = 0
        windows = []
        for text, encoding in zip(texts, encodings, strict=True):
            for window in cut_windows(text, encoding, longest):
                owners = np.where(window.owners == NO_OWNER, spare_row, window.owners + first_row)
                windows.append(SubwordWindow(window.ids, owners))
            first_row += len(text)
        return windows

    def _encode(self, model: nn.Module, windows: list[SubwordWindow], batch: Batch) -> Tensor:
        """Return the vectors of the windows' subwords, end to end and without the padding, [subwords, width]."""
        subwords = RowIndex(np.array([len(window.ids) for window in windows]))
        padded_length = subwords.counts.max()
        padding = self.sizes["config"].get("pad_token_id") or 0
        ids = np.full((len(windows), padded_length), padding)
        ids[subwords.wholes, subwords.positions] = np.concatenate([window.ids for window in windows])
        is_real = np.arange(padded_length) < subwords.counts[:, None]
        input_ids = torch.from_numpy(ids).to(batch.device)
        attention_mask = torch.from_numpy(is_real).long().to(batch.device)
        wants_bfloat16 = _has_bfloat16(batch.device) if self.bfloat16 is None else self.bfloat16
        is_mixed = batch.training and wants_bfloat16
        with torch.autocast(batch.device.type, torch.bfloat16) if is_mixed else nullcontext():
            hidden: Tensor = model(input_ids=input_ids, attention_mask=attention_mask)[0]
        places = torch.from_numpy(subwords.wholes * padded_length + subwords.positions).to(batch.device)
        return hidden.flatten(0, 1).index_select(0, places).float()


def _usable_positions(model: Any) -> int:
    """Return how many subwords the model can read at once."""
    count: int = getattr(model.config, "max_position_embeddings", _USUAL_POSITIONS)
    embeddings = getattr(model, "embeddings", None)
    positions = getattr(embeddings, "position_embeddings", None)
    reserved = getattr(positions, "padding_idx", None)
    if reserved is not None:  # RoBERTa counts its positions from after this one
        count -= reserved + 1
    return count if count > 0 else _USUAL_POSITIONS


def _plain_tokenizer(definition: str) -> Any:
    """Return a tokenizer that neither cuts nor pads, since the windows do that."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(definition)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text
    return tokenizer


def _without_origin(config: dict[str, Any]) -> dict[str, Any]:
    """Drop the folder that an encoder came from, so that a saved model has no path of this machine."""
    return {key: value for key, value in config.items() if key != "_name_or_path"}


def _without_code(config: Any) -> Any:
    """Drop the settings by which a saved configuration could make transformers fetch or import code."""
    if not isinstance(config, dict):
        return config
    if str(config.get("model_type")).startswith("timm"):
        raise SensorError("The saved encoder is one of timm's, which may fetch its own parts. It must read text.")
    return {key: _without_code(value) for key, value in config.items() if not _selects_code(key)}


def _selects_code(key: str) -> bool:
    names_a_library = "implementation" in key or "backbone" in key
    return key.startswith("_") or names_a_library or key in ("auto_map", "quantization_config")


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older releases of torch cannot tell
    return device.type == "cpu" and any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def _transformers() -> Any:
    try:
        import transformers
    except ImportError as error:
        raise DeclarationError("TransformerLearner needs transformers: pip install 'regr[transformers]'") from error
    return transformers
