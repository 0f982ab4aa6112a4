"""Rules, facts and goals as text, in the syntax that Protégé shows."""

import re
from typing import NoReturn

from regr.graph import expressions as ex
from regr.graph import swrl
from regr.graph.expressions import XSD, escape_iri, local_name
from regr.owl.manchester_terms import Expressions
from regr.rules.swrl.builtins import IRIS, REGR, is_aggregate
from regr.rules.swrl.errors import RuleError
from regr.rules.swrl.vocabulary import CLASS, INDIVIDUAL, OWN, PROPERTY, Vocabulary

_DOUBLE = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)[eE][+-]?\d+")
_KEPT = re.compile(r"""("(?:[^"\\]|\\.)*+"|<[^\s<>]*>|\#.*)""")  # strings, IRIs and comments
_SIGNS = str.maketrans({"∧": "^", "→": " ->"})


class RuleText(Expressions):
    """A cursor for which a bare name is the ontology's, or else a built-in, or else new.

    Attributes:
        unknown: the IRIs made for new names that were not marked as new by a colon in front.
        hops: the properties that aggregates follow, which their atoms hold only as strings.
    """

    def __init__(self, text: str, known: Vocabulary, name: str) -> None:
        parts = _KEPT.split(text)
        parts[::2] = [part.translate(_SIGNS) for part in parts[::2]]
        super().__init__("".join(parts), name, OWN)
        self.prefixes |= {"": OWN, "regr": REGR}
        self.data_names = {each.iri for each in known.predicates.values() if each.is_data}
        self.unknown: set[str] = set()
        self.hops: list[ex.Role] = []
        self._known = known

    def rules(self) -> list[swrl.Rule]:
        """Take the whole text. Atoms with no arrow are facts: a rule with no body."""
        found = []
        while self.next:
            if self.accept("Prefix:"):
                prefix = self.take().removesuffix(":")
                self.prefixes[prefix] = self.iri()
                continue
            self.accept("Rule:")
            first = () if self.next == "->" else self._atoms()
            if self.accept("->"):
                found.append(swrl.Rule(first, () if self.at_keyword() or self.next == "." else self._atoms()))
            else:
                found.append(swrl.Rule((), first))
            self.accept(".")
        return found

    def goal(self) -> tuple[swrl.Atom, ...]:
        atoms = self._atoms()
        return self.unexpected("',' or the end of the goal") if self.next else atoms

    def atom(self) -> swrl.Atom:
        word, atom = self.next, super().atom()
        match atom:
            case swrl.BuiltInAtom(iri, arguments):
                iri = IRIS.get(word, iri)
                path = map(self._hop, arguments[2:]) if is_aggregate(iri) else arguments[2:]
                return swrl.BuiltInAtom(iri, (*arguments[:2], *path))
            case swrl.PropertyAtom(role) if (word in IRIS and role.iri == OWN + word) or is_aggregate(role.iri):
                return swrl.BuiltInAtom(IRIS.get(word, role.iri), (atom.subject, atom.object))
            case swrl.PropertyAtom(ex.Role(iri, False), subject, ex.Value() as value) if iri.startswith(OWN):
                return swrl.PropertyAtom(ex.DataRole(iri), subject, value)
        return atom

    def iri(self) -> str:
        return self._predicate(self.next, super().iri())

    def at_value(self) -> bool:
        return super().at_value() or bool(_DOUBLE.fullmatch(self.next))

    def value(self) -> ex.Value:
        return ex.Value(self.take(), XSD + "double") if _DOUBLE.fullmatch(self.next) else super().value()

    def target(self) -> ex.Individual | ex.Value:
        if self.at_value() or self.at_keyword():
            return super().target()
        iri = super().iri()
        return ex.Individual((iri.startswith(OWN) and self._known.iri(local_name(iri), INDIVIDUAL)) or iri)

    def fail(self, cause: str) -> NoReturn:
        line = self._text.count("\n", 0, self._match.start(1)) + 1
        raise RuleError(f"Cannot read line {line} of {self.name}: {cause.replace('the file', 'the text')}.")

    def _atoms(self) -> tuple[swrl.Atom, ...]:
        return self.separated(self.atom, ",", "^")

    def _predicate(self, word: str, iri: str) -> str:
        if iri.startswith(OWN):
            iri = self._known.iri(local_name(iri), CLASS, PROPERTY) or iri
        if iri.startswith(OWN) and not word.startswith(":"):
            self.unknown.add(iri)
        return iri

    def _hop(self, argument: swrl.Argument) -> swrl.Argument:
        if isinstance(argument, ex.Individual):
            argument = ex.Value(argument.iri.removeprefix(OWN))
        if isinstance(argument, ex.Value):
            word = argument.text.removeprefix("inverse ")
            name = word.removeprefix(":")
            self.hops.append(ex.Role(self._predicate(word, name if ":" in name else escape_iri(OWN + name))))
        return argument
