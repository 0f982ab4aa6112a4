"""Frames in the Manchester syntax."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.graph.swrl import Rule
from regr.owl.document import LABELS, MAX_DEPTH, TOO_DEEP, Document, MalformedError, ReadError
from regr.owl.manchester_terms import Expressions

T = TypeVar("T")

_FRAMES: dict[str, type[ex.Entity] | None] = {
    "Class:": ex.Named,
    "ObjectProperty:": ex.Role,
    "DataProperty:": ex.DataRole,
    "Individual:": ex.Individual,
    "Datatype:": ex.Datatype,
    "AnnotationProperty:": None,
}


def parse_manchester(text: str, name: str, base: str) -> Document:
    reader = _Frames(text, name, base)
    try:
        return reader.read()
    except MalformedError as error:
        reader.fail(str(error))


class _Frames(Expressions):
    def read(self) -> Document:
        self._document = Document(self.name)
        self._header()
        while self.next:  # a data property may be used before its frame
            keyword = self.take()
            if keyword in ("DataProperty:", "Datatype:") and self.next != "Annotations:":
                self.data_names.add(self.entity())
            elif keyword in ("ObjectProperty:", "Class:") and self.next not in ("Annotations:", "(", "{"):
                self.framed.add((ex.Named if keyword == "Class:" else ex.Role)(self.entity()))
        known = -1
        while known < len(self.data_names):  # one with no frame may show its sort only after its first use
            known = len(self.data_names)
            self._document = Document(self.name)
            self.rewind()
            self._header()
            while self.next:
                self._statement()
        return self._document

    def _header(self) -> None:
        while self.accept("Prefix:"):
            prefix = self.take().removesuffix(":")
            self.prefixes[prefix] = self.iri()
        self._document.iris = []
        if self.accept("Ontology:"):
            while not self.at_keyword():
                self._document.iris.append(self.iri())
        self.prefixes.setdefault("", next(iter(self._document.iris), self.base).rstrip("#") + "#")

    def _statement(self) -> None:
        groups: dict[str, tuple[Any, Callable[[], Any]]] = {
            "EquivalentClasses:": (ax.EquivalentClasses, self.description),
            "DisjointClasses:": (ax.DisjointClasses, self.description),
            "EquivalentProperties:": (ax.EquivalentProperties, self.role),
            "DisjointProperties:": (ax.DisjointProperties, self.role),
            "SameIndividual:": (ax.SameIndividual, self._individual),
            "DifferentIndividuals:": (ax.DifferentIndividuals, self._individual),
        }
        if self.next == "Annotations:":
            self._annotations()
        elif self.accept("Import:"):
            self._document.imports.append(self.iri())
        elif keyword := self.accept(*groups):
            kind, item = groups[keyword]
            self._document.axioms.append(kind(self._alike(self._items(item))))
        elif self.accept("Rule:"):
            self._annotations()
            body = () if self.next == "->" else self.separated(self.atom, ",", "^")
            self.expect("->")
            self._document.axioms.append(Rule(body, () if self.at_keyword() else self.separated(self.atom, ",", "^")))
        elif keyword := self.accept(*_FRAMES):
            self._frame(_FRAMES[keyword])
        else:
            self.unexpected("a frame, such as 'Class:'")

    def _frame(self, kind: type[ex.Entity] | None) -> None:
        self._annotations()
        if kind is None:
            self.entity()
            while self._annotations() or (
                self.accept("Domain:", "Range:", "SubPropertyOf:") and self._items(self.entity)
            ):
                pass
            return
        subject: Any = (
            self.description() if kind is ex.Named else self.object_role() if kind is ex.Role else kind(self.entity())
        )
        if isinstance(subject, ex.Entity):
            self._document.entities.add(subject)
        sections = self._sections(subject)
        while True:
            if said := self._annotations():
                labels = [value for verb, value in said if verb in LABELS and isinstance(value, ex.Value)]
                self._document.labels += [(subject.iri, label) for label in labels if isinstance(subject, ex.Entity)]
            elif keyword := self.accept(*sections):
                self._document.axioms += self._items(sections[keyword])
            else:
                return

    def _sections(self, subject: Any) -> dict[str, Callable[[], Axiom]]:
        """Return, for each section that this subject's frame may have, how to take one axiom of it."""
        match subject:
            case ex.Individual():
                return {
                    "Types:": lambda: ax.ClassAssertion(self.description(), subject),
                    "Facts:": partial(self._fact, subject),
                    "SameAs:": lambda: ax.SameIndividual((subject, self._individual())),
                    "DifferentFrom:": lambda: ax.DifferentIndividuals((subject, self._individual())),
                }
            case ex.Datatype():
                return {"EquivalentTo:": lambda: ax.DatatypeDefinition(subject, self.description(data=True))}
            case ex.Role() | ex.DataRole():
                data = isinstance(subject, ex.DataRole)
                kin: Callable[[], ex.AnyRole] = (lambda: ex.DataRole(self.entity())) if data else self.object_role
                shared: dict[str, Callable[[], Axiom]] = {
                    "Domain:": lambda: ax.Domain(subject, self.description()),
                    "Range:": lambda: ax.Range(subject, self.description(data)),
                    "Characteristics:": partial(self._characteristic, subject),
                    "SubPropertyOf:": lambda: ax.SubPropertyOf(subject, kin()),
                    "EquivalentTo:": lambda: ax.EquivalentProperties((subject, kin())),
                    "DisjointWith:": lambda: ax.DisjointProperties((subject, kin())),
                }
                if isinstance(subject, ex.Role):
                    shared["InverseOf:"] = lambda: ax.InverseProperties((subject, self.object_role()))
                    shared["SubPropertyChain:"] = lambda: ax.PropertyChain(
                        self.separated(self.object_role, "o"), subject
                    )
                return shared
        return {
            "SubClassOf:": lambda: ax.SubClassOf(subject, self.description()),
            "SuperClassOf:": lambda: ax.SubClassOf(self.description(), subject),
            "EquivalentTo:": lambda: ax.EquivalentClasses((subject, self.description())),
            "DisjointWith:": lambda: ax.DisjointClasses((subject, self.description())),
            "DisjointUnionOf:": lambda: ax.DisjointUnion(subject, self.separated(self.description, ",")),
            "HasKey:": partial(self._key, subject),
        }

    def _items(self, item: Callable[[], T]) -> tuple[T, ...]:
        def annotated() -> T:
            self._annotations()
            return item()

        return self.separated(annotated, ",")

    def _annotations(self, depth: int = 0) -> list[tuple[str, ex.Term]]:
        if depth > MAX_DEPTH:
            raise ReadError(self.name, TOO_DEEP)
        said: list[tuple[str, ex.Term]] = []
        while self.accept("," if said else "Annotations:"):
            self._annotations(depth + 1)
            said.append((self.entity(), self.target()))
        return said

    def _individual(self) -> ex.Individual:
        return ex.Individual(self.entity())

    def _fact(self, subject: ex.Individual) -> Axiom:
        holds, role, target = not self.accept("not"), self.role(), self.target()
        return ax.PropertyAssertion(self.suited(role, target), subject, target, holds)

    def _characteristic(self, role: ex.AnyRole) -> Axiom:
        allowed = ax.TRAITS if isinstance(role, ex.Role) else ax.TRAITS[:1]
        trait = next(filter(self.accept, allowed), None) or self.unexpected("a characteristic, such as 'Functional'")
        return ax.Characteristic(trait, role)

    def _key(self, owner: ex.Expression) -> Axiom:
        roles = [self.role()]
        while self.accept(",") or not self.at_keyword():
            roles.append(self.role())
        return ax.HasKey(owner, tuple(roles))
