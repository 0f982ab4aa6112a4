"""Readers and writers of corpora and tables."""

from regr.data.conll import Conll
from regr.data.corpus import EntityRelationCorpus
from regr.data.formats import Format, JsonLines, Sample, Tabular

__all__ = ["Conll", "EntityRelationCorpus", "Format", "JsonLines", "Sample", "Tabular"]
