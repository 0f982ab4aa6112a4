"""What the stacker knows of each proposal: the votes, the text, and the rest of its episode."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import log1p

import numpy as np

from regr.experts.advice import NOTHING, Arrays, Bools, Candidate, Floats, Ints
from regr.experts.fingerprints import code, mix
from regr.experts.methods.base import Evidence
from regr.experts.words import WORD, WORD_KINDS, neighbours, shape, word_kind

TOKENS = (
    "phrase",
    "shape",
    "before",
    "after",
    "shape before",
    "shape after",
    "ending",
    "last word",
    "first word",
    "second word",
)
_CAPITALS, _SMALL = 1, 2  # columns of the traits


def describe(candidates: Sequence[Candidate]) -> Arrays:
    """Return each candidate's bounds, the codes of its `TOKENS`, and numbers on how it is written."""
    coded, shaped, capitalised = lru_cache(None)(code), lru_cache(None)(shape), lru_cache(None)(_capitalised)
    touching, tokens, traits = lru_cache(None)(_touching), [], []
    for candidate in candidates:
        text, start, end, phrase = candidate.text, candidate.start, candidate.end, candidate.phrase
        left, right = neighbours(candidate)
        before, after, lower = left[-1] if left else " ", right[0] if right else " ", phrase.lower()
        words = lower.split() or [""]
        shapes = (shaped(before), shaped(after))
        texts = (lower, shaped(phrase), before.lower(), after.lower(), *shapes, lower[-3:], words[-1], *(words * 2)[:2])
        tokens.append([coded(token) for token in texts])
        traits.append([
            phrase[:1].isupper(), phrase.isupper(), phrase.islower(), _capitalised(phrase) == 1,
            before[0].isupper(), after[0].isupper(), capitalised(text),
            text[max(start - 1, 0) : start].isalnum() or text[end : end + 1].isalnum(),
            any(map(str.isdigit, phrase)), not "".join(words).isalnum(), start == 0, start / (len(text) or 1),
            min(len(words), 4) / 2, log1p(len(phrase)) / 2, log1p(len(text)) / 3,
            *touching(before, -1), *touching(after, 0), before[-1] in ' .!?"“',
            bool(text[max(start - 1, 0) : start].strip()), bool(text[end : end + 1].strip()),
            word_kind(lower) == "function", "function" in (word_kind(words[0]), word_kind(words[-1])),
            not (phrase[:1] + phrase[-1:]).isalnum(),
        ])  # fmt: skip
    return {
        "stack.bounds": np.array([(candidate.start, candidate.end) for candidate in candidates], dtype=np.int64),
        "stack.tokens": np.array(tokens, dtype=np.int64),
        "stack.traits": np.array(traits, dtype=np.float32),
    }


def _touching(neighbour: str, side: int) -> list[bool]:
    """Return the kind of the word next to a candidate. A noun there hints that the span is cut short."""
    kind = word_kind((WORD.findall(neighbour) or [""])[side])
    return [kind == known for known in WORD_KINDS]


def _capitalised(text: str) -> float:
    words = text.split()
    return sum(word[0].isupper() for word in words) / (len(words) or 1)


