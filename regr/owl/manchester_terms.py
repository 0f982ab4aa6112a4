"""Expressions in the Manchester syntax, such as `Animal and eats some (Fish or Bird)`, and the atoms of rules.

This is recursive descent. `or` binds most loosely, then `and`, and then the *primaries*: `not`, brackets, `{a, b}`,
restrictions and names.

The syntax does not tell the two *sorts* apart: object properties and classes read just as data properties and
datatypes do. A name's sort comes from its frame, or else from what it is used with.

The base class is a cursor over words. `next` is the word in view, `take` moves past it, `accept` does so only if it is
one of some words, and `expect` fails otherwise. A *frame* is the part of a file about one name, such as `Class: Cat`.
"""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import AnyRole, DataRole, Expression, Role, Value
from regr.owl.document import MAX_DEPTH, TOO_DEEP, ReadError, cardinality
from regr.owl.rdf_sorts import is_standard_datatype
from regr.owl.tokens import Tokens
from regr.rdf.namespaces import RDF, XSD

T = TypeVar("T")
Member = TypeVar("Member", bound=ex.Term)

_MAX_PRIMARIES = 2 * MAX_DEPTH + 1  # within each other. A bracket counts here as a level of its own.
_QUANTIFIERS: dict[str, type[ex.Some | ex.Only]] = {"some": ex.Some, "only": ex.Only}
_CARDINALITIES: dict[str, type[ex.AtLeast | ex.AtMost | ex.Exactly]] = {
    "min": ex.AtLeast,
    "max": ex.AtMost,
    "exactly": ex.Exactly,
}
_SIGNS = {">=": "minInclusive", ">": "minExclusive", "<=": "maxInclusive", "<": "maxExclusive"}
_FACETS = {
    **{sign: XSD + name for sign, name in _SIGNS.items()},
    **{name: XSD + name for name in _SIGNS.values()},
    **{name: XSD + name for name in ("length", "minLength", "maxLength", "pattern", "totalDigits", "fractionDigits")},
    "langRange": RDF + "langRange",
}
_EQUALITY_ATOMS: dict[str, type[swrl.SameAtom | swrl.DifferentAtom]] = {
    "SameAs": swrl.SameAtom,
    "sameAs": swrl.SameAtom,
    "DifferentFrom": swrl.DifferentAtom,
    "differentFrom": swrl.DifferentAtom,
}
# The literals that need no quotes, by their datatype.
_BARE_VALUES = {
    "integer": re.compile(r"[+-]?\d+"),
    "decimal": re.compile(r"[+-]?\d*\.\d+"),
    "float": re.compile(r"[+-]?(\d++\.?\d*+|\.\d+)([eE][+-]?\d+)?[fF]"),
    "boolean": re.compile("true|false"),
}
# The datatypes that need no prefix: four by the grammar, and the others where only a datatype can stand.
_DATATYPE_KEYWORDS = ("integer", "decimal", "float", "string")
_SHORT_DATATYPES = {
    **{name: XSD + name for name in _DATATYPE_KEYWORDS},
    **{name: XSD + name for name in ("boolean", "double", "long", "int", "short", "byte", "anyURI")},
    **{name: XSD + name for name in ("date", "dateTime", "dateTimeStamp", "nonNegativeInteger", "positiveInteger")},
    "Literal": ex.ANY_VALUE.iri,
}


