"""Any Hugging Face encoder as a learner."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, pairwise
from os import PathLike, getenv
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from regr.errors import DeclarationError
from regr.graph import Property
from regr.sensor.base import Node, SensorError
from regr.sensor.columns import Column, split
from regr.sensor.neural import TorchLearner
from regr.sensor.rows import Indices, Rows
from regr.sensor.words import as_text, texts_by_row

if TYPE_CHECKING:
    from collections.abc import Iterable

    from regr.sensor.batch import Batch

_TOKENS_A_CALL = 4096


class TransformerLearner(TorchLearner):
    """A pretrained encoder. Each row's vector is the mean of its subwords, read in the context of its whole.

    A text longer than the encoder's window is read in overlapping windows, and each subword takes its vector from the
    one that gives it the most context. The saved model holds the tokenizer and the weights, so it loads offline.
    It runs on a CUDA GPU where there is one.

    Args:
        name: a model on the Hugging Face hub, or a folder.
        source: text on the same rows; or the text of a whole, whose words then are the rows.
        window: the most subwords to read at once, if fewer than the encoder allows.
        freeze: "embeddings" leaves the table of subwords as it is, and "all" the whole encoder.
        bfloat16: train in mixed precision. By default, where the processor has it. Prediction is always float32.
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
        self.name, self.window, self.freeze = str(name), window, freeze
        self.device = _device()
        self.bfloat16 = _has_bfloat16(self.device) if bfloat16 is None else bfloat16
        self._tokenizer: Any = None

    def settings(self) -> dict[str, Any]:
        return {"encoder": Path(self.name).name, "window": self.window}  # the name alone, since a folder may move

    def prepare(self, batches: Iterable[Batch], node: Node) -> None:
        transformers = _transformers()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
            model = transformers.AutoModel.from_pretrained(self.name, trust_remote_code=False).float()
        except (OSError, ValueError) as error:
            raise SensorError(f"{node} cannot load {self.name!r}, as a folder or from the hub: {error}") from error
        if not tokenizer.is_fast:
            raise SensorError(f"{node} needs a tokenizer that gives offsets, and {self.name!r} has none.")
        positions = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        reserved = getattr(positions, "padding_idx", None)  # RoBERTa counts its positions from after this one
        longest = getattr(model.config, "max_position_embeddings", 512) - (0 if reserved is None else reserved + 1)
        self.sizes = {
            "config": json.loads(model.config.to_json_string(use_diff=False)),
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "longest": min(longest if longest > 0 else 512, tokenizer.model_max_length),
        }
        self.module = self._adopt(model, self.sizes["tokenizer"])

    def build(self, **sizes: Any) -> nn.Module:
        transformers = _transformers()
        config = transformers.AutoConfig.for_model(**_without_code(sizes["config"]))
        return self._adopt(
            transformers.AutoModel.from_config(config, trust_remote_code=False).float(), sizes["tokenizer"]
        )

    def compute(self, batch: Batch, node: Node) -> Column:
        rows, model = batch.rows(node.kind), self.built(batch, node)
        if self.freeze == "all":
            model.eval()
        words = [as_text(word) for word in texts_by_row(batch, node)]
        texts = [text for text in split(words, rows.bounds) if text]
        windows, owners = [], []
        first_row = 0
        for text, encoding in zip(texts, self._tokenizer.encode_batch([" ".join(text) for text in texts]), strict=True):
            for window, owner in self._windows(text, encoding):
                windows.append(window)
                owners.append(np.where(owner < 0, len(rows), owner + first_row))  # one spare row takes what is unused
            first_row += len(text)
        vectors, targets = [], []
        for group in _similar_lengths(windows):
            vectors.append(self._encode(model, [windows[place] for place in group], batch.training))
            targets += [owners[place] for place in group]
        target, subwords = torch.from_numpy(np.concatenate(targets)), torch.cat(vectors)
        sums = subwords.new_zeros(len(rows) + 1, subwords.shape[1]).index_add(0, target, subwords)
        return (sums / target.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1]

    def _adopt(self, model: Any, tokenizer: str) -> nn.Module:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text
        encoder: Any = model.get_encoder() if model.config.is_encoder_decoder else model
        if self.freeze:
            (encoder if self.freeze == "all" else model.get_input_embeddings()).requires_grad_(False)
        assert isinstance(encoder, nn.Module)
        return encoder.to(self.device)

    def _windows(self, words: list[str], encoding: Any) -> Iterator[tuple[Indices, Indices]]:
        """Yield each window's subwords, and the word that each gives its vector to, or -1."""
        ids = np.array(encoding.ids, dtype=np.int64)
        inner = np.flatnonzero([sequence is not None for sequence in encoding.sequence_ids])
        if not len(inner):
            yield (ids, np.full(len(ids), -1)) if len(ids) else (np.zeros(1, dtype=np.int64), np.full(1, -1))
            return
        before, body, after = np.split(ids, [inner[0], inner[-1] + 1])
        # A subword belongs to the word in which it ends. One that is a space alone goes to the next.
        ends = np.fromiter(chain.from_iterable(encoding.offsets), np.int64)[1::2][inner]
        owner = np.searchsorted(np.cumsum([len(word) + 1 for word in words]), ends, side="right")
        room = min(self.window or self.sizes["longest"], self.sizes["longest"]) - len(before) - len(after)
        if room < 1:
            raise ValueError("the window has no room beside the encoder's own marks")
        starts = [*range(0, len(body) - room, max(room // 2, 1)), max(len(body) - room, 0)]
        cuts = [0, *((start + following + room) // 2 for start, following in pairwise(starts)), len(body)]
        for start, low, high in zip(starts, cuts, cuts[1:], strict=False):
            window = np.concatenate([before, body[start : start + room], after])
            owners = np.full(len(window), -1)
            owners[len(before) + low - start : len(before) + high - start] = owner[low:high]
            yield window, owners

    def _encode(self, model: nn.Module, windows: list[Indices], training: bool) -> Tensor:
        """Return the vectors of the windows' subwords, end to end."""
        rows = Rows(np.array([len(window) for window in windows]))
        ids = np.full((len(windows), rows.counts.max()), self.sizes["config"].get("pad_token_id") or 0)
        ids[rows.wholes, rows.positions] = np.concatenate(windows)
        mask = torch.from_numpy(np.arange(ids.shape[1]) < rows.counts[:, None])
        given = [tensor.to(self.device) for tensor in (torch.from_numpy(ids), mask.long())]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=training and self.bfloat16):
            hidden: Tensor = model(input_ids=given[0], attention_mask=given[1])[0].cpu()
        places = torch.from_numpy(rows.wholes * ids.shape[1] + rows.positions)
        return hidden.flatten(0, 1).index_select(0, places).float()


def _similar_lengths(windows: list[Indices]) -> Iterator[list[int]]:
    """Group the windows, longest first, so that little is padded and no call is large."""
    group: list[int] = []
    for place in sorted(range(len(windows)), key=lambda place: -len(windows[place])):
        padded = len(windows[group[0]]) * (len(group) + 1) if group else 0
        if padded > _TOKENS_A_CALL or (padded > 512 and len(windows[place]) < 0.7 * len(windows[group[0]])):
            yield group
            group = []
        group.append(place)
    yield group


def _without_code(config: Any) -> Any:
    """Drop the settings by which a saved configuration could make transformers fetch or import code."""
    if not isinstance(config, dict):
        return config
    return {
        key: _without_code(value)
        for key, value in config.items()
        if not (key.startswith("_") or "implementation" in key or key in ("auto_map", "quantization_config"))
    }


def _device() -> torch.device:
    """Under a launcher, the processes of one machine take its GPUs in turn."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return torch.device("cuda", int(getenv("LOCAL_RANK", "0")) % count) if count else torch.device("cpu")


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older releases of torch cannot tell
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def _transformers() -> Any:
    try:
        import transformers
    except ImportError as error:
        raise DeclarationError("TransformerLearner needs transformers: pip install 'regr[transformers]'") from error
    return transformers
