"""Rules, facts and goals as text, in the syntax that Protégé shows.

    hasParent(?x, ?p) ^ hasBrother(?p, ?u) -> hasUncle(?x, ?u)

The reader of Manchester syntax already parses atoms and class expressions. This file adds what lies between them, and
decides what a name without a prefix stands for.

In the base class, `next` is the coming token, `take` consumes it, and `accept` consumes it if it is the one given. A
name without a prefix comes back in the namespace OWN, which is for names that only a text has.
"""

import re
from typing import NoReturn

from regr.graph import expressions as ex
from regr.graph import swrl
from regr.owl.manchester_terms import Expressions
from regr.rdf.iris import escape_iri, local_name
from regr.rdf.namespaces import XSD
from regr.rules.swrl.builtins import AGGREGATE_NAMESPACE, IRIS, is_aggregate
from regr.rules.swrl.errors import RuleError
from regr.rules.swrl.vocabulary import CLASS, INDIVIDUAL, OWN, PROPERTY, RuleVocabulary
from regr.rules.symbols import MINUS_SIGN

_DOUBLE = re.compile(r"[+-]?(\d++\.?\d*+|\.\d+)[eE][+-]?\d+")
_VERBATIM = re.compile(r"""("(?:[^"\\]|\\.)*+"?|<[^\s<>]*>|\#.*)""")  # strings, IRIs and comments
_TYPESET_SIGNS = str.maketrans({"∧": "^", "→": " ->", MINUS_SIGN: "-"})


class RuleText(Expressions):
    """A cursor for which a bare name is the ontology's, or else a built-in, or else new.

    Args:
        text: what to read.
        known: the ontology's names.
        name: what to call the text in an error.

    Attributes:
        new_iris: those made for new names that were not marked as new by a colon in front.
        path_properties: the properties that aggregates follow, which their atoms hold only as strings.
    """

    def __init__(self, text: str, known: RuleVocabulary, name: str) -> None:
        super().__init__(_with_plain_signs(text), name, OWN)
        self.prefixes |= {"": OWN, "regr": AGGREGATE_NAMESPACE}
        self.data_names = {predicate.iri for predicate in known.predicates.values() if predicate.is_data}
        self.new_iris: set[str] = set()
        self.path_properties: list[ex.Role] = []
        self._known = known

    def rules(self) -> list[swrl.SwrlRule]:
        """Take the whole text."""
        rules = []
        while self.next:
            if self.accept("Prefix:"):
                prefix = self.take().removesuffix(":")
                self.prefixes[prefix] = self.iri()
            else:
                self.accept("Rule:")
                rules.append(self._one_rule())
                self.accept(".")
        return rules

    def goal(self) -> tuple[swrl.Atom, ...]:
        """Take the whole text, as the body of a rule."""
        atoms = self._atoms()
        if self.next:
            self.unexpected("',' or the end of the goal")
        return atoms

    def atom(self) -> swrl.Atom:
        """Take an atom. With two arguments, a built-in looks like a property to the base class."""
        word = self.next
        atom = super().atom()
        match atom:
            case swrl.BuiltInAtom(iri, arguments):
                iri = IRIS.get(word, iri)
                if is_aggregate(iri):
                    arguments = (*arguments[:2], *map(self._path_step, arguments[2:]))
                return swrl.BuiltInAtom(iri, arguments)
            case swrl.PropertyAtom(role) if (word in IRIS and role.iri == OWN + word) or is_aggregate(role.iri):
                return swrl.BuiltInAtom(IRIS.get(word, role.iri), (atom.subject, atom.object))
            case swrl.PropertyAtom(ex.Role(iri, False), subject, ex.Value() as value) if iri.startswith(OWN):
                return swrl.PropertyAtom(ex.DataRole(iri), subject, value)  # a new property, with a literal
        return atom

    def iri(self) -> str:
        """Take the name of a class or a property."""
        word = self.next
        return self._resolve(word, super().iri())

    def at_value(self) -> bool:
        return super().at_value() or bool(_DOUBLE.fullmatch(self.next))

    def value(self) -> ex.Value:
        """Take a literal. Manchester syntax lacks numbers such as 1e-3."""
        if _DOUBLE.fullmatch(self.next):
            return ex.Value(self.take(), XSD + "double")
        return super().value()

    def target(self) -> ex.Individual | ex.Value:
        """Take a literal or an individual."""
        if self.at_value() or self.at_keyword():
            return super().target()
        iri = super().iri()
        if iri.startswith(OWN):
            iri = self._known.iri(local_name(iri), INDIVIDUAL) or iri
        return ex.Individual(iri)

    def fail(self, cause: str) -> NoReturn:
        raise RuleError(f"Cannot read line {self.line} of {self.name}: {cause.replace('the file', 'the text')}.")

    def _one_rule(self) -> swrl.SwrlRule:
        """Take a rule. Atoms with no arrow are facts: a rule with no body."""
        atoms = () if self.next == "->" else self._atoms()
        if not self.accept("->"):
            return swrl.SwrlRule((), atoms)
        if self.at_keyword() or self.next == ".":
            return swrl.SwrlRule(atoms, ())
        return swrl.SwrlRule(atoms, self._atoms())

    def _atoms(self) -> tuple[swrl.Atom, ...]:
        return self.separated(self.atom, ",", "^")

    def _resolve(self, word: str, iri: str) -> str:
        """Return the ontology's IRI for a bare name if it has one, and otherwise note the name as new."""
        if iri.startswith(OWN):
            iri = self._known.iri(local_name(iri), CLASS, PROPERTY) or iri
        if iri.startswith(OWN) and not word.startswith(":"):
            self.new_iris.add(iri)
        return iri

    def _path_step(self, argument: swrl.Argument) -> swrl.Argument:
        """Return a step of an aggregate's path as a string. Written bare, it was read as an individual."""
        if isinstance(argument, ex.Individual):
            argument = ex.Value(argument.iri.removeprefix(OWN))
        if isinstance(argument, ex.Value):
            word = argument.text.removeprefix("inverse ")
            name = word.removeprefix(":")
            iri = name if ":" in name else escape_iri(OWN + name)
            self.path_properties.append(ex.Role(self._resolve(word, iri)))
        return argument


def _with_plain_signs(text: str) -> str:
    """Replace the signs that a paper or Protégé prints by those on a keyboard."""
    parts = _VERBATIM.split(text)  # the odd ones are the verbatim ones
    parts[::2] = [part.translate(_TYPESET_SIGNS) for part in parts[::2]]
    return "".join(parts)
