"""Readers and writers of corpora and tables."""

from regr.data.corpus import EntityRelationCorpus
from regr.data.formats import Format, JsonLines, Sample

__all__ = ["EntityRelationCorpus", "Format", "JsonLines", "Sample"]
