"""Writes a folder's Llama or GPT-2 model as an unquantised GGUF file.

A folder that holds only a config.json gets random weights and no vocabulary.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from shapes import Shape

Config = dict[str, Any]
Tensors = Iterator[tuple[str, NDArray[Any]]]


def random_tensors(shape: Shape) -> Tensors:
    """Matrices of one size are one array, so that 7B parameters fit in memory."""
    generator = np.random.default_rng(1)
    made: dict[tuple[int, ...], NDArray[Any]] = {}
    for name, extents in shape.tensors().items():
        if len(extents) == 1:
            made[extents] = np.ones(extents, np.float32)
        elif extents not in made:
            made[extents] = ((generator.random(extents, np.float32) - 0.5) * extents[1] ** -0.5).astype(
                np.float16
            )
        yield name, made[extents]


def stored_tensors(folder: Path) -> Tensors:
    from safetensors.torch import load_file  # NumPy has no bf16.

    for file in sorted(folder.glob("*.safetensors")):
        for name, tensor in load_file(file).items():
            yield name, tensor.float().numpy()


def convert_llama(writer: gguf.GGUFWriter, config: Config, tensors: Tensors) -> Tensors:
    shape = Shape.from_config(config)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.mlp_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_rope_dimension_count(shape.head_width)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    for name, values in tensors:
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates feature i with i + half; llama.cpp rotates neighbours.
            halves = values.reshape(-1, 2, shape.head_width // 2, shape.width)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        yield name, values


def convert_gpt2(writer: gguf.GGUFWriter, config: Config, tensors: Tensors) -> Tensors:
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(config.get("n_inner") or 4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    for name, values in tensors:
        if name.endswith((".attn.bias", ".attn.masked_bias")):  # Causal masks.
            continue
        inputs_first = name.endswith(("c_attn.weight", "c_proj.weight", "c_fc.weight"))
        yield name, np.ascontiguousarray(values.T) if inputs_first else values


# For each model type: its architecture, its converter, its key for depth, and llama.cpp's word splitter.
FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, convert_llama, "num_hidden_layers", "smollm"),
    "gpt2": (gguf.MODEL_ARCH.GPT2, convert_gpt2, "n_layer", "gpt-2"),
}


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, splitter: str) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    # llama-perplexity would overwrite each window's first token with it, unknown to Tenon.
    writer.add_add_bos_token(False)


def write(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    architecture, convert, layers_key, splitter = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_block_count(config[layers_key])
    if any(folder.glob("*.safetensors")):
        tensors = stored_tensors(folder)
        add_vocabulary(writer, folder, splitter)
    else:
        tensors = random_tensors(Shape.from_config(config))
        writer.add_tokenizer_model("no_vocab")
    names = gguf.get_tensor_name_map(architecture, config[layers_key])
    for name, values in convert(writer, config, tensors):
        renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if renamed is None:
            raise SystemExit(f"error: llama.cpp has no name for the tensor {name}")
        writer.add_tensor(renamed, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    write(**vars(parser.parse_args()))
