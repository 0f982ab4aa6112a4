"""The atoms that a user asks about, written as "dog(7)" or "owns(3, 7)", and the rows that they mean."""

import re
from collections.abc import Sequence

from regr.errors import InputError, suggestion
from regr.graph import Concept
from regr.inference import Explanation
from regr.tables.linking import Individuals
from regr.tables.scores import ScoreTable

_LONGEST_NAME = 1000  # of a concept. Each bracket up to there costs a look-up


class WhyQuestion:
    """A scored concept and the ids of one or two rows.

    Args:
        text: the atom as the user wrote it.
        tables: the table of rows and, if there is one, that of pairs.

    Attributes:
        answers: an explanation for each atom so far that the text fits.
    """

    def __init__(self, text: str, tables: Sequence[ScoreTable]) -> None:
        self._text = text
        self._tables = tables
        self.concept, self._ids = _parsed(text, tables)
        self.answers: list[Explanation] = []

    def atoms(self, individuals: Individuals) -> list[tuple[int, ...]]:
        """Return the rows or the pairs that it asks about. An id without its sample may fit several."""
        if self.concept.is_relation:
            candidates = individuals.links.tolist()
        else:
            candidates = [[row] for row in range(len(individuals.rows))]
        # A row may be named by its id alone, or by its key, which has its sample too.
        namings = [individuals.ids]
        if individuals.keys is not individuals.ids:
            namings.append(individuals.keys)
        first_id, _, _ = self._ids.partition(",")

        atoms = []
        for names in namings:
            likely = [rows for rows in candidates if names[rows[0]].startswith(first_id)]  # a cheap first test
            for rows in likely:
                if _without_spaces(",".join(names[row] for row in rows)) == self._ids:
                    atoms.append(tuple(rows))
        return atoms

    def require_answer(self) -> None:
        """Raise if the whole table has been read and nothing fitted."""
        if self.answers:
            return
        noun = "pair" if self.concept.is_relation else "row"
        table = self._tables[-1] if self.concept.is_relation else self._tables[0]
        naming = "its id" if "id" in self._tables[0].roles else "its number, from 0"
        raise InputError(f"The atom {self._text!r} fits no {noun} of {table.table.path}. A row goes by {naming}.")


def _parsed(text: str, tables: Sequence[ScoreTable]) -> tuple[Concept, str]:
    """Return an atom's concept, and its ids with commas between them."""
    if text.endswith(")"):
        # Both a concept's name and an id may have brackets of their own, so each is tried as the one between them.
        for bracket in re.finditer(r"\(", text[:_LONGEST_NAME]):
            name = text[: bracket.start()].strip()
            for table in tables:
                concept = table.finder.find(name, relation=table.is_pairs)
                if concept and concept in table.concepts.values():
                    return concept, _without_spaces(text[bracket.end() : -1])
    titles = [table.titles[column] for table in tables for column in table.concepts]
    hint = suggestion(text.partition("(")[0], titles)
    raise InputError(f"An atom is a scored concept with ids, such as 'dog(7)' or 'owns(3, 7)', not {text!r}.{hint}")


def _without_spaces(ids: str) -> str:
    return ",".join(part.strip() for part in ids.split(","))
