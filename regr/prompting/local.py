"""A Hugging Face language model on this machine, causal or sequence-to-sequence."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from regr.errors import DeclarationError, InputError
from regr.experts import Expert, ExpertError
from regr.program.devices import choose_device
from regr.prompting.model import INSTRUCTION, LanguageModel
from regr.prompting.prompts import Prompt
from regr.storage.arguments import Access

Tokens: TypeAlias = tuple[int, ...]

_QUESTIONS_A_CALL = 2048  # they are sorted by length together, and then cached
_USUAL_LIMIT = 4096  # tokens, for a model that states none
_PLACEHOLDER = "REGR_PROMPT"


class TokenizedPrompt(NamedTuple):
    """A prompt's two parts, with the tokens that the model wants before and after them."""

    prefix: Tokens
    question: Tokens

    @property
    def length(self) -> int:
        return len(self.prefix) + len(self.question)


class LocalModel(LanguageModel):
    """A model that is run here. It is loaded when it is first asked something that is not in the cache.

    Args:
        name: a model on the Hugging Face hub, or a folder. One that was tuned to follow instructions does best.
        cache: an SQLite file that keeps the answers, under the model's name, from run to run.
        batch_tokens: how many tokens to read at once. Fewer take less memory.
        device: such as "cpu" or "cuda:1". By default, a CUDA GPU if there is one.
    """

    def __init__(
        self,
        name: str | PathLike[str],
        *,
        cache: str | PathLike[str] | None = None,
        batch_tokens: int = 8192,
        device: str | torch.device | None = None,
    ) -> None:
        if not isinstance(batch_tokens, int) or batch_tokens < 1:
            raise DeclarationError(f"batch_tokens must be a whole number of at least 1, not {batch_tokens!r}.")
        self._source = str(name)
        self._batch_tokens = batch_tokens
        self._device = choose_device(device)
        expert = Expert(
            self._answers, self._source, batched=True, batch_size=_QUESTIONS_A_CALL, patience=None, cache=cache
        )
        super().__init__(Path(name).name, expert)  # the name alone, since a folder may move

    @classmethod
    def accesses(cls, arguments: Mapping[str, Any]) -> list[Access]:
        return [Access(str(arguments["name"]), "loads the language model")]

    @cached_property
    def _network(self) -> "_YesNoNetwork":
        return _YesNoNetwork(self._source, self._device)

    def _require_readable(self, prompts: Sequence[Prompt]) -> None:
        is_loaded = "_network" in vars(self)  # if not, loading it is what failed
        if is_loaded:
            self._network.tokenize(list(prompts))

    @torch.inference_mode()
    def _answers(self, prompts: list[Prompt]) -> list[float]:
        tokenized = self._network.tokenize(prompts)
        answers = torch.zeros(len(prompts))
        for places in self._batches(tokenized):
            answers[places] = self._network.log_odds([tokenized[place] for place in places])
        return answers.tolist()

    def _batches(self, prompts: list[TokenizedPrompt]) -> Iterator[list[int]]:
        """Yield the places of prompts that are read together: of like length, or else with the same prefix."""
        if self._network.is_causal:
            order = sorted(range(len(prompts)), key=lambda place: (len(prompts[place].prefix), prompts[place].prefix))
        else:
            order = sorted(range(len(prompts)), key=lambda place: prompts[place].length)
        batch: list[int] = []
        longest = 0
        for place in order:
            longest = max(longest, prompts[place].length)
            if batch and longest * (len(batch) + 1) > self._batch_tokens:
                yield batch
                batch = []
                longest = prompts[place].length
            batch.append(place)
        yield batch


