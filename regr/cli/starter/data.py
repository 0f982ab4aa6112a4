"""The starter folder for a data file: what kind of file it is, and the script for that kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from regr.cli.starter.columns import columns_of, named_columns
from regr.cli.starter.corpus import CorpusLayout, LabelledUnit, is_spert, keys_in, layout_of_records
from regr.cli.starter.corpus_script import corpus_script
from regr.cli.starter.folder import ScriptDraft, Starter
from regr.cli.starter.names import LabelMatcher
from regr.cli.starter.table_inputs import choose_inputs
from regr.cli.starter.table_labels import TableLabels
from regr.cli.starter.table_script import table_script
from regr.data import Conll, EntityRelationCorpus, JsonLines
from regr.data.arff import ArffTable, load_hierarchy
from regr.data.exchange import CONLL_SUFFIXES, file_kind
from regr.data.files import read_lines, read_text
from regr.data.matching import listed
from regr.data.opening import open_table
from regr.data.writing import READ_TABLES
from regr.errors import InputError
from regr.graph import Graph
from regr.storage.compression import format_suffix

_DATA_SUFFIXES = (*READ_TABLES, *CONLL_SUFFIXES, ".jsonl", ".ndjson", ".corp", ".conllu", ".conllup")


@dataclass
class DataOptions:
    """What the user said of the data.

    Attributes:
        labels: the columns, or the key, with the labels.
        inputs: columns to read, whatever they look like.
        ignore: columns not to read, and labels that stand for no concept.
        mapping: the concept that a label, or the title of a column of 1 and 0, stands for.
    """

    labels: Sequence[str]
    inputs: Sequence[str]
    ignore: Sequence[str]
    mapping: Mapping[str, str]


def is_data(path: Path) -> bool:
    """Whether a file is data and no ontology. JSON-LD has keys that start with "@"."""
    suffix = format_suffix(path)
    if suffix == ".json":
        return not any('"@id"' in line or '"@context"' in line for line in read_lines(path))
    return suffix in _DATA_SUFFIXES


def declared_hierarchy(path: Path) -> Graph | None:
    """Return the classes that a data file declares, as Clus's ARFF does."""
    if format_suffix(path) != ".arff":
        return None
    table = open_table(path)
    assert isinstance(table, ArffTable)
    has_hierarchy = any(attribute.kind == "hierarchical" for attribute in table.attributes)
    return load_hierarchy(path) if has_hierarchy else None


def data_starter(graph: Graph | None, data: Path, folder: Path, options: DataOptions) -> Starter:
    """Return a script that learns the labels of a table or a corpus.

    Args:
        graph: the ontology. With None, one is made that has a concept for each label.
        folder: where the script will be.
    """
    matcher = LabelMatcher(graph, options.mapping, options.ignore)
    layout = _corpus_layout(data, options, matcher)
    script, remarks = _for_table(data, options, matcher) if layout is None else _for_corpus(layout, options, matcher)
    if matcher.finder.unused:
        raise InputError(f"The options name {listed(matcher.finder.unused)}, which {data} has as no column or label.")
    if graph is None:
        remarks.append("With no ontology given, ontology.ttl has a concept for each label. Add your axioms to it.")
    return Starter(matcher.graph, script.files(data, folder), remarks + matcher.remarks)


def _corpus_layout(data: Path, options: DataOptions, matcher: LabelMatcher) -> CorpusLayout | None:
    """Read the file as its script will, if it is a corpus. Anything else is taken for a table."""
    text = read_text(data)
    kind = file_kind(data, text)
    if kind == "conll":
        samples = Conll().parse(text, data)
        if not any(sample.get("spans") for sample in samples):
            raise InputError(f"{data} has no entities to learn. Give it a column of tags, such as B-PER, I-PER and O.")
        return CorpusLayout(samples, LabelledUnit.SPANS, "tokens", "spans", reader="Conll()")
    if kind == "corp":  # its tokens are whole phrases already
        samples = EntityRelationCorpus().parse(text, data)
        return CorpusLayout(samples, LabelledUnit.WORDS, "tokens", "entities", "relations", "EntityRelationCorpus()")
    if kind != "json":
        return None
    records = JsonLines().parse(text, data)
    if is_spert(records):
        samples = EntityRelationCorpus(spans=True).parse(text, data)
        reader = "EntityRelationCorpus(spans=True)"
        return CorpusLayout(samples, LabelledUnit.SPANS, "tokens", "entities", "relations", reader)
    return layout_of_records(records, options.labels, matcher)


def _for_corpus(layout: CorpusLayout, options: DataOptions, matcher: LabelMatcher) -> tuple[ScriptDraft, list[str]]:
    if options.inputs or (options.labels and layout.reader):
        option = "--input" if options.inputs else "--labels"
        raise InputError(f"{option} names columns of a table, and this is a corpus. Leave it out.")
    _require_samples(len(layout.samples))
    script, remarks = corpus_script(layout, matcher)
    if not layout.reader:
        read = (layout.text_key, layout.label_key, layout.relation_key)
        unread = [key for key in keys_in(layout.samples) if key not in read]
        if unread:
            remarks.append(f"Not read: {listed(unread)}.")
    return script, [f"The data is a corpus of {len(layout.samples):,} samples.", *remarks]


def _for_table(data: Path, options: DataOptions, matcher: LabelMatcher) -> tuple[ScriptDraft, list[str]]:
    table = open_table(data)
    columns = columns_of(table)
    rows = len(columns[0].block)
    _require_samples(rows)
    named = named_columns(columns, options.labels, "--labels")
    wanted = named_columns(columns, options.inputs, "--input")
    ignored = [column for column in columns if matcher.finder.is_set_aside(column.title)]
    given = [*named, *wanted, *ignored]
    twice = [column.title for column in columns if given.count(column) > 1]
    if twice:
        raise InputError(f"{listed(twice)} can be only one of --labels, --input and --ignore.")

    labels = TableLabels([column for column in columns if column not in given], named, matcher)
    matcher.require_satisfiable(labels.classes)
    label_columns = [label.column for label in labels.columns]
    inputs = choose_inputs([column for column in columns if column not in label_columns], labels, wanted, ignored)
    script, script_remarks = table_script(labels, inputs)
    return script, [
        f"The data is a table of {rows:,} rows.",
        *table.notes,
        f"Labels: {listed(column.title for column in label_columns)}, {labels.reason}.",
        f"Classes: {listed(concept.title for concept in labels.classes)}.",
        *script_remarks,
        *inputs.remarks,
    ]


def _require_samples(count: int) -> None:
    if count < 2:
        raise InputError(f"The data has {count} sample(s). A script needs some to train on, and some to score.")
