"""Finding imported ontologies among local files. Nothing is ever fetched.

An import names an ontology by its IRI. It is looked for in this order:

1. among the files that the user gave,
2. in `catalog-v001.xml`, where Protégé notes the file for each IRI,
3. in the user's folders and beside the importing file: first by file name, and then by the IRI that a file declares.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from regr.errors import OntologyError
from regr.graph.aliases import OBO
from regr.owl.document import OntologyDocument, ReadError
from regr.owl.syntaxes import parse_xml, read_content, read_file
from regr.rdf.iris import resolve
from regr.storage.compression import format_suffix, open_bytes

Location: TypeAlias = str | PathLike[str]
Imports: TypeAlias = Location | Iterable[Location] | Mapping[str, Location] | None

_CATALOG = "catalog-v001.xml"
_RDF_EXTENSIONS = (".owl", ".rdf", ".rdfs", ".xml", ".ttl", ".n3", ".nt", ".jsonld", ".json")
_EXTENSIONS = (*_RDF_EXTENSIONS, ".owx", ".ofn", ".omn", ".obo")
# The path follows no host, or localhost. Some Windows programs put the drive where the host belongs.
_FILE_IRI = re.compile(r"(?i)file:(?://(?:localhost)?(?=/)|//(?=[a-z]:))?(?P<path>[^?#]*)")
_HEAD_BYTES = 1 << 16  # how far into a file its own IRI is looked for before the file is parsed


def with_imports(
    loaded: list[OntologyDocument], path: Path | None, imports: Imports
) -> tuple[list[OntologyDocument], list[str]]:
    """Return the documents with all that they import, and the IRIs of the imports that were not found.

    Args:
        loaded: the main document first.
        path: the main document's file, if it has one.
        imports: as for `load_ontology`.
    """
    finder = _ImportFinder(imports)
    main_file = path.resolve() if path else None
    if main_file:
        finder.parsed[main_file] = loaded[0]
    documents = list(loaded)
    files = [main_file] * len(loaded)

    def include(file: Path) -> None:
        document = finder.read(file)
        if all(document is not known for known in documents):
            documents.append(document)
            files.append(file)

    for given in finder.given_files:
        include(given)
    missing = set()
    for place, document in enumerate(documents):  # the list grows meanwhile, so imports of imports are met too
        folders = [file.parent for file in (files[place], main_file) if file]
        for iri in document.imports:
            if any(_declares(known, iri) for known in documents):
                continue
            # A file such as core.owl may import a namesake from another folder, and is not that import itself.
            found = next((file for file in finder.candidates(iri, folders) if file != files[place]), None)
            if found:
                include(found)
            else:
                missing.add(iri)
    return documents, sorted(missing)


def local_path(location: Location) -> Path:
    try:
        return Path(location).expanduser()
    except RuntimeError:  # a name that starts with a tilde and is no user's
        return Path(location)


class _ImportFinder:
    """Finds the file for an IRI, and parses each file at most once."""

    def __init__(self, imports: Imports) -> None:
        self.parsed: dict[Path, OntologyDocument] = {}
        self._mapped: dict[str, Path] = {}
        if imports is None:
            paths = []
        elif isinstance(imports, Mapping):
            self._mapped = {_canonical(iri): _given_path(location) for iri, location in imports.items()}
            paths = list(self._mapped.values())
        elif isinstance(imports, Iterable) and not isinstance(imports, str):
            paths = [_given_path(location) for location in imports]
        else:
            paths = [_given_path(imports)]
        self._given_folders = [path for path in paths if path.is_dir()]
        self.given_files = list(dict.fromkeys(path for path in paths if not path.is_dir()))

    def read(self, file: Path) -> OntologyDocument:
        if file not in self.parsed:
            self.parsed[file] = read_file(file)
        return self.parsed[file]

    def candidates(self, iri: str, beside: list[Path]) -> Iterator[Path]:
        """Yield the files that may hold an import, in the order above. Each place is searched only if it is reached.

        `beside` holds the folders of the files that ask for it.
        """
        if _canonical(iri) in self._mapped:
            yield self._mapped[_canonical(iri)]
        yield from (file for file in self.given_files if _is_named_after(file, iri))
        folders = list(dict.fromkeys([*self._given_folders, *beside]))
        for folder in folders:
            yield from _catalogued(iri, folder)
        for folder in folders:
            yield from self._in_folder(iri, folder)

    def _in_folder(self, iri: str, folder: Path) -> Iterator[Path]:
        """Yield a folder's files for an import: by a `file:` IRI, then by name, and then by what they declare."""
        # A `file:` IRI is followed only within the folder, so that an ontology cannot make us read just any file.
        yield from (file for file in _files_at(iri, folder) if file.is_relative_to(folder))
        files = [file.resolve() for file in sorted(folder.iterdir()) if file.is_file()]
        name = _file_name(iri)
        files.sort(key=lambda file: _file_name(file.as_uri()) != name)  # core.owl before core.obo
        for file in files:
            # A file with the right name but another IRI is another ontology: many are called core.owl.
            if _is_named_after(file, iri) and (_FILE_IRI.match(iri) or self._may_be(file, iri)):
                yield file
        for file in files:
            if format_suffix(file) in _EXTENSIONS and self._holds(file, iri):
                yield file

    def _may_be(self, file: Path, iri: str) -> bool:
        """Whether a file declares this IRI, or none at all."""
        document = self.read(file)
        return not document.iris or _declares(document, iri)

    def _holds(self, file: Path, iri: str) -> bool:
        """Whether a file declares this IRI. It is parsed only if the IRI stands near its start."""
        try:
            with open_bytes(file) as stream:
                head = stream.read(_HEAD_BYTES)
            return _mentions(head, iri) and _declares(self.read(file), iri)
        except (OSError, ReadError):
            return False  # a neighbour that nothing pointed to; the import is reported as missing


