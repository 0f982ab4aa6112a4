"""The few stated axioms that are the reason for a contradiction, an empty class or an entailed axiom."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from time import monotonic

from regr.graph.axioms import Axiom, Declaration, Entailed, Header, SubClassOf
from regr.graph.expressions import And, Named, Not
from regr.logic.ontology.reasoning import Reasoning
from regr.logic.ontology.relevance import INDIVIDUALS, module

_COUNTEREXAMPLE = Named("urn:regr:counterexample")


def why_inconsistent(axioms: Sequence[Axiom], header: Header) -> list[Axiom]:
    return culprits(axioms, header, [], header.time_limit)


def why_entailed(entailed: Entailed, axioms: Sequence[Axiom], header: Header, seconds: float = 5.0) -> list[Axiom]:
    """Return some of `axioms` from which an entailed inclusion follows, or none if no proof was found again.

    None of them can be left out, unless time ran out.
    """
    if not isinstance(entailed.axiom, SubClassOf):
        return []
    denial = SubClassOf(_COUNTEREXAMPLE, And((entailed.axiom.child, Not(entailed.axiom.parent))))
    return [axiom for axiom in culprits([denial, *axioms], header, [_COUNTEREXAMPLE.iri], seconds) if axiom != denial]


def culprits(axioms: Sequence[Axiom], header: Header, classes: list[str], seconds: float) -> list[Axiom]:
    """Return axioms under which nothing is all of `classes`, or none if that cannot be proved."""
    deadline = monotonic() + seconds
    stated: list[Axiom] = [axiom for axiom in axioms if not isinstance(axiom, Declaration)]
    # The cheapest proof is the one to shrink: with no other process, and with no individual if it needs none.
    for chosen, about in product(
        dict.fromkeys([replace(header, reasoner=None), header]), [classes, [*classes, INDIVIDUALS]]
    ):
        if not Reasoning(kept := module(stated, about), chosen).is_satisfiable(*classes):
            return _shrunk(kept, chosen, classes, about, deadline)
    return []


def _shrunk(kept: list[Axiom], header: Header, classes: list[str], about: list[str], deadline: float) -> list[Axiom]:
    size = len(kept)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(kept) and monotonic() < deadline:
            trial = module(kept[:start] + kept[start + size :], about)
            if Reasoning(trial, header).is_satisfiable(*classes):
                start += size
            else:
                kept, start = trial, len(set(kept[:start]).intersection(trial))
    return kept
