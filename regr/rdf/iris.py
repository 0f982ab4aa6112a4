"""IRIs as text. An IRI is a web address that may hold any letter, and RDF names everything with one."""

import re
from urllib.parse import quote, unquote

_FORBIDDEN = re.compile(r'[\x00-\x20<>"{}|^`\\]')
_FORBIDDEN_AFTER_HOST = re.compile(r"[\[\]]|%(?![0-9A-Fa-f]{2})")
_SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")
_PLAINLY_IRI = re.compile(r'(?i)(?:[a-z][a-z0-9+.-]*://|urn:|mailto:|tag:|did:|doi:|file:)[^\x00-\x20<>"{}|^`\\]+')
# The parts of RFC 3986, appendix B. Each keeps its delimiter, so that joining them gives the IRI back.
_PARTS = re.compile(r"([A-Za-z][\w+.-]*:)?(//[^/?#]*)?([^?#]*)(\?[^#]*)?(#.*)?", re.DOTALL)


def local_name(iri: str) -> str:
    """Return what follows the last `#` or `/`, or the last `:` of an IRI with neither."""
    trimmed = iri.rstrip("#/")
    if "#" in trimmed:
        separator = "#"
    elif "/" in trimmed:
        separator = "/"
    else:
        separator = ":"
    return unquote(trimmed.rpartition(separator)[2]) or iri


def escape_iri(iri: str) -> str:
    """Percent-encode the characters that no syntax allows in an IRI."""
    return _FORBIDDEN.sub(_percent_encoded, iri)


def as_base(url: str) -> str:
    """Return a URL as an IRI that a strict parser takes for its base. Servers accept more, such as `?ids[]=1`."""
    scheme, authority, path, query, _ = _split(escape_iri(url))
    return scheme + authority + _FORBIDDEN_AFTER_HOST.sub(_percent_encoded, path + query)


def iri_of(key: str, base: str) -> str:
    """Return the IRI under `base` of something that the user's data calls `key`."""
    separator = "" if base.endswith(("/", "#", ":")) else "/"
    return base + separator + quote(key, safe="", errors="replace")


def is_absolute(iri: str) -> bool:
    """Whether an IRI starts with a scheme, such as `http:`, so that it needs no base."""
    return _SCHEME.match(iri) is not None


def is_iri(text: str) -> bool:
    """Whether a text that might be a name is an IRI. A colon is not enough, since "Mission:Impossible" has one."""
    return _PLAINLY_IRI.fullmatch(text) is not None


def resolve(reference: str, base: str) -> str:
    """Return the absolute, escaped IRI that a reference stands for, by RFC 3986, section 5.2.

    `urllib.parse.urljoin` will not do. It drops the empty fragment in which most namespaces end, and it ignores a base
    whose scheme it does not know, such as `urn:`.
    """
    if is_absolute(reference):
        return escape_iri(reference)
    scheme, base_authority, base_path, base_query, _ = _split(base)
    _, authority, path, query, fragment = _split(reference)
    if authority or path.startswith("/"):
        path = _without_dot_segments(path)
    elif path:
        folder = base_path[: base_path.rfind("/") + 1]
        if base_authority and not folder:
            folder = "/"
        path = _without_dot_segments(folder + path)
    else:
        path = base_path
        query = query or base_query
    return escape_iri(scheme + (authority or base_authority) + path + query + fragment)


def _percent_encoded(character: re.Match[str]) -> str:
    return f"%{ord(character[0]):02X}"


def _split(iri: str) -> tuple[str, ...]:
    """Return the scheme, authority, path, query and fragment. A part that is missing is empty."""
    parts = _PARTS.fullmatch(iri)
    assert parts  # every part is optional, so any text matches
    return parts.groups("")


def _without_dot_segments(path: str) -> str:
    """Follow each `.` and `..` of a path. The root has no parent."""
    root = "/" if path.startswith("/") else ""
    segments = path.removeprefix(root).split("/")
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")  # the path names a folder, so it ends in a slash
    return root + "/".join(kept)
