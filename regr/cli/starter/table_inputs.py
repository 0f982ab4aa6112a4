"""How each column that has no labels enters the model, or why it is left out.

A column *leaks* if it is the labels in another form, such as a number for each class. A model that read it would score
perfectly here, and be useless on rows whose labels nobody knows.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from regr.cli.starter.columns import TableColumn, words_of_title
from regr.cli.starter.table_labels import USUAL_TITLES, TableLabels
from regr.data.cells import as_list
from regr.data.matching import folded, listed
from regr.errors import InputError

_ID_WORDS = ("id", "uuid", "guid")
_ID_TITLES = ("index", "idx", "key", "row", "unnamed0")  # the last is what pandas calls an index that it reads back
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})([T ]\d.*)?")
_PADDED_NUMBER = re.compile(r"0\d+")
_FEWEST_ROWS = 10  # in a smaller table, any pattern may be chance
_ROWS_A_VALUE = 3  # a column whose values seldom repeat settles the label of each row by chance
_MOST_GRADES = 20  # different values in a column such as 2, 3, 4, 5more. With more, its numbers are measurements


class InputKind(StrEnum):
    """How a column is read. Each value is what the user is told."""

    NUMBER = "Numbers"
    NOMINAL = "Nominal attributes"
    VECTOR = "Lists of numbers"
    CATEGORY = "Categories"
    CODE = "Codes"  # categories that the reader of tables would take for numbers
    TEXT = "Text"


@dataclass
class TableInputs:
    """The columns of each kind, and those that are left out, by the reason."""

    taken: dict[InputKind, list[TableColumn]] = field(default_factory=lambda: defaultdict(list))
    left_out: dict[str, list[TableColumn]] = field(default_factory=lambda: defaultdict(list))
    suspects: list[TableColumn] = field(default_factory=list)

    def titles(self, *kinds: InputKind) -> list[str]:
        """Return the titles of the columns of some kinds."""
        return [column.title for kind in kinds for column in self.taken.get(kind, ())]

    @property
    def remarks(self) -> list[str]:
        remarks = [f"{kind}: {listed(self.titles(kind))}." for kind in InputKind if self.titles(kind)]
        for reason, columns in self.left_out.items():
            remarks.append(f"Left out: {listed(column.title for column in columns)} ({reason}).")
        if self.suspects:
            remarks.append(
                f"Check {listed(column.title for column in self.suspects)}: each alone settles the labels of every "
                "row. If new rows will not have one, leave it out with --ignore."
            )
        return remarks


def choose_inputs(
    columns: list[TableColumn], labels: TableLabels, wanted: list[TableColumn], ignored: list[TableColumn]
) -> TableInputs:
    """Sort the columns that have no labels.

    Args:
        wanted: those that the user named as inputs, whatever they look like.
        ignored: those that the user left out.
    """
    inputs = TableInputs()
    reason: str | None
    for column in columns:
        if column in ignored:
            reason = "as --ignore says"
        elif column in wanted:
            reason = _why_unreadable(column)
        else:
            reason = (
                _why_unreadable(column)
                or _why_leaking(column, labels)
                or _why_useless(column)
                or _why_flawed_numbers(column)
            )
        if reason:
            inputs.left_out[reason].append(column)
            continue
        kind = _kind(column)
        inputs.taken[kind].append(column)
        if kind != InputKind.TEXT and column not in wanted and _settles(column, labels.rows):
            inputs.suspects.append(column)
    if not inputs.taken:
        raise InputError(" ".join(["No column is left to learn from.", *inputs.remarks, "--input COLUMN keeps one."]))

    # What training would refuse, such as a thousands separator or a row of totals, is refused now.
    numeric = inputs.taken.get(InputKind.NUMBER)
    if numeric:
        numeric[0].table.numbers(numeric[0].block, [column.place for column in numeric])
    return inputs


def _kind(column: TableColumn) -> InputKind:
    if column.declared == "nominal":
        return InputKind.NOMINAL
    if column.is_numeric:
        is_padded = any(map(_PADDED_NUMBER.fullmatch, column.values))  # such as the postcode 01067
        are_codes = column.texts_among_numbers or (is_padded and column.declared != "numeric")
        return InputKind.CODE if are_codes else InputKind.NUMBER
    if _vector_sizes(column):
        return InputKind.VECTOR
    cells = column.some_values
    mean_words = sum(len(cell.split()) for cell in cells) / len(cells)
    is_varied = len(column.values) > column.values.total() / 2
    return InputKind.TEXT if mean_words >= 3 or (is_varied and mean_words > 1) else InputKind.CATEGORY


def _vector_sizes(column: TableColumn) -> set[int]:
    """Return the lengths of a column's lists of numbers, or nothing if it holds anything else."""
    sizes = set()
    for cell in column.values:
        items = as_list(cell)
        if items is None or not all(isinstance(item, int | float) for item in items):
            return set()
        sizes.add(len(items))
    return sizes


