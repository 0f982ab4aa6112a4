"""What the readers and writers of regr.data need to know of a program and of its predictions."""

from collections.abc import Hashable, Iterator
from functools import cache

from regr.data.keys import Keys
from regr.data.statements import Description, Statement, Thing
from regr.program.layout import shown
from regr.program.outcome import Outcome
from regr.sensor import CandidateSensor, LabelSensor, ReaderSensor
from regr.sensor.base import LABEL
from regr.sensor.plan import Plan
from regr.sensor.rows import Kind


def keys_of(plan: Plan) -> Keys:
    plain, named, required = list[str](), dict[str, list[Hashable]](), dict[str, bool]()
    for node in plan.nodes:
        if isinstance(sensor := node.sensor, LabelSensor):
            named.setdefault(sensor.key, []).extend(LabelSensor.names(node))
        elif isinstance(sensor, ReaderSensor):
            plain.append(sensor.key)
            if not (sensor.optional or node.is_label):
                required[sensor.key] = node.kind.whole is not None
        elif isinstance(sensor, CandidateSensor) and sensor.listed is not None:
            plain.append(sensor.listed)
    return Keys(plain, named, required, has_parts=any(plan.kind_of(target).whole for target in plan.labels))


def describe(outcome: Outcome, place: int, number: int) -> Description:
    """Return what is predicted of the sample at `place` in its batch, which is the `number`th of the output."""
    plan = outcome.plan

    @cache
    def thing(kind: Kind, row: int) -> Thing:
        classes = tuple(concept for concept in kind.holds if concept[LABEL] not in outcome.decided)
        if kind.whole is None:
            return Thing(f"sample{number}", outcome.title(place), classes=classes)
        text = ", ".join(map(shown, outcome.describe(kind, place, row)[1]))
        return Thing(f"sample{number}-{kind}-{row}", text, row, classes=classes)

    def things(kind: Kind, row: int) -> tuple[Thing, ...]:
        if len(kind.arguments) < 2:
            return (thing(kind, row),)
        return tuple(map(thing, kind.arguments, outcome.describe(kind, place, row)[0]))

    def statements() -> Iterator[Statement]:
        for group in outcome.targets.decisions:
            for concept, row, confidence, holds, changed in outcome.notable(group, place):
                yield Statement(concept, things(group.kind, row), holds, confidence, changed)
        for target in (target for target in outcome.targets.objectives if target not in outcome.decided):
            for row, value in enumerate(outcome.column(target, place)):
                yield Statement(target.concept, things(plan.kind_of(target), row), value, property=target.name)

    return Description(outcome.samples[place].get("id", number), thing(plan.root, 0), list(statements()))