class Proposals:
    """The features of `Advice.proposals`. Votes are shares of the experts that answered, so silence is no vote."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.advice = evidence, evidence.advice
        self.rows = self.advice.proposals[0]
        self.labels = self.advice.actions[self.advice.proposals]
        self.backers, self.heard = self.advice.agree[self.advice.proposals], self.advice.heard[self.rows]
        self.share = self._share(self.backers)
        self.tokens = dict(zip(TOKENS, self.advice.codes["stack.tokens"][self.rows].T, strict=True))

    @cached_property
    def leaders(self) -> Ints:
        """For each proposal, the one for the same candidate that has the most backers."""
        order = np.lexsort((self.labels, -self.share))
        _, first, members = np.unique(self.rows[order], return_index=True, return_inverse=True)
        return np.asarray(order[first][members][np.argsort(order)])

    def dense(self) -> Floats:
        """Return numbers of about unit size, [proposals, features]. The last is a constant."""
        advice, rows, share = self.advice, self.rows, self.share
        traits = advice.codes["stack.traits"][rows]
        marked = advice.actions[rows] > NOTHING
        rivals = marked & ~self.backers
        overlapping, strongest = self._overlapping()
        rival = best_of_the_others(rows, share, self.labels)
        groups = [self.backers, rivals, *overlapping]
        # Each expert's vote is measured from the mean vote, so that a silent expert counts as an average one.
        votes = [(group - self._share(group)[:, None]) * self.heard for group in groups]
        mention = self._share(marked)
        columns = [
            *votes, votes[0] * traits[:, [_CAPITALS]], votes[0] * traits[:, [_SMALL]],
            4 * share, 4 * np.sqrt(share), np.log(share), 4 * rival, 4 * strongest,
            share > np.maximum(rival, strongest),
            *(2 * self._share(group) for group in groups[1:]), 2 * mention, 2 * share / mention,
            share == 1, self.backers.sum(axis=1) == 1, (np.bincount(rows)[rows] - 1) / 3,
            *self._elsewhere(), traits, *self._local(), advice.sources[rows], advice.upstream[rows],
            np.full(len(rows), 10),  # large, so that the penalty hardly touches the intercept
        ]  # fmt: skip
        return np.column_stack([np.asarray(column, dtype=np.float32) for column in columns])

    def sparse(self) -> tuple[Ints, Floats]:
        """Return the keys of indicator features and their values, each [proposals, slots]."""
        keys, values = [mix(self.labels, 0), mix(self.labels, 1)], [np.ones(len(self.rows)), 2 * self.share]
        for name, token in self.tokens.items():
            kind = mix(token, code("word" if name.endswith("word") else name))
            keys += [kind, mix(kind, self.labels)]
            values += [np.full(len(token), 0.5 if name.endswith("word") else 1.0)] * 2
        for name, backs in zip(self.evidence.dependencies.shape.names, self.backers.T, strict=True):
            keys.append(mix(self.labels, code(name)))
            values.append(0.7 * backs)
            for token in ("shape", "shape before", "shape after"):
                keys.append(mix(self.tokens[token], code(f"{name} {token}")))
                values.append(0.5 * backs)
        keys.append(mix(self.labels, self.labels[self.leaders]))
        values.append(np.ones(len(self.rows)))
        return np.column_stack(keys), np.column_stack(values)

    def _share(self, group: Bools) -> Floats:
        return np.asarray((group & self.heard).sum(axis=1) / self.heard.sum(axis=1))

    def _overlapping(self) -> tuple[list[Bools], Floats]:
        """Return who backs a span around this one, one that otherwise overlaps it, and one of either with its label.

        Last comes the greatest share of any such span.
        """
        starts, ends = self.advice.codes["stack.bounds"][self.rows].T
        ours, theirs = overlapping_pairs(self.advice.episodes[self.rows], starts, ends)
        apart = self.rows[ours] != self.rows[theirs]
        ours, theirs = np.append(ours[apart], theirs[apart]), np.append(theirs[apart], ours[apart])
        around = (starts[theirs] <= starts[ours]) & (ends[theirs] >= ends[ours])
        groups = []
        for kept in (around, ~around, self.labels[ours] == self.labels[theirs]):
            groups.append(np.zeros_like(self.backers))
            np.logical_or.at(groups[-1], ours[kept], self.backers[theirs[kept]])
        strongest = np.zeros(len(self.rows))
        np.maximum.at(strongest, ours, self.share[theirs])
        return groups, strongest

    def _elsewhere(self) -> list[Floats]:
        """Return how the same phrase and the same label fare in the rest of the episode."""
        episodes, phrases = self.advice.episodes[self.rows], self.tokens["phrase"]
        by_phrase, by_label = mix(episodes, phrases), mix(episodes, self.labels)
        by_both = mix(by_phrase, self.labels)
        repeated = best_of_the_others(by_phrase, self.share, self.rows)
        return [
            best_of_the_others(by_both, self.share, self.rows),
            best_of_the_others(by_phrase, self.share, self.labels) * (repeated > 0),
            best_of_the_others(by_label, self.share, self.rows),
            best_of_the_others(by_label, self.share, phrases),
            np.sign(repeated),
            np.log(_totals(by_label, np.ones(len(phrases)))) / 2,
            _totals(episodes, self.share) / _totals(episodes, np.ones(len(phrases))),
        ]

    def _local(self) -> list[Floats]:
        """Return, for each kernel, how precise the backers and the others are among the neighbours."""
        values, densities = self.evidence.dependencies["precision"]
        lean = ((2 * values - 1) * densities)[self.rows, :, :, 0]
        return [
            2 * np.einsum("pke,pe->pk", lean, group) / np.maximum(group.sum(axis=1, keepdims=True), 1)
            for group in (self.backers, self.heard & ~self.backers)
        ]


def overlapping_pairs(texts: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return each pair of spans of one text that share a character, once."""
    shift = texts * (ends.max(initial=0) + 1)
    order = np.argsort(starts + shift, kind="stable")
    places = np.arange(len(order))
    counts = np.maximum(np.searchsorted((starts + shift)[order], (ends + shift)[order]) - places - 1, 0)
    first = np.repeat(places, counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    return order[first], order[second]


def _totals(groups: Ints, values: Floats) -> Floats:
    members = np.unique(groups, return_inverse=True)[1]
    return np.bincount(members, values)[members].astype(float)


def best_of_the_others(groups: Ints, values: Floats, kinds: Ints) -> Floats:
    """Return the greatest value in each item's group among the items of another kind, or 0."""
    order = np.argsort(-values, kind="stable")
    _, first, members = np.unique(groups[order], return_index=True, return_inverse=True)
    best = order[first][members]
    differs = kinds[order] != kinds[best]
    second = np.zeros(len(first))
    np.maximum.at(second, members[differs], values[order][differs])
    found = np.zeros(len(values))
    found[order] = np.where(differs, values[best], second[members])
    return found
