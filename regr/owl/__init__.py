"""Ontology files to graphs, and back."""
