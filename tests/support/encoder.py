"""A tiny random encoder, so that nothing is downloaded."""

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[", "]", *"abcdefgh", *(f"##{letter}" for letter in "abcdefgh")]
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


def save_encoder(folder):
    import transformers

    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(PIECES)})
    tokenizer.save_pretrained(folder)
    config = transformers.BertConfig(vocab_size=len(PIECES) + 1, max_position_embeddings=12, **SMALL)
    transformers.BertModel(config).save_pretrained(folder)
    return folder
