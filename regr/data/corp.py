"""The `.corp` format of Roth and Yih (2004): a phrase a line in nine columns, then the sentence's relations."""

from pathlib import Path

from regr.data.formats import Sample
from regr.errors import InputError

_NO_ENTITY = "O"
_UNKNOWN = ("", "_", "?")


def parse_corp(text: str, path: Path) -> list[Sample]:
    sentences: list[Sample] = []
    for number, line in enumerate(text.split("\n"), 1):
        fields = [field.strip() for field in line.rstrip().split("\t")] if "\t" in line.strip() else line.split()
        if not fields:
            continue
        if len(fields) == 9 and _is_number(fields[2]) and fields[5]:
            if int(fields[2]) == 0:
                empty = {"id": fields[0], "phrased": True, "tokens": [], "pos": [], "entities": [], "relations": None}
                sentences.append(Sample(empty, f"{path}, line {number}"))
            if not sentences or (fields[0], int(fields[2])) != (sentences[-1]["id"], len(sentences[-1]["tokens"])):
                raise InputError(
                    f"{path}, line {number}: phrase {fields[2]} of sentence {fields[0]} is out of order. The phrases "
                    "of a sentence are numbered from 0, with none left out."
                )
            _add_phrase(sentences[-1], fields[1], fields[4], fields[5])
        elif len(fields) == 3 and _is_number(fields[0]) and _is_number(fields[1]):
            head, tail, size = int(fields[0]), int(fields[1]), len(sentences[-1]["tokens"]) if sentences else 0
            if max(head, tail) >= size:
                raise InputError(
                    f"{path}, line {number}: a relation names phrase {max(head, tail)}, but the sentence above it has "
                    f"{size}, counted from 0."
                )
            sentences[-1]["relations"] = [*(sentences[-1]["relations"] or ()), (head, tail, fields[2])]
        else:
            raise InputError(
                f"{path}, line {number} has {len(fields)} column(s), and is no phrase or relation: {line[:80]!r}. In "
                "a .corp file a phrase is `sentence label number O tags words O O O` and a relation `number number "
                "label`, separated by tabs and not quoted. SpERT's JSON is read too."
            )
    return sentences


def _add_phrase(sentence: Sample, label: str, tags: str, words: str) -> None:
    # A slash joins words, unless the single tag shows that it is part of one, as in 23/5/1994.
    parts = words.split("/") if "/" in tags else [words]
    sentence["tokens"].append(" ".join("," if part == "COMMA" else part or "/" for part in parts))
    sentence["pos"].append(tags.replace("/", " "))
    if label in _UNKNOWN:
        sentence["entities"].append(None)
    else:
        sentence["entities"].append([] if label == _NO_ENTITY else [label.removeprefix("B-")])
        sentence["relations"] = sentence["relations"] or []


def _is_number(field: str) -> bool:
    return field.isdecimal() and len(field) < 10
