"""Ontology files to graphs, and graphs to OWL or Python."""

from regr.owl.load import MissingImportWarning, load_ontology
from regr.owl.save import NotSavedWarning, save_ontology
from regr.owl.source import state, to_python

__all__ = ["MissingImportWarning", "NotSavedWarning", "load_ontology", "save_ontology", "state", "to_python"]
