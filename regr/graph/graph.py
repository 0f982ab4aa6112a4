"""Graphs, their concepts and the concepts' properties. Each of the three refers to the others, so they share a file.

A *concept* is a class of individuals, or a relation between two. A concept with one, three or more arguments is a class
of *tuples*. *Structural* relations come with the data and are never predicted: that of a whole to its parts, and that
of a tuple to each of its arguments. A *link* is a call of `is_a`, `not_a` or `has_a`, and stands for OWL axioms.

The *true-path rule* says that what is annotated with a part is annotated with the whole, and to *follow* a relation is
to apply that rule along it. A concept's *family* is all that `is_a` and `not_a` connect it to.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from numbers import Real
from pathlib import Path
from typing import Protocol, runtime_checkable
from urllib.parse import quote

from regr.drawable import Drawable
from regr.errors import DeclarationError, UnknownConceptError, suggestion
from regr.graph.axioms import Axiom, Header
from regr.graph.choices import Choice, ChoiceValue, checked_values
from regr.graph.contents import GraphContents
from regr.graph.expansion import expanded
from regr.graph.language import Formula, RowVariable, exists, names_of, statement_of
from regr.graph.names import HALF_CHARACTER, LABEL, NAMESPACE, STRUCTURE, Names
from regr.graph.outline import Outline, link_axioms
from regr.graph.shapes import ShapeNode
from regr.graph.snapshot import Snapshot
from regr.graph.syntax import Holds, Observed, Requirement, subtrees
from regr.graph.true_path import as_annotations, is_for_annotation, is_part_of
from regr.graph.typecheck import typecheck


class Graph(Drawable):
    """A set of concepts with the axioms and constraints that hold among them.

    Args:
        concepts: concepts to start from. Everything linked to them comes along.
        name: what messages call it.
    """

    def __init__(self, *concepts: Concept, name: str = "the graph") -> None:
        self._contents: GraphContents[Concept] = GraphContents(Names(name))
        self._sharers = [self]  # all graphs with these contents. They share this list too
        for concept in concepts:
            self.join(concept.graph)

    @property
    def name(self) -> str:
        """What messages call it."""
        return self.names.title

    @property
    def names(self) -> Names:
        """The index of what its concepts are called."""
        return self._contents.names

    @property
    def concepts(self) -> list[Concept]:
        """The classes, in the order in which they came into the graph."""
        return [concept for concept in self._contents.everything() if not concept.is_relation]

    @property
    def relations(self) -> list[Concept]:
        """The relations between two individuals, apart from containment and the arguments of tuples."""
        everything = self._contents.everything()
        return [concept for concept in everything if concept.is_relation and not concept.iri.startswith(STRUCTURE)]

    @property
    def structure(self) -> list[Concept]:
        """The relations that come with the data and are never predicted: containment and the arguments of tuples."""
        return [concept for concept in self._contents.everything() if concept.iri.startswith(STRUCTURE)]

    @property
    def containment(self) -> dict[tuple[Concept, Concept], Concept]:
        """The relation for each (whole, part) that `contains` declared."""
        return self._contents.containment

    @property
    def axioms(self) -> list[Axiom]:
        """The axioms that were added, then those that is_a, not_a and has_a stand for, each once."""
        return self._with_links(self._contents.stated)

    def _with_links(self, stated: list[Axiom]) -> list[Axiom]:
        """Return these axioms, and then those that the links stand for, each once."""
        axioms = list(stated)
        for kind, concept, others in self._contents.links:
            axioms += link_axioms(self, kind, concept, others)
        return list(dict.fromkeys(axioms))

    @property
    def requirements(self) -> list[Requirement]:
        """The constraints that `require` declared."""
        return list(self._contents.requirements)

    @property
    def choices(self) -> dict[str, Choice[Concept]]:
        """The properties that `one_of` declared, by name."""
        return self._contents.choices

    @property
    def shapes(self) -> list[ShapeNode]:
        """The SHACL shapes that have a name or a target, each once. Others lie within these."""
        return list(dict.fromkeys(self._contents.shapes))

    @property
    def closed(self) -> list[Concept]:
        """The relations that `close` declared."""
        return list(self._contents.closed)

    @property
    def ontology(self) -> Header:
        """The IRI of the ontology that it was read from, and the reasoner for its axioms."""
        return self._contents.ontology

    @ontology.setter
    def ontology(self, header: Header) -> None:
        self._contents.ontology = header

    @property
    def files(self) -> list[Path]:
        """The files that it was read from, with its imports. `Program.write` replaces none of them."""
        return self._contents.files

    @property
    def outline(self) -> Outline[Concept]:
        """The parents and arguments that the axioms state. It is a new object after each new concept or axiom."""
        if self._contents.outline is None:
            self._contents.outline = Outline(self.concepts, self.relations, self.axioms)
        return self._contents.outline

    @property
    def has_arguments(self) -> bool:
        """Whether `has_a` was called on any concept."""
        return self._contents.has_arguments

    def __getitem__(self, key: str) -> Concept:
        """Return a class or a relation by its IRI, name or label."""
        iri = self.names.find(key, self._contents.by_iri, "concept")
        found = self.with_iri(iri)
        if len(found) > 1:
            raise UnknownConceptError(
                f"{key!r} is both a class and a relation in {self.name}. Pick it from graph.concepts or "
                "graph.relations."
            )
        return found[0]

    def __contains__(self, key: str) -> bool:
        try:
            self.names.find(key, self._contents.by_iri, "concept")
        except UnknownConceptError:
            return False
        return True

    def __eq__(self, other: object) -> bool:
        """Whether both have the same concepts, properties, axioms and constraints. Sensors are not compared."""
        return isinstance(other, Graph) and self._meaning() == other._meaning()

    def require(self, constraint: Formula, *, weight: float | None = None, name: str | None = None) -> None:
        """Declare that a constraint holds for all values of its free variables, within each sample.

        Args:
            constraint: a formula, such as `work_for(x, y) >> people(x)`.
            weight: makes it soft. Each binding of the free variables that breaks it then costs this much score.
            name: what messages call it.

        Raises:
            DeclarationError: it names a concept or a property that the graph lacks, or mixes kinds of row.
        """
        statement = statement_of(constraint)
        if weight is not None:
            if not (isinstance(weight, Real) and 0 < weight < inf):
                raise DeclarationError(
                    f"The weight of {statement} must be a positive number, not {weight!r}. "
                    "Leave it out to make it hard."
                )
            weight = float(weight)
        if name is not None:
            name = str(name)
        for node in subtrees(statement):
            if isinstance(node, Observed) and node.name in self.choices:
                self._require_one_owner(node.name, self.choices[node.name].owner)
        # What it says of a choice, such as `x["digit"] >= 8`, is rewritten with the concepts of that choice's values.
        compiled = expanded(statement, self.choices)
        typecheck(self, compiled)
        written = None if compiled is statement else statement
        self._contents.requirements.append(Requirement(compiled, weight, name, written))

    def close(self, *relations: Concept | str) -> None:
        """Declare that these relations hold of candidate or stated pairs only.

        An axiom such as "each pizza has some base" is then met only by a base that is a row of the sample.

        Args:
            relations: relations of this graph, or their names.
        """
        for given in relations:
            relation = self[given] if isinstance(given, str) else given
            if relation not in self.relations:
                raise DeclarationError(f"Only a relation of {self.name} can be closed, and {relation!r} is none.")
            if relation not in self._contents.closed:
                self._contents.closed.append(relation)

    def followed(self, linking: Collection[str] = ()) -> list[Concept]:
        """Return the relations along which annotations go upward: those that `load_ontology` was told, or `part_of`.

        Args:
            linking: the IRIs of the relations that the data has between its rows. Where rows are parts of each other,
                they are instances, and `part_of` is not followed by default. Nor is it where it has a sensor.
        """
        if self.ontology.follow is not None:
            return [relation for relation in self.relations if relation.iri in self.ontology.follow]
        part_of = [relation for relation in self.relations if is_part_of(relation.iri)]
        if not part_of or any(relation.iri in linking or relation.properties for relation in part_of):
            return []
        classes = [concept.iri for concept in self.concepts]
        return part_of if is_for_annotation(classes, self._contents.stated) else []

    def row_axioms(self, linking: Collection[str] = ()) -> list[Axiom]:
        """Return the axioms as they bind the rows of data. They differ from `axioms` only if a relation is followed.

        Args:
            linking: as for `followed`.
        """
        followed = [relation.iri for relation in self.followed(linking)]
        if not followed:
            return self.axioms
        return self._with_links(as_annotations(self._contents.stated, followed, self.names.shown))

    def row_parents(self) -> dict[Concept, list[Concept]]:
        """Return the parents of each concept that has any, with the wholes that its annotations go up to."""
        if not self.followed():
            return self.outline.parents
        return Outline(self.concepts, self.relations, self.row_axioms()).parents

    def snapshot(self, linking: Collection[str] = ()) -> Snapshot:
        """Return what the graph says now, as plain data.

        Args:
            linking: as for `followed`.
        """
        closed = frozenset(relation.iri for relation in [*self.closed, *self.structure])
        shapes = tuple(self.shapes)
        axioms = self.row_axioms(linking)
        if not shapes:
            return Snapshot(self.ontology, axioms, self.requirements, closed)
        arities = [(concept.iri, 1) for concept in self.concepts] + [(relation.iri, 2) for relation in self.relations]
        return Snapshot(self.ontology, axioms, self.requirements, closed, shapes, tuple(arities))

    def with_iri(self, iri: str) -> list[Concept]:
        """Return the concepts with an IRI: none, one, or both a class and a relation.

        Args:
            iri: the whole IRI.
        """
        return self._contents.by_iri.get(iri, [])

    def add(self, axioms: Iterable[Axiom]) -> None:
        """State axioms about the graph's concepts.

        Args:
            axioms: instances of the classes in `regr.graph.axioms`.
        """
        self._contents.stated += axioms
        self._contents.outline = None

    def remove(self, axioms: Iterable[Axiom]) -> None:
        """Take back axioms that were loaded or added.

        Args:
            axioms: some of the graph's `axioms`. One that `is_a`, `not_a` or `has_a` stands for stays.
        """
        unwanted = set(axioms)
        self._contents.stated = [axiom for axiom in self._contents.stated if axiom not in unwanted]
        self._contents.outline = None

    def add_shapes(self, shapes: Iterable[ShapeNode]) -> None:
        """State SHACL shapes about the graph's concepts.

        Args:
            shapes: such as the `shapes` of another graph.
        """
        self._contents.shapes += shapes
        self._contents.outline = None

    def argument(self, place: int) -> Concept:
        """Return the relation from a tuple to one of its arguments.

        Args:
            place: which argument, counted from 0.
        """
        return self.structural(f"argument_{place + 1}", f"argument/{place + 1}")

    def structural(self, name: str, path: str) -> Concept:
        """Return a structural relation, and make it if the graph does not have it yet.

        Args:
            name: what to call it.
            path: the end of its IRI.
        """
        known = self.with_iri(STRUCTURE + path)
        if known:
            return known[0]
        return Concept(name, iri=STRUCTURE + path, relation=True, graph=self)

    def join(self, other: Graph) -> None:
        """Make two graphs one. The larger keeps its name, and so does an empty one that another is joined to.

        Args:
            other: afterwards it stands for the whole, as this one does.
        """
        if other._contents is self._contents:
            return
        size = len(self._contents.by_iri)
        if size == 0 or size >= len(other._contents.by_iri):
            self._absorb(other)
        else:
            other._absorb(self)

    def _require_one_owner(self, name: str, owner: Concept) -> None:
        """A constraint reads a property by its name alone, so a choice's name must mean nothing else."""
        for concept in self.concepts:
            if name in concept.properties and concept is not owner:
                raise DeclarationError(
                    f"{owner[name]} and {concept[name]} have one name, so a constraint could mean either. Rename one."
                )

    def _absorb(self, other: Graph) -> None:
        """Take in another graph's contents, and point all the graphs that shared those at ours."""
        self._contents.absorb(other._contents)
        newcomers = other._sharers
        self._sharers += newcomers
        for graph in newcomers:
            graph._contents = self._contents
            graph._sharers = self._sharers

    def _meaning(self) -> tuple[object, ...]:
        """Return what equality compares, in a form that ignores the order of declaration."""
        concepts = {
            (concept.iri, concept.name, frozenset(concept.labels), concept.is_relation, frozenset(concept.properties))
            for concept in self._contents.everything()
        }
        closed = {relation.iri for relation in self.closed}
        return concepts, set(self.axioms), Counter(self.requirements), set(self.shapes), closed

    def __repr__(self) -> str:
        return f"<Graph {self.name!r}: {len(self.concepts)} concepts, {len(self.relations)} relations>"


