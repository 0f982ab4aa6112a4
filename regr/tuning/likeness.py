"""What a link's two names say by being alike: "Hungarian" goes with "Hungary", and then hardly with "Turkey" too.

Two names are *alike* if they share a *stem*, which is any run of four characters.
"""

import numpy as np

from regr.tuning.answers import NO_ROW, AtomList, KeyIndex, ModelAnswers
from regr.tuning.features import NamedFeatures
from regr_solvers.arrays import Bools

STEM_LENGTH = 4
LONGEST_NAME = 100  # characters that are read. A long text shares some stem with anything


def likeness_features(answers: ModelAnswers, atoms: AtomList) -> NamedFeatures:
    """Return whether each link's names are alike, and if not, whether those of a rival answer are.

    A rival has the link's predicate, and either its subject or its object.

    Args:
        atoms: the answers, and then the new atoms.
    """
    if answers.row_names is None:
        return {}
    is_alike = _are_alike(answers.row_names, atoms)
    alike_answers = np.flatnonzero(is_alike[: answers.atoms.size])
    features = {"its names are alike": is_alike.astype(float)}
    for end, rows in (("subject", atoms.subject), ("object", atoms.object)):
        keys = rows * len(answers.predicates) + atoms.predicate
        has_alike_answer = KeyIndex(keys[alike_answers]).find(keys) >= 0
        features[f"a rival for its {end} has names that are alike"] = (has_alike_answer & ~is_alike).astype(float)
    return features


def _are_alike(names: list[str], atoms: AtomList) -> Bools:
    """Mark the links whose subject and object share a stem."""
    links = np.flatnonzero(atoms.object != NO_ROW)
    ends = zip(atoms.subject[links].tolist(), atoms.object[links].tolist(), strict=True)
    is_alike = np.zeros(atoms.size, bool)
    is_alike[links] = [_share_a_stem(_telling_part(names[start]), _telling_part(names[end])) for start, end in ends]
    return is_alike


def _telling_part(name: str) -> str:
    """Leave out an IRI's namespace, which most names would share."""
    start = max(name.rfind("/"), name.rfind("#")) + 1 if "//" in name else 0
    return name[start : start + LONGEST_NAME]


def _share_a_stem(first: str, second: str) -> bool:
    starts = range(len(first) - STEM_LENGTH + 1)
    return first == second or any(first[start : start + STEM_LENGTH] in second for start in starts)
