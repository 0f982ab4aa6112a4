"""CoNLL columns: a token a line with its tag last, and an empty line after each sentence.

A tag is O for a token outside any entity, or else a mark and the entity's type, as in B-people. The marks are B for
its beginning, I or M for inside, E or L for its last token, and S or U for an entity of a single token. An
*untyped* tag is a mark alone.

A *layout* has a name for each column. `Keys` are the fields of a sample that a program reads, and are empty without a
program.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from regr.data.conll_layout import (
    COLUMNS_LINE,
    CONLL_U,
    NO_VALUE,
    TAG,
    TOKEN_ID,
    UNTYPED_TAG,
    Layout,
    read_sentences,
    split_cells,
)
from regr.data.formats import Format
from regr.data.keys import Keys, note
from regr.data.matching import listed
from regr.data.samples import FilePosition, Sample
from regr.data.statements import STATUS_KEY
from regr.errors import DeclarationError, InputError

# An entity's first token, the token after its last, and its type.
Span: TypeAlias = tuple[int, int, str]

_UNTYPED = "entity"  # the type of an entity whose tags have none
_CHARACTERS_TO_JUDGE_BY = 1 << 16
_BREAKS = re.compile("[ \t-\r\x1c-\x1e\x85\u2028\u2029]+")  # what some reader takes for the end of a cell or a line


class Conll(Format):
    """Reads BIO, IOB1, BIOES, BMES and BILOU tags, also in CoNLL-U Plus and GermEval's layout, and writes BIO.

    A sample has "tokens", and "pos" where there is a column between the token and the tag. Its labels come in three
    forms: "tags" (BIO), "entities" (a list of types for each token) and "spans" (start, end after the last, type).

    Args:
        columns: a name for each column, such as `["id", "tokens", "lemma", "tags", "_"]`. "id" is the token's number,
            "_" is not read, and any other name becomes a key. By default, each file shows its own layout.
    """

    columns: Layout | None = None

    def __init__(self, columns: Sequence[str] | None = None) -> None:
        if columns is None:
            return
        names = [name for name in columns if name != "_"]
        if "tokens" not in names or len(set(names)) < len(names):
            raise DeclarationError(
                f'Conll takes a list of different names with "tokens" among them, and "_" for each column that is '
                f"not to be read, but got {columns!r}."
            )
        self.columns = tuple(columns)

    def parse(self, text: str, path: Path) -> list[Sample]:
        """Return each sentence as a sample.

        Args:
            text: the whole file.
            path: its name, for messages.
        """
        return conll_samples(text, path, Keys(), self.columns)

    def dump(self, samples: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
        """Write each token on a line, with its BIO tag.

        Args:
            samples: sentences with "tokens", and with labels in any of the three forms.
            stream: an open text file.
        """
        layout = self.columns
        for number, sample in enumerate(samples):
            where = f"Sample {number} cannot be written as CoNLL columns"
            if "tokens" not in sample or sample.get("relations"):
                raise InputError(f'{where}, which hold "tokens" and their tags alone. Write JSON Lines or Turtle.')
            if not sample["tokens"]:
                continue
            if layout is None:  # the first sentence settles it, since a file has one
                layout = ("tokens", "pos", "tags") if sample.get("pos") else ("tokens", "tags")
                if sample.get("pos") and _could_be_misread(sample):
                    stream.write("# global.columns = FORM POS TAGS\n")
            if sample.get("pos") and "pos" not in layout and not self.columns:
                raise InputError(f'{where}: it has "pos", and the first has not. Name them with Conll(columns=[...]).')
            columns = [_column(sample, name, where) for name in layout]
            if STATUS_KEY in sample:
                stream.write(f"# {STATUS_KEY} = {_cell(sample[STATUS_KEY])}\n")
            for values in zip(*columns, strict=True):
                stream.write("\t".join(map(_cell, values)) + "\n")
            stream.write("\n")

    def compare(self, gold: Iterable[Mapping[str, Any]], predicted: Iterable[Mapping[str, Any]]) -> dict[str, float]:
        """Return micro-F1 on whole spans, with their types.

        Args:
            gold: the samples as they were read.
            predicted: the same samples, in the same order, with predicted labels.
        """
        right = 0
        total = 0
        for gold_sample, predicted_sample in zip(gold, predicted, strict=True):
            gold_spans = set(spans_of(gold_sample))
            predicted_spans = set(spans_of(predicted_sample))
            right += len(gold_spans & predicted_spans)
            total += len(gold_spans) + len(predicted_spans)
        return {"strict entity micro-F1": 2 * right / total} if total else {}


def looks_like_conll(text: str) -> bool:
    """Whether it is CoNLL-U, or most lines end in a tag, or all are single tokens in sentences."""
    start = text[:_CHARACTERS_TO_JUDGE_BY].strip()
    if COLUMNS_LINE.match(start):
        return True
    lines = [split_cells(line) for line in start.split("\n") if not line.startswith("#")]
    if len(text) > _CHARACTERS_TO_JUDGE_BY:
        del lines[-1:]  # it is cut short
    filled = [cells for cells in lines if cells]
    if not filled:
        return False
    if "\t" in start and all(len(cells) == len(CONLL_U) and TOKEN_ID.fullmatch(cells[0]) for cells in filled):
        return True
    last_cells = [cells[-1] for cells in filled if len(cells) > 1]
    typed_tags = list(filter(TAG.fullmatch, last_cells))
    untyped_tags = list(filter(UNTYPED_TAG.fullmatch, last_cells))
    if len(typed_tags) > len(filled) / 2 or len(untyped_tags) == len(filled):
        return True
    has_sentence_breaks = len(lines) > 1.01 * len(filled)
    return has_sentence_breaks and not last_cells


def conll_samples(text: str, path: Path, keys: Keys, columns: Layout | None = None) -> list[Sample]:
    """Return each sentence as a sample, with the columns and forms of labels that `keys` asks for, or else with all."""
    layout, sentences = read_sentences(text, path, columns)
    pos_column = "upos" if "pos" not in layout else "pos"
    if not columns:
        _note_unread(layout, ("id", "tokens", "tags", pos_column), keys, path)
    is_untyped = False
    if "tags" in layout:
        place = layout.index("tags")
        marks = {line.cells[place] for lines in sentences for line in lines} - {"O", *NO_VALUE}
        is_untyped = all(map(UNTYPED_TAG.fullmatch, marks))
    carried = set(columns or ()) - {"tags", "spans", "entities"}  # the output has the user's columns again
    samples = []
    for lines in sentences:
        by_column = zip(*(line.cells for line in lines), strict=True)
        cells = dict(zip(layout, map(list, by_column), strict=True))
        tokens = cells.pop("tokens")
        fields: dict[str, Any] = {"tokens": tokens} | keys.sentence(" ".join(tokens), tokens)
        if pos_column in cells:
            fields["pos"] = cells[pos_column]
        optional: dict[str, Any] = {name: values for name, values in cells.items() if name not in ("id", "_")}
        if "tags" in cells:
            optional |= _label_forms(cells["tags"], is_untyped)
        # A form that the program does not predict would stay in its output, and pass for a prediction.
        fields |= {key: form for key, form in optional.items() if key in keys or not keys or key in carried}
        samples.append(Sample(fields, FilePosition(path, lines[0].number)))
    return samples


def spans_of(sample: Mapping[str, Any]) -> list[Span]:
    """Return the entities of a sample, from whichever form it has. Without tags, neighbours of one type are joined."""
    if sample.get("spans") is not None:
        return [tuple(span) for span in sample["spans"]]
    tags_by_token = []
    if sample.get("tags") is not None:
        for tags in sample["tags"]:
            tags_by_token.append([tags] if isinstance(tags, str) else tags or [])
    else:
        for types in sample.get("entities") or ():
            tags_by_token.append([f"I-{name}" for name in types or ()])
    # A token may have several tags. The first tags of all tokens form one layer, the second ones the next, and so on.
    spans = []
    for layer in zip_longest(*tags_by_token, fillvalue="O"):
        spans += _spans_of_tags(layer)
    return spans


def _note_unread(layout: Layout, always_read: Sequence[str], keys: Keys, path: Path) -> None:
    """Warn of the columns that reach no sample."""
    unread = []
    for number, name in enumerate(layout, 1):
        if name == "_":
            unread.append(f"column {number}")
        elif keys and name not in keys and name not in always_read:
            unread.append(name)
    if unread:
        note(f"{path} has {len(layout)} columns. Not read: {listed(unread)}. Conll(columns=[...]) says what each is.")


def _label_forms(given_tags: list[str], is_untyped: bool) -> dict[str, Any]:
    """Return a sentence's labels in each of the three forms, from tags of any scheme."""
    spans = _spans_of_tags(["O" if tag in NO_VALUE else tag for tag in given_tags])
    tags = _bio_tags(spans, len(given_tags), "")  # one layer of tags cannot nest
    entities = [[] if tag == "O" else [tag[2:]] for tag in tags]
    if is_untyped:
        tags = [tag[0] for tag in tags]
    return {"spans": spans, "tags": tags, "entities": entities}


