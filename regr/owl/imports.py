"""Finding imported ontologies among local files. Nothing is ever fetched."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote, urlsplit

from regr.errors import OntologyError
from regr.graph.expressions import local_name
from regr.owl.document import Document, ReadError
from regr.owl.syntaxes import parse_xml, read_file
from regr.owl.tokens import absolute

Location: TypeAlias = str | PathLike[str]
Imports: TypeAlias = Location | Iterable[Location] | Mapping[str, Location] | None

_CATALOG = "catalog-v001.xml"
_EXTENSIONS = (
    ".owl",
    ".rdf",
    ".rdfs",
    ".xml",
    ".ttl",
    ".n3",
    ".nt",
    ".jsonld",
    ".json",
    ".owx",
    ".ofn",
    ".omn",
    ".obo",
)
_HEAD = 1 << 16  # how far into a file its own IRI is looked for before the file is parsed


def gather(loaded: list[Document], path: Path | None, imports: Imports) -> tuple[list[Document], list[str]]:
    """Return the documents with all that they import, and the IRIs of the imports that were not found."""
    finder, root = _Finder(imports), loaded[0]
    if path:
        finder.parsed[path.resolve()] = root
    queue = [(document, path.resolve() if path else None) for document in loaded]
    queue += [(finder.read(file), file) for file in finder.files if finder.read(file) is not root]
    missing = []
    for document, file in queue:
        for iri in document.imports:
            if any(_declares(known, iri) for known, _ in queue):
                continue
            found = finder.find(iri, [place.parent for place in (file, queue[0][1]) if place])
            if found is None:
                missing.append(iri)
            elif all(finder.read(found) is not known for known, _ in queue):
                queue.append((finder.read(found), found))
    return [document for document, _ in queue], sorted(set(missing))


class _Finder:
    def __init__(self, imports: Imports) -> None:
        self.parsed: dict[Path, Document] = {}
        self._mapped: dict[str, Path] = {}
        if isinstance(imports, Mapping):
            self._mapped = {_key(iri): _given(place) for iri, place in imports.items()}
            places = list(self._mapped.values())
        elif isinstance(imports, Iterable) and not isinstance(imports, str):
            places = list(map(_given, imports))
        else:
            places = [] if imports is None else [_given(imports)]
        self._folders = [place for place in places if place.is_dir()]
        self.files = list(dict.fromkeys(place for place in places if not place.is_dir()))

    def read(self, file: Path) -> Document:
        if file not in self.parsed:
            self.parsed[file] = read_file(file)
        return self.parsed[file]

    def find(self, iri: str, beside: list[Path]) -> Path | None:
        if _key(iri) in self._mapped:
            return self._mapped[_key(iri)]
        folders = list(dict.fromkeys([*self._folders, *beside]))
        given = (file for file in self.files if _is_named_after(file, iri))
        listed = (file for folder in folders for file in _catalogued(iri, folder))
        nearby = (file for folder in folders for file in self._in_folder(iri, folder))
        return next(given, None) or next(listed, None) or next(nearby, None)

    def _in_folder(self, iri: str, folder: Path) -> Iterator[Path]:
        pointed = _file_of(iri)
        if pointed and pointed.is_relative_to(folder) and pointed.is_file():
            yield pointed
        files = [file.resolve() for file in sorted(folder.iterdir()) if file.is_file()]
        for file in files:
            # A file with the right name but another IRI is another ontology: many are called core.owl.
            if _is_named_after(file, iri) and (pointed or not self.read(file).iris or _declares(self.read(file), iri)):
                yield file
        for file in files:
            if file.suffix.lower() in _EXTENSIONS and self._holds(file, iri):
                yield file

    def _holds(self, file: Path, iri: str) -> bool:
        try:
            with file.open("rb") as stream:
                return _key(iri).encode() in stream.read(_HEAD) and _declares(self.read(file), iri)
        except (OSError, ReadError):
            return False  # a neighbour that nothing pointed to; the import is reported as missing


def local_path(place: Location) -> Path:
    try:
        return Path(place).expanduser()
    except RuntimeError:  # a name that starts with a tilde and is no user's
        return Path(place)


def _given(place: object) -> Path:
    if not isinstance(place, str | PathLike):
        raise OntologyError(f"imports takes the paths of files or folders, not {type(place).__name__}.")
    return local_path(place).resolve()


def _catalogued(iri: str, folder: Path) -> Iterator[Path]:
    catalog = folder / _CATALOG
    if catalog.is_file():
        for entry in parse_xml(catalog.read_bytes(), str(catalog)).iter("{*}uri"):
            if _key(entry.get("name", "")) == _key(iri):
                file = _file_of(absolute(entry.get("uri", ""), absolute(entry.base or "", catalog.as_uri())))
                if file and file.is_file():
                    yield file


def _file_of(iri: str) -> Path | None:
    is_local = re.match("file:(///|/[^/])", iri) and "\0" not in unquote(iri)
    return Path(unquote(urlsplit(iri).path)).resolve() if is_local else None


def _key(iri: str) -> str:
    """Return an IRI without the parts in which spellings of one ontology differ: scheme, extension and last mark."""
    bare = re.sub("^https?://", "", iri.strip()).rstrip("#/")
    return next((bare.removesuffix(extension) for extension in _EXTENSIONS if bare.endswith(extension)), bare)


def _declares(document: Document, iri: str) -> bool:
    return _key(iri) in map(_key, document.iris)


def _is_named_after(file: Path, iri: str) -> bool:
    return _key(file.name.lower()) == local_name(_key(iri)).lower() and file.suffix.lower() in _EXTENSIONS
