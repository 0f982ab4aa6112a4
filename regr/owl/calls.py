"""Reading axioms from the tree of keywords and arguments that OWL's structural specification defines."""

from functools import partial
from typing import Any, NamedTuple, TypeAlias

from regr.graph import axioms as ax
from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import Value
from regr.graph.functional import ENTITIES, KEYWORDS
from regr.owl.document import LABELS, Document, MalformedError, ReadError, cardinality


class Call(NamedTuple):
    keyword: str
    arguments: list["Argument"]


Argument: TypeAlias = Call | Value | str  # text is an IRI

# What each construct takes, a letter an argument, with + for one or more. c: class expression, d: data range,
# r: object property, p: data property, i: individual, v: literal, n: number, a: argument of an atom. Capitals
# follow the keyword: R is r or p, C is c or d, and I is i or v, for Object or Data.
_SIGNATURES: dict[type[ex.Term], str] = {
    **dict.fromkeys((ex.And, ex.Or), "C+"),
    **dict.fromkeys((ex.Some, ex.Only, ax.Range), "RC"),
    **dict.fromkeys((ex.AtLeast, ex.AtMost, ex.Exactly), "nRC"),
    **dict.fromkeys((ax.EquivalentClasses, ax.DisjointClasses), "c+"),
    **dict.fromkeys((ax.EquivalentProperties, ax.DisjointProperties), "R+"),
    **dict.fromkeys((ax.SameIndividual, ax.DifferentIndividuals), "i+"),
    **dict.fromkeys((swrl.SameAtom, swrl.DifferentAtom), "aa"),
    ex.Not: "C",
    ex.OneOf: "I+",
    ex.HasValue: "RI",
    ex.HasSelf: "r",
    ax.SubClassOf: "cc",
    ax.DisjointUnion: "cc+",
    ax.SubPropertyOf: "RR",
    ax.Domain: "Rc",
    ax.DatatypeDefinition: "dd",
    ax.ClassAssertion: "ci",
    swrl.PropertyAtom: "Raa",
}
_SORTS = {"Data": str.maketrans("RCI", "pdv"), "Object": str.maketrans("RCI", "rci")}
_CONSTRUCTS: dict[str, tuple[Any, str]] = {
    keyword.format(sort): (build, signature.translate(letters))
    for sort, letters in _SORTS.items()
    for keyword, build, signature in [
        *((KEYWORDS[kind], kind, signature) for kind, signature in _SIGNATURES.items()),
        *((trait + "{}Property", partial(ax.Characteristic, trait), "R") for trait in ax.TRAITS),
        ("{}PropertyAssertion", ax.PropertyAssertion, "RiI"),
        ("Negative{}PropertyAssertion", partial(ax.PropertyAssertion, holds=False), "RiI"),
        ("InverseObjectProperties", lambda *roles: ax.InverseProperties(roles), "rr"),
        ("ObjectInverseOf", ex.Role.__invert__, "r"),
        ("ClassAtom", swrl.ClassAtom, "ca"),
        ("DataRangeAtom", swrl.ClassAtom, "da"),
        ("BuiltInAtom", lambda name, arguments: swrl.BuiltInAtom(name.iri, arguments), "ia+"),
    ]
}
_LEAVES: dict[str, Any] = {keyword: kind for kind, keyword in ENTITIES.items()} | {"Variable": swrl.Variable}
# For each letter: what a bare IRI is there, what may stand there, and what to call that.
_PLACES: dict[str, tuple[Any, Any, str]] = {
    "c": (ex.Named, ex.Expression, "a class expression"),
    "d": (ex.Datatype, ex.Expression, "a data range"),
    "r": (ex.Role, ex.Role, "an object property"),
    "p": (ex.DataRole, ex.DataRole, "a data property"),
    "i": (ex.Individual, ex.Individual, "an individual"),
    "v": (str, Value, "a literal"),
    "a": (ex.Individual, swrl.Argument, "a variable, an individual or a literal"),
    "e": (str, ex.Entity, "an entity"),
    "k": (str, ex.AnyRole, "a property"),
    "t": (str, swrl.Atom, "an atom"),
    "x": (str, ax.Axiom, "an axiom"),
}
_ANNOTATING = {"Annotation", "SubAnnotationPropertyOf", "AnnotationPropertyDomain", "AnnotationPropertyRange"}