class _YesNoNetwork:
    """A loaded model with its tokenizer. Only the logits of the first token of its answer are computed."""

    def __init__(self, source: str, device: torch.device) -> None:
        self._tokenizer, model = _load(source)
        self._model = (model.float() if device.type == "cpu" else model).to(device).eval()
        self._device = device
        self.is_causal = not model.config.is_encoder_decoder
        self._limit = getattr(model.config, "max_position_embeddings", None) or _USUAL_LIMIT
        # Later releases of transformers have a new name for the state of what was read.
        self._state_name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"
        self._opening, self._closing = self._frame()
        self._yes = self._spellings("yes")
        self._no = self._spellings("no")
        if not self._yes or not self._no:
            raise ExpertError(f'{source} has no single token for "yes" or for "no". Use a model that reads English.')

    def tokenize(self, prompts: list[Prompt]) -> list[TokenizedPrompt]:
        """Return the prompts' tokens. Each distinct part is tokenized once, and none can give a control token."""
        texts = list({text for prompt in prompts for text in prompt})
        encoded = self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)
        tokens = dict(zip(texts, encoded["input_ids"], strict=True))
        tokenized = []
        for prefix, question in prompts:
            prompt = TokenizedPrompt((*self._opening, *tokens[prefix]), (*tokens[question], *self._closing))
            if prompt.length > self._limit:
                raise InputError(
                    f"The prompt that starts {prefix[:60]!r} has {prompt.length} tokens, and the model reads "
                    f"{self._limit}. Shorten the text, or split it into several rows."
                )
            tokenized.append(prompt)
        return tokenized

    def log_odds(self, prompts: list[TokenizedPrompt]) -> Tensor:
        """Return the log-odds of "yes", [prompts]."""
        logits = self._causal_logits(prompts) if self.is_causal else self._encoder_decoder_logits(prompts)
        logits = logits[:, 0].float()
        return (logits[:, self._yes].logsumexp(dim=1) - logits[:, self._no].logsumexp(dim=1)).cpu()

    def _encoder_decoder_logits(self, prompts: list[TokenizedPrompt]) -> Tensor:
        """Return [prompts, 1, vocabulary]. An encoder reads in both directions, so no prefix can be shared."""
        ids, mask = self._padded([prompt.prefix + prompt.question for prompt in prompts], "right")
        start = torch.full_like(ids[:, :1], self._model.generation_config.decoder_start_token_id)
        logits: Tensor = self._model(ids, attention_mask=mask, decoder_input_ids=start, use_cache=False).logits
        return logits

    def _causal_logits(self, prompts: list[TokenizedPrompt]) -> Tensor:
        """Return [prompts, 1, vocabulary]. Each prefix is read once, and its questions go on from its state."""
        prefixes = {prefix: place for place, prefix in enumerate(dict.fromkeys(prompt.prefix for prompt in prompts))}
        # Prefixes are padded on the left and questions on the right, so that no gap comes between the two.
        prefix_ids, prefix_mask = self._padded(list(prefixes), "left")
        read = self._model.base_model(
            prefix_ids, attention_mask=prefix_mask, position_ids=_positions(prefix_mask), use_cache=True
        )
        own_prefix = torch.tensor([prefixes[prompt.prefix] for prompt in prompts], device=self._device)
        state = read[self._state_name]
        state.reorder_cache(own_prefix)  # a copy for each question

        ids, question_mask = self._padded([prompt.question for prompt in prompts], "right")
        mask = torch.cat([prefix_mask[own_prefix], question_mask], dim=1)
        positions = _positions(mask)[:, -ids.shape[1] :]
        last = question_mask.sum(dim=1)[:, None, None] - 1

        def keep_last_token(_: object, hidden: tuple[Tensor]) -> Tensor:
            return hidden[0].take_along_dim(last, dim=1)

        inputs = {"attention_mask": mask, "position_ids": positions, self._state_name: state}
        with self._model.get_output_embeddings().register_forward_pre_hook(keep_last_token):
            logits: Tensor = self._model(ids, **inputs).logits
        return logits

    def _padded(self, sequences: list[Tokens], side: str) -> tuple[Tensor, Tensor]:
        """Return the tokens and their attention mask, each [sequences, the greatest length]."""
        tensors = [torch.tensor(sequence) for sequence in sequences]
        ids = pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side).to(self._device)
        return ids.clamp(min=0), (ids >= 0).long()

    def _frame(self) -> tuple[list[int], list[int]]:
        """Return the tokens that go before every prompt, and those after it."""
        tokenizer = self._tokenizer
        if self.is_causal and tokenizer.chat_template:
            messages = [{"role": "user", "content": f"{_PLACEHOLDER} {INSTRUCTION}"}]
            chat = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
            before, _, after = chat.partition(_PLACEHOLDER)
            return self._plain(before), self._plain(after)

        # Whatever the tokenizer puts around a text of its own accord, such as a start or an end token.
        bare = self._plain(_PLACEHOLDER)
        framed = tokenizer.encode(_PLACEHOLDER)
        start = framed.index(bare[0])
        if self.is_causal:
            return framed[:start], self._plain(f" {INSTRUCTION}\nAnswer:")
        return framed[:start], framed[start + len(bare) :]

    def _spellings(self, word: str) -> list[int]:
        """Return the tokens that are a whole word, with or without a capital and a space before it."""
        spellings = [self._plain(space + form) for space in ("", " ") for form in (word, word.capitalize())]
        return sorted({tokens[0] for tokens in spellings if len(tokens) == 1} - {self._tokenizer.unk_token_id})

    def _plain(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def _positions(mask: Tensor) -> Tensor:
    """Return each token's position, not counting the padding."""
    return (mask.cumsum(dim=1) - 1).clamp(min=0)


def _load(source: str) -> tuple[Any, Any]:
    """Return a tokenizer and a model. No code that comes with them is run."""
    try:
        from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
    except ImportError as error:
        raise DeclarationError("A LocalModel needs transformers: pip install 'regr[transformers]'") from error
    try:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if any(name.endswith(("ForMaskedLM", "Classification")) for name in config.architectures or ()):
            raise ValueError("it does not generate text. For an encoder, use a TransformerLearner")
        model_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        return tokenizer, model_class.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ExpertError(f"Cannot load the language model {source!r}, as a folder or from the hub: {error}") from error
