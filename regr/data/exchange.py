"""A program's files, in and out. The extension says which format a file has, unless the program has its own.

`Keys` are the fields of a sample that a program reads: the `required` inputs, and the `named` ones, which hold the
names of labels. A `Description` is what is predicted of one sample, as statements.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from regr.data.cells import can_be_joined
from regr.data.conll import Conll, conll_samples, looks_like_conll
from regr.data.conll_layout import split_cells
from regr.data.corpus import EntityRelationCorpus
from regr.data.files import read_text
from regr.data.formats import Format, JsonLines, Tabular
from regr.data.frames import new_frame
from regr.data.keys import Keys
from regr.data.matching import folded
from regr.data.rdf import write_rdf
from regr.data.samples import FilePosition, Sample
from regr.data.statements import COLUMNS, STATUS_KEY, TIMED_OUT, Description, statement_rows
from regr.data.writing import JSON_SUFFIXES, PARQUET, READ_TABLES, WRITTEN_TABLES, as_rows, write_json, write_table
from regr.errors import InputError
from regr.graph import Graph
from regr.rdf.writing import RDF_FORMATS
from regr.storage.compression import format_suffix
from regr.storage.files import BINARY_SUFFIXES, replacing, text_output

if TYPE_CHECKING:
    import pandas as pd

FileKind: TypeAlias = Literal["table", "json", "corp", "conll", "text"]

CONLL_SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".bmes")

_CONLL_U_SUFFIXES = (".conllu", ".conllup", ".cupt")
_UNWRITABLE_SUFFIXES = (*BINARY_SUFFIXES, *_CONLL_U_SUFFIXES, ".arff", ".corp", ".owl", ".rdf", ".xml")
_BUILT_IN = (JsonLines, EntityRelationCorpus, Conll, Tabular)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_CORP_START = re.compile(r"\s*\d+\s+\S+\s+0(\s+\S+){6} *$", re.MULTILINE)
_TO_FIRST_TOKEN = re.compile(r"(?:\s|#.*)*+.+")
_TOKEN = re.compile(
    r"""
    (?:\w\.){2,}                # U.S.
    | \w+(?=n['\u2019]t\b)      # the "do" of "don't"
    | n['\u2019]t\b | ['\u2019]s\b
    | \d+(?:[.,:]\d+)+          # 1,000.5 and 12:30
    | \w+(?:[-&]\w+)*           # a word, such as "well-known" or "AT&T"
    | \S
    """,
    re.VERBOSE,
)


class Predicted(Protocol):
    """What the writers need of a prediction."""

    @property
    def status(self) -> str: ...

    @property
    def sample(self) -> Mapping[str, Any]: ...

    def labelled(self) -> dict[str, Any]: ...

    def described(self, number: int) -> Description: ...


def file_kind(path: Path, text: str) -> FileKind | None:
    """Return what a file is, by its extension or else by how its text starts."""
    suffix = format_suffix(path)
    if suffix == ".tsv" and _starts_tagged(text):
        return "conll"
    if suffix in READ_TABLES:
        return "table"
    if suffix in JSON_SUFFIXES or _JSON_START.match(text):
        return "json"
    if suffix == ".corp" or _CORP_START.match(text):
        return "corp"
    if suffix in (*CONLL_SUFFIXES, *_CONLL_U_SUFFIXES) or looks_like_conll(text):
        return "conll"
    return "text" if suffix == ".txt" else None


def read_samples(path: Path, declared: Format, keys: Keys) -> list[Sample]:
    """Read a file for a program.

    Args:
        declared: the program's format. A built-in one decides only where the file itself leaves doubt.
        keys: what the program reads of a sample.
    """
    if type(declared) not in _BUILT_IN:
        return declared.read(path)
    text = read_text(path)
    kind = _kind_for_program(path, text, declared, keys)
    if kind == "table":
        tabular = declared if isinstance(declared, Tabular) else Tabular()
        return tabular.parse(text, path, keys)
    if kind == "conll":
        return conll_samples(text, path, keys, _conll_of(declared).columns)
    if kind == "text":
        return _sentences(text, path, keys)
    if isinstance(declared, EntityRelationCorpus):
        return declared.parse(text, path)
    if kind == "corp":
        return EntityRelationCorpus().parse(text, path)
    return JsonLines().parse(text, path)


def write_predictions(
    path: Path,
    predictions: Iterable[Predicted],
    declared: Format,
    keys: Keys,
    graph: Graph,
    *,
    base: str | None = None,
    used: Sequence[str] = (),
    first: int = 0,
) -> None:
    """Write the file whole or not at all. A sample whose inference ran out of time says so, in every format.

    Args:
        declared: the program's format. A built-in one decides only where the extension does not.
        base: see `write_rdf`, also for `used`.
        first: the number of the first sample, where the predictions are one shard of a file.
    """
    suffix = path.suffix.lower()
    vectors = declared.vectors if isinstance(declared, Tabular) else {}
    input_vectors = {key: columns for key, columns in vectors.items() if key in keys.required}
    samples = (_labelled(prediction, input_vectors) for prediction in predictions)
    if suffix in RDF_FORMATS:
        with replacing(path) as draft:
            write_rdf(draft, suffix, _descriptions(predictions, first), graph, base=base, used=used)
    elif base:
        raise InputError(f"A base IRI is for RDF, but {path} ends in none of {', '.join(RDF_FORMATS)}.")
    elif type(declared) not in _BUILT_IN:
        declared.write(path, samples)
    elif suffix in WRITTEN_TABLES and keys.has_parts:
        write_table(path, COLUMNS, statement_rows(_descriptions(predictions, first)))
    elif suffix == PARQUET:  # which has lists of its own
        write_table(path, *as_rows(samples))
    elif suffix in WRITTEN_TABLES:
        # A column has one form throughout, since beside lists in brackets an empty cell would read as unknown.
        joinable = [key for key, labels in keys.named.items() if all(map(can_be_joined, labels))]
        names, rows = as_rows(_with_joined_names(sample, joinable) for sample in samples)
        write_table(path, names, rows)
    elif suffix in _UNWRITABLE_SUFFIXES:
        formats = ".jsonl, .json, .csv, .tsv, .parquet, .conll, .ttl, .jsonld or .nt"
        raise InputError(f"{path} cannot be written. Choose {formats}.")
    elif suffix in CONLL_SUFFIXES:
        _conll_of(declared).write(path, samples)
    elif suffix in JSON_SUFFIXES:
        with text_output(path) as stream:
            write_json(stream, map(declared.record, samples), as_list=suffix == ".json")
    else:
        declared.write(path, samples)


def data_frame(predictions: Iterable[Predicted]) -> "pd.DataFrame":
    """Return a row for each statement: what holds, and what inference removed."""
    rows = list(statement_rows(_descriptions(predictions)))
    return new_frame(rows, COLUMNS)


def _conll_of(declared: Format) -> Conll:
    return declared if isinstance(declared, Conll) else Conll()


def _kind_for_program(path: Path, text: str, declared: Format, keys: Keys) -> FileKind | None:
    """Do as `file_kind`, but let the program's format and inputs settle what the file leaves in doubt."""
    kind = file_kind(path, text)
    if isinstance(declared, Conll) and (kind is None or format_suffix(path) == ".tsv"):
        return "conll"
    if kind in ("text", "corp") and _conll_of(declared).columns and _is_as_wide(text, _conll_of(declared)):
        return "conll"
    if isinstance(declared, Tabular) and kind in (None, "json", "text"):
        return "table"
    if kind == "text" and _starts_with_header(text, keys):  # a spreadsheet saves a table with tabs as .txt
        return "table"
    return kind


def _sentences(text: str, path: Path, keys: Keys) -> list[Sample]:
    """Return each line of plain text as a sample."""
    samples = []
    for number, line in enumerate(text.split("\n"), 1):
        sentence = line.strip()
        if sentence:
            fields = keys.sentence(sentence, _TOKEN.findall(sentence))
            samples.append(Sample(fields, FilePosition(path, number)))
    return samples


def _labelled(prediction: Predicted, vectors: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Return the sample with its predicted labels, and with columns in place of vectors, marked if time ran out."""
    sample = prediction.labelled()
    given = prediction.sample
    if isinstance(given, Sample) and given.joined is not None:
        sample = given.joined.among(sample)
    for key, columns in vectors.items():
        is_made_of_columns = key not in columns and all(column in sample for column in columns)
        if is_made_of_columns and hasattr(sample.get(key), "dtype"):
            del sample[key]
    sample.pop(STATUS_KEY, None)  # the input may be an earlier run's output
    if prediction.status == TIMED_OUT:
        sample[STATUS_KEY] = TIMED_OUT
    return sample


def _with_joined_names(sample: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """Write the list of labels under each of these keys as "dog|tame", for a cell of a table."""
    return sample | {key: "|".join(sample[key]) for key in keys if isinstance(sample.get(key), list)}


def _descriptions(predictions: Iterable[Predicted], first: int = 0) -> Iterator[Description]:
    for number, prediction in enumerate(predictions, first):
        yield prediction.described(number)._replace(status=prediction.status)


def _starts_with_header(text: str, keys: Keys) -> bool:
    """Whether the first line has several cells, which name all the program's inputs."""
    cells = re.split("[\t;,]", _first_line(text))
    names = {folded(cell.strip('" ')) for cell in cells}
    inputs = set(map(folded, keys.required))
    return len(names) > 1 and bool(inputs) and inputs <= names


def _is_as_wide(text: str, conll: Conll) -> bool:
    """Whether each line that is no comment has the columns that the user named."""
    widths = {len(split_cells(line)) for line in text.split("\n") if line.strip() and not line.startswith("#")}
    return widths == {len(conll.columns or ())}


def _starts_tagged(text: str) -> bool:
    """A table starts with its header, and CoNLL columns with a token and its tag."""
    opening = _TO_FIRST_TOKEN.match(text)
    return opening is not None and looks_like_conll(text) and looks_like_conll(opening[0])


def _first_line(text: str) -> str:
    return text.lstrip().partition("\n")[0]