def _given_path(location: object) -> Path:
    if not isinstance(location, str | PathLike):
        raise OntologyError(f"imports takes the paths of files or folders, not {type(location).__name__}.")
    return local_path(location).resolve()


def _catalogued(iri: str, folder: Path) -> Iterator[Path]:
    """Yield the files that a folder's catalog gives for an IRI."""
    catalog = folder / _CATALOG
    if not catalog.is_file():
        return
    for entry in parse_xml(read_content(catalog), str(catalog)).iter("{*}uri"):
        if _canonical(entry.get("name", "")) == _canonical(iri):
            base = resolve(entry.base or "", catalog.as_uri())
            yield from _files_at(resolve(entry.get("uri", ""), base), folder)


def _files_at(iri: str, folder: Path) -> list[Path]:
    """Return the file of a `file:` IRI, and then its compressed copy, as far as they exist."""
    path = _path_of(iri)
    if path is None:
        return []
    # Unlike os.path, Path.is_file raises for a name that is too long.
    return [file.resolve() for file in (folder / path, folder / f"{path}.gz") if isfile(file)]  # noqa: PTH113


def _path_of(iri: str) -> str | None:
    """Return the path of a `file:` IRI that names no other host. That of `file:core.owl` is relative."""
    parts = _FILE_IRI.match(iri.replace("%5C", "/"))  # a backslash, from Windows
    if not parts or unquote(parts["path"]).replace("\\", "/").startswith("//"):
        return None
    from urllib.request import url2pathname  # it knows Windows' drives, and is slow to import

    return url2pathname(parts["path"])


def _canonical(iri: str) -> str:
    """Return an IRI without what differs between spellings of one ontology: scheme, escapes, extension, last mark."""
    bare = re.sub("^https?://", "", unquote(iri.strip())).rstrip("#/").removesuffix(".gz")
    for extension in _EXTENSIONS:
        if bare.endswith(extension):
            return bare.removesuffix(extension)
    return bare


def _declares(document: OntologyDocument, iri: str) -> bool:
    alike = [own for own in document.iris if _canonical(own) == _canonical(iri)]
    if _FILE_IRI.match(iri):  # on the web, pets.ttl and pets.owl are one ontology. On a disk they are two files
        return _file_name(iri) in map(_file_name, alike)
    return bool(alike)


def _mentions(head: bytes, iri: str) -> bool:
    """Whether the start of a file may hold an IRI. Its plain parts are the same however it is encoded or escaped."""
    text = head.replace(b"\0", b"").decode("latin-1")
    bare = _canonical(iri)
    as_in_obo = bare.replace(_canonical(OBO) + "/", "ontology: ")
    return as_in_obo in text or all(part in text for part in re.findall(r"[\w./-]+", bare, re.ASCII))


def _file_name(iri: str) -> str:
    """Return the end of an IRI or of a Windows path, in lower case and without .gz."""
    last = re.split("[/#:]|%5c", iri.strip().lower().rstrip("#/"))[-1]
    return unquote(last).lower().removesuffix(".gz")


def _is_named_after(file: Path, iri: str) -> bool:
    has_its_name = _canonical(_file_name(file.as_uri())) == _canonical(_file_name(iri))
    return has_its_name and format_suffix(file) in _EXTENSIONS
