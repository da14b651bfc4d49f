"""Tiny seeded checkpoints of the families that have an encoder, laid out in the ways that real files are."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from tiny_checkpoints import (
    edit_config,
    edit_tensors,
    load,
    random_ids,
    rename_tensors,
    rounded_by_precision,
    save,
)
from torch import Tensor
from transformers import (
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForSeq2SeqLM,
    AutoModelForSpeechSeq2Seq,
    BartConfig,
    BertConfig,
    MarianConfig,
    T5Config,
    WhisperConfig,
)

VOCABULARY = 37
COMMON = {"vocab_size": VOCABULARY, "pad_token_id": 0, "decoder_start_token_id": 5}
ENCODER = {"encoder_layers": 2, "encoder_attention_heads": 3, "encoder_ffn_dim": 23}
DECODER = {"decoder_layers": 3, "decoder_attention_heads": 1, "decoder_ffn_dim": 19}
OVERFLOW_GAIN = 2**15  # encoders_test.cpp applies the same.
Case = dict[str, Tensor]


def text_case(source: int, target: int) -> Case:
    return {
        "input_ids": random_ids(source, VOCABULARY)[None],
        "decoder_input_ids": random_ids(target, VOCABULARY)[None],
    }


def save_seq2seq(folder: Path, config: Any) -> None:
    save(folder, config, torch.bfloat16, kind=AutoModelForSeq2SeqLM)


def add_random(folder: Path, name: str, *shape: int) -> None:
    edit_tensors(folder, lambda tensors: tensors | {name: (torch.randn(shape) / 4).bfloat16()})


def add_copies(folder: Path, original: str, *names: str) -> None:
    edit_tensors(folder, lambda tensors: tensors | dict.fromkeys(names, tensors[original]))


def t5_tied(folder: Path) -> Case:
    """As sparse a config as the first T5's. Both sides reach every bucket, and the source passes 512."""
    save_seq2seq(folder, T5Config(d_model=21, d_kv=5, num_heads=3, d_ff=23, num_layers=2, **COMMON))
    later = [
        "feed_forward_proj",
        "dense_act_fn",
        "is_gated_act",
        "scale_decoder_outputs",
        "tie_word_embeddings",
    ]
    edit_config(folder, **dict.fromkeys([*later, "num_decoder_layers", "relative_attention_max_distance"]))
    add_random(folder, "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight", 32, 3)
    return text_case(531, 135)


def flan_t5_resaved(folder: Path) -> Case:
    """transformers 5 saves a Flan-T5 as tied, though it has a head of its own."""
    shapes = {"d_model": 39, "d_kv": 11, "num_heads": 3, "d_ff": 45, "num_layers": 1, "num_decoder_layers": 2}
    buckets = {"relative_attention_num_buckets": 11, "relative_attention_max_distance": 17}
    unusual = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "layer_norm_epsilon": 1e-2}
    save_seq2seq(folder, T5Config(**shapes, **buckets, **unusual, **COMMON))
    add_random(folder, "lm_head.weight", VOCABULARY, 39)
    add_copies(folder, "shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
    return text_case(29, 41)


def bart_bare(folder: Path) -> Case:
    """Saved without its head, with fairseq's version marks, and with the table in the decoder alone."""
    config = BartConfig(d_model=21, max_position_embeddings=31, **ENCODER, **DECODER, **COMMON)
    save(folder, config, torch.bfloat16, kind=AutoModel)
    rename_tensors(folder, "shared", "decoder.embed_tokens")
    add_random(folder, "encoder.version", 1)
    return text_case(31, 31)


def marian_copies(folder: Path) -> Case:
    unusual = {"activation_function": "swish", "scale_embedding": True}
    save_seq2seq(
        folder,
        MarianConfig(d_model=18, max_position_embeddings=47, **ENCODER, **DECODER, **unusual, **COMMON),
    )
    add_random(folder, "final_logits_bias", 1, VOCABULARY)
    add_copies(
        folder,
        "model.shared.weight",
        "model.encoder.embed_tokens.weight",
        "model.decoder.embed_tokens.weight",
    )
    return text_case(47, 23)


def whisper_own_head(folder: Path) -> Case:
    """A batch of two. As in transformers, `scale_embedding` does nothing, and the stem always uses GELU."""
    lengths = {"num_mel_bins": 7, "max_source_positions": 19, "max_target_positions": 17}
    unusual = {"activation_function": "relu", "scale_embedding": True, "tie_word_embeddings": False}
    config = WhisperConfig(
        d_model=18, begin_suppress_tokens=None, **lengths, **ENCODER, **DECODER, **unusual, **COMMON
    )
    save(folder, config, torch.float16, kind=AutoModelForSpeechSeq2Seq)
    return {
        "input_features": torch.randn(2, 7, 38),
        "decoder_input_ids": random_ids(34, VOCABULARY).view(2, 17),
    }


def bert_pretraining(folder: Path) -> Case:
    """Laid out as Google's own files are: a prefix, gamma and beta, and heads that go unused."""
    shapes = {"hidden_size": 21, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 23}
    config = BertConfig(
        vocab_size=VOCABULARY, max_position_embeddings=43, type_vocab_size=3, layer_norm_eps=1e-2, **shapes
    )
    save(folder, config, kind=AutoModelForPreTraining)
    rename_tensors(folder, "LayerNorm.weight", "LayerNorm.gamma")
    rename_tensors(folder, "LayerNorm.bias", "LayerNorm.beta")
    edit_tensors(folder, lambda tensors: tensors | {"bert.embeddings.position_ids": torch.arange(43)[None]})
    ids = random_ids(29, VOCABULARY)[None]
    return {"input_ids": ids, "token_type_ids": torch.zeros_like(ids), "attention_mask": torch.ones_like(ids)}


def write_overflow(fixtures: Path) -> None:
    """The Flan-T5 with MLPs whose inner values and outputs pass the largest f16."""
    model, case = load(fixtures / flan_t5_resaved.__name__, AutoModelForSeq2SeqLM), text_case(29, 41)
    peaks = []
    for name, module in model.named_modules():
        if name.endswith("DenseReluDense"):
            module.wi_1.weight *= OVERFLOW_GAIN
            module.wo.register_forward_hook(
                lambda _, given, output: peaks.extend([given[0].abs().max(), output.abs().max()])
            )
    logits = model(**case).logits
    assert min(peaks) >= 70_000, peaks
    save_file(case | {"logits": logits}, fixtures / "flan_t5_overflow.safetensors")
    save_file(rounded_by_precision(model, case), fixtures / "flan_t5_overflow_rounded.safetensors")


def write_encoders(fixtures: Path) -> None:
    kinds = dict.fromkeys([t5_tied, flan_t5_resaved, bart_bare, marian_copies], AutoModelForSeq2SeqLM)
    for write, kind in (
        kinds | {whisper_own_head: AutoModelForSpeechSeq2Seq, bert_pretraining: AutoModel}
    ).items():
        folder = fixtures / write.__name__
        case = write(folder)
        port = "last_hidden_state" if kind is AutoModel else "logits"
        save_file(case | {port: load(folder, kind)(**case)[port]}, folder.with_suffix(".safetensors"))
    write_overflow(fixtures)
