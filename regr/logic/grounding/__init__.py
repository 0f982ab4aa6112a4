"""Grounding: from constraints over variables to a 0-1 program over the atoms of a batch that can matter."""

from regr.logic.grounding.block import Block
from regr.logic.grounding.grounder import Ground, Grounder
from regr.logic.grounding.keys import Keys
from regr.logic.grounding.search import Scene

__all__ = ["Block", "Ground", "Grounder", "Keys", "Scene"]
