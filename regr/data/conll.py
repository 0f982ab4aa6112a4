"""CoNLL columns: a token a line with its tag last, and an empty line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from reprlib import repr as brief
from typing import Any, TextIO, TypeAlias

from regr.data.formats import Format, Sample
from regr.data.keys import Keys, note
from regr.errors import InputError

Span: TypeAlias = tuple[int, int, str]

_TAG = re.compile(r"O|([BIESLU])-(\S+)")
_SKIPPED = re.compile(r"-DOCSTART-|#(?!\S+\s+[BIESLU]-\S+$)\s*[\w.-]+\s*=\s*\S+.*(?<!\sO)$")


class Conll(Format):
    """Reads BIO, IOB1, BIOES and BILOU tags, and writes BIO.

    A sample has "tokens", and "pos" where there is a column between the token and the tag. Its labels come in three
    forms: "tags" (BIO), "entities" (a list of types for each token) and "spans" (start, end after the last, type).
    """

    def parse(self, text: str, path: Path) -> list[Sample]:
        return conll_samples(text, path, Keys())

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        for number, sample in enumerate(samples):
            where = f"Sample {number} cannot be written as CoNLL columns"
            if "tokens" not in sample or sample.get("relations"):
                raise InputError(f'{where}, which hold "tokens" and their tags alone. Write JSON Lines or Turtle.')
            tags = _bio(spans_of(sample), len(sample["tokens"]), where)
            for cells in zip(sample["tokens"], *([sample["pos"]] if sample.get("pos") else []), tags, strict=True):
                stream.write("\t".join(" ".join(str(cell).split()) or "_" for cell in cells) + "\n")
            stream.write("\n")

    def compare(self, gold: Iterable[Mapping[str, Any]], predicted: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        pairs = [(set(spans_of(want)), set(spans_of(got))) for want, got in zip(gold, predicted, strict=True)]
        total = sum(len(want) + len(got) for want, got in pairs)
        return {"strict entity micro-F1": 2 * sum(len(want & got) for want, got in pairs) / total} if total else {}


def looks_like_conll(text: str) -> bool:
    """Whether most lines end in a tag, or are single tokens in sentences that empty lines divide."""
    lines = [line.split() for line in text[: 1 << 16].strip().split("\n")]
    filled = [cells for cells in lines if cells]
    is_tagged = 2 * sum(len(cells) > 1 and bool(_TAG.fullmatch(cells[-1])) for cells in filled) > len(filled)
    return is_tagged or (len(lines) > 1.01 * len(filled) > 0 and all(len(cells) == 1 for cells in filled))


def conll_samples(text: str, path: Path, keys: Keys) -> list[Sample]:
    sentences = list(_sentences(text))
    rows = [row for sentence in sentences for row in sentence]
    width = len(rows[0][1]) if rows else 0
    is_tagged = width > 1 and any(_TAG.fullmatch(cells[-1].upper()) for _, cells in rows)
    for number, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"{path}, line {number} has {len(cells)} column(s), but line {rows[0][0]} has {width}: {brief(cells)}. "
                "Each line is a token and then its tags, and an empty line ends a sentence."
            )
        if is_tagged and not _TAG.fullmatch(cells[-1]):
            raise InputError(f"{path}, line {number}: {brief(cells[-1])} is no tag, such as O, B-people or I-people.")
    if width > 2 + is_tagged:
        note(f"{path} has {width} columns. The first two are read, and the last if it has tags; the others are not.")
    samples = []
    for sentence in sentences:
        columns = [list(column) for column in zip(*(cells for _, cells in sentence), strict=True)]
        fields: dict[str, Any] = {"tokens": columns[0]} | keys.sentence(" ".join(columns[0]), columns[0])
        if width > 1 + is_tagged:
            fields["pos"] = columns[1]
        if is_tagged:
            spans = _spans(columns[-1])
            tags = _bio(spans, len(sentence), str(path))
            forms = {"spans": spans, "tags": tags, "entities": [[tag[2:]] if tag[2:] else [] for tag in tags]}
            # A form that the program does not predict would stay in its output, and pass for a prediction.
            fields |= {key: form for key, form in forms.items() if key in keys or not keys}
        samples.append(Sample(fields, f"{path}, line {sentence[0][0]}"))
    return samples


def spans_of(sample: Mapping[str, Any]) -> list[Span]:
    """Return the entities of a sample, from whichever form it has. Without tags, neighbours of one type are joined."""
    if sample.get("spans") is not None:
        return [tuple(span) for span in sample["spans"]]
    if sample.get("tags") is not None:
        tags = [[tag] if isinstance(tag, str) else tag or ["O"] for tag in sample["tags"]]
    else:
        tags = [[f"I-{name}" for name in names or ()] or ["O"] for names in sample.get("entities") or ()]
    layers = ([own[k] if k < len(own) else "O" for own in tags] for k in range(max(map(len, tags), default=0)))
    return [span for layer in layers for span in _spans(layer)]


def _sentences(text: str) -> Iterator[list[tuple[int, list[str]]]]:
    lines = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    kept = (line for line in lines if not _SKIPPED.match(line[1]))
    for is_filled, sentence in groupby(kept, key=lambda line: bool(line[1])):
        if is_filled:
            yield [(number, re.split(r" *\t\s*" if "\t" in line else " +", line)) for number, line in sentence]


def _spans(tags: Sequence[str]) -> list[Span]:
    spans: list[Span] = []
    running = None
    for place, tag in enumerate(tags):
        match = _TAG.fullmatch(tag)
        mark, name = match.groups() if match else ("I", tag)
        if name and name == running and mark in "IEL":
            spans[-1] = (spans[-1][0], place + 1, name)
        elif name:
            spans.append((place, place + 1, name))
        running = name if mark in ("B", "I") else None
    return spans


def _bio(spans: Iterable[Span], size: int, where: str) -> list[str]:
    tags = ["O"] * size
    for start, end, name in spans:
        if set(tags[start:end]) != {"O"}:
            raise InputError(f"{where}: token {start} lies in two entities. Write JSON Lines or Turtle.")
        tags[start:end] = [f"B-{name}", *[f"I-{name}"] * (end - start - 1)]
    return tags
