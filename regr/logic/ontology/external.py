"""Classification by a full OWL reasoner in another process: rustdl, or HermiT on request."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from regr.errors import OntologyError
from regr.graph import axioms as ax
from regr.graph import swrl
from regr.graph.axioms import Axiom, Header
from regr.graph.expressions import NOTHING, OWL, Entity, Named, Role, escape_iri
from regr.graph.functional import declare, ontology_text, write

MAX_CLASSES = 25_000  # rustdl's memory grows with the square of this, and nears 1 GB here
MAX_COUNT = 1_000  # rustdl makes each filler that a cardinality counts, and a mark for each pair of them
_GRACE = 5.0  # seconds past its own limit after which a reasoner is stopped
_LONGEST = 1e6  # seconds; the system cannot wait for much longer
_PLAIN_IRI = re.compile(r"[a-z]+:(//[a-z\d.-]+(?=[/#])|(?!//))[\w.:/~-]*(#[\w.:/~-]*)?", re.ASCII)
_STRING_OR_IRI = re.compile(r'"(?:[^"\\]++|\\.)*+"|<([^>]*)>', re.DOTALL)
_UNREASONED = (ax.Unreadable, ax.MissingImport, swrl.Rule)  # rules bear on named individuals, never on classes


@dataclass
class Findings:
    """What a reasoner proved. `shortfall` says why that may not be everything."""

    links: list[tuple[str, str]] = field(default_factory=list)  # (child, parent)
    inconsistent: bool = False
    shortfall: str = ""


class Job:
    """A running reasoner."""

    def __init__(self, header: Header, axioms: Sequence[Axiom], folder: Path) -> None:
        self.process: subprocess.Popen[str] | None = None
        seconds = min(header.time_limit, _LONGEST)
        self._header, self._deadline = header, monotonic() + seconds + _GRACE
        entities = {entity for axiom in axioms for entity in axiom.entities()}
        aliases = _aliases(entities)
        classes = {escape_iri(entity.iri): entity.iri for entity in entities if isinstance(entity, Named)}
        self._classes = {aliases.get(written, written): iri for written, iri in classes.items()}
        self._classes[NOTHING.iri] = NOTHING.iri
        if header.reasoner == "rustdl" and len(self._classes) > MAX_CLASSES:
            return
        skipped = _UNREASONED if header.reasoner == "hermit" else (*_UNREASONED, ax.HasKey)
        lines = sorted({declare(entity) for entity in entities if not entity.iri.startswith(("_:", OWL))})
        lines += (write(part) for axiom in axioms if not isinstance(axiom, skipped) for part in _short_chains(axiom))
        kept = [line for line in lines if header.reasoner == "hermit" or not _counts_too_many(line)]
        self._left_out, lines = len(kept) < len(lines), kept
        if aliases:
            lines = [
                _STRING_OR_IRI.sub(lambda found: f"<{aliases[found[1]]}>" if found[1] in aliases else found[0], line)
                for line in lines
            ]
        file = folder / "ontology.ofn"
        file.write_text(ontology_text(lines), encoding="utf-8")
        # Left alone, rustdl spends 12 s on an ABox whose consistency it cannot decide.
        environment = {"RUSTDL_CLASSIFY_INCONSISTENCY_MS": str(int(25 * seconds) + 1)} | os.environ
        with file.open("rb") as stream:
            self.process = subprocess.Popen(
                _hermit(file) if header.reasoner == "hermit" else _rustdl(seconds),
                stdin=stream,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                encoding="utf-8",
                errors="replace",
            )

    def findings(self) -> Findings:
        name = self._header.reasoner
        late = f"{name} did not finish in {self._header.time_limit:g} s"
        if self.process is None:
            return Findings(shortfall=f"{name} is not run on more than {MAX_CLASSES:,} classes")
        try:
            output, errors = self.process.communicate(timeout=max(self._deadline - monotonic(), 0.1))
        except subprocess.TimeoutExpired:
            return Findings(shortfall=late)
        if "InconsistentOntologyException" in errors:
            return Findings(inconsistent=True)
        if self.process.returncode or (name == "hermit" and "It all went pear-shaped" in errors):
            return Findings(shortfall=f"{name} failed ({_cause(errors)})")
        if name == "hermit":
            found = Findings(list(_hermit_links(output)))
        else:
            links, empty, inconsistent, complete = json.loads(output)
            found = Findings(
                [*links, *((iri, NOTHING.iri) for iri in empty)],
                inconsistent,
                "" if complete else "rustdl ran out of time on a part of it",
            )
        if self._left_out:
            found.shortfall = f"{name} is not given cardinalities above {MAX_COUNT:,}"
        known = self._classes
        found.links = [
            (known[child], known[parent]) for child, parent in found.links if {child, parent} <= known.keys()
        ]
        return found


@contextmanager
def start(header: Header, axioms: Sequence[Axiom]) -> Iterator[Job]:
    with TemporaryDirectory(prefix="regr-") as folder:
        job = Job(header, axioms, Path(folder))
        try:
            yield job
        finally:
            if job.process:
                job.process.kill()
                job.process.communicate()


def _aliases(entities: Iterable[Entity]) -> dict[str, str]:
    """Return a stand-in for each unusual IRI. Published files have some for which a reasoner refuses the whole."""
    written = sorted({escape_iri(entity.iri) for entity in entities if not entity.iri.startswith("_:")})
    return {iri: f"urn:regr:alias#n{place}" for place, iri in enumerate(written) if not _PLAIN_IRI.fullmatch(iri)}


def _counts_too_many(line: str) -> bool:
    return any(int(count) > MAX_COUNT for count in re.findall(r"Cardinality\((\d+) ", line))


def _cause(errors: str) -> str:
    said = (line for line in errors.splitlines() if line and not line.startswith((" ", "\t", "Traceback")))
    return next(said, "it crashed")[:200]


def _rustdl(seconds: float) -> list[str]:
    return [sys.executable, "-P", str(Path(__file__).with_name("rustdl_worker.py")), str(int(1000 * seconds) + 1)]


def _hermit(file: Path) -> list[str]:
    """Run the jar that owlready2 ships. owlready2 itself would fetch imports, and import modules that a file names."""
    package, java = find_spec("owlready2"), shutil.which("java")
    if not (package and package.origin and java):
        raise OntologyError("HermiT needs Java and owlready2. Install Java and `regr[hermit]`, or use the default.")
    home = Path(package.origin).with_name("hermit")
    classes = os.pathsep.join(map(str, (home, home / "HermiT.jar")))
    main = "org.semanticweb.HermiT.cli.CommandLine"
    return [java, "-Dfile.encoding=UTF-8", "-cp", classes, main, "--ignoreUnsupportedDatatypes", "-c", file.as_uri()]


def _hermit_links(output: str) -> Iterator[tuple[str, str]]:
    for keyword, arguments in re.findall(r"^(SubClassOf|EquivalentClasses)\((.*)\)", output, re.MULTILINE):
        iris = re.findall("<([^>]*)>", arguments.replace("owl:Nothing", f"<{NOTHING.iri}>"))
        if NOTHING.iri in iris and keyword == "EquivalentClasses":
            yield from ((iri, NOTHING.iri) for iri in iris)
        else:
            yield from pairwise(iris if keyword == "SubClassOf" else iris + iris[:1])


def _short_chains(axiom: Axiom) -> Iterator[Axiom]:
    """rustdl takes chains of two. A longer one gets a fresh property for each of its beginnings."""
    while isinstance(axiom, ax.PropertyChain) and len(axiom.chain) > 2:
        first_two = Role(f"urn:regr:chain#{sha256(write(axiom.chain[:2]).encode()).hexdigest()}")
        yield ax.PropertyChain(axiom.chain[:2], first_two)
        axiom = ax.PropertyChain((first_two, *axiom.chain[2:]), axiom.parent)
    yield axiom
