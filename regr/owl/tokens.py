"""Splitting the functional and Manchester syntaxes into words, and reading the words that are IRIs or strings."""

import re
from typing import NoReturn

from regr.graph.expressions import Value
from regr.owl.document import data_value, syntax_error
from regr.rdf.iris import escape_iri, resolve
from regr.rdf.namespaces import STANDARD_PREFIXES, SWRLB

PREDECLARED_PREFIXES = {**STANDARD_PREFIXES, "swrlb": SWRLB}

_TOKEN = re.compile(
    r"""(?:\s+|\#[^\r\n]*)*+               # spaces and comments before it
    ( "(?:[^"\\]++|\\.)*+"(?:@[\w-]+)?     # a string
    | <(?![-+.\d][^\s<>]*[,\[]\s*+>)       # not a bound up to the next one, as in integer[<5,>0], but
      [^\s<>="][^\x00-\x20<>]*+>           # an IRI, which may hold a space from outside ASCII
    | \^\^ | <= | >= | ->
    | (?:[^\s()\[\]{},<>="^\\]|\\.)++      # a keyword, a prefixed name or a number
    | . | $ )""",
    re.VERBOSE | re.DOTALL,
)
_NAME_START = re.compile(r"[\w:]")


def split_prefixed(name: str) -> tuple[str, str]:
    """Return the prefix and the rest of a name such as `owl:Thing`. One with no colon has the empty prefix."""
    prefix, colon, local = name.partition(":")
    return (prefix, local) if colon else ("", name)


class Tokens:
    """A cursor over the words of a text.

    Args:
        syntax, name: what errors call the syntax and the file.
        base: what relative IRIs are resolved against.

    Attributes:
        next: the word that is not yet taken, or "" at the end.
        prefixes: the namespace of each prefix. The parser adds those that the file declares.
    """

    def __init__(self, text: str, syntax: str, name: str, base: str) -> None:
        self.prefixes = dict(PREDECLARED_PREFIXES)
        self.name = name
        self.base = base
        self._syntax = syntax
        self._text = text
        self.rewind()

    @property
    def line(self) -> int:
        """The line of the next word, counted from 1."""
        return self._text.count("\n", 0, self._match.start(1)) + 1

    def rewind(self) -> None:
        """Go back to the first word."""
        self._matches = _TOKEN.finditer(self._text)
        self._match = next(self._matches)
        self.next = self._match[1]

    def take(self) -> str:
        """Return the next word, and move past it."""
        word = self.next
        if not word:
            self.fail("the file ends in the middle of a statement")
        self._match = next(self._matches)
        self.next = self._match[1]
        return word

    def accept(self, *words: str) -> str:
        """Take the next word if it is one of these, and otherwise return nothing."""
        return self.take() if self.next in words else ""

    def expect(self, word: str) -> None:
        """Take the next word, which must be this one."""
        if not self.accept(word):
            self.unexpected(repr(word))

    def iri(self) -> str:
        """Take a full IRI, a prefixed name or the label of an anonymous individual."""
        word = self.next
        if word.startswith("<") and word.endswith(">"):
            return resolve(self.take()[1:-1], self.base)
        if word.startswith("_:"):
            return self.take()
        if not _NAME_START.match(word):
            self.unexpected("a name")
        prefix, local = split_prefixed(word)
        if prefix not in self.prefixes:
            self.fail(f"the prefix '{prefix}:' of {word[:60]!r} is not declared")
        self.take()
        return escape_iri(self.prefixes[prefix] + local.replace("\\", ""))

    def string(self) -> Value:
        """Take a quoted literal, with its language or its datatype."""
        if self.next == '"':
            self.fail("a string is never closed")
        escaped, _, language_tag = self.take().removeprefix('"').rpartition('"')
        text = re.sub(r'\\(["\\])', r"\1", escaped)
        datatype = self.iri() if self.accept("^^") else ""
        return data_value(text, datatype, language_tag.removeprefix("@"))

    def unexpected(self, wanted: str) -> NoReturn:
        found = repr(self.next[:60]) if self.next else "the end of the file"
        self.fail(f"expected {wanted}, but found {found}")

    def fail(self, cause: str) -> NoReturn:
        raise syntax_error(self.name, self._syntax, self.line, cause)
