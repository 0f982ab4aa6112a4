"""SPARQL text to patterns.

This only finds where triples, filters and optional groups begin and end. pyoxigraph reads the triples as Turtle, and
the filters from known words and its own spelling of each constant, so that no SERVICE or FROM can get through.
"""

import re
from collections.abc import Mapping, Set
from typing import NoReturn

from pyoxigraph import BlankNode, RdfFormat, parse

from regr.data.rdf import PROV, REGR
from regr.errors import suggestion
from regr.experts.services.errors import PatternError
from regr.experts.services.patterns import Filter, Pattern, variables_in
from regr.experts.services.terms import BAG, ITEM, MEMBER, TYPE, Term, Triple, iri
from regr.graph.expressions import OWL, RDF, RDFS, XSD

PREFIXES = {
    "rdf": RDF, "rdfs": RDFS, "xsd": XSD, "owl": OWL, "prov": PROV, "regr": REGR,
    "dc": "http://purl.org/dc/elements/1.1/",
}  # fmt: skip
_IRI = r'<[^<>"{}|^`\\\s]*+>'
_NAME = r"(?:[^\W\d][\w.-]*)?:(?:[\w:%-]|\\.|\.(?=[\w:%-]))*+"
_TOKEN = re.compile(
    rf"""(?P<skip>\s+|\#.*)
    |(?P<variable>[?$]\w+)
    |(?P<iri>{_IRI})
    |(?P<literal>(?:"{{3}}(?:[^"\\]|\\.|"(?!""))*+"{{3}}|'{{3}}(?:[^'\\]|\\.|'(?!''))*+'{{3}}
        |"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')(?:@[A-Za-z][\w-]*|\^\^(?:{_IRI}|{_NAME}))?)
    |(?P<name>{_NAME})
    |(?P<number>[+-]?(?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?)
    |(?P<word>@?\w+)
    |(?P<mark>&&|\|\||[<>!]=|.)""",
    re.VERBOSE,
)
_OPERATORS = {"(", ")", ",", "&&", "||", "!", "=", "!=", "<", ">", "<=", ">=", "+", "-", "*", "/"}
_FUNCTIONS = set(
    """ABS BOUND CEIL COALESCE CONCAT CONTAINS DATATYPE DAY ENCODE_FOR_URI FLOOR HOURS IF IN IRI ISIRI ISLITERAL
    ISNUMERIC ISURI LANG LANGMATCHES LCASE MD5 MINUTES MONTH NOT REGEX REPLACE ROUND SAMETERM SECONDS SHA1 SHA256 SHA384
    SHA512 STR STRAFTER STRBEFORE STRDT STRENDS STRLANG STRLEN STRSTARTS SUBSTR TIMEZONE TZ UCASE URI YEAR""".split()  # noqa: SIM905
)
_VARIABLE = "urn:regr:variable:"
_LONGEST, _DEEPEST, _LONGEST_FILTER = 5000, 20, 500  # in tokens, brackets and tokens


def parse_pattern(
    text: str, prefixes: Mapping[str, str] | None = None, name: str = "The pattern", inputs: Set[Term] = frozenset()
) -> Pattern:
    """Return the pattern of a text, with or without braces. `inputs` are the variables that are bound beforehand."""
    if not isinstance(text, str):
        raise PatternError(f"{name} must be SPARQL text, not {text!r}.")
    known = PREFIXES | {prefix: str(space) for prefix, space in (prefixes or {}).items()}
    return _Parser(text, known, name, inputs).pattern()


