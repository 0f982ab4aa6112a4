"""OBO, the format of the Gene Ontology and its kin, by its mapping to OWL (OBO 1.4, section 5).

A [Term] is a class, a [Typedef] an object property, and an [Instance] an individual. The id `GO:0005634` is short for
the IRI http://purl.obolibrary.org/obo/GO_0005634. Of the clauses that only annotate, such as `xref`, just the names,
the definitions and what became of former ids are kept.

A *frame* is one such block, and a *clause* is one of its lines: a `tag`, a text, and perhaps *qualifiers* in braces.
The *header* is the clauses before the first frame. What OWL cannot say is kept as `Unreadable`, for reports. A label in
NO_LANGUAGE finds a term, but is not its title.
"""

from collections import Counter, defaultdict
from typing import Any

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.aliases import OBO
from regr.graph.axioms import Axiom
from regr.owl.definitions import DEFINITION
from regr.owl.document import NO_LANGUAGE, MalformedError, OntologyDocument, cardinality, data_value, syntax_error
from regr.owl.identifiers import ALTERNATIVE_ID, CONSIDER, DEPRECATED, REPLACED_BY
from regr.owl.obo_frames import FRAME_KINDS, OboClause, OboFrame, merged, parse_frames, unescape, whole_lines
from regr.owl.structural import parse_functional
from regr.owl.tokens import PREDECLARED_PREFIXES
from regr.rdf.iris import escape_iri, resolve

_EMBEDDED = "owl-axioms:"
_ENTITY_TYPES: dict[str, type[ex.Named | ex.Role | ex.Individual]] = {
    "[Term]": ex.Named,
    "[Typedef]": ex.Role,
    "[Instance]": ex.Individual,
}
_TRAITS: dict[str, ax.Trait] = {
    "is_functional": "Functional",
    "is_inverse_functional": "InverseFunctional",
    "is_symmetric": "Symmetric",
    "is_asymmetric": "Asymmetric",
    "is_reflexive": "Reflexive",
    "is_irreflexive": "Irreflexive",
    "is_transitive": "Transitive",
}
_CARDINALITIES: dict[str, type[ex.Exactly | ex.AtLeast | ex.AtMost]] = {
    "cardinality": ex.Exactly,
    "minCardinality": ex.AtLeast,
    "maxCardinality": ex.AtMost,
}
# All the clauses of a frame with one of these tags form one definition together.
_DEFINITIONS: dict[str, type[ex.And | ex.Or]] = {"intersection_of": ex.And, "union_of": ex.Or}
_ABOUT_OTHER_IDS = {"alt_id": ALTERNATIVE_ID, "replaced_by": REPLACED_BY, "consider": CONSIDER}
_LOGICAL_TAGS = {
    *("is_a", "relationship", "equivalent_to", "disjoint_from", "instance_of", "domain", "range", "inverse_of"),
    *("transitive_over", "holds_over_chain", "equivalent_to_chain", "disjoint_over", "is_anti_symmetric"),
    *_DEFINITIONS,
    *_TRAITS,
}


def parse_obo(text: str, name: str, base: str) -> OntologyDocument:
    """Parse a text. `name` is what errors call the file, and relative IRIs are resolved against `base`."""
    header, *frames = parse_frames(text, name)
    reader = _OboReader(header, frames, name)
    document = reader.document
    for imported in map(unescape, header.texts("import")):
        is_bare_name = ":" not in imported and "." not in imported
        document.imports.append(f"{OBO}{imported}.owl" if is_bare_name else resolve(imported, base))
    for clause in header.clauses:
        if clause.tag.startswith("treat-xrefs-as-"):
            document.axioms.append(ax.Unreadable(f"{clause.tag}: {clause.text}", "OBO's macros are not expanded"))
    unknown_kinds = Counter(frame.kind for frame in frames if frame.kind not in FRAME_KINDS)
    for kind, count in unknown_kinds.items():
        document.axioms.append(ax.Unreadable(f"{count} {kind} stanza(s)", "OBO 1.4 has no such stanza"))
    for frame in merged([frame for frame in frames if frame.kind in FRAME_KINDS], reader.iri):
        reader.add_frame(frame)
    reader.label_outside_terms()
    # What OBO cannot say is embedded in functional syntax. It is taken from the raw text, where "!" is no comment.
    lines = whole_lines(text) if _EMBEDDED in text else ()
    for _, line in lines:
        if line.startswith(_EMBEDDED):
            inner = parse_functional(unescape(line.removeprefix(_EMBEDDED)), name, base)
            document.axioms += inner.axioms
            document.entities |= inner.entities
    return document


