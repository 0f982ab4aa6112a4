"""The functional syntax and OWL/XML. Both spell out the same tree of keywords and arguments."""

from lxml import etree

from regr.graph.expressions import OWL, Value
from regr.owl.calls import Argument, Call, read_calls
from regr.owl.document import MAX_DEPTH, TOO_DEEP, Document, ReadError
from regr.owl.tokens import STANDARD_PREFIXES, Tokens, absolute, literal

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_AROUND = 3  # levels of the tree that are no expression: a rule, its body and an atom


def parse_functional(text: str, name: str, base: str) -> Document:
    tokens = Tokens(text, "functional syntax", name, base)
    while tokens.accept("Prefix"):
        tokens.expect("(")
        prefix = tokens.take().removesuffix(":")
        tokens.expect("=")
        tokens.prefixes[prefix] = tokens.iri()
        tokens.expect(")")
    tokens.expect("Ontology")
    contents = _arguments(tokens, 0)
    if tokens.next:
        tokens.unexpected("the end of the file")
    document = Document(name, [iri for iri in contents if isinstance(iri, str)])
    read_calls([call for call in contents if not isinstance(call, str)], document)
    return document


def _arguments(tokens: Tokens, depth: int) -> list[Argument]:
    if depth > MAX_DEPTH + _AROUND:
        raise ReadError(tokens.name, TOO_DEEP)
    tokens.expect("(")
    arguments: list[Argument] = []
    while not tokens.accept(")"):
        word = tokens.next
        if word.startswith('"'):
            arguments.append(tokens.string())
        elif word.isdecimal():
            arguments.append(Value(tokens.take()))
        elif word.isalpha() or word == "(":  # only HasKey has brackets with no keyword
            arguments.append(Call("" if word == "(" else tokens.take(), _arguments(tokens, depth + 1)))
        else:
            arguments.append(tokens.iri())
    return arguments


def parse_owl_xml(root: etree._Element, name: str, base: str) -> Document:
    reader = _OwlXml(root, name, base)
    document = Document(name, [iri for key in ("ontologyIRI", "versionIRI") if (iri := root.get(key))])
    read_calls([reader.argument(element, 1) for element in root if element.tag != f"{{{OWL}}}Prefix"], document)
    return document


class _OwlXml:
    def __init__(self, root: etree._Element, name: str, base: str) -> None:
        self._name = name
        self._base = absolute(root.base or root.get("ontologyIRI") or "", base)
        stated = {prefix.get("name", ""): prefix.get("IRI", "") for prefix in root.iterfind(f"{{{OWL}}}Prefix")}
        self._prefixes = STANDARD_PREFIXES | stated

    def argument(self, element: etree._Element, depth: int) -> Argument:
        if depth > MAX_DEPTH + _AROUND + 1:
            raise ReadError(self._name, TOO_DEEP)
        keyword, text = element.tag.rpartition("}")[2], element.text or ""
        match keyword:
            case "Literal":
                datatype = element.get("datatypeIRI", "")
                return literal(text, datatype and self._iri(datatype), element.get(_LANGUAGE, ""))
            case "IRI":
                return self._iri(text.strip())
            case "AbbreviatedIRI":
                return self._expand(text.strip())
            case "AnonymousIndividual":
                return "_:" + element.get("nodeID", "").removeprefix("_:")
            case "Import":
                return Call(keyword, [absolute(text.strip(), self._base)])
        arguments: list[Argument] = []
        if (count := element.get("cardinality")) is not None:
            arguments.append(Value(count))
        if (iri := element.get("IRI", element.get("facet"))) is not None:
            arguments.append(self._iri(iri))
        if (short := element.get("abbreviatedIRI")) is not None:
            arguments.append(self._expand(short))
        return Call(keyword, arguments + [self.argument(child, depth + 1) for child in element])

    def _iri(self, iri: str) -> str:
        """horned-owl writes abbreviated IRIs where full ones belong."""
        prefix, colon, local = iri.partition(":")
        is_short = colon and prefix in self._prefixes and not local.startswith("//")
        return self._expand(iri) if is_short else absolute(iri, self._base)

    def _expand(self, short: str) -> str:
        prefix, _, local = short.partition(":") if ":" in short else ("", "", short)
        if prefix not in self._prefixes:
            raise ReadError(self._name, f"the prefix '{prefix}:' of {short!r} is not declared")
        return absolute(self._prefixes[prefix] + local, self._base)
