"""The words of the functional and Manchester syntaxes, and their prefixes."""

import re
from contextlib import suppress
from typing import NoReturn
from urllib.parse import urljoin

from regr.graph.expressions import OWL, RDF, RDFS, XSD, Value, escape_iri
from regr.graph.swrl import SWRL
from regr.owl.document import ReadError

STANDARD_PREFIXES = {"owl": OWL, "rdf": RDF, "rdfs": RDFS, "xsd": XSD, "swrlb": SWRL.replace("#", "b#")}

_TOKEN = re.compile(
    r"""(?:\s+|\#[^\r\n]*)*+
    ( "(?:[^"\\]++|\\.)*+"(?:@[\w-]+)?     # a string
    | <[^\s<>=][^\s<>]*>                   # an IRI
    | \^\^ | <= | >= | ->
    | (?:[^\s()\[\]{},<>="^\\]|\\.)++      # a keyword, a prefixed name or a number
    | . | $ )""",
    re.VERBOSE | re.DOTALL,
)


def absolute(iri: str, base: str) -> str:
    if not re.match(r"[A-Za-z][\w+.-]*:", iri):
        with suppress(ValueError):  # one with a malformed host stays as it is
            iri = base.partition("#")[0] + iri if iri.startswith("#") else urljoin(base, iri)
    return escape_iri(iri)


def literal(text: str, datatype: str = "", language: str = "") -> Value:
    if datatype == RDF + "PlainLiteral" and not language:
        text, _, language = text.rpartition("@") if "@" in text else (text, "", "")
        datatype = ""
    return Value(text, RDF + "langString", language.lower()) if language else Value(text, datatype or XSD + "string")


class Tokens:
    """A cursor over a text. `next` is the word that is not yet taken, or "" at the end."""

    def __init__(self, text: str, syntax: str, name: str, base: str) -> None:
        self.prefixes = dict(STANDARD_PREFIXES)
        self.name = name
        self.base = base
        self._syntax = syntax
        self._text = text
        self.rewind()

    def rewind(self) -> None:
        self._matches = _TOKEN.finditer(self._text)
        self._match = next(self._matches)
        self.next = self._match[1]

    def take(self) -> str:
        word = self.next
        if not word:
            self.fail("the file ends in the middle of a statement")
        self._match = next(self._matches)
        self.next = self._match[1]
        return word

    def accept(self, *words: str) -> str:
        return self.take() if self.next in words else ""

    def expect(self, word: str) -> None:
        if not self.accept(word):
            self.unexpected(repr(word))

    def iri(self) -> str:
        """Take a full IRI, a prefixed name or the label of an anonymous individual."""
        word = self.next
        if word.startswith("<") and word.endswith(">"):
            return absolute(self.take()[1:-1], self.base)
        if word.startswith("_:"):
            return self.take()
        if not re.match(r"[\w:]", word):
            self.unexpected("a name")
        prefix, _, local = word.partition(":") if ":" in word else ("", "", word)
        if prefix not in self.prefixes:
            self.fail(f"the prefix '{prefix}:' of {word[:60]!r} is not declared")
        self.take()
        return escape_iri(self.prefixes[prefix] + local.replace("\\", ""))

    def string(self) -> Value:
        if self.next == '"':
            self.fail("a string is never closed")
        quoted, _, language = self.take()[1:].rpartition('"')
        text = re.sub(r'\\(["\\])', r"\1", quoted)
        return literal(text, self.iri() if self.accept("^^") else "", language[1:])

    def unexpected(self, wanted: str) -> NoReturn:
        self.fail(f"expected {wanted}, but found {repr(self.next[:60]) if self.next else 'the end of the file'}")

    def fail(self, cause: str) -> NoReturn:
        line = self._text.count("\n", 0, self._match.start(1)) + 1
        raise ReadError(self.name, f"its {self._syntax} is malformed or cut short at line {line}: {cause}")