class _OboReader:
    """Adds frames to a document. It first looks through all of them, since an id may be used before its frame."""

    def __init__(self, header: OboFrame, frames: list[OboFrame], name: str) -> None:
        self.document = OntologyDocument(name)
        ontology = unescape(next(iter(header.texts("ontology")), ""))
        if ":" in ontology:
            self.document.iris.append(ontology)
            self._local_namespace = f"{ontology}#"
        else:
            if ontology:
                self.document.iris.append(f"{OBO}{ontology}.owl")
            self._local_namespace = f"{OBO}{ontology or 'TEMP'}#"
        self._prefixes = dict(PREDECLARED_PREFIXES)
        for id_space in header.texts("idspace"):
            words = id_space.split()
            if len(words) > 1:
                self._prefixes[words[0]] = unescape(words[1])
        self.document.prefixes = self._prefixes
        self._iris: dict[str, str] = {}  # of each id so far
        typedefs = [frame for frame in frames if frame.kind == "[Typedef]"]
        self._shorthands = _shorthands(typedefs)
        self._annotation_properties = {self.iri(frame.id) for frame in typedefs if frame.affirms("is_metadata_tag")}
        # These relations link classes, and not their instances.
        self._class_level = {self.iri(frame.id) for frame in typedefs if frame.affirms("is_class_level")}

    def add_frame(self, frame: OboFrame) -> None:
        """Add a frame's entity with its labels, annotations and axioms. An annotation property is passed over."""
        document = self.document
        if self.iri(frame.id) in self._annotation_properties:
            return
        entity_type = _ENTITY_TYPES[frame.kind]
        subject = entity_type(self.iri(frame.id))
        document.entities.add(subject)
        document.labels += [(subject.iri, data_value(unescape(name))) for name in frame.texts("name")]
        for own_id in dict.fromkeys(frame.texts("id")):  # merged frames may spell it differently
            document.labels.append((subject.iri, data_value(unescape(own_id), language=NO_LANGUAGE)))

        definitions: dict[str, list[ex.Expression]] = {tag: [] for tag in _DEFINITIONS}
        for clause in frame.clauses:
            if clause.tag in _ABOUT_OTHER_IDS and clause.text:
                self._note_other_id(subject, clause)
            elif clause.tag == "def":
                document.annotations.append((subject.iri, DEFINITION, data_value(clause.quotation)))
            elif clause.tag == "is_obsolete":
                document.annotations.append((subject.iri, DEPRECATED, data_value(clause.text)))
            is_fact = clause.tag == "property_value" and entity_type is ex.Individual
            try:
                if clause.tag in definitions and entity_type is ex.Named:
                    definitions[clause.tag].append(self._expression(clause))
                elif clause.tag in _LOGICAL_TAGS or is_fact:
                    document.axioms += self._axioms(subject, clause)
            except MalformedError as error:
                raise syntax_error(document.name, "OBO", clause.line, str(error)) from error
        for tag, members in definitions.items():
            distinct = tuple(dict.fromkeys(members))
            if distinct:
                definition = _DEFINITIONS[tag](distinct) if len(distinct) > 1 else distinct[0]
                document.axioms.append(ax.EquivalentClasses((ex.Named(subject.iri), definition)))

    def label_outside_terms(self) -> None:
        """Let the ids of terms that are used but have no frame find them, as the ids of the others do."""
        labelled = {iri for iri, _ in self.document.labels}
        for obo_id, iri in self._iris.items():
            if iri not in labelled:
                self.document.labels.append((iri, data_value(unescape(obo_id), language=NO_LANGUAGE)))

    def _note_other_id(self, subject: ex.Named | ex.Role | ex.Individual, clause: OboClause) -> None:
        """Record a former id of a term, its replacement, or a term to consider in its place."""
        other = self.iri(clause.text)
        self.document.annotations.append((subject.iri, _ABOUT_OTHER_IDS[clause.tag], other))
        # As in OWL releases, a merged term stays as an entity with no axiom. A replacement may be another ontology's.
        if clause.tag == "alt_id":
            self.document.entities.add(type(subject)(other))

    def _axioms(self, subject: ex.Named | ex.Role | ex.Individual, clause: OboClause) -> list[Axiom]:
        """Return the axiom of a clause, or none if it only annotates."""
        words = clause.text.split()
        if not words:
            raise MalformedError(f"{clause.tag} has no value")
        if self.iri(words[0]) in self._annotation_properties:
            return []
        if isinstance(subject, ex.Named):
            return [self._class_axiom(subject, clause, len(words))]
        if isinstance(subject, ex.Role):
            return self._property_axioms(subject, clause, words)
        return self._assertions(subject, clause, words)

    def _class_axiom(self, term: ex.Named, clause: OboClause, word_count: int) -> Axiom:
        """Return the axiom of a clause of a [Term]. `word_count` is that of the clause's text."""
        subject: ex.Expression = term
        qualifiers = clause.qualifiers
        if (
            "gci_relation" in qualifiers and "gci_filler" in qualifiers
        ):  # it holds only in that context, as in one taxon
            role = ex.Role(self.iri(qualifiers["gci_relation"]))
            filler = ex.Named(self.iri(qualifiers["gci_filler"]))
            subject = ex.And((term, ex.Some(role, filler)))
        match clause.tag, word_count:
            case ("is_a", 1) | ("relationship", 2):
                return ax.SubClassOf(subject, self._expression(clause))
            case "equivalent_to", 1:
                return ax.EquivalentClasses((subject, self._expression(clause)))
            case "disjoint_from", 1:
                return ax.DisjointClasses((subject, self._expression(clause)))
            case "relationship", 1:
                raise MalformedError("relationship needs a relation and a term")
        return _unreadable(subject, clause)

    def _property_axioms(self, subject: ex.Role, clause: OboClause, words: list[str]) -> list[Axiom]:
        """Return the axiom of a clause of a [Typedef], or none if it only denies a trait."""
        roles = tuple(ex.Role(self.iri(word)) for word in words)
        if len(words) > 1:
            # For equivalent_to_chain, OWL can say only this direction.
            is_chain = clause.tag in ("holds_over_chain", "equivalent_to_chain")
            return [ax.PropertyChain(roles, subject) if is_chain else _unreadable(subject, clause)]
        [other] = roles
        truth = words[0].lower()
        match clause.tag:
            case tag if tag.startswith("is_") and truth == "false":
                return []
            case tag if tag in _TRAITS and truth == "true":
                return [ax.Characteristic(_TRAITS[tag], subject)]
            case "is_a":
                return [ax.SubPropertyOf(subject, other)]
            case "equivalent_to":
                return [ax.EquivalentProperties((subject, other))]
            case "disjoint_from":
                return [ax.DisjointProperties((subject, other))]
            case "inverse_of":
                return [ax.InverseProperties((subject, other))]
            case "domain":
                return [ax.Domain(subject, self._expression(clause))]
            case "range":
                return [ax.Range(subject, self._expression(clause))]
            case "transitive_over":
                return [ax.PropertyChain((subject, other), subject)]
        return [_unreadable(subject, clause)]

    def _assertions(self, subject: ex.Individual, clause: OboClause, words: list[str]) -> list[Axiom]:
        """Return the axiom of a clause of an [Instance], or none if it only annotates."""
        match clause.tag, words:
            case "instance_of", [_]:
                return [ax.ClassAssertion(self._expression(clause), subject)]
            case "relationship" | "property_value", [relation, target] if not target.startswith('"'):
                return [ax.PropertyAssertion(ex.Role(self.iri(relation)), subject, ex.Individual(self.iri(target)))]
            case "property_value", _:
                return []  # with a literal, this is an annotation
        return [_unreadable(subject, clause)]

    def _expression(self, clause: OboClause) -> ex.Expression:
        """Return the class for `TERM`, or the restriction for `RELATION TERM`: `some`, unless qualifiers say more."""
        words = clause.text.split()
        if len(words) not in (1, 2):
            raise MalformedError(f"{clause.tag} needs a term, or a relation and a term")
        filler = ex.Named(self.iri(words[-1]))
        if len(words) == 1:
            return filler
        role = ex.Role(self.iri(words[0]))
        qualifiers = clause.qualifiers
        restrictions: list[ex.Expression] = []
        for qualifier, restriction_type in _CARDINALITIES.items():
            if qualifier in qualifiers:
                restrictions.append(restriction_type(cardinality(qualifiers[qualifier]), role, filler))
        if qualifiers.get("all_only") == "true":
            restrictions.append(ex.Only(role, filler))
            if qualifiers.get("all_some") == "true":
                restrictions.append(ex.Some(role, filler))
        if not restrictions and role.iri in self._class_level:
            return ex.HasValue(role, ex.Individual(filler.iri))  # the class itself, and none of its instances
        if not restrictions:
            return ex.Some(role, filler)
        return restrictions[0] if len(restrictions) == 1 else ex.And(tuple(restrictions))

    def iri(self, obo_id: str) -> str:
        """Return what an id stands for."""
        if obo_id not in self._iris:
            self._iris[obo_id] = self._expanded(obo_id)
        return self._iris[obo_id]

    def _expanded(self, obo_id: str) -> str:
        """Return an id's IRI. One with no prefix is the file's own, and an undeclared prefix is OBO's."""
        obo_id = unescape(self._shorthands.get(obo_id, obo_id))
        prefix, colon, local = obo_id.partition(":")
        if not colon:
            return escape_iri(self._local_namespace + obo_id)
        if local.startswith("//") or prefix == "urn":  # already an IRI
            return escape_iri(obo_id)
        return escape_iri(self._prefixes.get(prefix, f"{OBO}{prefix}_") + local)


def _shorthands(typedefs: list[OboFrame]) -> dict[str, str]:
    """Return what the relations' plain ids are short for. That of part_of is its cross-reference, BFO:0000050."""
    references = defaultdict(list)
    for frame in typedefs:
        for text in frame.texts("xref"):
            if ":" in text and ":" not in frame.id:
                references[frame.id].append(text.split()[0])
    shorthands = {}
    for own_id, listed in references.items():
        standard = [reference for reference in listed if reference.startswith(("BFO:", "RO:"))]
        shorthands[own_id] = (standard or listed)[0]
    return shorthands


def _unreadable(subject: Any, clause: OboClause) -> Axiom:
    return ax.Unreadable(f"{subject} {clause.tag}: {clause.text}", "this OBO tag has no meaning here in OWL 2")
