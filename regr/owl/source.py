"""From a graph to the Python that declares it."""

import keyword
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from regr.graph import Concept, Graph, swrl, syntax
from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.graph.concept import NAMESPACE
from regr.graph.outline import link_axioms
from regr.owl.save import entity_of

_NESTING = 30  # a deeper part gets a variable, since Python's parser stops at 200 brackets
_RESERVED = {"graph", "state", "float", "Concept", "Graph", "Formula", "__debug__", *keyword.kwlist}


def state(graph: Graph, *axioms: Any) -> None:
    """Add OWL axioms to a graph. In them, a concept may stand for its class or its property."""

    def resolved(part: Any) -> Any:
        if isinstance(part, Concept):
            graph.join(part.graph)
            return entity_of(part)
        if isinstance(part, tuple | list):
            return tuple(map(resolved, part))
        return type(part)(*map(resolved, part.parts)) if isinstance(part, ex.Term) else part

    graph.add([resolved(axiom) for axiom in axioms])


def to_python(graph: Graph) -> str:
    """Return a module whose `graph` equals this one. Sensors are not written."""
    return _Module(graph).text()


class Identifiers:
    """Gives each text a Python name of its own."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = {*reserved, *keyword.kwlist}
        self._repeats: Counter[str] = Counter()

    def new(self, text: str) -> str:
        letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        name = stem = re.sub(r"^(?=\d)", "_", re.sub(r"\W+", "_", letters).strip("_")[:60] or "concept")
        while name in self._taken:
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem] + 1}"
        self._taken.add(name)
        return name

    def of(self, concept: Concept) -> str:
        """A numbered name, such as GO_0008150, gives way to the title."""
        return self.new(concept.title if re.fullmatch(r"\w+_\d{4,}", concept.name) else concept.name)


class _Module:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._identifiers = Identifiers({*_RESERVED, *(name for home in (ax, ex, swrl, syntax) for name in vars(home))})
        self._imports: dict[str, set[str]] = defaultdict(set, {"regr": {"Concept", "Graph"}})
        self._namespaces: dict[str, str] = {}
        self._variables: dict[ex.Term, str] = {}
        self._parts: list[str] = []

    def text(self) -> str:
        graph = self._graph
        head = [f"graph = Graph(name={graph.name!r})"]
        head += [f"graph.ontology = {self._code(graph.ontology)}"] if graph.ontology != ax.Header() else []
        classes, relations = (list(map(self._concept, concepts)) for concepts in (graph.concepts, graph.relations))
        structure = list(self._structure())
        composed, implied = self._arguments()
        links, others = [], []
        for axiom in (axiom for axiom in graph.axioms if axiom not in implied):
            if link := self._link(axiom):
                links.append(link)
            else:
                others.append(f"    {self._code(axiom)},")
        if others:
            self._imports["regr.owl"].add("state")
        properties = [
            f"{self._code(entity_of(concept))}.declare({', '.join(map(repr, concept.properties))})"
            for concept in (*graph.concepts, *graph.relations)
            if concept.properties
        ]
        constraints = list(self._constraints())
        sections = [
            ['"""A concept graph, written by `regr compile`. Import `graph` from it, or add sensors below."""'],
            [f"from {home} import {', '.join(sorted(names))}" for home, names in sorted(self._imports.items())],
            [f"{name} = {namespace!r}" for namespace, name in self._namespaces.items()],
            *(head, classes, relations, structure, links, composed, properties, self._parts),
            ["state(", "    graph,", *others, ")"] if others else [],
            constraints,
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"

    def _concept(self, concept: Concept) -> str:
        variable = self._variables[entity_of(concept)] = self._identifiers.of(concept)
        is_plain = concept.iri.startswith(NAMESPACE) and concept.iri == Concept(concept.name).iri
        options = [] if is_plain else [f"iri={self._iri(concept.iri)}"]
        options += [f"labels={list(concept.labels)!r}"] if concept.labels else []
        options += [f"title={concept.title!r}"] if concept.title != (*concept.labels, concept.name)[0] else []
        options += ["relation=True"] if concept.is_relation else []
        return f"{variable} = Concept({', '.join([repr(concept.name), *options])}, graph=graph)"

    def _structure(self) -> Iterator[str]:
        holding = {relation.iri: ends for ends, relation in self._graph.containment.items()}
        for relation in self._graph.structure:
            variable = self._variables[entity_of(relation)] = self._identifiers.of(relation)
            if relation.iri in holding:
                whole, part = (self._code(entity_of(end)) for end in holding[relation.iri])
                yield f"{variable} = {whole}.contains({part})"
            else:
                yield f"{variable} = graph.structural({relation.name!r}, {relation.iri.partition('#')[2]!r})"

    def _arguments(self) -> tuple[list[str], set[Axiom]]:
        """Return the calls of has_a, and the axioms that they stand for."""
        lines: list[str] = []
        implied: set[Axiom] = set()
        for concept in (*self._graph.concepts, *self._graph.relations):
            if len(concept.arguments) > concept.is_relation:
                ends = {name: self._code(entity_of(end)) for name, end in concept.arguments.items()}
                given = (
                    f"{name}={end}" if name.isidentifier() and not keyword.iskeyword(name) else f"**{{{name!r}: {end}}}"
                    for name, end in ends.items()
                )
                lines.append(f"{self._code(entity_of(concept))}.has_a({', '.join(given)})")
                implied.update(link_axioms(self._graph, "has_a", concept, tuple(concept.arguments.values())))
        return lines, implied

    def _link(self, axiom: Axiom) -> str:
        match axiom:
            case ax.SubClassOf(first, second) | ax.SubPropertyOf(first, second):
                verb = "is_a"
            case ax.DisjointClasses((first, second)) | ax.DisjointProperties((first, second)):
                verb = "not_a"
            case _:
                return ""
        if first in self._variables and second in self._variables:
            return f"{self._variables[first]}.{verb}({self._variables[second]})"
        return ""

    def _constraints(self) -> Iterator[str]:
        for relation in self._graph.closed:
            yield f"graph.close({self._code(entity_of(relation))})"
        for required in self._graph.requirements:
            self._imports["regr.graph.language"].add("Formula")
            options = f"weight={required.weight!r}, name={required.name!r}"
            yield f"graph.require(Formula({self._code(required.statement)}), {options})"

    def _code(self, part: Any, depth: int = 0) -> str:
        if isinstance(part, tuple):
            return f"({', '.join(self._code(item, depth) for item in part)}{',' if len(part) == 1 else ''})"
        if isinstance(part, ex.Entity) and part in self._variables:
            return self._variables[part]
        if part == ex.THING:
            self._imports[ex.__name__].add("THING")
            return "THING"
        if not is_dataclass(part):
            return f"float('{part}')" if part in (float("inf"), float("-inf")) else repr(part)
        self._imports[type(part).__module__].add(type(part).__name__)
        arguments = []
        for field in fields(part):
            value = getattr(part, field.name)
            is_iri = field.name in ("iri", "datatype") and isinstance(value, str)
            if value != field.default:
                code = self._iri(value) if is_iri else self._code(value, depth + 1)
                arguments.append(code if field.default is MISSING else f"{field.name}={code}")
        call = f"{type(part).__name__}({', '.join(arguments)})"
        if depth and depth % _NESTING == 0:
            self._parts.append(f"{(name := self._identifiers.new('part'))} = {call}")
            return name
        return call

    def _iri(self, iri: str) -> str:
        namespace = iri[: max(iri.rfind("#"), iri.rfind("/")) + 1]
        if namespace in ("", iri) or namespace.endswith("//") or iri == self._graph.ontology.iri:
            return repr(iri)
        if namespace not in self._namespaces:
            stem = re.sub(r"\.\w+$", "", ex.local_name(namespace))
            self._namespaces[namespace] = self._identifiers.new(f"{stem}_ns".upper())
        return f"{self._namespaces[namespace]} + {iri.removeprefix(namespace)!r}"
