"""The OBO flat file format, by its mapping to OWL (OBO 1.4, section 5)."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph.axioms import Axiom
from regr.owl.document import NO_LANGUAGE, Document, MalformedError, ReadError, cardinality
from regr.owl.structural import parse_functional
from regr.owl.tokens import STANDARD_PREFIXES, absolute, literal

PURL = "http://purl.obolibrary.org/obo/"

_LINE = re.compile(r"([\w-]+):\s*((?:[^\\!{]++|\\.|\{(?!\s*+[\w:./#-]++\s*+=))*+)(?:\{(.*)\})?")
_TRAITS: dict[str, ax.Trait] = {"is_" + re.sub(r"\B([A-Z])", r"_\1", trait).lower(): trait for trait in ax.TRAITS}
_KINDS: dict[str, type[ex.Named | ex.Role | ex.Individual]] = {
    "[Term]": ex.Named,
    "[Typedef]": ex.Role,
    "[Instance]": ex.Individual,
}
_LOGICAL = {
    *("is_a", "relationship", "intersection_of", "union_of", "equivalent_to", "disjoint_from", "instance_of"),
    *("domain", "range", "inverse_of", "transitive_over", "holds_over_chain", "equivalent_to_chain", "disjoint_over"),
    "is_anti_symmetric",
    *_TRAITS,
}


class _Line(NamedTuple):
    tag: str
    text: str
    qualifiers: str
    number: int

    @property
    def options(self) -> dict[str, str]:
        return dict(re.findall(r'(\w+)\s*=\s*"?([^",]*)', self.qualifiers))


class _Stanza(NamedTuple):
    kind: str
    lines: list[_Line]

    def values(self, tag: str) -> list[str]:
        return [line.text for line in self.lines if line.tag == tag]


def parse_obo(text: str, name: str, base: str) -> Document:
    header, *stanzas = _stanzas(text, name)
    reader = _Reader(header, stanzas, name)
    imports = header.values("import")
    reader.document.imports = [
        absolute(iri, base) if re.search(r"[:.]", iri) else f"{PURL}{iri}.owl" for iri in imports
    ]
    reader.document.axioms += (
        ax.Unreadable(f"{line.tag}: {line.text}", "OBO's macros are not expanded")
        for line in header.lines
        if line.tag.startswith("treat-xrefs-as-")
    )
    for stanza in stanzas:
        reader.add(stanza)
    for embedded in re.findall(r"^owl-axioms:(.*)", text, re.MULTILINE):
        inner = parse_functional(_unescape(embedded), name, base)
        reader.document.axioms += inner.axioms
        reader.document.entities |= inner.entities
    return reader.document


def _stanzas(text: str, name: str) -> list[_Stanza]:
    stanzas = [_Stanza("", [])]
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if line.partition("!")[0].strip() in _KINDS:
            stanzas.append(_Stanza(line.partition("!")[0].strip(), []))
        elif found := _LINE.match(line):
            stanzas[-1].lines.append(_Line(found[1], found[2].strip(), found[3] or "", number))
        elif line and not line.startswith(("!", "#")):
            raise ReadError(
                name, f"its OBO is malformed or cut short at line {number}: {line[:60]!r} is no `tag: value`"
            )
    for stanza in stanzas[1:]:
        if len(stanza.values("id")) != 1 or not stanza.values("id")[0]:
            place = f"line {stanza.lines[0].number}" if stanza.lines else "its end"
            raise ReadError(name, f"its OBO is malformed or cut short at {place}: a {stanza.kind} needs one id")
    return stanzas


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t", "W": " "}.get(found[1], found[1]), text)


class _Reader:
    def __init__(self, header: _Stanza, stanzas: list[_Stanza], name: str) -> None:
        ontology = next(iter(header.values("ontology")), "")
        own = [ontology if ":" in ontology else f"{PURL}{ontology}.owl"] if ontology else []
        self.document = Document(name, own)
        self._local = f"{ontology}#" if ":" in ontology else f"{PURL}{ontology or 'TEMP'}#"
        spaces = (words for words in map(str.split, header.values("idspace")) if len(words) > 1)
        self._prefixes = STANDARD_PREFIXES | {words[0]: words[1] for words in spaces}
        self._aliases: dict[str, str] = {}  # part_of is short for its cross-reference, BFO:0000050
        self._annotating = set()
        for stanza in stanzas:
            if stanza.kind == "[Typedef]":
                [short] = stanza.values("id")
                references = [text.split()[0] for text in stanza.values("xref") if ":" in text]
                if references and ":" not in short:
                    self._aliases[short] = min(references, key=lambda text: not text.startswith(("BFO:", "RO:")))
                if "true" in stanza.values("is_metadata_tag"):
                    self._annotating.add(short)

    def add(self, stanza: _Stanza) -> None:
        [short] = stanza.values("id")
        if short in self._annotating:
            return
        subject = _KINDS[stanza.kind](self._iri(short))
        self.document.entities.add(subject)
        # Old data still uses the ids of merged terms. As in Protégé, they stay as classes with no axiom.
        self.document.entities.update(_KINDS[stanza.kind](self._iri(old)) for old in stanza.values("alt_id"))
        self.document.labels += [(subject.iri, literal(_unescape(name))) for name in stanza.values("name")]
        self.document.labels.append((subject.iri, literal(_unescape(short), language=NO_LANGUAGE)))
        parts: dict[str, list[ex.Expression]] = {"intersection_of": [], "union_of": []}
        for line in stanza.lines:
            try:
                if line.tag in parts and isinstance(subject, ex.Named):
                    parts[line.tag].append(self._expression(line))
                elif line.tag in _LOGICAL or (line.tag == "property_value" and isinstance(subject, ex.Individual)):
                    self.document.axioms += self._axioms(subject, line)
            except MalformedError as error:
                cause = f"its OBO is malformed or cut short at line {line.number}: {error}"
                raise ReadError(self.document.name, cause) from error
        for definition in (ex.And(tuple(parts["intersection_of"])), ex.Or(tuple(parts["union_of"]))):
            if definition.members and isinstance(subject, ex.Named):
                self.document.axioms.append(ax.EquivalentClasses((subject, definition)))

    def _axioms(self, subject: Any, line: _Line) -> Iterator[Axiom]:
        words, options = line.text.split(), line.options
        if not words:
            raise MalformedError(f"{line.tag} has no value")
        if words[0] in self._annotating:
            return
        roles = tuple(ex.Role(self._iri(word)) for word in words)
        if isinstance(subject, ex.Named) and {"gci_relation", "gci_filler"} <= options.keys():
            context = ex.Some(ex.Role(self._iri(options["gci_relation"])), ex.Named(self._iri(options["gci_filler"])))
            subject = ex.And((subject, context))
        match subject, line.tag, len(words):
            case (ex.Named() | ex.And(), "is_a", 1) | (ex.Named() | ex.And(), "relationship", 2):
                yield ax.SubClassOf(subject, self._expression(line))
            case ex.Named() | ex.And(), "equivalent_to", 1:
                yield ax.EquivalentClasses((subject, self._expression(line)))
            case ex.Named() | ex.And(), "disjoint_from", 1:
                yield ax.DisjointClasses((subject, self._expression(line)))
            case ex.Individual(), "instance_of", 1:
                yield ax.ClassAssertion(self._expression(line), subject)
            case ex.Individual(), "relationship" | "property_value", 2 if not words[1].startswith('"'):
                yield ax.PropertyAssertion(roles[0], subject, ex.Individual(roles[1].iri))
            case ex.Individual(), "property_value", _:
                pass  # with a literal, this is an annotation
            case ex.Role(), tag, 1 if tag.startswith("is_") and words[0].lower() == "false":
                pass
            case ex.Role(), tag, 1 if tag in _TRAITS and words[0].lower() == "true":
                yield ax.Characteristic(_TRAITS[tag], subject)
            case ex.Role(), "is_a", 1:
                yield ax.SubPropertyOf(subject, roles[0])
            case ex.Role(), "equivalent_to", 1:
                yield ax.EquivalentProperties((subject, *roles))
            case ex.Role(), "disjoint_from", 1:
                yield ax.DisjointProperties((subject, *roles))
            case ex.Role(), "inverse_of", 1:
                yield ax.InverseProperties((subject, roles[0]))
            case ex.Role(), "domain" | "range", 1:
                yield (ax.Domain if line.tag == "domain" else ax.Range)(subject, self._expression(line))
            case ex.Role(), "transitive_over", 1:
                yield ax.PropertyChain((subject, *roles), subject)
            case ex.Role(), "holds_over_chain" | "equivalent_to_chain", length if length > 1:
                yield ax.PropertyChain(roles, subject)
            case ex.Named(), "relationship", 1:
                raise MalformedError("relationship needs a relation and a term")
            case _:
                yield ax.Unreadable(f"{subject} {line.tag}: {line.text}", "this OBO tag has no meaning here in OWL 2")

    def _expression(self, line: _Line) -> ex.Expression:
        words, options = line.text.split(), line.options
        if len(words) not in (1, 2):
            raise MalformedError(f"{line.tag} needs a term, or a relation and a term")
        filler = ex.Named(self._iri(words[-1]))
        if len(words) == 1:
            return filler
        role = ex.Role(self._iri(words[0]))
        bounds: dict[str, Any] = {"cardinality": ex.Exactly, "minCardinality": ex.AtLeast, "maxCardinality": ex.AtMost}
        found: list[ex.Expression] = [
            kind(cardinality(options[key]), role, filler) for key, kind in bounds.items() if key in options
        ]
        if options.get("all_only") == "true":
            found += [ex.Only(role, filler), *([ex.Some(role, filler)] if options.get("all_some") == "true" else [])]
        return ex.And(tuple(found)) if found[1:] else found[0] if found else ex.Some(role, filler)

    def _iri(self, short: str) -> str:
        short = _unescape(self._aliases.get(short, short))
        prefix, colon, local = short.partition(":")
        if not colon:
            return ex.escape_iri(self._local + short)
        if local.startswith("//") or prefix == "urn":
            return ex.escape_iri(short)
        return ex.escape_iri(self._prefixes.get(prefix, f"{PURL}{prefix}_") + local)
