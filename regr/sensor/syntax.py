"""Features of a dependency parse. Only `Parser` needs spaCy: the heads may as well come from the data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from regr.errors import DeclarationError, InputError
from regr.graph import Property
from regr.sensor.base import Node, Sensor
from regr.sensor.columns import Column, split
from regr.sensor.features import PairFeature
from regr.sensor.neural import require_parts
from regr.sensor.words import texts_by_row

if TYPE_CHECKING:
    from regr.sensor.batch import Batch

_SENTENCES_KEPT = 100_000


class Analysis(NamedTuple):
    """What a parse says of one row. For a row of several words, it speaks of the one nearest the root."""

    pos: str
    tag: str
    lemma: str
    role: str
    head: int  # how many rows further on its head is; 0 for a root


class Parser:
    """A spaCy pipeline, or the name or folder of one. It parses each sentence once, however many sensors ask."""

    def __init__(self, pipeline: Any = "en_core_web_sm") -> None:
        self._pipeline = pipeline
        self._parsed: dict[tuple[str, ...], list[Analysis]] = {}

    def __call__(self, sentences: list[tuple[str, ...]]) -> list[list[Analysis]]:
        if len(self._parsed) > _SENTENCES_KEPT:
            self._parsed.clear()
        if fresh := [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._parsed]:
            pipeline = self._loaded()
            from spacy.tokens import Doc

            phrases = [[phrase.split() or ["_"] for phrase in sentence] for sentence in fresh]
            documents = (Doc(pipeline.vocab, [word for words in split for word in words]) for split in phrases)
            for sentence, words, document in zip(fresh, phrases, pipeline.pipe(documents), strict=True):
                self._parsed[sentence] = _analyse(document, [row for row, found in enumerate(words) for _ in found])
        return [self._parsed[sentence] for sentence in sentences]

    def _loaded(self) -> Any:
        if not hasattr(self._pipeline, "pipe"):
            try:
                import spacy

                self._pipeline = spacy.load(self._pipeline, exclude=["ner"])
            except (ImportError, OSError) as error:
                raise DeclarationError(
                    f"Parser cannot load {self._pipeline!r} ({error}). Run: pip install 'regr[spacy]' && "
                    "python -m spacy download en_core_web_sm"
                ) from error
        return self._pipeline


def _analyse(document: Any, rows: list[int]) -> list[Analysis]:
    if len(document) != len(rows):
        raise ValueError("the pipeline merges or splits tokens, so its parse does not fit the rows")
    heads: dict[int, Any] = {}
    for token in sorted(document, key=lambda token: sum(1 for _ in token.ancestors)):
        heads.setdefault(rows[token.i], token)
    return [
        Analysis(token.pos_, token.tag_, token.lemma_, token.dep_, rows[token.head.i] - row)
        for row, token in sorted(heads.items())
    ]


class SyntaxSensor(Sensor):
    """One field of each row's parse: "pos", "tag", "lemma", the dependency "role", or the offset to its "head"."""

    reads_text = True

    def __init__(self, parser: Parser, field: str, source: Property) -> None:
        super().__init__(source)
        if not isinstance(parser, Parser) or field not in Analysis._fields:
            raise DeclarationError(f"SyntaxSensor takes a Parser, then one of {', '.join(Analysis._fields)}.")
        self.parser, self.field = parser, field

    def settings(self) -> dict[str, Any]:
        return {"field": self.field}

    def bind(self, node: Node) -> None:
        require_parts(node)

    def compute(self, batch: Batch, node: Node) -> Column:
        sentences = split(texts_by_row(batch, node), batch.rows(node.kind).bounds)
        parses = self.parser([tuple(sentence) for sentence in sentences])
        values = [getattr(analysis, self.field) for parse in parses for analysis in parse]
        if not any(parse[0].role if self.field == "head" else any(values) for parse in parses if parse):
            raise ValueError(f"the pipeline gives no {self.field}. Use one with a tagger and a parser")
        return values


class TreeFeature(PairFeature):
    """A feature of a pair's place in the tree that `heads` describes, made from the rows' `vectors`."""

    def __init__(self, heads: Property, vectors: Property) -> None:
        super().__init__(heads, vectors)

    def tree(self, batch: Batch, node: Node) -> tuple[Tensor, Tensor]:
        """Return each row's head and its depth. All roots hang from one more row at the end, which is its own head."""
        kind = node.kind.arguments[0]
        rows, offsets = batch.rows(kind), batch.features(self.inputs[:1], kind)[:, 0].long()
        places = torch.from_numpy(rows.positions) + offsets
        faulty = (places < 0) | (places >= torch.from_numpy(rows.counts[rows.wholes]))
        top = len(rows)
        heads = torch.where(faulty | (offsets == 0), top, torch.arange(top) + offsets)
        heads = torch.cat([heads, torch.tensor([top])])
        depths, reached = (torch.arange(top + 1) < top).long(), heads
        for _ in range(top.bit_length()):  # each round doubles how far up `reached` is
            depths, reached = depths + depths[reached], reached[reached]
        faulty |= reached[:-1] != top
        if faulty.any():
            raise InputError(
                f"{self.inputs[0]} is no tree in {batch.name(int(faulty.long().argmax()), kind)}. It must hold how "
                "many rows further on each row's head is, and 0 for a root."
            )
        return heads, depths

    def lowest_common(self, batch: Batch, node: Node, heads: Tensor, depths: Tensor) -> Tensor:
        first, second = self.ends(batch, node)
        while (apart := first != second).any():
            deeper = depths[first] >= depths[second]
            first, second = heads[first].where(apart & deeper, first), heads[second].where(apart & ~deeper, second)
        return first

    def vectors(self, batch: Batch, node: Node) -> Tensor:
        """Return the rows' vectors, with zeros for the row above the roots."""
        return torch.nn.functional.pad(batch.features(self.inputs[1:], node.kind.arguments[0]), (0, 0, 0, 1))


class AncestorSensor(TreeFeature):
    """The vector of a pair's lowest common ancestor, or zeros where the two lie in different trees."""

    def compute(self, batch: Batch, node: Node) -> Column:
        return self.vectors(batch, node).index_select(0, self.lowest_common(batch, node, *self.tree(batch, node)))


class DependencySensor(TreeFeature):
    """How a pair's rows depend on each other, given the vectors of their roles.

    It gives the first's role if the second is its head, the second's role if the first is its head (zeros otherwise),
    and log(1 + steps) from each up to their lowest common ancestor.
    """

    def compute(self, batch: Batch, node: Node) -> Column:
        (heads, depths), roles = self.tree(batch, node), self.vectors(batch, node)
        first, second = self.ends(batch, node)
        common = self.lowest_common(batch, node, heads, depths)
        arcs = [roles[row] * (heads[row] == head)[:, None] for row, head in ((first, second), (second, first))]
        steps = torch.stack([depths[first], depths[second]], dim=1) - depths[common, None]
        return torch.cat([*arcs, steps.log1p()], dim=1)