def _could_be_misread(sample: Mapping[str, Any]) -> bool:
    """Whether the reader might take a sentence's words for their numbers, or its parts of speech for entity tags."""
    words = map(str, sample["tokens"])
    judged = [(word, str(pos)) for word, pos in zip(words, sample["pos"], strict=True) if not word.startswith("#")]
    return all(TOKEN_ID.fullmatch(word) for word, _ in judged) or all(TAG.fullmatch(pos) for _, pos in judged)


def _column(sample: Mapping[str, Any], name: str, where: str) -> Sequence[object]:
    """Return what is written in the column of this name, for each token."""
    size = len(sample["tokens"])
    if name == "id":
        return range(1, size + 1)
    if name != "tags":
        return sample.get(name) or ["_"] * size
    tags = _bio_tags(spans_of(sample), size, where)
    is_untyped = any(tag in ("B", "I") for tag in sample.get("tags") or ())
    return [tag[0] for tag in tags] if is_untyped else tags


def _spans_of_tags(tags: Sequence[str]) -> list[Span]:
    """Read tags of any of the schemes. A type without a mark counts as inside."""
    spans: list[Span] = []
    open_type = None  # of the entity that the next token may continue
    for token, tag in enumerate(tags):
        is_mark_alone = tag != "O" and UNTYPED_TAG.fullmatch(tag)
        match = TAG.fullmatch(f"{tag}-{_UNTYPED}" if is_mark_alone else tag)
        mark, name = match.groups() if match else ("I", tag)
        if name and name == open_type and mark in ("I", "M", "E", "L"):
            start, _, _ = spans.pop()
            spans.append((start, token + 1, name))
        elif name:
            spans.append((token, token + 1, name))
        open_type = name if mark in ("B", "I", "M") else None
    return spans


def _bio_tags(spans: Iterable[Span], size: int, where: str) -> list[str]:
    """Return a tag for each of `size` tokens. Spans that overlap are an error, which `where` begins."""
    tags = ["O"] * size
    for start, end, name in spans:
        if set(tags[start:end]) != {"O"}:
            raise InputError(f"{where}: token {start} lies in two entities. Write JSON Lines or Turtle.")
        tags[start:end] = [f"I-{name}"] * (end - start)
        tags[start] = f"B-{name}"
    return tags


def _cell(value: object) -> str:
    """Return a value with no tab or line break, and never empty, so that its line keeps its columns."""
    return _BREAKS.sub(" ", str(value)).strip(" ") or "_"
