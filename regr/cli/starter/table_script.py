"""The script for a table: a small network over its columns, with an output for each class.

A *key* is where a sample has some labels. That is the title of a column of names, or a new name for several columns.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

from regr.cli.starter.folder import ScriptDraft, key_of, quoted
from regr.cli.starter.names import MatchedNames, declare_other_names, spellings_by_key
from regr.cli.starter.table_inputs import InputKind, TableInputs
from regr.cli.starter.table_labels import LabelColumn, TableLabels
from regr.data.matching import folded
from regr.data.table import Table
from regr.graph import Concept

_BATCH_SIZE = 32
_STEPS = 600  # about what this network needs, however many rows there are

_ROWS = """
row = regr.Concept("row of the table", graph=graph)
inputs = []
"""
_TEXTS = """
for column in TEXTS:
    row[f"text {column}"] = ReaderSensor(column)
    row[f"vector of {column}"] = EmbedderLearner(column, 64, row[f"text {column}"], pieces=word_pieces)
    inputs.append(row[f"vector of {column}"])
"""
_CATEGORIES = """
for column in CATEGORIES:
    row[f"category {column}"] = ReaderSensor(column)
    row[f"vector of {column}"] = EmbedderLearner(column, 8, row[f"category {column}"])
    inputs.append(row[f"vector of {column}"])
"""
_CODES = """
for column in CODES:
    row[f"code {column}"] = ReaderSensor(column, as_text=True)
    row[f"vector of {column}"] = EmbedderLearner(column, 8, row[f"code {column}"])
    inputs.append(row[f"vector of {column}"])
"""
_VECTORS = """
for column in VECTORS:
    row[f"list {column}"] = ReaderSensor(column)
    row[f"vector of {column}"] = ScaleSensor(row[f"list {column}"])
    inputs.append(row[f"vector of {column}"])
"""
_NUMBERS = """
row["numbers"] = ReaderSensor({key})
row["scaled"] = ScaleSensor(row["numbers"], noise=0.1)
inputs.append(row["scaled"])
"""
_CLASSES = """
row["hidden"] = DenseLearner(*inputs, size=128)
for key, classes in LABELS.items():
    for name, spelling in classes.items():
        graph[name]["label"] = LabelSensor(key, spelling, ignore=IGNORED)
        graph[name]["label"] = LogisticRegressionLearner(row["hidden"], dropout=0.5)
"""
_EXACTLY_ONE = """
[x] = regr.variables("x")
for key, names in EXACTLY_ONE.items():
    graph.require(row(x) >> (sum(graph[name](x) for name in names) == 1), name=f"a row has one {key}")
