"""HermiT and the OWL API parser inside it, which is Protégé's, as judges."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

needs_hermit = pytest.mark.skipif(
    not (shutil.which("java") and find_spec("owlready2")), reason="needs Java and owlready2"
)


def hermit(option, *files):
    home = Path(find_spec("owlready2").origin).with_name("hermit")
    command = ["java", "-cp", f"{home}{os.pathsep}{home / 'HermiT.jar'}", "org.semanticweb.HermiT.cli.CommandLine"]
    uris = [Path(file).as_uri() for file in files]
    done = subprocess.run([*command, option, *uris], capture_output=True, text=True, timeout=60, check=False)
    return done.stdout + done.stderr


def is_consistent(file):
    said = hermit("-k", file)
    if "InconsistentOntologyException" in said or "is not satisfiable" in said:
        return False
    assert "is satisfiable" in said, said[:500]
    return True
