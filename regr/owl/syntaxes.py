"""Telling a file's syntax from its content, and handing it to the parser for that syntax."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import cast

from lxml import etree

from regr.graph.expressions import OWL, RDF
from regr.owl.document import Document, ReadError
from regr.owl.manchester import parse_manchester
from regr.owl.obo import parse_obo
from regr.owl.structural import parse_functional, parse_owl_xml
from regr.owl.triples import parse_rdf

_ID, _ABOUT, _NODE_ID = (f"{{{RDF}}}{name}" for name in ("ID", "about", "nodeID"))
_ONCE_BARE = {"ID", "about", "resource", "parseType", "type"}  # RDF of 1999 let these go without a namespace
_MARKUP = {(f"{{{RDF}}}parseType", "Literal"), (f"{{{RDF}}}datatype", RDF + "XMLLiteral")}
_XML_NAME = re.compile(r"[^\W\d][\w.-]*")
_COMMENTS = re.compile(r"(?:\s+|[#!][^\r\n]*)*+")
_OPENINGS = {
    "HTML": r"(?is:(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype\s+html|html|head|body)[\s>])",
    "XML": r"<([?!]|[\w.:-]+\s)",
    "JSON-LD": r"\{|\[\s*\{",
    "functional syntax": r"(Prefix|Ontology)\s*\(",
    "Manchester syntax": r"(Prefix|Ontology|Class|(Object|Data|Annotation)Property|Datatype|Individual):",
    "OBO": r"\[(Term|Typedef|Instance)\]|format-version:|(?s:[a-z-]+:\s.*\[(Term|Typedef)\])",
    "Git LFS": r"version https://git-lfs",
    "Turtle": r"",
}
_PARSERS = {"functional syntax": parse_functional, "Manchester syntax": parse_manchester, "OBO": parse_obo}
_NO_ONTOLOGY = {
    "HTML": "it is an HTML page, not an ontology. Download the raw file, not the page that shows it",
    "Git LFS": "it is a Git LFS pointer, not an ontology. Run `git lfs pull`",
}


def read_file(path: Path) -> Document:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ReadError(str(path), (error.strerror or str(error)).lower()) from error
    return _read_bytes(data, str(path), path.resolve().as_uri()).within_limits()


def _read_bytes(data: bytes, name: str, base: str) -> Document:
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ")):
        raise ReadError(name, "it is compressed. Unpack it first")
    syntax = _syntax(data, name)
    if syntax in _NO_ONTOLOGY:
        raise ReadError(name, _NO_ONTOLOGY[syntax])
    if syntax == "XML":
        return _read_xml(parse_xml(data, name), name, base)
    is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        if is_wide:
            raise ReadError(name, f"its UTF-16 is malformed or cut short at byte {error.start}") from error
        raise ReadError(name, f"byte {error.start} is not UTF-8, which {syntax} requires. Save it as UTF-8") from error
    if syntax in ("Turtle", "JSON-LD"):
        return parse_rdf(text, syntax, name, base)
    return _PARSERS[syntax](text, name, base)


def parse_xml(data: bytes, name: str) -> etree._Element:
    """Return the root element, with internal entities expanded. Nothing outside the file is read."""
    # Some editors nest RDF/XML deeper than the default of 256 levels. The limit on entity expansion stays in force.
    parser = etree.XMLParser(
        resolve_entities="internal",  # type: ignore[arg-type]  # the stubs predate this value
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        return etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise ReadError(name, _xml_fault(str(error.msg))) from error


def _xml_fault(message: str) -> str:
    if re.search("amplification|entity reference loop|entity nesting", message):
        return "its XML entities expand to many times the size of the file (an entity expansion bomb)"
    if "Excessive depth" in message:
        return "its XML elements nest more than 2048 levels deep. Give a name to an inner part of the expression"
    if re.search("Entity .* not defined", message):
        return f"{message}. External entities are never read: declare the entity's text in the file itself"
    return f"its XML is malformed or cut short: {message}"


def _syntax(data: bytes, name: str) -> str:
    ascii_only = data.decode("ascii", "ignore").replace("\0", "")  # every syntax opens in ASCII, in any encoding
    opening = _COMMENTS.sub("", ascii_only, count=1)[:10_000]
    if not opening:
        raise ReadError(name, "it is empty")
    return next(syntax for syntax, pattern in _OPENINGS.items() if re.match(pattern, opening))


def _read_xml(root: etree._Element, name: str, base: str) -> Document:
    if root.tag == f"{{{OWL}}}Ontology" and _ABOUT not in root.attrib:
        return parse_owl_xml(root, name, base)
    if RDF not in root.nsmap.values():
        raise ReadError(name, f"it is XML, but its root <{etree.QName(root).localname}> is neither RDF/XML nor OWL/XML")
    _regularise(root)
    return parse_rdf(etree.tostring(root, encoding="unicode"), "RDF/XML", name, base)


def _regularise(root: etree._Element) -> None:
    """Rewrite the forms of RDF/XML that published files have and that the strict parser refuses."""
    waiting = [root]
    while waiting:
        element = waiting.pop()
        for key, text in cast("list[tuple[str, str]]", element.items()):
            if key in _ONCE_BARE:
                del element.attrib[key]
                element.set(key := f"{{{RDF}}}{key}", text)
            if key == _ID and not _XML_NAME.fullmatch(text):  # such as 1.0
                del element.attrib[key]
                element.set(_ABOUT, f"#{text}")
            elif key == _NODE_ID and not _XML_NAME.fullmatch(text):
                element.set(key, f"hex-{text.encode().hex()}")
            elif (key, text) in _MARKUP:
                element.text = (element.text or "") + "".join(
                    etree.tostring(part, encoding="unicode") for part in element
                )
                element.attrib.clear()
                element.set(f"{{{RDF}}}datatype", RDF + "XMLLiteral")
                del element[:]
        waiting += element
