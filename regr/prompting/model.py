"""What a local language model and a remote one have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from pathlib import Path
from threading import Lock

import numpy as np
from filelock import FileLock

from regr.errors import DeclarationError
from regr.experts import Expert, ExpertError, Status
from regr.experts.advice import Floats
from regr.prompting.prompts import Prompt
from regr.storage.arguments import Declared
from regr.storage.files import text_output

INSTRUCTION = "Answer yes or no."


class LanguageModel(Declared):
    """Answers yes-or-no questions with log-odds.

    Attributes:
        name: the model's.
        expert: makes the calls, counts them, and keeps the answers.
        questions_left: what remains of its budget. Without one, infinity.
        ledger: a file in which to keep that number, so that several processes share one budget. By default, None.
    """

    local_arguments = ("cache", "device")

    def __init__(self, name: str, expert: Expert, budget: int | None = None) -> None:
        if budget is not None and not (isinstance(budget, int) and budget >= 0):
            raise DeclarationError(f"budget is a number of questions, or None, not {budget!r}.")
        self.name = name
        self.expert = expert
        self.questions_left: float = inf if budget is None else budget
        self.ledger: Path | None = None
        self._spending = Lock()

    def log_odds(self, prompts: Sequence[Prompt]) -> Floats:
        """Return the log of how much likelier "yes" is than "no" after each prompt, [prompts].

        Args:
            prompts: those that were answered before cost nothing.

        Raises:
            ExpertError: if any has no answer, and then the other answers are kept. Also if the budget does not cover
                them all, and then none is asked.
            InputError: if one is too long for a local model.
        """
        self._pay_for(prompts)
        replies = self.expert.ask(prompts)
        failures = [reply for reply in replies if reply.status is not Status.ANSWERED]
        if failures:
            self._require_readable(prompts)
            cause = failures[0].cause or "its reply was empty"
            raise ExpertError(f"{self.name} gave no answer to {len(failures)} of {len(prompts)} questions: {cause}")
        return np.array([reply.answer for reply in replies], dtype=np.float64)

    def _require_readable(self, prompts: Sequence[Prompt]) -> None:
        """Raise `InputError` if a failure is known to be the prompts' own fault, and not the model's."""

    def _pay_for(self, prompts: Sequence[Prompt]) -> None:
        """Take the new questions off the budget. That comes before they are sent, so those that fail count too."""
        if self.questions_left == inf:
            return
        new_count = sum(not self.expert.knows(prompt) for prompt in set(prompts))
        with self._spending, self._in_ledger():
            if new_count > self.questions_left:
                raise ExpertError(
                    f"The budget of {self.name} has {self.questions_left} questions left, and the next step needs "
                    f"{new_count}. Raise budget=, or ask less with among= or concepts_per_row=. With cache=, a new "
                    "run does not pay again for the answers so far."
                )
            self.questions_left -= new_count

    @contextmanager
    def _in_ledger(self) -> Iterator[None]:
        """Read what is left from the ledger, and write it back after the block. Other processes wait meanwhile."""
        if self.ledger is None:
            yield
            return
        with FileLock(self.ledger.with_suffix(".lock")):
            if self.ledger.exists():
                self.questions_left = int(self.ledger.read_text())
            yield
            with text_output(self.ledger, update=True) as file:  # in one step, since a worker may be killed at any time
                file.write(str(self.questions_left))
