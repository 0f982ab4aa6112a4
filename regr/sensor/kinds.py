"""Working out which rows each concept's properties describe."""

from collections.abc import Iterator

from regr.errors import DeclarationError
from regr.graph import Concept, Graph, Property
from regr.sensor.base import RowSensor, Sensor
from regr.sensor.candidates import CandidateSensor
from regr.sensor.rows import Kind


def assignments(concept: Concept) -> Iterator[tuple[Property, Sensor]]:
    for name, sensors in concept.properties.items():
        for sensor in sensors:
            if not isinstance(sensor, Sensor):
                raise DeclarationError(f"{concept[name]} has a {type(sensor).__name__}, which is no regr Sensor.")
            yield concept[name], sensor


class Kinds:
    """The kind of each concept.

    Wholes, parts and concepts with candidates have rows of their own, which their descendants share. Any other concept
    takes the rows of what its sensors read, and failing that describes the sample itself.

    Attributes:
        texts: for a part whose rows are the words of its whole's text, that text.
    """

    def __init__(self, graph: Graph) -> None:
        self.root = Kind("sample")
        self.texts: dict[Concept, Property] = {}
        self._assigned = [concept for concept in (*graph.concepts, *graph.relations) if any(assignments(concept))]
        self._wholes: dict[Concept, list[Concept]] = {}
        self._makers: dict[Concept, RowSensor] = {}
        self._found: dict[Concept, Kind] = {}
        self._all_tuples: dict[tuple[Kind, ...], Kind] = {}
        self._open: list[Concept] = []
        for whole, part in graph.containment:
            self._wholes.setdefault(part, []).append(whole)
        for concept in self._assigned:
            for target, sensor in assignments(concept):
                if isinstance(sensor, RowSensor):
                    if concept in self._makers:
                        raise DeclarationError(f"{concept.name} has two sensors that make its rows. Keep one.")
                    self._makers[concept] = sensor
                if sensor.reads_text:
                    self._note_text(target.concept, sensor.inputs[0].resolve())
        self._containers = {whole for wholes in self._wholes.values() for whole in wholes}

    def __getitem__(self, concept: Concept) -> Kind:
        return self._search(concept) or self.root

    def _note_text(self, concept: Concept, text: Property) -> None:
        """The paper declares no containment: `phrase['w2v'] = EmbedderLearner(..., sentence['raw'])` implies it."""
        lineage = [concept, *concept.ancestors]
        if text.concept in lineage or concept in text.concept.ancestors or _signature(concept):
            return
        part = next((kin for kin in lineage if kin in self._wholes), concept)
        if text.concept in self._wholes.setdefault(part, [text.concept]):
            self.texts.setdefault(part, text)

    def _search(self, concept: Concept) -> Kind | None:
        if concept not in self._found and concept not in self._open:
            self._open.append(concept)
            if kind := self._derive(concept):
                self._found[concept] = kind
            self._open.pop()
        return self._found.get(concept)

    def _derive(self, concept: Concept) -> Kind | None:
        lineage = [concept, *concept.ancestors]
        if isinstance(maker := self._makers.get(concept), CandidateSensor):
            return self._tuples(concept, maker.within)
        if concept in self._wholes or concept in self._makers:
            return self._part(concept)
        for ancestor in lineage[1:]:
            if ancestor in self._wholes or ancestor in self._makers or ancestor in self._containers:
                return self._search(ancestor)
        if concept in self._containers:
            self.root.name = self.root.name if self.root.holds else concept.name
            self.root.holds.append(concept)
            return self.root
        read = self._read_by(lineage)
        if _signature(concept) and not (read and read.arguments):
            return self._tuples(concept, shared=True)
        if read or concept in self._assigned:
            return read
        below = (self._search(other) for other in self._assigned if concept in other.ancestors)
        return next((kind for kind in below if kind), None)

    def _read_by(self, lineage: list[Concept]) -> Kind | None:
        """Return the finest kind among the inputs of the nearest concept that has any."""
        for concept in lineage:
            sources = {source.resolve().concept: None for _, sensor in assignments(concept) for source in sensor.inputs}
            if kinds := [kind for kind in map(self._search, sources) if kind]:
                return max(kinds, key=lambda kind: (bool(kind.arguments), len(kind.lineage)))
        return None

    def _part(self, concept: Concept) -> Kind:
        wholes = self._wholes.get(concept, [])
        if loop := [whole for whole in wholes if whole in self._open]:
            raise DeclarationError(f"{concept.name} and {loop[0].name} each lie in the other. Remove one containment.")
        kinds = sorted((self[whole] for whole in wholes), key=lambda kind: -len(kind.lineage)) or [self.root]
        if stray := [kind for kind in kinds if kind not in kinds[0].lineage]:
            raise DeclarationError(
                f"{concept.name} lies in both {kinds[0]} and {stray[0]}, but neither of those lies in the other. "
                "Keep one containment, or declare how the two are nested."
            )
        return Kind(concept.name, kinds[0], holds=[concept])

    def _tuples(self, concept: Concept, within: Concept | None = None, *, shared: bool = False) -> Kind:
        signature = _signature(concept)
        if not signature:
            raise DeclarationError(
                f"{concept.name} has candidates but no arguments. Declare them: {concept.name}.has_a(first, second)."
            )
        arguments = tuple(self[argument] for argument in signature)
        if arguments.count(self.root) > 1:
            raise DeclarationError(
                f"{concept.name} relates {' and '.join(argument.name for argument in signature)}, but a sample is one "
                f"row of those, so there is nothing to relate. Declare what holds several: "
                f"whole.contains({signature[0].name})."
            )
        # An argument that occurs twice cannot be what holds the tuple.
        chains = [kind.lineage[arguments.count(kind) > 1 or len(arguments) == 1 :] or (kind,) for kind in arguments]
        common = [kind for kind in chains[0] if all(kind in chain for chain in chains)]
        if within and self[within] not in common:
            raise DeclarationError(f"{within.name} does not contain every argument of {concept.name}.")
        kind = Kind(concept.name, self[within] if within else common[0], arguments)
        if shared:
            kind = self._all_tuples.setdefault(arguments, kind)
        # Were pair(entity, entity) a fact of every candidate, it would make an entity of every phrase.
        certain = [{kin for held in found.holds for kin in (held, *held.ancestors)} for found in arguments]
        if not shared and all(argument in known for argument, known in zip(signature, certain, strict=True)):
            kind.holds.append(concept)
        return kind


def _signature(concept: Concept) -> list[Concept]:
    """Return the concepts of the arguments, from the nearest concept that names them all."""
    for kin in (concept, *concept.ancestors):
        if len(kin.arguments) >= 1 + kin.is_relation:
            return list(kin.arguments.values())
    return []