class _Parser:
    def __init__(self, text: str, prefixes: dict[str, str], name: str, inputs: Set[Term]) -> None:
        self._name, self._prefixes, self._inputs = name, prefixes, inputs
        self._blanks: dict[BlankNode, Term] = {}
        self._left: list[tuple[str, str]] = []
        depth = 0
        for found in _TOKEN.finditer(text):
            if found.lastgroup != "skip":
                self._left.append((found.lastgroup or "", found[0]))
                depth += (found[0] in "({[") - (found[0] in ")}]")
                if len(self._left) > _LONGEST or depth > _DEEPEST:
                    self._fail(f"it has more than {_LONGEST} tokens, or nests more than {_DEEPEST} deep")
        self._left.reverse()

    def pattern(self) -> Pattern:
        self._declarations()
        braced = self._take("{")
        self._declarations()
        pattern = self._group(set(), closed=braced)
        if self._left:
            self._fail(f"{self._left[-1][1]!r} stands after its end")
        if not pattern.triples:
            self._fail("it has no triple that is required")
        known = pattern.variables | self._inputs
        for unknown in pattern.mentioned - known:
            self._fail(f"a FILTER tests {unknown}, which is in no triple.{suggestion(unknown, known)}")
        return pattern

    def _declarations(self) -> None:
        while self._take("PREFIX") or self._take("@PREFIX"):
            (first, prefix), (second, space) = self._next(), self._next()
            if (first, second) != ("name", "iri") or not prefix.endswith(":"):
                self._fail("PREFIX takes a name with a colon, and an IRI")
            self._prefixes[prefix[:-1]] = space[1:-1]
            self._take(".")

    def _group(self, outer: set[Term], *, closed: bool) -> Pattern:
        triples: list[Triple] = []
        filters: list[Filter] = []
        optionals: list[Pattern] = []
        while self._left and self._left[-1][1] != "}":
            if self._take("FILTER"):
                filters.append(self._filter())
            elif self._take("OPTIONAL"):
                if not self._take("{"):
                    self._fail("OPTIONAL takes a group in braces")
                optionals.append(self._group(outer | variables_in(*triples), closed=True))
            elif not self._take("."):
                block = self._triples()
                late = variables_in(*block) - variables_in(*triples) - outer
                for variable in late & {name for group in optionals for name in group.variables}:
                    self._fail(f"{variable} is optional at first and required later. Put OPTIONAL last")
                triples += block
        if self._take("}") != closed:
            self._fail("its braces do not match")
        return Pattern(tuple(dict.fromkeys(_memberships(triples))), tuple(filters), tuple(optionals), self._prefixes)

    def _triples(self) -> list[Triple]:
        words = []
        while self._left and self._left[-1][1].upper() not in ("FILTER", "OPTIONAL", "}"):
            kind, text = self._next()
            if (kind == "word" and text not in ("a", "true", "false")) or (kind == "mark" and text not in ".;,[]"):
                self._fail(f"it has {text!r}, but a pattern holds only triples, FILTER and OPTIONAL")
            words.append(f"<{_VARIABLE}{text[1:]}>" if kind == "variable" else self._expanded(kind, text))
        triples = self._turtle(words if words[-1] == "." else [*words, "."])
        for _, verb, _ in triples:
            if verb[0] == "?":
                self._fail(f"the predicate {verb} is a variable, and planning needs to know it")
        return triples

    def _filter(self) -> Filter:
        tokens: list[str] = []
        depth, after_operand = 0, False
        while depth or tokens[-1:] != [")"]:
            kind, text = self._next()
            if kind == "variable":
                tokens.append(f"?{text[1:]}")
            elif kind in ("iri", "name", "literal"):
                if after_operand:  # the one place where a SPARQL parser could read a "<" in another way
                    self._fail(f"a FILTER has {text} where an operator belongs. Put spaces around < and >")
                tokens.append(self._turtle(["<a:> <a:>", self._expanded(kind, text), "."])[0][2])
            elif kind == "number" or text in _OPERATORS or text in ("true", "false"):
                tokens.append(text)
            elif text.upper() in _FUNCTIONS:
                tokens.append(text.upper())
            else:
                self._fail(f"a FILTER cannot hold {text!r}.{suggestion(text, _FUNCTIONS)}")
            depth += (text == "(") - (text == ")")
            after_operand = kind != "mark" or text == ")"
            if len(tokens) > _LONGEST_FILTER:
                self._fail(f"a FILTER has more than {_LONGEST_FILTER} tokens")
        test = Filter(tuple(tokens))
        try:
            test.holds({})
        except (SyntaxError, RuntimeError, ValueError) as error:
            self._fail(f"{test} is malformed ({str(error)[:100]})")
        return test

    def _expanded(self, kind: str, text: str) -> str:
        """Return a token with a full IRI for its prefixed name, or for that of its datatype."""
        if kind == "literal" and (typed := re.search(rf"""["']\^\^({_NAME})$""", text)):
            return text[: typed.start(1)] + self._expanded("name", typed[1])
        if kind != "name" or text.startswith("_:"):
            return text
        prefix, _, local = text.partition(":")
        if prefix not in self._prefixes:
            self._fail(f"the prefix '{prefix}:' is not declared.{suggestion(prefix, self._prefixes)}")
        return iri(self._prefixes[prefix] + local.replace("\\", ""))

    def _turtle(self, words: list[str]) -> list[Triple]:
        def term(node: object) -> Term:
            if isinstance(node, BlankNode):
                return self._blanks.setdefault(node, f"?_{len(self._inputs) + len(self._blanks)}")
            text = str(node)
            return f"?{text[len(_VARIABLE) + 1 : -1]}" if text.startswith(f"<{_VARIABLE}") else text

        try:
            quads = parse(" ".join(words), RdfFormat.TURTLE)
            return [(term(quad.subject), term(quad.predicate), term(quad.object)) for quad in quads]
        except SyntaxError as error:
            cause = error.msg.partition(": ")[2].replace(_VARIABLE, "?")
            self._fail(f"its triples are malformed ({cause[:200]}). Is a dot or a semicolon amiss?")

    def _take(self, word: str) -> bool:
        found = bool(self._left) and self._left[-1][1].upper() == word
        if found:
            self._left.pop()
        return found

    def _next(self) -> tuple[str, str]:
        if not self._left:
            self._fail("it ends too early")
        return self._left.pop()

    def _fail(self, cause: str) -> NoReturn:
        raise PatternError(f"{self._name} cannot be used: {cause}{'' if cause[-1] in '.?' else '.'}")


def _memberships(triples: list[Triple]) -> list[Triple]:
    """Write rdf:li, and Philipp's rdfs:member from the member to the bag, as rdfs:member from the bag."""
    bags = {subject for subject, verb, target in triples if (verb, target) == (TYPE, BAG)}
    return [
        (target, verb, subject)
        if verb == MEMBER and target in bags and subject not in bags
        else (subject, MEMBER if verb == ITEM else verb, target)
        for subject, verb, target in triples
    ]
