"""What a local language model and a remote one have in common."""

from collections.abc import Sequence

import numpy as np

from regr.experts import Expert, ExpertError, Status
from regr.experts.advice import Floats
from regr.prompting.prompts import Prompt
from regr.storage.arguments import Declared

INSTRUCTION = "Answer yes or no."


class LanguageModel(Declared):
    """Answers yes-or-no questions with log-odds.

    Attributes:
        name: the model's.
        expert: makes the calls, counts them, and keeps the answers.
    """

    local_arguments = ("cache", "device")

    def __init__(self, name: str, expert: Expert) -> None:
        self.name = name
        self.expert = expert

    def log_odds(self, prompts: Sequence[Prompt]) -> Floats:
        """Return the log of how much likelier "yes" is than "no" after each prompt, [prompts].

        Args:
            prompts: those that were answered before cost nothing.

        Raises:
            ExpertError: if any has no answer. The other answers are kept.
        """
        replies = self.expert.ask(prompts)
        failures = [reply for reply in replies if reply.status is not Status.ANSWERED]
        if failures:
            cause = failures[0].cause or "its reply was empty"
            raise ExpertError(f"{self.name} gave no answer to {len(failures)} of {len(prompts)} questions: {cause}")
        return np.array([reply.answer for reply in replies], dtype=np.float64)