def read_calls(calls: list[Any], document: Document) -> None:
    """Add the contents of an ontology to a document."""
    for call in calls:
        try:
            _read(call, document)
        except MalformedError as error:
            raise ReadError(document.name, f"in {_show(call)}, {error}") from error


def _read(call: Argument, document: Document) -> None:
    if not isinstance(call, Call):
        raise MalformedError("an axiom is expected")
    match call.keyword, _unannotated(call):
        case "Import", [str(iri)]:
            document.imports.append(iri)
        case "Declaration", [Call("AnnotationProperty", _)]:
            pass
        case "Declaration", [entity]:
            document.entities.add(_term(entity, "e"))
        case "AnnotationAssertion", [Call(_, [verb]) | verb, subject, value]:
            if verb in LABELS and isinstance(subject, str) and isinstance(value, Value):
                document.labels.append((subject, value))
        case keyword, _ if keyword not in _ANNOTATING:
            document.axioms.append(_term(call, "x"))


def _term(argument: Argument, letter: str) -> Any:
    if letter == "n":
        return cardinality(argument.text if isinstance(argument, Value) else _show(argument))
    bare, allowed, wanted = _PLACES[letter]
    found = (
        _construct(argument)
        if isinstance(argument, Call)
        else bare(argument)
        if isinstance(argument, str)
        else argument
    )
    if not isinstance(found, allowed) or (letter in "cd" and ex.is_data(found) != (letter == "d")):
        raise MalformedError(f"{_show(argument)} stands where {wanted} is expected")
    if letter in "cdrp" and isinstance(argument, str) and argument.startswith("_:"):
        raise MalformedError(f"an anonymous individual stands where {wanted} is expected")
    return found


def _construct(call: Call) -> Any:
    arguments = _unannotated(call)
    match call.keyword, arguments:
        case keyword, [str(iri)] if keyword in _LEAVES:
            return _LEAVES[keyword](iri)
        case "SubObjectPropertyOf", [Call("ObjectPropertyChain", [_, *_] as chain), parent]:
            return ax.PropertyChain(_terms(chain, "r"), _term(parent, "r"))
        case "HasKey", [owner, Call("", roles), Call("", data_roles)]:
            return ax.HasKey(_term(owner, "c"), _terms(roles, "r") + _terms(data_roles, "p"))
        case "HasKey", [owner, *roles]:
            return ax.HasKey(_term(owner, "c"), _terms(roles, "k"))
        case "DLSafeRule", [Call("Body", body), Call("Head", head)]:
            return swrl.Rule(_terms(body, "t"), _terms(head, "t"))
        case "DatatypeRestriction", [datatype, *facets]:
            flat = [part for facet in facets for part in (facet.arguments if isinstance(facet, Call) else [facet])]
            if not flat or len(flat) % 2:
                raise MalformedError("each facet needs a value")
            limits = zip((facet.iri for facet in _terms(flat[::2], "i")), _terms(flat[1::2], "v"), strict=True)
            return ex.Facets(_term(datatype, "d"), tuple(limits))
        case keyword, [_, _] if keyword.endswith("Cardinality"):
            arguments.append(ex.ANY_VALUE.iri if keyword.startswith("Data") else ex.THING.iri)
    if call.keyword not in _CONSTRUCTS:
        raise MalformedError(f"{call.keyword!r} is no keyword of OWL 2, or has the wrong arguments")
    build, signature = _CONSTRUCTS[call.keyword]
    fixed, repeated = (signature[:-2], signature[-2]) if signature.endswith("+") else (signature, "")
    if len(arguments) <= len(fixed) if repeated else len(arguments) != len(fixed):
        raise MalformedError(f"{call.keyword} has the wrong number of arguments")
    parts = [_term(argument, letter) for argument, letter in zip(arguments, fixed, strict=False)]
    return build(*parts, _terms(arguments[len(fixed) :], repeated)) if repeated else build(*parts)


def _terms(arguments: list[Argument], letter: str) -> tuple[Any, ...]:
    return tuple(_term(argument, letter) for argument in arguments)


def _unannotated(call: Call) -> list[Argument]:
    return [part for part in call.arguments if not (isinstance(part, Call) and part.keyword == "Annotation")]


def _show(argument: Argument) -> str:
    if isinstance(argument, Call):
        return f"{argument.keyword}({' '.join(map(_show, argument.arguments[:6]))[:200]})"
    return ex.local_name(argument) if isinstance(argument, str) else str(argument)
