"""A sensor that fills in or corrects a property from rules."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from regr.errors import DeclarationError, InputError
from regr.graph import Property
from regr.rules.swrl.clauses import Predicate
from regr.rules.swrl.errors import ContradictionError
from regr.rules.swrl.facts import constants
from regr.rules.swrl.repair import Channel, Repair
from regr.rules.swrl.rules import Rules
from regr.rules.swrl.vocabulary import CLASS, PROPERTY
from regr.sensor.base import LABEL, Node, Sensor
from regr.sensor.batch import Batch
from regr.sensor.columns import Column, as_list, is_sequence


class _Input(NamedTuple):
    """A property as facts: about the row, or, by way of `link`, about each of its parts."""

    link: Predicate | None
    predicate: Predicate
    source: Property


class RuleSensor(Sensor):
    """Gives the value of a class or property that follows from the rules, for each row as an individual.

    The rows of one sample are reasoned about together, and never with those of another.

    Args:
        name: the class or property to give.
        facts: what the rules may read, as `{"hasAge": person["age"]}`. None and NaN are missing. The key
            `"hasPart/hasWeight"` takes a list for each row, such as its parts' values, and makes an individual of each.
        reading: the property to repair. Without it, the value is what the rules give, or `default`.
        noisy: overrule the reading wherever a value follows. Otherwise only a missing one is filled in.
        individual: the rows' names, which tie them to the ontology's facts and let a property refer to a row.
        default: the value where there is no reading and none follows.
    """

    def __init__(
        self,
        rules: Rules,
        name: str,
        facts: Mapping[str, Property],
        *,
        reading: Property | None = None,
        noisy: bool = False,
        individual: Property | None = None,
        default: Any = None,
    ) -> None:
        if not (isinstance(rules, Rules) and isinstance(facts, Mapping)):
            raise DeclarationError("Write RuleSensor(Rules(...), 'isAdult', {'hasAge': person['age']}).")
        if noisy and reading is None:
            raise DeclarationError("noisy=True says that the reading may be wrong, so RuleSensor needs reading=.")
        super().__init__(*facts.values(), *(source for source in (reading, individual) if source is not None))
        self.rules, self.reading, self.individual, self.default = rules, reading, individual, default
        self._target = Channel(rules.vocabulary.find(name, PROPERTY, CLASS), noisy)
        if self._target.predicate not in rules.schedule.concluding:
            raise DeclarationError(f"No rule concludes {name}, so a RuleSensor cannot give it. Add a rule.")
        self._facts = [self._input(key, source) for key, source in facts.items()]
        self._repairs: dict[Node, tuple[Repair, int]] = {}

    def bind(self, node: Node) -> None:
        """A row is a member of the concepts that it was made for, as far as the rules know them."""
        vocabulary = self.rules.vocabulary
        certain = [concept for concept in node.kind.holds if not concept.properties.get(LABEL)]
        named = [vocabulary.iri(each.iri, CLASS) or vocabulary.iri(each.name, CLASS) for each in certain]
        classes = [vocabulary.predicates[iri, CLASS] for iri in named if iri]
        read = [each for fact in self._facts for each in (fact.link, fact.predicate) if each]
        self._repairs[node] = Repair(self.rules, [self._target, *map(Channel, read + classes)], [0]), len(classes)

    def compute(self, batch: Batch, node: Node) -> Column:
        repair, classes = self._repairs[node]
        size = len(batch.rows(node.kind))
        readings = self._constants(self._column(self.reading, batch, node) or [None] * size, self._target.predicate)
        names = self._column(self.individual, batch, node)
        columns = [self._column(fact.source, batch, node) for fact in self._facts]
        repaired = []
        for start, end in pairwise(batch.bounds(node.kind).tolist()):
            try:
                rows = self._names(names[start:end]) if names else [f"_:row{row}" for row in range(end - start)]
                channels = [(rows, readings[start:end])]
                for fact, column in zip(self._facts, columns, strict=True):
                    channels += self._channels(fact, rows, column[start:end])
                channels += [(rows, [True] * len(rows))] * classes
                repair(*zip(*channels, strict=True))
            except (InputError, ContradictionError) as error:
                raise type(error)(f"{node}, in {batch.name(start, node.kind)}: {error}") from None
            repaired += channels[0][1]
        return [self.default if value is None else value for value in repaired]

    def _input(self, key: str, source: Property) -> _Input:
        vocabulary = self.rules.vocabulary
        link, _, name = ("", "", key) if vocabulary.iri(key, PROPERTY, CLASS) else key.rpartition("/")
        return _Input(vocabulary.find(link, PROPERTY) if link else None, vocabulary.find(name, PROPERTY, CLASS), source)

    def _column(self, source: Property | None, batch: Batch, node: Node) -> list[Any]:
        if source is None:
            return []
        column, *others = batch.aligned(source, node.kind)
        if others:
            raise DeclarationError(f"{node} gets {source} once for each argument. Pick one with a FunctionSensor.")
        return as_list(column)

    def _names(self, given: list[Any]) -> list[Any]:
        names = constants(given, self.rules.vocabulary, is_data=False)
        if None in names or len(set(names)) < len(names):
            raise InputError(f"{self.individual} must give each row of a sample a name of its own.")
        return names

    def _channels(self, fact: _Input, rows: list[Any], column: list[Any]) -> list[tuple[list[Any], list[Any]]]:
        """Return the individuals and the values of an input, after those of its link if it has one."""
        cells = [cell if is_sequence(cell) else [cell] for cell in column]
        holders = [row for row, cell in zip(rows, cells, strict=True) for _ in range(len(cell))]
        values = self._constants([value for cell in cells for value in cell], fact.predicate)
        if not fact.link:
            return [(holders, values)]
        counts = zip(rows, map(len, cells), strict=True)
        parts = [f"_:{row}/{fact.link.name}{place}" for row, count in counts for place in range(count)]
        return [(holders, parts), (parts, values)]

    def _constants(self, values: list[Any], predicate: Predicate) -> list[Any]:
        return constants(values, self.rules.vocabulary, predicate.is_data)
