"""Write the API reference from the docstrings, with pdoc: `python docs/reference.py FOLDER`."""

import sys
import warnings
from importlib import import_module
from pathlib import Path

import pdoc
import pdoc.render

# A name is public if it is in the `__all__` of one of these.
PUBLIC_MODULES = [
    "regr",
    "regr.agents",
    "regr.data",
    "regr.experts",
    "regr.experts.routing",
    "regr.experts.services",
    "regr.facts",
    "regr.graph",
    "regr.inference",
    "regr.losses",
    "regr.owl",
    "regr.program",
    "regr.prompting",
    "regr.report",
    "regr.rules",
    "regr.rules.swrl",
    "regr.sensor",
    "regr.serving",
    "regr.tables",
    "regr.tuning",
    "regr_solvers",
]


def write_reference(folder: Path) -> None:
    """Write a page for each public module, an index and a search box."""
    for module in map(import_module, PUBLIC_MODULES):
        # pdoc reads a module's own variables, which lack the names that it imports on first use.
        for name in module.__all__:
            setattr(module, name, getattr(module, name))
    # pdoc shows an annotation that it cannot resolve as it is written, which is all that a reader needs.
    warnings.filterwarnings("ignore", "Error parsing type annotation")
    templates = Path(__file__).with_name("reference_templates")
    pdoc.render.configure(docformat="google", show_source=False, template_directory=templates)
    pdoc.pdoc(*PUBLIC_MODULES, output_directory=folder)


if __name__ == "__main__":
    write_reference(Path(sys.argv[1]))
