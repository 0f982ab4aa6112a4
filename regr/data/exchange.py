"""A program's files, in and out. The extension says which format a file has, unless the program has its own."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from regr.data.cells import joined_names
from regr.data.conll import Conll, conll_samples, looks_like_conll
from regr.data.corpus import EntityRelationCorpus
from regr.data.files import BINARY_SUFFIXES, read_text, replacing, text_output
from regr.data.formats import Format, JsonLines, Sample, Tabular
from regr.data.keys import Keys
from regr.data.matching import folded
from regr.data.rdf import RDF_FORMATS, write_rdf
from regr.data.statements import COLUMNS, Description, statement_rows
from regr.data.writing import JSON_SUFFIXES, SEPARATORS, as_rows, write_json, write_table
from regr.errors import InputError, RegrError
from regr.graph import Graph

if TYPE_CHECKING:
    import pandas as pd

CONLL_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")
TABLE_SUFFIXES = (*SEPARATORS, ".arff")

_BUILT_IN = (JsonLines, EntityRelationCorpus, Conll, Tabular)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_CORP = re.compile(r"\s*\d+\s+\S+\s+0(\s+\S+){6} *$", re.MULTILINE)
_TOKEN = re.compile(r"(?:\w\.){2,}|\w+(?=n['\u2019]t\b)|n['\u2019]t\b|['\u2019]s\b|\d+(?:[.,:]\d+)+|\w+(?:[-&]\w+)*|\S")


class Predicted(Protocol):
    """What the writers need of a prediction."""

    def labelled(self) -> dict[str, Any]: ...

    def described(self, number: int) -> Description: ...


def format_of(path: Path, text: str) -> str | None:
    """Return "table", "json", "corp", "conll" or "text", by the extension or else by how the text starts."""
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return "conll" if suffix == ".tsv" and _starts_tagged(text) else "table"
    if suffix in JSON_SUFFIXES or _JSON.match(text):
        return "json"
    if suffix == ".corp" or _CORP.match(text):
        return "corp"
    if suffix in CONLL_SUFFIXES or looks_like_conll(text):
        return "conll"
    return "text" if suffix == ".txt" else None


def read_samples(path: Path, declared: Format, keys: Keys) -> list[Sample]:
    if type(declared) not in _BUILT_IN:
        return declared.read(path)
    text = read_text(path)
    kind = format_of(path, text)
    if kind == "text" and (isinstance(declared, Tabular) or _starts_with_header(text, keys)):
        kind = "table"
    if isinstance(declared, Conll) and (kind is None or path.suffix.lower() == ".tsv"):
        kind = "conll"
    if kind == "table" or (isinstance(declared, Tabular) and kind in (None, "json")):
        return (declared if isinstance(declared, Tabular) else Tabular()).parse(text, path, keys)
    if kind == "conll":
        return conll_samples(text, path, keys)
    if kind == "text":
        lines = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip())
        return [Sample(keys.sentence(line, _TOKEN.findall(line)), f"{path}, line {number}") for number, line in lines]
    if isinstance(declared, EntityRelationCorpus):
        return declared.parse(text, path)
    return (EntityRelationCorpus() if kind == "corp" else JsonLines()).parse(text, path)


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
    """Write the file whole or not at all. For `base` and `used`, see `write_rdf`."""
    suffix = path.suffix.lower()
    samples = (prediction.labelled() for prediction in predictions)
    if suffix in RDF_FORMATS:
        with replacing(path) as draft:
            write_rdf(draft, suffix, _descriptions(predictions, first), graph, base=base, used=used)
    elif base:
        raise InputError(f"A base IRI is for RDF, but {path} ends in none of {', '.join(RDF_FORMATS)}.")
    elif type(declared) not in _BUILT_IN:
        declared.write(path, samples)
    elif suffix in (*BINARY_SUFFIXES, ".arff", ".corp", ".owl", ".rdf", ".xml"):
        raise InputError(f"{path} cannot be written. Choose .jsonl, .json, .csv, .tsv, .conll, .ttl, .jsonld or .nt.")
    elif suffix in SEPARATORS and keys.has_parts:
        write_table(path, COLUMNS, statement_rows(_descriptions(predictions, first)))
    elif suffix in SEPARATORS:
        rows = (sample | {key: joined_names(sample[key]) for key in keys.named if key in sample} for sample in samples)
        write_table(path, *as_rows(rows))
    elif suffix in CONLL_SUFFIXES:
        Conll().write(path, samples)
    elif suffix in JSON_SUFFIXES:
        with text_output(path) as stream:
            write_json(stream, map(declared.record, samples), as_list=suffix == ".json")
    else:
        declared.write(path, samples)


def data_frame(predictions: Iterable[Predicted]) -> "pd.DataFrame":
    """Return a row for each statement: what holds, and what inference removed."""
    try:
        import pandas as pd
    except ImportError:
        raise RegrError("A DataFrame needs pandas: pip install 'regr[pandas]'") from None
    return pd.DataFrame(list(statement_rows(_descriptions(predictions))), columns=list(COLUMNS))


def _descriptions(predictions: Iterable[Predicted], first: int = 0) -> Iterator[Description]:
    return (prediction.described(number) for number, prediction in enumerate(predictions, first))


def _starts_with_header(text: str, keys: Keys) -> bool:
    """A spreadsheet saves a table with tabs as .txt."""
    names = {folded(cell.strip('" ')) for cell in re.split("[\t;,]", text.lstrip().partition("\n")[0])}
    return len(names) > 1 and bool(keys.required) and names >= set(map(folded, keys.required))


def _starts_tagged(text: str) -> bool:
    """A table starts with its header, and CoNLL columns with a token and its tag."""
    return looks_like_conll(text) and looks_like_conll(text.lstrip().partition("\n")[0])