def _why_unreadable(column: TableColumn) -> str | None:
    """Return why no script could read the column as it stands."""
    name = column.table.names[column.place]
    if not name:
        return "no title, as with the index that pandas writes"
    if column.table.names.count(name) > 1:
        return "two columns have that title"
    if not column.values:
        return "empty"
    sizes = _vector_sizes(column)
    if sizes and (len(sizes) > 1 or column.values.total() < len(column.cells)):
        return "lists of numbers that are not all of one length"
    return None


def _why_flawed_numbers(column: TableColumn) -> str | None:
    """Return where a column of measurements has text. One of a few grades, such as 2, 3, 4 and 5more, is sound."""
    texts = column.texts_among_numbers
    if not texts or column.declared == "nominal":
        return None
    do_texts_recur = all(column.values[text] >= _ROWS_A_VALUE for text in texts)
    if do_texts_recur and len(column.values) <= _MOST_GRADES:
        return None
    line = column.block.lines[column.cells.index(texts[0])]
    return f"numbers mixed with text, such as {listed(texts[:1])} on {column.table.unit} {line}"


def _why_leaking(column: TableColumn, labels: TableLabels) -> str | None:
    """Return how the column would give the labels away."""
    if labels.are_named_by(column):
        return "it names the labels' classes too, and would give them away"
    if column.is_declared_label:
        return "the file's @relation says that it holds labels"
    if folded(column.title) in USUAL_TITLES:
        return "its title says that it holds labels"
    if _repeats_labels(column, labels) or _repeats_one_class(column, labels):
        return "the labels in another form, which would give them away"
    return None


def _repeats_labels(column: TableColumn, labels: TableLabels) -> bool:
    """Whether its values and the labels stand for each other, or it settles labels after which it is named."""
    if _kind(column) == InputKind.TEXT:
        return False
    if _settles(column, labels.rows, one_to_one=True):
        return True
    for label in labels.columns:
        is_namesake = set(label.column.words) <= set(column.words)
        # Many a fair input agrees with one indicator among several, as `feathers` does with `bird`.
        if (is_namesake or not label.is_indicator) and _settles(column, label.rows, one_to_one=not is_namesake):
            return True
    return False


def _repeats_one_class(column: TableColumn, labels: TableLabels) -> bool:
    """Whether it is such as `species_dog`, which one-hot encoding makes."""
    if column.truths is None:
        return False
    words = set(column.words)
    for label in labels.columns:
        for spelling, concept in label.names.concepts.items():
            if words.issuperset(words_of_title(spelling)):
                holds = [None if classes is None else concept in classes for classes in labels.rows]
                if _settles(column, holds):
                    return True
    return False


def _settles(column: TableColumn, answers: Sequence[Hashable | None], *, one_to_one: bool = False) -> bool:
    """Whether rows with the same cell always have the same answer, and with `one_to_one` the other way round too."""
    answer_of: dict[str, Hashable] = {}
    answered_rows = 0
    for cell, answer in zip(column.cells, answers, strict=True):
        if answer is None:
            continue
        if answer_of.setdefault(cell, answer) != answer:
            return False
        answered_rows += 1
    different_answers = len(set(answer_of.values()))
    if answered_rows < max(_FEWEST_ROWS, _ROWS_A_VALUE * len(answer_of)) or different_answers < 2:
        return False
    return different_answers == len(answer_of) or not one_to_one


def _why_useless(column: TableColumn) -> str | None:
    """Return why the column could teach nothing about a new row."""
    if max(column.values.values()) == len(column.cells):
        return "the same in every row"
    words = column.words
    if (words and words[-1] in _ID_WORDS) or folded(column.title) in _ID_TITLES:
        return "an id, by its title"
    if all(map(_DATE.fullmatch, column.values)):
        return "dates"
    if len(column.cells) < _FEWEST_ROWS or len(column.values) < 0.95 * len(column.cells):
        return None
    is_padded_code = _kind(column) == InputKind.CODE and not column.texts_among_numbers
    if _kind(column) == InputKind.CATEGORY or is_padded_code:
        return "an id, since hardly any value repeats"
    if all(value.isdecimal() for value in column.values):
        numbers = [float(value) for value in column.values]
        if max(numbers) - min(numbers) + 1 == len(column.cells):
            return "an id, since it counts the rows"
    return None
