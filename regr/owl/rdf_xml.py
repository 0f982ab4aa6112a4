"""RDF/XML as it is published. The forms that pyoxigraph refuses or misreads are rewritten before it sees them."""

import re
from typing import cast

from lxml import etree

from regr.owl.document import OntologyDocument
from regr.owl.triples import parse_rdf
from regr.rdf.iris import resolve
from regr.rdf.namespaces import RDF, XML

RDF_ABOUT = f"{{{RDF}}}about"
XML_BASE = f"{{{XML}}}base"
_RDF_ID = f"{{{RDF}}}ID"
_RDF_NODE_ID = f"{{{RDF}}}nodeID"
_RDF_DATATYPE = f"{{{RDF}}}datatype"
_ONCE_BARE = {"ID", "about", "resource", "parseType", "type"}  # RDF of 1999 let these go without a namespace
_MARKS_OF_MARKUP = {(f"{{{RDF}}}parseType", "Literal"), (_RDF_DATATYPE, RDF + "XMLLiteral")}
_MANY_NAMESPACES = 64  # pyoxigraph takes 128 in scope at once, and a merged ontology's root may declare more
_XML_NAME = re.compile(r"[^\W\d][\w.-]*")


def parse_rdf_xml(root: etree._Element, name: str, base: str) -> OntologyDocument:
    """Return the document of a parsed XML tree, which is changed in place."""
    waiting = [(root, base)]
    while waiting:
        element, outer_base = waiting.pop()
        own_base = _mend_element(element, outer_base)
        if len(element):
            waiting += [(child, own_base) for child in element]
    prefixes = {prefix: namespace for prefix, namespace in root.nsmap.items() if prefix}
    document = parse_rdf(rdf_xml_text(root), "RDF/XML", name, base, root.get(XML_BASE, ""))
    document.prefixes |= prefixes
    return document


def rdf_xml_text(root: etree._Element) -> str:
    """Return a tree as text for `parse_rdf`. Its namespaces may be declared further down afterwards."""
    if len(root.nsmap) > _MANY_NAMESPACES:
        resources = list(root)
        del root[:]  # lxml declares on each the namespaces that it uses
        etree.cleanup_namespaces(root)
        root.extend(resources)
    return etree.tostring(root, encoding="unicode")


def _mend_element(element: etree._Element, base: str) -> str:
    """Rewrite the attributes of one element, and return the base IRI that holds within it."""
    for key, text in cast("list[tuple[str, str]]", element.items()):
        if key in _ONCE_BARE:
            del element.attrib[key]
            key = f"{{{RDF}}}{key}"
            element.set(key, text)
        if key == XML_BASE:  # it may be relative to the base around it
            base = resolve(text, base)
            element.set(key, base)
        elif key == _RDF_ID and not _XML_NAME.fullmatch(text):  # such as 1.0
            del element.attrib[key]
            element.set(RDF_ABOUT, f"#{text}")
        elif key == _RDF_NODE_ID and not _XML_NAME.fullmatch(text):
            element.set(key, f"hex-{text.encode().hex()}")
        elif (key, text) in _MARKS_OF_MARKUP:
            _markup_to_text(element)
    return base


def _markup_to_text(element: etree._Element) -> None:
    """Make a literal that holds XML, such as a comment in HTML, into text."""
    markup = "".join(etree.tostring(child, encoding="unicode") for child in element)
    element.text = (element.text or "") + markup
    element.attrib.clear()
    element.set(_RDF_DATATYPE, RDF + "XMLLiteral")
    del element[:]
