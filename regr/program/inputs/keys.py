"""The keys of a sample that a program reads: as inputs, or as gold labels.

The `plan` is the program's wiring. A node is a sensor in its place, and `is_label` if its values are gold.
`plan.values` and `plan.labels` have the nodes that give each property its value and its gold, and `plan.learned` has
those that depend on a learner. A kind of row has a `whole` unless it is the samples themselves.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal

import torch

from regr.data import Sample
from regr.data.keys import ColumnType, Keys
from regr.errors import InputError, suggestion
from regr.program.inputs.samples import Record, SampleSet
from regr.sensor import CandidateSensor, LabelSensor, ModuleLearner, ReaderSensor
from regr.sensor.base import Node
from regr.sensor.fitted import FittedLearner
from regr.sensor.plan import Wiring
from regr.sensor.readers import ListedParts


def keys_of(plan: Wiring) -> Keys:
    """Return what the readers and writers of files must know of a program's sensors.

    A `plain` key is read as it stands. A `named` one holds the names of labels. A `required` one must be in every
    sample, and comes with whether it lists parts.
    """
    plain: list[str] = []
    named: dict[str, list[Hashable]] = {}
    required: dict[str, bool] = {}
    types: dict[str, ColumnType] = {}
    for node in plan.nodes:
        sensor = node.sensor
        if isinstance(sensor, LabelSensor):
            named.setdefault(sensor.key, []).extend(LabelSensor.names(node))
        elif isinstance(sensor, ReaderSensor):
            plain.append(sensor.key)
            if sensor.as_text and node.kind is plan.root:  # the cell of a part's key is a list
                types[sensor.key] = "text"
            if not sensor.optional and not node.is_label:
                lists_parts = node.kind.whole is not None
                required[sensor.key] = lists_parts
        elif isinstance(sensor, CandidateSensor) and sensor.listed is not None:
            plain.append(sensor.listed)
    has_parts = any(sources[0].node.kind.whole for sources in plan.labels.values())
    modules = [node.sensor for node in plan.nodes if isinstance(node.sensor, ModuleLearner)]
    has_doubles = any(module.precision == torch.float64 for module in modules)
    vector_type: Literal["float32", "float64"] = "float64" if has_doubles else "float32"
    return Keys(plain, named, required, has_parts=has_parts, types=types, vector_type=vector_type)


def without_gold(plan: Wiring, samples: Iterable[Record]) -> Iterator[Sample]:
    """Yield copies of the samples that lack every gold label."""
    hidden = _gold_keys(plan)
    for number, sample in enumerate(samples):
        origin = getattr(sample, "origin", f"unlabelled sample {number}")
        if not isinstance(sample, Mapping):
            raise InputError(f"A sample must be a dict of named values, but {origin} is not.")
        yield Sample({key: sample[key] for key in sample if key not in hidden}, origin)


def require_labels(plan: Wiring, samples: SampleSet, what: str, *, every: bool) -> None:
    """Raise unless the data has the key of some gold label, or with `every` the keys of all.

    An absent label counts as unknown and gives no loss, so a misspelt key would otherwise go unnoticed.

    Args:
        what: what the message calls the data.
    """
    present: set[str] = set()
    may_be_unknown = every and learn_without_gold(plan)  # then a key that holds None shows that it is not misspelt
    for sample in samples:
        if isinstance(sample, Mapping):
            present.update(key for key in sample if may_be_unknown or sample[key] is not None)

    readers = _label_readers(plan)
    absent = [key for key in readers if key not in present]
    if not absent or not present:
        return
    if every or len(absent) == len(readers):
        key = absent[0]
        hint = suggestion(str(key), map(str, present))
        raise InputError(f"No sample of the {what} has {key!r}, the gold label of {readers[key].properties[0]}.{hint}")


def learn_without_gold(plan: Wiring) -> bool:
    """Whether all the learners of the labelled properties can do without gold."""
    learners = [source.node.sensor for target in plan.labels for source in plan.values.get(target, ())]
    return bool(learners) and all(isinstance(own, FittedLearner) and not own.needs_gold for own in learners)


def _label_readers(plan: Wiring) -> dict[str, Node]:
    """Return, by key, the nodes that read a gold label and have no default for it."""
    readers = {}
    for node in plan.nodes:
        sensor = node.sensor
        if not node.is_label:
            continue
        if isinstance(sensor, LabelSensor) or (isinstance(sensor, ReaderSensor) and not sensor.optional):
            readers[sensor.key] = node
    return readers


def _gold_keys(plan: Wiring) -> set[str]:
    """Return the keys that hold gold labels, or that serve only to compute some."""
    computed_labels = [node for node in plan.nodes if node.is_label and not isinstance(node.sensor, LabelSensor)]
    predictors = [node for node in plan.learned if not node.is_label]
    for_labels_alone = _keys_read_for(plan, computed_labels) - _keys_read_for(plan, predictors)
    return plan.label_keys | for_labels_alone


def _keys_read_for(plan: Wiring, nodes: Iterable[Node]) -> set[str]:
    """Return the keys that these nodes read, themselves or through their inputs."""
    sensors = (node.sensor for node in plan.upstream(nodes))
    return {sensor.key for sensor in sensors if isinstance(sensor, ReaderSensor | ListedParts)}
