"""Expressions in the Manchester syntax."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import RDF, XSD, AnyRole, DataRole, Expression, Role, Value
from regr.owl.document import MAX_DEPTH, TOO_DEEP, ReadError, cardinality
from regr.owl.rdf_sorts import is_standard_datatype
from regr.owl.tokens import Tokens

T = TypeVar("T")
Member = TypeVar("Member", bound=ex.Term)

_QUANTIFIERS: dict[str, type[ex.Some | ex.Only]] = {"some": ex.Some, "only": ex.Only}
_CARDINALITIES: dict[str, type[ex.AtLeast | ex.AtMost | ex.Exactly]] = {
    "min": ex.AtLeast,
    "max": ex.AtMost,
    "exactly": ex.Exactly,
}
_FACETS = {">=": "minInclusive", ">": "minExclusive", "<=": "maxInclusive", "<": "maxExclusive"}
_BARE_DATATYPES = ("integer", "decimal", "float", "string")  # keywords of the grammar
_BARE_VALUES = {
    "integer": re.compile(r"[+-]?\d+"),
    "decimal": re.compile(r"[+-]?\d*\.\d+"),
    "float": re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[fF]"),
    "boolean": re.compile("true|false"),
}
_SHORT_DATATYPES = {
    **{name: XSD + name for name in (*_BARE_DATATYPES, "boolean", "double", "long", "int", "short", "byte", "anyURI")},
    **{name: XSD + name for name in ("date", "dateTime", "dateTimeStamp", "nonNegativeInteger", "positiveInteger")},
    "Literal": ex.ANY_VALUE.iri,
}


class Expressions(Tokens):
    """A cursor that takes whole expressions. The syntax itself does not tell data properties from object properties."""

    def __init__(self, text: str, name: str, base: str) -> None:
        super().__init__(text, "Manchester syntax", name, base)
        self.data_names: set[str] = set()  # the data properties and datatypes
        self.framed: set[ex.Entity] = set()  # the classes and object properties that have a frame
        self._depth = 0

    def separated(self, item: Callable[[], T], *separators: str) -> tuple[T, ...]:
        items = [item()]
        while self.accept(*separators):
            items.append(item())
        return tuple(items)

    def at_keyword(self) -> bool:
        return not self.next or self.next.endswith(":")

    def at_value(self) -> bool:
        return self.next.startswith('"') or any(pattern.fullmatch(self.next) for pattern in _BARE_VALUES.values())

    def entity(self) -> str:
        if self.at_keyword():
            self.unexpected("a name")
        return self.iri()

    def suited(self, role: AnyRole, filler: ex.Term) -> AnyRole:
        """A property that is declared in an import shows its sort only by what it is used with."""
        if not ex.is_data(filler):
            return role if isinstance(role, Role) else self._as_object(role, f"and {str(filler)[:60]} is no data")
        if isinstance(role, Role) and (role.inverse or role in self.framed):
            self.fail(f"{role} is an object property, and {str(filler)[:60]} is data")
        self.data_names.add(role.iri)
        return DataRole(role.iri)

    def value(self) -> Value:
        for datatype, pattern in _BARE_VALUES.items():
            if pattern.fullmatch(self.next):
                return Value(self.take().rstrip("fF"), XSD + datatype)
        return self.string() if self.next.startswith('"') else self.unexpected("a literal")

    def target(self) -> ex.Individual | Value:
        return self.value() if self.at_value() else ex.Individual(self.entity())

    def role(self) -> AnyRole:
        if self.accept("inverse"):
            bracketed = self.accept("(")
            role = Role(self.entity(), True)
            if bracketed:
                self.expect(")")
            return role
        iri = self.entity()
        return DataRole(iri) if iri in self.data_names else Role(iri)

    def object_role(self) -> Role:
        return self._as_object(self.role(), "not an object property")

    def _as_object(self, role: AnyRole, fault: str) -> Role:
        """Some published files declare one name as a property of both sorts."""
        if isinstance(role, DataRole) and Role(role.iri) not in self.framed:
            self.fail(f"{role} is a data property, {fault}")
        return role if isinstance(role, Role) else Role(role.iri)

    def description(self, data: bool = False) -> Expression:
        """Take a class expression, or with `data` a data range."""
        found = self._union(data)
        if ex.is_data(found) != data:
            self.fail(f"{str(found)[:60]} stands where {'a data range' if data else 'a class expression'} is expected")
        return found

    def _alike(self, members: Sequence[Member]) -> tuple[Member, ...]:
        if len(set(map(ex.is_data, members))) > 1:
            self.fail("it mixes data with classes, individuals or object properties")
        return tuple(members)

    def _union(self, data: bool) -> Expression:
        options = []
        while True:
            parts = [self._primary(data)]
            while self.accept("and", "that"):
                parts.append(self._primary(data))
            options.append(ex.And(self._alike(parts)) if parts[1:] else parts[0])
            if not self.accept("or"):
                return ex.Or(self._alike(options)) if options[1:] else options[0]

    def atom(self) -> swrl.Atom:
        name = self.accept("SameAs", "sameAs", "DifferentFrom", "differentFrom").lower()
        role = self.role() if not name and self.next != "(" else None
        expression = self._primary(False) if not name and not role else None
        self.expect("(")
        arguments = self.separated(self._argument, ",")
        self.expect(")")
        if role and (role.iri.startswith(self.prefixes["swrlb"]) or len(arguments) > 2):
            return swrl.BuiltInAtom(role.iri, arguments)
        if len(arguments) == 1 and (named := self._named(role.iri, False) if role else expression):
            return swrl.ClassAtom(named, *arguments)
        if len(arguments) != 2 or expression:
            self.fail("an atom has the wrong number of arguments")
        if role:
            return swrl.PropertyAtom(role, *arguments)
        return swrl.SameAtom(*arguments) if name == "sameas" else swrl.DifferentAtom(*arguments)

    def _argument(self) -> swrl.Argument:
        if not self.next.startswith("?"):
            return self.target()
        name = self.take()[1:]
        return swrl.Variable(f"urn:swrl:var#{name}" if name else self.iri())

    def _primary(self, data: bool) -> Expression:
        self._depth += 1
        if self._depth > 2 * MAX_DEPTH + 1:  # a bracket counts here as a level of its own
            raise ReadError(self.name, TOO_DEEP)
        if self.accept("not"):
            found: Expression = ex.Not(self._primary(data))
        elif self.accept("("):
            found = self._union(data)
            self.expect(")")
        elif self.accept("{"):
            found = ex.OneOf(self._alike(self.separated(self.target, ",")))
            self.expect("}")
        else:
            word, role = self.next, self.role()
            found = self._restriction(role) or self._named(self._datatype(word, role.iri, data) or role.iri, data)
        self._depth -= 1
        return found

    def _datatype(self, word: str, iri: str, data: bool) -> str:
        """Return the datatype that a word with no prefix stands for, unless the file gives that name a frame."""
        if iri in self.data_names or not (data or (word in _BARE_DATATYPES and ex.Named(iri) not in self.framed)):
            return ""
        return _SHORT_DATATYPES.get(word, "")

    def _named(self, iri: str, data: bool) -> Expression:
        if not (data or is_standard_datatype(iri) or (iri in self.data_names and ex.Named(iri) not in self.framed)):
            return ex.Named(iri)
        if not self.accept("["):
            return ex.Datatype(iri)
        limits = self.separated(self._facet, ",")
        self.expect("]")
        return ex.Facets(ex.Datatype(iri), limits)

    def _facet(self) -> tuple[str, Value]:
        word = self.take()
        return (RDF if word == "langRange" else XSD) + _FACETS.get(word, word), self.value()

    def _restriction(self, role: AnyRole) -> Expression | None:
        word = self.accept(*_QUANTIFIERS, *_CARDINALITIES, "value", "Self")
        if not word:
            return None
        if word == "Self" or (word == "some" and self.accept("Self")):  # Protégé 4 wrote `some Self`
            return ex.HasSelf(Role(self._as_object(role, "and Self needs an object property").iri))
        if word == "value":
            target = self.target()
            return ex.HasValue(self.suited(role, target), target)
        data = isinstance(role, DataRole) and Role(role.iri) not in self.framed
        if word in _QUANTIFIERS:
            filler = self._primary(data)
            return _QUANTIFIERS[word](self.suited(role, filler), filler)
        count = cardinality(self.take())
        unqualified = self.at_keyword() or self.next in ("and", "that", "or", ",", ")")
        filler = ex.anything(role) if unqualified else self._primary(data)
        return _CARDINALITIES[word](count, self.suited(role, filler), filler)