class Expressions(Tokens):
    """A cursor that takes whole expressions. Where a method has `data`, that says that a data range is expected.

    Attributes:
        data_names: the IRIs that are known to be data properties or datatypes.
        framed: the classes and object properties that have a frame. Published files give some names both sorts.
    """

    def __init__(self, text: str, name: str, base: str) -> None:
        super().__init__(text, "Manchester syntax", name, base)
        self.data_names: set[str] = set()
        self.framed: set[ex.Entity] = set()
        self._depth = 0

    def separated(self, take_item: Callable[[], T], *separators: str) -> tuple[T, ...]:
        """Take one or more items, with any of the separators between them."""
        items = [take_item()]
        while self.accept(*separators):
            items.append(take_item())
        return tuple(items)

    def at_keyword(self) -> bool:
        """Whether a frame or a section begins here, or the text ends."""
        return not self.next or self.next.endswith(":")

    def at_value(self) -> bool:
        return self.next.startswith('"') or any(pattern.fullmatch(self.next) for pattern in _BARE_VALUES.values())

    def entity(self) -> str:
        """Take a name, and return its IRI."""
        if self.at_keyword():
            self.unexpected("a name")
        return self.iri()

    def value(self) -> Value:
        for datatype, pattern in _BARE_VALUES.items():
            if pattern.fullmatch(self.next):
                return Value(self.take().rstrip("fF"), XSD + datatype)
        if not self.next.startswith('"'):
            self.unexpected("a literal")
        return self.string()

    def target(self) -> ex.Individual | Value:
        """Take what a property may lead to."""
        return self.value() if self.at_value() else ex.Individual(self.entity())

    def role(self) -> AnyRole:
        """Take a property of either sort, or an inverse."""
        if self.accept("inverse"):
            is_bracketed = self.accept("(")
            role = Role(self.entity(), inverse=True)
            if is_bracketed:
                self.expect(")")
            return role
        iri = self.entity()
        return DataRole(iri) if iri in self.data_names else Role(iri)

    def object_role(self) -> Role:
        return self._as_object_role(self.role(), "not an object property")

    def role_for(self, role: AnyRole, filler: ex.Term) -> AnyRole:
        """Return the property in the sort that its filler calls for. An imported one has no other clue."""
        if not ex.is_data(filler):
            if isinstance(role, Role):
                return role
            return self._as_object_role(role, f"and {str(filler)[:60]} is no data")
        if isinstance(role, Role) and (role.inverse or role in self.framed):
            self.fail(f"{role} is an object property, and {str(filler)[:60]} is data")
        self.data_names.add(role.iri)
        return DataRole(role.iri)

    def of_one_sort(self, members: Sequence[Member]) -> tuple[Member, ...]:
        """Return the members, unless only some of them are data."""
        if len(set(map(ex.is_data, members))) > 1:
            self.fail("it mixes data with classes, individuals or object properties")
        return tuple(members)

    def description(self, data: bool = False) -> Expression:
        """Take a class expression, or a data range."""
        expression = self._union(data)
        if ex.is_data(expression) != data:
            wanted = "a data range" if data else "a class expression"
            self.fail(f"{str(expression)[:60]} stands where {wanted} is expected")
        return expression

    def atom(self) -> swrl.Atom:
        """Take an atom of a rule, such as `Cat(?x)` or `eats(?x, ?y)`. The number of arguments tells what a name is."""
        if self.next in _EQUALITY_ATOMS:
            atom_type = _EQUALITY_ATOMS[self.take()]
            first, second = self._arguments(count=2)
            return atom_type(first, second)
        if self.next == "(":
            expression = self._primary(data=False)
            return swrl.ClassAtom(expression, *self._arguments(count=1))
        word = self.next
        role = self.role()
        if self.next == "[":  # a data range needs no brackets around it: integer[>= 18](?age)
            datatype = self._short_datatype(word, role.iri, data=True) or role.iri
            return swrl.ClassAtom(self._class_or_datatype(datatype, data=True), *self._arguments(count=1))
        arguments = self._arguments()
        if role.iri.startswith(self.prefixes["swrlb"]) or len(arguments) > 2:
            return swrl.BuiltInAtom(role.iri, arguments)
        if len(arguments) == 1:
            return swrl.ClassAtom(self._class_or_datatype(role.iri, data=False), *arguments)
        return swrl.PropertyAtom(role, *arguments)

    def _arguments(self, count: int | None = None) -> tuple[swrl.Argument, ...]:
        self.expect("(")
        arguments = self.separated(self._argument, ",")
        self.expect(")")
        if count is not None and len(arguments) != count:
            self.fail("an atom has the wrong number of arguments")
        return arguments

    def _argument(self) -> swrl.Argument:
        if not self.next.startswith("?"):
            return self.target()
        name = self.take().removeprefix("?")
        return swrl.Variable(f"urn:swrl:var#{name}" if name else self.iri())  # ?x, or ?<an IRI>

    def _as_object_role(self, role: AnyRole, fault: str) -> Role:
        """Return a property as an object property. One known as data must have such a frame too, or this fails."""
        if isinstance(role, Role):
            return role
        if Role(role.iri) not in self.framed:
            self.fail(f"{role} is a data property, {fault}")
        return Role(role.iri)

    def _union(self, data: bool) -> Expression:
        members = [self._intersection(data)]
        while self.accept("or"):
            members.append(self._intersection(data))
        return members[0] if len(members) == 1 else ex.Or(self.of_one_sort(members))

    def _intersection(self, data: bool) -> Expression:
        members = [self._primary(data)]
        while self.accept("and", "that"):
            members.append(self._primary(data))
        return members[0] if len(members) == 1 else ex.And(self.of_one_sort(members))

    def _primary(self, data: bool) -> Expression:
        """Take a complement, an expression in brackets, an enumeration, a restriction or a name."""
        self._depth += 1
        if self._depth > _MAX_PRIMARIES:
            raise ReadError(self.name, TOO_DEEP)
        expression: Expression | None
        if self.accept("not"):
            expression = ex.Not(self._primary(data))
        elif self.accept("("):
            expression = self._union(data)
            self.expect(")")
        elif self.accept("{"):
            expression = ex.OneOf(self.of_one_sort(self.separated(self.target, ",")))
            self.expect("}")
        else:
            # Only the word after a name shows whether it is a property.
            word = self.next
            role = self.role()
            expression = self._restriction(role)
            if expression is None:
                iri = self._short_datatype(word, role.iri, data) or role.iri
                expression = self._class_or_datatype(iri, data)
        self._depth -= 1
        return expression

    def _short_datatype(self, word: str, iri: str, data: bool) -> str:
        """Return the datatype that a word with no prefix stands for, unless the file gives that name a frame."""
        is_keyword = word in _DATATYPE_KEYWORDS and ex.Named(iri) not in self.framed
        if iri not in self.data_names and (data or is_keyword):
            return _SHORT_DATATYPES.get(word, "")
        return ""

    def _class_or_datatype(self, iri: str, data: bool) -> Expression:
        """Return what a name that was just taken stands for, with the facets that follow a datatype."""
        is_own_datatype = iri in self.data_names and ex.Named(iri) not in self.framed
        if not (data or is_own_datatype or is_standard_datatype(iri)):
            return ex.Named(iri)
        if not self.accept("["):
            return ex.Datatype(iri)
        limits = self.separated(self._facet, ",")
        self.expect("]")
        return ex.Facets(ex.Datatype(iri), limits)

    def _facet(self) -> tuple[str, Value]:
        """Take a limit on a datatype, such as `>= 18`, and return its facet's IRI and its bound."""
        if self.next in _FACETS:
            return _FACETS[self.take()], self.value()
        if ":" not in self.next:
            self.unexpected("a facet, such as '>=' or 'length'")
        return self.entity(), self.value()

    def _restriction(self, role: AnyRole) -> Expression | None:
        """Take the rest of a restriction on a property that was just taken, if one follows."""
        word = self.accept(*_QUANTIFIERS, *_CARDINALITIES, "value", "Self")
        if not word:
            return None
        if word == "Self" or (word == "some" and self.accept("Self")):  # Protégé 4 wrote `some Self`
            looping = self._as_object_role(role, "and Self needs an object property")
            return ex.HasSelf(Role(looping.iri))  # a loop is the same in both directions
        if word == "value":
            target = self.target()
            return ex.HasValue(self.role_for(role, target), target)
        data = isinstance(role, DataRole) and Role(role.iri) not in self.framed
        if word in _QUANTIFIERS:
            filler = self._primary(data)
            return _QUANTIFIERS[word](self.role_for(role, filler), filler)
        count = cardinality(self.take())
        has_no_filler = self.at_keyword() or self.next in ("and", "that", "or", ",", ")")
        filler = ex.anything(role) if has_no_filler else self._primary(data)
        return _CARDINALITIES[word](count, self.role_for(role, filler), filler)
