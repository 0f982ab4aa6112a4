"""Ontology files to graphs, and graphs to OWL or Python."""

from regr.owl.load import MissingImportWarning, load_ontology

__all__ = ["MissingImportWarning", "load_ontology"]
