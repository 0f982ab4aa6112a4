"""Telling a file's syntax from its content, and handing it to the parser for that syntax.

The extension will not do: `.owl` is used for nearly all of them.
"""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from xml.parsers import expat

from lxml import etree

from regr.owl.document import OntologyDocument, ReadError
from regr.owl.manchester import parse_manchester
from regr.owl.obo import parse_obo
from regr.owl.rdf_xml import RDF_ABOUT, parse_rdf_xml
from regr.owl.structural import parse_functional, parse_owl_xml
from regr.owl.triples import parse_rdf
from regr.rdf.namespaces import OWL, RDF
from regr.storage.compression import is_gzip, open_bytes
from regr.storage.reads import note_read

_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ")  # how gzip, zip and xz begin
_UTF16_MARKS = (BOM_UTF16_LE, BOM_UTF16_BE)
_COMMENTS = re.compile(r"(?:\s+|[#!][^\r\n]*)*+")
_OPENING_LENGTH = 10_000
# How each kind of file begins, after its comments. The first that matches counts.
_OPENINGS = {
    "HTML": r"(?is:(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype\s+html|html|head|body)[\s>])",
    "XML": r"<([?!]|[\w.:-]+\s)",
    "JSON-LD": r"\{|\[\s*\{",
    "functional syntax": r"(Prefix|Ontology)\s*\(",
    "Manchester syntax": r"(Prefix|Ontology|Class|(Object|Data|Annotation)Property|Datatype|Individual):",
    "OBO": r"(?is:format-version:|(data-version|ontology):\s|(([a-z][\w-]*+:|\[\w++\]).*)?\[(Term|Typedef|Instance)\])",
    "Git LFS": r"version https://git-lfs",
    "Turtle": r"",
}
_OWN_PARSERS = {"functional syntax": parse_functional, "Manchester syntax": parse_manchester, "OBO": parse_obo}
_NO_ONTOLOGY = {
    "HTML": "it is an HTML page, not an ontology. Download the raw file, not the page that shows it",
    "Git LFS": "it is a Git LFS pointer, not an ontology. Run `git lfs pull`",
}


def read_file(path: Path) -> OntologyDocument:
    """Parse one ontology file, without its imports."""
    file = path.resolve()
    unpacked = file.with_suffix("") if is_gzip(file) else file  # so that compressing a file changes none of its IRIs
    document = _parse(read_content(path), str(path), unpacked.as_uri())
    document.check_depth()
    return document


def read_content(path: Path) -> bytes:
    """Return a file's bytes, and record the reading so that no output of this run replaces the file.

    Every ontology and catalog comes through here. The native parsers are given text, and never a path.
    """
    try:
        with open_bytes(path) as stream:
            content = stream.read()
    except OSError as error:
        raise ReadError(str(path), error.strerror.lower() if error.strerror else str(error)) from error
    note_read(path)
    return content


def parse_xml(content: bytes, name: str) -> etree._Element:
    """Return the root element, with internal entities expanded. Nothing outside the file is read."""
    parser = _xml_parser(recover=False)
    try:
        return etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        # libxml2 wants each namespace to be a URI, in ASCII. XML does not, and RDF's are IRIs.
        errors = parser.error_log.filter_from_errors()
        faults = [entry for entry in errors if entry.type_name != "WAR_NS_URI"]
        if faults:
            raise ReadError(name, _xml_fault(faults[0].message), faults[0].line) from error
        if not errors:
            raise ReadError(name, _xml_fault(str(error.msg)), error.lineno) from error
    # It also stops reporting after 100 complaints. So another parser vouches for the file that it is told to go on in.
    try:
        root = etree.fromstring(content.lstrip(), _xml_parser(recover=True))
        encoding = "utf-16" if content.startswith(_UTF16_MARKS) else etree.ElementTree(root).docinfo.encoding
        # expat knows few encodings and not all letters, so it gets each letter outside ASCII as a name: _u65e5.
        text = content.lstrip().decode(encoding or "utf-8").removeprefix("\ufeff")
        expat.ParserCreate("US-ASCII").Parse(text.encode("ascii", "backslashreplace").replace(b"\\", b"_"), True)
    except (SyntaxError, expat.ExpatError, ValueError, LookupError) as error:  # the last two are about the encoding
        raise ReadError(name, _xml_fault(str(error))) from error
    return root


def _xml_parser(*, recover: bool) -> etree.XMLParser:
    # Some editors nest RDF/XML deeper than the default of 256 levels. The limit on entity expansion stays in force.
    return etree.XMLParser(
        resolve_entities="internal",  # type: ignore[arg-type]  # the stubs predate this value
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        recover=recover,
    )


def _parse(content: bytes, name: str, base: str) -> OntologyDocument:
    if content.startswith(_COMPRESSED):
        raise ReadError(name, "it is compressed. Unpack it first or, if it is gzip, end its name in .gz")
    syntax = _syntax_of(content, name)
    if syntax in _NO_ONTOLOGY:
        raise ReadError(name, _NO_ONTOLOGY[syntax])
    if syntax == "XML":
        return _parse_either_xml(parse_xml(content, name), name, base)
    text = _decode(content, name, syntax)
    if syntax in _OWN_PARSERS:
        return _OWN_PARSERS[syntax](text, name, base)
    return parse_rdf(text, syntax, name, base)


def _syntax_of(content: bytes, name: str) -> str:
    """Return the key of `_OPENINGS` that a file starts like. Turtle is what is left."""
    ascii_only = content.decode("ascii", "ignore").replace("\0", "")  # every syntax opens in ASCII, in any encoding
    opening = _COMMENTS.sub("", ascii_only, count=1)[:_OPENING_LENGTH]
    if not opening:
        raise ReadError(name, "it is empty")
    return next(syntax for syntax, pattern in _OPENINGS.items() if re.match(pattern, opening))


def _decode(content: bytes, name: str, syntax: str) -> str:
    is_utf16 = content.startswith(_UTF16_MARKS)
    try:
        return content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        if is_utf16:
            raise ReadError(name, f"its UTF-16 is malformed or cut short at byte {error.start}") from error
        raise ReadError(name, f"byte {error.start} is not UTF-8, which {syntax} requires. Save it as UTF-8") from error


def _parse_either_xml(root: etree._Element, name: str, base: str) -> OntologyDocument:
    # RDF/XML may have owl:Ontology for its root too, but then names it with rdf:about.
    if root.tag == f"{{{OWL}}}Ontology" and RDF_ABOUT not in root.attrib:
        return parse_owl_xml(root, name, base)
    if RDF not in root.nsmap.values():
        root_name = root.tag.rpartition("}")[2]
        raise ReadError(name, f"it is XML, but its root <{root_name}> is neither RDF/XML nor OWL/XML")
    return parse_rdf_xml(root, name, base)


def _xml_fault(message: str) -> str:
    """Say libxml2's complaint in a user's terms. Its error codes differ between versions, and its words less so."""
    if re.search("amplification|entity reference loop|entity nesting", message):
        return "its XML entities expand to many times the size of the file (an entity expansion bomb)"
    if "Excessive depth" in message:
        return "its XML elements nest more than 2048 levels deep. Give a name to an inner part of the expression"
    if re.search("Entity .* not defined", message):
        return f"{message}. External entities are never read: declare the entity's text in the file itself"
    return f"its XML is malformed or cut short: {message}"
