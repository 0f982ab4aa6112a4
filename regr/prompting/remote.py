"""A language model behind an endpoint that speaks OpenAI's chat completions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regr.errors import DeclarationError, InputError
from regr.prompting.model import INSTRUCTION, LanguageModel
from regr.prompting.prompts import Prompt
from regr.storage.arguments import Access

_PATH = "/chat/completions"
_LISTED_TOKENS = 20  # the most that the protocol allows
_LEAST_LOG_PROBABILITY = -30.0  # the protocol writes -9999 for "very unlikely"


class RemoteModel(LanguageModel):
    """A model on a server that gives the log-probabilities of its first token, as OpenAI's and vLLM do.

    Args:
        url: the server's base URL, such as "http://localhost:8000/v1". Every row's text is sent there.
        name: what the server calls the model.
        body: more fields for each request, or other values for regr's own. None leaves a field out.
        budget: the most questions that it sends in all, with those that measure its bias. Cached answers are free.
        **options: those of an `HttpExpert`, such as `headers`, `cache`, `timeout`, `retries` and `concurrency`.
    """

    def __init__(
        self, url: str, name: str, *, body: Mapping[str, Any] | None = None, budget: int | None = None, **options: Any
    ) -> None:
        try:
            from regr.experts.services import HttpExpert
        except ImportError as error:
            raise DeclarationError("A RemoteModel needs httpx: pip install 'regr[services]'") from error
        if "cost" in options:
            raise DeclarationError("A RemoteModel takes no cost, since its budget counts questions.")
        fields = {"model": name, "max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": _LISTED_TOKENS}
        fields.update(body or {})
        self._fields = {field: value for field, value in fields.items() if value is not None}

        base, mark, query = url.partition("?")
        address = base.rstrip("/").removesuffix(_PATH) + _PATH
        # Answers are cached under the address too, since two servers may give one name to different models.
        expert = HttpExpert(address + mark + query, address, request=self._request, response=_log_odds, **options)
        super().__init__(name, expert, budget)

    def saved_arguments(self) -> dict[str, Any]:
        from regr.experts.services.client.credentials import require_nothing_secret

        arguments = super().saved_arguments()
        require_nothing_secret(arguments)
        return arguments

    @classmethod
    def accesses(cls, arguments: Mapping[str, Any]) -> list[Access]:
        from regr.experts.services.client.credentials import accesses_of_calls

        return accesses_of_calls(arguments)

    def _request(self, prompt: Prompt) -> dict[str, Any]:
        content = f"{prompt.prefix}{prompt.question} {INSTRUCTION}"
        return self._fields | {"messages": [{"role": "user", "content": content}]}


def _log_odds(reply: Any) -> float:
    """Return the log-odds of "yes", in any letter case, among the likeliest first tokens of a reply."""
    try:
        listed = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
        words = np.array([entry["token"].strip().lower() for entry in listed], dtype=str)
        log_probabilities = np.array([float(entry["logprob"]) for entry in listed]).clip(min=_LEAST_LOG_PROBABILITY)
    except (LookupError, TypeError, AttributeError):
        raise InputError("it has no top_logprobs. Use a server and a model that give them.") from None
    if len(words) < 2 or not np.isin(words, ("yes", "no")).any():
        raise InputError(
            f"its likeliest first tokens are {words[:5].tolist()}, which do not weigh yes against no. "
            "Use a model that answers at once, without reasoning first."
        )

    def of(word: str) -> float:
        if word not in words:  # it is at most as likely as the last that is listed
            return float(log_probabilities.min())
        return float(np.logaddexp.reduce(log_probabilities[words == word]))

    return of("yes") - of("no")
