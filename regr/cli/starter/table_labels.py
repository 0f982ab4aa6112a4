"""Which columns of a table hold its labels, and what those say of each row.

A column of *names* lists classes in its cells. An *indicator* is a column of 1 and 0 whose title is a class. Columns of
names are *levels* if the classes of each lie under those of another, as with `kingdom` and `species`.
"""

import shlex
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, permutations

from regr.cli.starter.columns import TableColumn
from regr.cli.starter.names import LabelMatcher, MatchedNames
from regr.data.cells import as_number, names_in
from regr.data.matching import folded, listed
from regr.errors import InputError
from regr.graph import Concept
from regr.logic.superclasses import Superclasses

USUAL_TITLES = ("label", "labels", "class", "classes", "target", "targets", "gold")


@dataclass
class LabelColumn:
    """A column of labels.

    Attributes:
        names: those in its cells, or an indicator's title.
        rows: the classes that it states of each row, or None where they are unknown.
    """

    column: TableColumn
    is_indicator: bool
    names: MatchedNames
    rows: list[frozenset[Concept] | None]


class TableLabels:
    """Chooses the columns of labels, and reads them.

    Args:
        columns: those that the user has given no other part.
        named: those that the user named as labels. Without any, they are found by their contents.

    Attributes:
        columns: the columns of labels.
        reason: why those were taken.
    """

    def __init__(self, columns: list[TableColumn], named: list[TableColumn], matcher: LabelMatcher) -> None:
        self._matcher = matcher
        self._superclasses = Superclasses(matcher.graph)
        self.reason = "as --labels says"
        chosen = named or self._found_among(columns)
        self.columns = [self._read(column) for column in chosen]
        self._superclasses.expect(self.classes)
        if not named:
            self._require_levels()
            self._drop_copies()
        self._require_one_indicator_each()

    @property
    def classes(self) -> list[Concept]:
        """The classes that the data names."""
        stated = (label.names.spellings for label in self.columns)
        return list(dict.fromkeys(chain.from_iterable(stated)))

    @cached_property
    def rows(self) -> list[frozenset[Concept] | None]:
        """All the classes that hold of each row, with their superclasses, or None where no column knows any."""
        return self._holding_by(self.columns)

    def implied(self, classes: frozenset[Concept] | list[Concept]) -> list[Concept]:
        """Return some classes, followed by their superclasses."""
        return list(dict.fromkeys(chain(classes, *map(self._superclasses, classes))))

    def missed_by(self, group: list[LabelColumn]) -> set[Concept]:
        """Return the classes that hold of some row only by other columns. These alone would give them wrong gold."""
        missed: set[Concept] = set()
        for by_all, by_group in set(zip(self.rows, self._holding_by(group), strict=True)):
            if by_all is not None and by_group is not None:
                missed |= by_all - by_group
        return missed

    def has_exactly_one(self, group: list[LabelColumn]) -> bool:
        """Whether exactly one class of some columns holds of each row in which they are all known."""
        classes = {concept for label in group for concept in label.names.spellings}
        stated_by_row = zip(*(label.rows for label in group), strict=True)
        known = {holding for holding, stated in zip(self.rows, stated_by_row, strict=True) if None not in stated}
        counts = {len(classes.intersection(holding or ())) for holding in known}
        return len(classes) > 1 and counts == {1}

    def are_named_by(self, column: TableColumn) -> bool:
        """Whether another column names the labels' classes too, or classes above or below them."""
        if self._is_indicator(column):
            names = [column.title]
        elif self._has_names(column) and not column.is_numeric:  # --map 1=dog is not meant for every column of 1 and 0
            names = self._some_names(column)
        else:
            return False
        found = (self._matcher.finder.find(name) for name in set(names))
        own = [concept for concept in found if concept]
        is_above = not set(own).isdisjoint(self.implied(self.classes))
        is_below = not set(self.classes).isdisjoint(self.implied(own))
        return is_above or is_below

    def _holding_by(self, group: list[LabelColumn]) -> list[frozenset[Concept] | None]:
        """Return the classes that some columns state of each row, with their superclasses. None is unknown."""
        stated_by_row = list(zip(*(label.rows for label in group), strict=True))
        holding = {}
        for stated in set(stated_by_row):  # rows repeat, so each is worked out once
            known = [classes for classes in stated if classes is not None]
            if known:
                holding[stated] = frozenset(self.implied(frozenset().union(*known)))
        return [holding.get(stated) for stated in stated_by_row]

    def _found_among(self, columns: list[TableColumn]) -> list[TableColumn]:
        """Return the columns that the file declares as labels, those that name classes, or the conventional one."""
        found = [column for column in columns if column.is_declared_label]
        if found:
            self.reason = "as the file's @relation says"
            return found
        found = [column for column in columns if self._is_indicator(column) or self._has_names(column)]
        if found:
            self.reason = "for naming classes of the ontology"
            return found
        found = [column for column in columns if folded(column.title) in USUAL_TITLES]
        if len(found) == 1:
            self.reason = "by its title"
            return found
        if columns and columns[-1].declared == "nominal":
            self.reason = "as ARFF's last attribute"
            return columns[-1:]
        lacking = "" if self._matcher.makes_concepts else f"No column names classes of {self._matcher.graph.name}. "
        raise InputError(
            f"{lacking}Which of {listed(column.title for column in columns)} has the labels? Name it with --labels. "
            "If the data has names of its own for the classes, add such as --map Peop=people or --map 'is_*=*'."
        )

    def _is_indicator(self, column: TableColumn) -> bool:
        return self._matcher.is_class(column.title) and column.truths is not None

    def _has_names(self, column: TableColumn) -> bool:
        """Whether at least half of the names in its cells are classes."""
        if self._matcher.makes_concepts or column.declared == "numeric":
            return False
        return self._matcher.share_of_classes(self._some_names(column)) >= 0.5

    def _some_names(self, column: TableColumn) -> list[str]:
        cells = column.some_values
        names_by_cell = names_in(cells, self._matcher.is_class)
        return [name for cell in cells for name in names_by_cell[cell] or ()]

    def _read(self, column: TableColumn) -> LabelColumn:
        where = f"the column {column.title!r}"
        column.table.require(column.title)  # a script can ask only for a column with a name of its own
        rows: list[frozenset[Concept] | None]
        if column.truths is not None and (self._is_indicator(column) or not self._has_names(column)):
            names = self._matcher.match(Counter([column.title]), f"{where}, whose title must name its class,")
            classes = frozenset(names.spellings)
            by_truth = {True: classes, False: frozenset[Concept](), None: None}
            rows = [by_truth[truth] for truth in column.truths]
            return LabelColumn(column, True, names, rows)

        self._refuse_quantities(column)
        names_by_cell = names_in(column.cells, self._matcher.is_class)
        counts = Counter(name for cell in column.cells for name in names_by_cell[cell] or ())
        names = self._matcher.match(counts, where)
        by_cell = {}
        for cell, given in names_by_cell.items():
            if given is not None:
                by_cell[cell] = frozenset(names.concepts[name] for name in given if name in names.concepts)
        rows = [by_cell.get(cell) for cell in column.cells]
        self._remark_on_gaps(column, names_by_cell)
        return LabelColumn(column, False, names, rows)

    def _remark_on_gaps(self, column: TableColumn, names_by_cell: dict[str, list[str] | None]) -> None:
        """Say how cells without a name are read: NA may be meant as a class, and an empty cell as unknown."""
        counts = Counter(column.cells)
        unknown = [cell for cell in counts if names_by_cell[cell] is None]
        if unknown:
            self._matcher.remarks.append(
                f"Unknown labels: {sum(counts[cell] for cell in unknown):,} row(s) have {listed(unknown)} under "
                f"{column.title!r}, and teach nothing of it. To learn such a name, give an ontology with that class."
            )
        if counts[""] and "" not in unknown:
            self._matcher.remarks.append(
                f"No label: {counts['']:,} row(s) are empty under {column.title!r}, which says that none of its "
                "classes holds. Write ? where the labels are unknown."
            )

    def _refuse_quantities(self, column: TableColumn) -> None:
        """Without an ontology to check it against, each of a thousand prices would become a class."""
        if not self._matcher.makes_concepts or column.declared == "nominal" or not column.is_numeric:
            return
        numbers = [number for number in map(as_number, column.values) if number is not None]
        if not all(number.is_integer() for number in numbers) or len(numbers) > column.values.total() / 2:
            raise InputError(f"The column {column.title!r} holds quantities, not classes. Name another with --labels.")

    def _require_levels(self) -> None:
        """Of two columns of names that are no levels, one may be an input, or another model's guess."""
        named = [label for label in self.columns if not label.is_indicator]
        linked = set()
        for lower, upper in permutations(named, 2):
            if self._lies_under(lower, upper):
                linked.update([lower.column, upper.column])
        if len(named) > 1 and len(linked) < len(named):
            titles = [label.column.title for label in named]
            options = " ".join(f"--labels {shlex.quote(title)}" for title in titles)
            raise InputError(
                f"The columns {listed(titles)} each name classes of {self._matcher.graph.name}, and are not levels of "
                f"one hierarchy. Which has the labels? Name it with --labels, or all of them: {options}"
            )

    def _lies_under(self, lower: LabelColumn, upper: LabelColumn) -> bool:
        """Whether `lower` has other classes than `upper`, and in most rows its classes imply those of `upper`."""
        if lower.names.spellings.keys() <= upper.names.spellings.keys():
            return False
        pairs = Counter(pair for pair in zip(lower.rows, upper.rows, strict=True) if all(pair))
        agreeing = 0
        finer = 0
        for (below, above), count in pairs.items():
            assert below and above
            if above <= set(self.implied(below)):
                agreeing += count
                if above != below:
                    finer += count
        return finer > 0 and agreeing > pairs.total() / 2

    def _drop_copies(self) -> None:
        """An indicator that follows from the columns of names says nothing new."""
        named = [label for label in self.columns if not label.is_indicator]
        self.columns = [label for label in self.columns if not (label.is_indicator and self._is_copy(label, named))]

    def _is_copy(self, indicator: LabelColumn, named: list[LabelColumn]) -> bool:
        """Whether some columns of names have an indicator's class, or imply it wherever it holds.

        If every outage is urgent, a column `urgent` still has news when it marks other rows too.
        """
        [concept] = indicator.names.spellings
        stated = [each for label in named for each in label.names.spellings]
        if concept in stated:
            return True
        if concept not in self.implied(stated):
            return False
        for is_marked, by_names in zip(map(bool, indicator.rows), self._holding_by(named), strict=True):
            if is_marked and by_names is not None and concept not in by_names:
                return False
        return True

    def _require_one_indicator_each(self) -> None:
        titles: dict[Concept, str] = {}
        for label in self.columns:
            if not label.is_indicator:
                continue
            [concept] = label.names.spellings
            earlier = titles.setdefault(concept, label.column.title)
            if earlier != label.column.title:
                raise InputError(
                    f"The columns {earlier!r} and {label.column.title!r} both stand for {concept.name!r}. Which has "
                    "the labels? Leave the other out with --ignore."
                )
