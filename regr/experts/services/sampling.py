"""Drawing candidates of which no two conflict (Philipp 2018, algorithm 6)."""

from collections.abc import Sequence, Set
from random import Random

_DRAWS_FOR_EACH = 50


def sample(chances: Sequence[float], conflicts: Sequence[Set[int]], random: Random) -> frozenset[int]:
    """Draw each candidate with its chance. Then, until none conflict, cluster those that do and keep one of each.

    Candidates with few conflicts form their clusters first, so that one long span does not crowd out all short ones.
    """
    chosen = {candidate for candidate, chance in enumerate(chances) if random.random() < chance}
    while rivals := {candidate: found for candidate in sorted(chosen) if (found := conflicts[candidate] & chosen)}:
        clustered: set[int] = set()
        for candidate in sorted(rivals, key=lambda candidate: len(rivals[candidate])):
            cluster = [candidate, *sorted(rivals[candidate])]
            if clustered.isdisjoint(cluster):  # the others wait for the next round, which may find them free
                clustered.update(cluster)
                chosen.difference_update(cluster)
                chosen.update(random.choices(cluster, [chances[member] for member in cluster]))
    return frozenset(chosen)


def likeliest_samples(
    chances: Sequence[float], conflicts: Sequence[Set[int]], count: int, random: Random
) -> list[frozenset[int]]:
    """Return up to `count` different samples that are not empty.

    Of many draws, they are those with the most right decisions that the chances let one expect.
    """
    draws = dict.fromkeys(sample(chances, conflicts, random) for _ in range(_DRAWS_FOR_EACH * count))
    return sorted(filter(None, draws), key=lambda drawn: -sum(chances[member] - 0.5 for member in drawn))[:count]