"""


@dataclass
class _LabelKey:
    """The columns that are read under one key."""

    key: str
    columns: list[LabelColumn]

    @property
    def names(self) -> MatchedNames:
        """The names in all the columns."""
        names = MatchedNames({}, [])
        for label in self.columns:
            names.concepts |= label.names.concepts
            names.ignored += label.names.ignored
        return names

    @property
    def has_indicators(self) -> bool:
        return self.columns[0].is_indicator


def table_script(labels: TableLabels, inputs: TableInputs) -> tuple[ScriptDraft, list[str]]:
    """Return the script, and remarks on what it predicts besides the classes that the data names."""
    first = labels.columns[0].column
    script = ScriptDraft("the classes of a table's rows", len(first.cells), "Tabular")
    keys = _label_keys(labels, first.table)
    remarks = _declare_labels(script, labels, keys)
    joined_columns = _declare_inputs(script, inputs, first.table)
    for each in keys:
        if len(each.columns) > 1 and not each.has_indicators:
            titles = [label.column.title for label in each.columns]
            script.constant("LABEL_COLUMNS", titles, "The columns whose labels are read together.")
            joined_columns.append(f"{each.key}=LABEL_COLUMNS")

    script.add(_CLASSES)
    remarks += _declare_exactly_one(script, labels)
    settings = f"epochs={script.epochs(_STEPS, _BATCH_SIZE)}, batch_size={_BATCH_SIZE}, learning_rate=0.005"
    script.add(f"program = regr.Program(graph, Tabular({', '.join(joined_columns)}), {settings})")
    return script, remarks


def _label_keys(labels: TableLabels, table: Table) -> list[_LabelKey]:
    """Give each column of names its own key, so that the output has the same columns as the data.

    Where a class turns up in several columns, none alone says where it holds, and they are read as one list.
    """
    named = [label for label in labels.columns if not label.is_indicator]
    indicators = [label for label in labels.columns if label.is_indicator]
    columns_with = Counter(chain.from_iterable(label.names.spellings for label in named))
    if any(count > 1 for count in columns_with.values()):
        keys = [_LabelKey(_new_key("labels", table), named)]
    else:
        keys = [_LabelKey(label.column.title, [label]) for label in named]
    if indicators:
        keys.append(_LabelKey(_new_key("classes", table), indicators))
    return keys


def _declare_labels(script: ScriptDraft, labels: TableLabels, keys: list[_LabelKey]) -> list[str]:
    """Define LABELS: the classes that the data names, and those of their superclasses that tell rows apart."""
    known_rows = {classes for classes in labels.rows if classes is not None}
    passed_over = set(labels.classes) | frozenset.intersection(*known_rows)
    superclasses = []
    by_key = {}
    synonyms: dict[str, Concept] = {}
    for each in keys:
        names = each.names
        spellings = names.spellings
        synonyms |= names.synonyms(folded)
        # Indicators may cover only some of a superclass's kinds, so they do not say where it fails to hold.
        implied = [] if each.has_indicators else labels.implied(list(spellings))
        missed = labels.missed_by(each.columns)
        for concept in implied:
            if concept not in passed_over and concept not in missed:
                spellings[concept] = key_of(concept)
                passed_over.add(concept)
                superclasses.append(concept)
        by_key[each.key] = spellings_by_key(spellings)
    script.constant("LABELS", by_key, "The classes to learn, under the place of their labels, with the data's names.")
    declare_other_names(script, synonyms, chain.from_iterable(each.names.ignored for each in keys))
    return [f"It also learns {len(superclasses)} superclass(es) of those."] if superclasses else []


def _declare_inputs(script: ScriptDraft, inputs: TableInputs, table: Table) -> list[str]:
    """Add a paragraph for each kind of column. Return the arguments of `Tabular` that they need."""
    paragraphs = [_ROWS]
    for kind, constant, comment, code in (
        (InputKind.TEXT, "TEXTS", "The columns of text.", _TEXTS),
        (InputKind.CATEGORY, "CATEGORIES", "The columns that have one of a few values.", _CATEGORIES),
        (InputKind.CODE, "CODES", "The columns of categories that look like numbers.", _CODES),
        (InputKind.VECTOR, "VECTORS", "The columns that hold lists of numbers.", _VECTORS),
    ):
        if inputs.titles(kind):
            script.constant(constant, inputs.titles(kind), comment)
            paragraphs.append(code)
    arguments = []
    numbers = inputs.titles(InputKind.NUMBER, InputKind.NOMINAL)
    if numbers:
        key = _new_key("numbers", table)
        script.constant("NUMBERS", numbers, "The columns that are put side by side, as numbers.")
        paragraphs.append(_NUMBERS.format(key=quoted(key)))
        arguments.append(f"{key}=NUMBERS")
    script.add("\n".join(paragraph.strip("\n") for paragraph in paragraphs))
    return arguments


def _declare_exactly_one(script: ScriptDraft, labels: TableLabels) -> list[str]:
    """Without this, a row on which no class reaches even odds would get none, though the data always has one."""
    groups = {}
    for label in labels.columns:
        if labels.has_exactly_one([label]):
            groups[label.column.title] = [label]
    indicators = [label for label in labels.columns if label.is_indicator]
    if indicators and labels.has_exactly_one(indicators):
        groups["of its classes"] = indicators
    if not groups:
        return []
    names = {}
    for title, group in groups.items():
        names[title] = [key_of(concept) for label in group for concept in label.names.spellings]
    script.constant("EXACTLY_ONE", names, "Every row of the data has exactly one of each list, so every answer will.")
    script.add(_EXACTLY_ONE)
    return [f"Every row has exactly one {title}, so the script requires that of its answers." for title in groups]


def _new_key(name: str, table: Table) -> str:
    """Return a key that no column has, since that column would be read in its place."""
    titles = set(map(folded, table.names))
    while folded(name) in titles:
        name = f"all_{name}"
    return name