class Concept:
    """A class of individuals, or a relation among them.

    Args:
        name: what scripts and data files call it.
        iri: its identity in an ontology. By default it is made from the name.
        labels: further texts by which it can be found.
        title: what explanations call it. By default its first label, or else its name.
        definition: what it means, in words. A language model is told it.
        relation: whether it holds of pairs. Left out, it follows from `has_a` and from the concept's links.
        graph: the graph to put it in. By default it starts one of its own. Linking two concepts joins their graphs.
    """

    def __init__(
        self,
        name: str,
        *,
        iri: str | None = None,
        labels: Iterable[str] = (),
        title: str | None = None,
        definition: str = "",
        relation: bool | None = None,
        graph: Graph | None = None,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise DeclarationError(f"A concept's name must be text that is not empty, not {name!r}.")
        if HALF_CHARACTER.search(name):
            raise DeclarationError(f"The name {name!r} has half a character, so it is not Unicode. Mend its source.")
        self.name = name
        self.iri = iri or NAMESPACE + quote(name, safe="")
        self.labels = tuple(labels)
        default_title = self.labels[0] if self.labels else name
        self.title = title or default_title
        self.definition = definition
        self.properties: dict[str, list[Assignable]] = {}
        self._is_relation = relation  # None until a declaration or a constraint settles it
        self._arguments: dict[str, Concept] = {}
        self.graph = Graph() if graph is None else graph
        self.graph._contents.register(self)

    @property
    def is_relation(self) -> bool:
        """Whether it holds of pairs. A concept with one, three or more arguments is a class of tuples."""
        return bool(self._is_relation)

    @property
    def parents(self) -> list[Concept]:
        """The named concepts that it is directly stated to be a kind of."""
        return self.graph.outline.parents.get(self, [])

    @property
    def ancestors(self) -> list[Concept]:
        """Its parents, their parents and so on, nearest first."""
        lineage = [self]
        seen = {self}
        for concept in lineage:  # the list grows meanwhile
            unseen = [parent for parent in concept.parents if parent not in seen]
            lineage += unseen
            seen.update(unseen)
        return lineage[1:]

    @property
    def arguments(self) -> dict[str, Concept]:
        """Its own arguments by name: those of `has_a`, or a named `domain` and `range` from an ontology."""
        return self._arguments or self.graph.outline.arguments.get(self, {})

    def is_a(self, *parents: Concept) -> None:
        """Declare that whatever is this concept is also some others.

        Args:
            parents: the more general concepts.
        """
        self._link("is_a", parents)

    def not_a(self, *others: Concept) -> None:
        """Declare that whatever is this concept is none of some others.

        Args:
            others: the concepts that it excludes. They may still overlap each other.
        """
        self._link("not_a", others)

    def has_a(self, /, *positional: Concept, **named: Concept) -> None:
        """Declare its arguments. With two it is a relation, and otherwise a class of tuples.

        Args:
            positional: the concept of each argument. They are called arg1, arg2 and so on.
            named: the concept of each further argument, by that argument's name.
        """
        arguments = {f"arg{place}": concept for place, concept in enumerate(positional, 1)} | named
        if not arguments or len(arguments) != len(positional) + len(named):
            raise DeclarationError(f"{self.name}.has_a needs one or more arguments, each with a name of its own.")
        if self._arguments:
            raise DeclarationError(f"{self.name} already has the arguments {', '.join(self._arguments)}.")
        self._join_graphs("has_a", arguments.values())
        for concept in arguments.values():
            concept._settle(relation=False, because=f"it is an argument of {self.name}")
        self._check_arguments(list(arguments), self._family())
        self._settle(relation=len(arguments) == 2, because=f"has_a gives it {len(arguments)} argument(s)")
        self._arguments = arguments
        self.graph._contents.add_link("has_a", self, tuple(arguments.values()))
        if not self.is_relation:
            for place in range(len(arguments)):
                self.graph.argument(place)  # makes the relation from the tuple to that argument

    def contains(self, part: Concept) -> Concept:
        """Declare that each row of another concept lies in one row of this one, as a word lies in a sentence.

        Args:
            part: the concept of the parts.

        Returns:
            The relation from a whole to its parts, for use in constraints.
        """
        self._join_graphs("contains", [part])
        if part is self:
            raise DeclarationError(f"{self.name} cannot contain itself.")
        for concept in (self, part):
            concept._settle(relation=False, because=f"{self.name} contains {part.name}")
        containment = self.graph.containment
        if (self, part) not in containment:
            path = f"contains/{quote(self.iri, safe='')}/{quote(part.iri, safe='')}"
            containment[self, part] = self.graph.structural(f"{self.name}_contains_{part.name}", path)
        return containment[self, part]

    def declare(self, *names: str) -> None:
        """Declare properties that have no sensor yet, so that constraints may read them.

        Args:
            names: the properties' names.
        """
        for name in names:
            self.properties.setdefault(name, [])

    def one_of(self, name: str, values: Iterable[ChoiceValue]) -> Choice[Concept]:
        """Declare a property that is predicted, and that has exactly one of some values on each row.

        Args:
            name: the property's name. Constraints read it as `x[name]`.
            values: whole numbers, or else texts. Each becomes a concept, with a name such as "digit=3".

        Returns:
            The values with their concepts.
        """
        target = self[name]
        listed = checked_values(str(target), values)
        if name == LABEL or name in self.properties:
            raise DeclarationError(f"{target} is taken. Give the values before anything else, under a name of its own.")
        self.graph._require_one_owner(name, self)
        self._settle(relation=False, because=f"{target} has values, as only a property of individuals can")
        choice = Choice(self, name, {value: Concept(f"{name}={value}", graph=self.graph) for value in listed})
        for concept in choice.concepts:
            concept.is_a(self)
        self.declare(name)
        self.graph.choices[name] = choice
        self.graph._contents.requirements.append(choice.requirement)
        return choice

    def __call__(self, *variables: RowVariable) -> Formula:
        """State that it holds of these variables.

        Args:
            *variables: one for a class, or one for each argument of a relation.
        """
        names = names_of(self.name, variables)
        if self.is_relation:
            arity = 2
            is_direct = len(names) == 2
        else:
            arity = max(len(concept.arguments) for concept in (self, *self.ancestors))
            is_direct = len(names) == 1
        if is_direct:
            self._settle(relation=self.is_relation, because="a constraint uses it")
            return Formula(Holds(self.iri, self.name, names))
        if arity > 2 and len(names) == arity:
            return self._holds_of_some_tuple(variables)
        message = f"{self.name} takes {max(arity, 1)} variable(s), not {len(names)}."
        if arity == 0:
            message += " To make it a relation, first give it arguments with has_a."
        raise DeclarationError(message)

    def __getitem__(self, name: str) -> Property:
        if not isinstance(name, str):
            raise DeclarationError(f"A property of {self.name} is named by text, not by {name!r}.")
        return Property(self, name)

    def __setitem__(self, name: str, sensor: Assignable) -> None:
        """Add a sensor or a learner to a property. Earlier ones stay."""
        target = self[name]
        if not isinstance(sensor, Assignable):
            raise DeclarationError(
                f"{target} takes a sensor or a learner, not {type(sensor).__name__}. "
                "Wrap a function in FunctionSensor and a torch module in ModuleLearner."
            )
        for source in sensor.inputs:
            self.graph.join(source.concept.graph)
        choice = self.graph.choices.get(name)
        if choice is None or choice.owner not in (self, *self.ancestors):
            self.properties.setdefault(name, []).append(sensor)
        elif choice.owner is not self:
            raise DeclarationError(f"{target} is declared as {choice}. Assign to that.")
        elif not isinstance(sensor, ValueAssignable):
            raise DeclarationError(f"{target} takes a learner and a LabelSensor, not a {type(sensor).__name__}.")
        else:
            for value, concept in choice.by_value.items():
                concept[LABEL] = sensor.for_value(value)

    def _holds_of_some_tuple(self, variables: tuple[RowVariable, ...]) -> Formula:
        """State that some tuple is this concept and has these arguments."""
        row = RowVariable(f"a {self.name}")  # no user's variable has a space in its name
        body = self(row)
        for place, variable in enumerate(variables):
            body &= self.graph.argument(place)(row, variable)
        return exists(row, body)

    def _settle(self, *, relation: bool, because: str) -> None:
        """Fix whether this concept and its family hold of pairs or of individuals. Raise if it is fixed otherwise."""
        if self._is_relation is None:
            for concept in self._family():
                concept._is_relation = relation
            self.graph._contents.outline = None
        elif self._is_relation != relation:
            sorts = {False: "a class of individuals", True: "a relation between two"}
            raise DeclarationError(f"{self.name} is {sorts[self._is_relation]}, not {sorts[relation]}; yet {because}.")

    def _link(self, kind: str, others: tuple[Concept, ...]) -> None:
        """Declare is_a or not_a. Both join two families, which must then agree in their sort and their arguments."""
        self._join_graphs(kind, others)
        for other in others:
            because = f"{self.name} {kind} {other.name}"
            if self._is_relation is not None:
                other._settle(relation=self._is_relation, because=because)
            elif other._is_relation is not None:
                self._settle(relation=other._is_relation, because=because)
            if self.graph.has_arguments:
                with_arguments = [concept for concept in self._family() if concept._arguments]
                if with_arguments:
                    self._check_arguments(list(with_arguments[0]._arguments), other._family())
            self.graph._contents.add_link(kind, self, (other,))

    def _join_graphs(self, method: str, others: Iterable[Concept]) -> None:
        """Bring other concepts into this one's graph. `method` is the call that an error names."""
        for other in others:
            if not isinstance(other, Concept):
                raise DeclarationError(f"{self.name}.{method} takes concepts, not {other!r}.")
            self.graph.join(other.graph)

    def _family(self) -> list[Concept]:
        return self.graph._contents.family(self)

    def _check_arguments(self, ours: list[str], family: list[Concept]) -> None:
        """Arguments match by position, so linked concepts need as many, with shared names in the same places."""
        for relative in family:
            theirs = list(relative._arguments)
            if not theirs:
                continue
            is_moved = any(name in theirs and theirs.index(name) != place for place, name in enumerate(ours))
            if is_moved or len(theirs) != len(ours):
                raise DeclarationError(
                    f"{self.name} has the arguments ({', '.join(ours)}), but {relative.name}, which is linked to it, "
                    f"has ({', '.join(theirs)}). Give both the same number, in the same order."
                )

    def __repr__(self) -> str:
        return f"Concept({self.name!r})"


@runtime_checkable
class Assignable(Protocol):
    """A sensor or a learner, as far as the graph needs to know it."""

    @property
    def inputs(self) -> Sequence[Property]:
        """The properties that it reads."""
        ...


@runtime_checkable
class ValueAssignable(Protocol):
    """What can be assigned to a property that `one_of` declared."""

    def for_value(self, value: ChoiceValue) -> Assignable:
        """Return what goes on the label of one value's concept.

        Args:
            value: one of the property's.
        """
        ...


@dataclass(frozen=True)
class Property:
    """A named value of a concept's rows: `concept[name]`. It is a reference, so it may be used before it is assigned.

    Args:
        concept: the concept that it was asked of.
        name: its name.
    """

    concept: Concept
    name: str

    @property
    def assignments(self) -> Sequence[Assignable]:
        """The sensors and learners assigned to this very property, in order."""
        return self.concept.properties.get(self.name, ())

    @property
    def choice(self) -> Choice[Concept] | None:
        """Its values and their concepts, if `one_of` declared it."""
        choice = self.concept.graph.choices.get(self.name)
        return choice if choice is not None and choice.owner is self.concept else None

    def resolve(self) -> Property:
        """Return this property where it is declared: on the concept itself, or else on its nearest ancestor.

        Raises:
            DeclarationError: it is declared nowhere.
        """
        lineage = [self.concept, *self.concept.ancestors]
        for concept in lineage:
            if self.name in concept.properties:
                return Property(concept, self.name)
        declared = [name for concept in lineage for name in concept.properties]
        hint = suggestion(self.name, declared)
        raise DeclarationError(f"{self} does not exist: assign a sensor or a learner to it.{hint}")

    def __repr__(self) -> str:
        return f"{self.concept.name}[{self.name!r}]"
