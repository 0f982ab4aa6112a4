"""A local model's batched answers are those of the plain model, asked one prompt at a time."""

import pytest
import torch

from regr import InputError, RegrError
from regr.prompting import LocalModel
from regr.prompting.prompts import Prompt

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

WORDS = ["<unk>", "<s>", "</s>", "yes", "Yes", "no", "No", "Answer", "or", ".", ":", *"abcdef"]
CHAT = "<s> {{ messages[0].content }} </s> <s>"
PROMPTS = [Prompt(prefix, question) for question in ("d", "e f d", "f e") for prefix in ("a ", "a b c b ", "c a ")]
SIZE = {"vocab_size": len(WORDS), "bos_token_id": 1, "eos_token_id": 2}
# Each architecture, and the whole text that it should read for a prompt.
MODELS = {
    "gpt2": ({"n_embd": 8, "n_layer": 2, "n_head": 2, "n_positions": 32}, "{} Answer yes or no . Answer :"),
    "llama": (
        {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2},
        "<s> {} Answer yes or no . </s> <s>",
    ),
    "t5": (
        {"d_model": 8, "d_ff": 8, "d_kv": 4, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
        "{} </s>",
    ),
}


def saved_model(kind, folder):
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    if kind == "t5":
        words.post_processor = tokenizers.processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, unk_token="<unk>", bos_token="<s>", eos_token="</s>"
    )
    tokenizer.chat_template = CHAT if kind == "llama" else None
    tokenizer.save_pretrained(folder)

    config = transformers.AutoConfig.for_model(kind, **SIZE, **MODELS[kind][0])
    model_class = transformers.AutoModelForSeq2SeqLM if kind == "t5" else transformers.AutoModelForCausalLM
    model = model_class.from_config(config).eval()
    torch.manual_seed(0)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.7)  # so large that every token and position matters
    model.save_pretrained(folder)
    return model


@pytest.mark.parametrize("kind", MODELS)
def test_batches_and_shared_prefixes_change_no_answer(kind, tmp_path):
    model = saved_model(kind, tmp_path)
    expected = []
    for prompt in PROMPTS:
        ids = [WORDS.index(word) for word in MODELS[kind][1].format("".join(prompt)).split()]
        start = {"decoder_input_ids": torch.tensor([[0]])} if kind == "t5" else {}
        chances = model(torch.tensor([ids]), **start).logits[0, -1].softmax(0)
        expected.append((chances[3:5].sum() / chances[5:7].sum()).log().item())
    assert max(expected) - min(expected) > 0.003
    for batch_tokens in (1, 40, 8192):
        assert LocalModel(tmp_path, batch_tokens=batch_tokens).log_odds(PROMPTS) == pytest.approx(expected, abs=1e-4)


def test_cached_answers_need_no_model(tmp_path):
    folder, cache = tmp_path / "model", tmp_path / "answers.db"
    saved_model("gpt2", folder)
    first = LocalModel(folder, cache=cache).log_odds(PROMPTS)
    (folder / "model.safetensors").unlink()
    assert LocalModel(folder, cache=cache).log_odds(PROMPTS).tolist() == first.tolist()
    with pytest.raises(RegrError, match="Cannot load the language model"):
        LocalModel(folder).log_odds(PROMPTS)


def test_a_text_too_long_is_refused_and_not_cut(tmp_path):
    saved_model("gpt2", tmp_path)
    with pytest.raises(InputError, match="has 48 tokens, and the model reads 32"):
        LocalModel(tmp_path).log_odds([Prompt("a " * 40, "b")])


def test_an_encoder_is_refused(tmp_path):
    transformers.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained(tmp_path)
    with pytest.raises(RegrError, match="does not generate text"):
        LocalModel(tmp_path).log_odds(PROMPTS)
