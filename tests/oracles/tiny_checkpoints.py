"""Tiny seeded checkpoints of the decoder families. Extents are odd, so that every kernel has a tail."""

import copy
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import (
    AutoModelForCausalLM,
    GPT2Config,
    LlamaConfig,
    MistralConfig,
    Qwen2Config,
    Qwen3Config,
)

TOKENS = 70
Rounding = Callable[[Tensor], Tensor]


def random_ids(count: int, vocabulary: int) -> Tensor:
    return torch.randint(vocabulary, [count], generator=torch.Generator().manual_seed(count))


def load(folder: Path, kind: Any = AutoModelForCausalLM) -> Any:
    """The checkpoint as transformers reads it from disk, computing in f32 whatever the file holds."""
    return kind.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def save(
    folder: Path,
    config: Any,
    dtype: torch.dtype = torch.float32,
    shard: str = "1GB",
    kind: Any = AutoModelForCausalLM,
) -> Path:
    """transformers starts gains at 1, biases at 0 and scores near 0, which would hide most faults."""
    config.bos_token_id, config.eos_token_id = 1, 2
    model = kind.from_config(config)
    torch.manual_seed(0)
    for name, value in model.named_parameters():
        if value.dim() >= 2:
            value.normal_(0, config.hidden_size**-0.5)
        else:
            value.normal_(0 if name.endswith("bias") else 1, 0.25)
    shutil.rmtree(folder, ignore_errors=True)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    return folder


def edit_config(folder: Path, **changes: Any) -> None:
    """A change to None removes the key."""
    config = json.loads((folder / "config.json").read_text()) | changes
    kept = {key: value for key, value in config.items() if key not in changes or value is not None}
    (folder / "config.json").write_text(json.dumps(kept, indent=2, sort_keys=True) + "\n")


def edit_tensors(folder: Path, edit: Callable[[dict[str, Tensor]], dict[str, Tensor]]) -> None:
    file = folder / "model.safetensors"
    save_file({name: value.clone() for name, value in edit(load_file(file)).items()}, file, {"format": "pt"})


def rename_tensors(folder: Path, old: str, new: str) -> None:
    edit_tensors(folder, lambda tensors: {name.replace(old, new): value for name, value in tensors.items()})


def llama(width: int, heads: int, **rest: Any) -> Any:
    common = {"vocab_size": 131, "num_hidden_layers": 2, "max_position_embeddings": 96}
    return LlamaConfig(hidden_size=width, num_attention_heads=heads, **(common | rest))


def llama_f32_sharded(folder: Path) -> None:
    # The 7 wavelengths go from 6 to 1293 tokens: llama3 keeps the first, blends two and scales the rest.
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0}
    rope |= {"original_max_position_embeddings": 48, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    shapes = {"num_key_value_heads": 2, "head_dim": 14, "intermediate_size": 101}
    config = llama(78, 6, **shapes, attention_bias=True, mlp_bias=True, rope_parameters=rope)
    save(folder, config, shard="200KB")


def llama_f16_tied(folder: Path) -> None:
    config = llama(
        30, 3, intermediate_size=53, tie_word_embeddings=True, rms_norm_eps=1e-2, hidden_act="gelu"
    )
    save(folder, config, torch.float16)
    older = {"rope_theta": 300.0, "rope_scaling": {"type": "linear", "factor": 2.5}}
    edit_config(folder, rope_parameters=None, head_dim=None, num_key_value_heads=None, **older)


def llama_bf16_own_head(folder: Path) -> None:
    """The config says tied, but the file holds a head. Keys that have defaults are left out."""
    save(
        folder, llama(50, 5, num_key_value_heads=1, intermediate_size=67, num_hidden_layers=3), torch.bfloat16
    )
    defaults = ["rope_parameters", "rms_norm_eps", "hidden_act", "attention_bias", "mlp_bias", "head_dim"]
    edit_config(folder, tie_word_embeddings=True, **dict.fromkeys(defaults))


def relative(kind: Any, **rest: Any) -> Any:
    shapes = {"vocab_size": 37, "hidden_size": 30, "intermediate_size": 23, "max_position_embeddings": 96}
    return kind(**shapes, num_attention_heads=3, num_key_value_heads=1, sliding_window=9, **rest)


def mistral_bare_window(folder: Path) -> None:
    """Saved without its head, so that names have no prefix."""
    save(folder, relative(MistralConfig, num_hidden_layers=2, tie_word_embeddings=True), torch.bfloat16)
    rename_tensors(folder, "model.", "")


def qwen2_late_window(folder: Path) -> None:
    """Of the 5 pairs, YaRN keeps one, blends two and scales two."""
    config = relative(Qwen2Config, num_hidden_layers=5, use_sliding_window=True, max_window_layers=2)
    yarn = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 240}
    save(folder, config, torch.bfloat16)
    edit_config(folder, layer_types=None, rope_parameters=None, rope_theta=1000.0, rope_scaling=yarn)


def qwen3_alternating(folder: Path) -> None:
    """Its one table is stored as the head, and none of YaRN's settings is the default."""
    yarn = {"rope_type": "yarn", "rope_theta": 200.0, "factor": 3.0, "original_max_position_embeddings": 32}
    yarn |= {"beta_fast": 3.0, "beta_slow": 0.5, "truncate": False, "mscale": 2.0, "mscale_all_dim": 0.5}
    kinds = {"use_sliding_window": True, "layer_types": ["sliding_attention", "full_attention"] * 2}
    unusual = {"head_dim": 14, "attention_bias": True, "tie_word_embeddings": True, "rope_parameters": yarn}
    save(folder, relative(Qwen3Config, num_hidden_layers=4, **kinds, **unusual), torch.bfloat16)
    rename_tensors(folder, "model.embed_tokens", "lm_head")


def gpt2(**rest: Any) -> Any:
    return GPT2Config(vocab_size=131, n_positions=TOKENS, n_layer=2, **rest)


def gpt2_prefixed_untied(folder: Path) -> None:
    unusual = {"activation_function": "relu", "scale_attn_weights": False, "layer_norm_epsilon": 1e-2}
    save(folder, gpt2(n_embd=35, n_head=5, n_inner=59, tie_word_embeddings=False, **unusual))


def gpt2_bare_with_masks(folder: Path) -> None:
    """Laid out as OpenAI's own files are."""
    save(folder, gpt2(n_embd=33, n_head=3))
    rename_tensors(folder, "transformer.", "")
    buffers = {
        "bias": torch.ones(1, 1, TOKENS, TOKENS, dtype=torch.bool).tril(),
        "masked_bias": torch.tensor(-1e4),
    }
    masks = {f"h.{layer}.attn.{name}": value for layer in range(2) for name, value in buffers.items()}
    edit_tensors(folder, lambda tensors: tensors | masks)


def to_bf16(x: Tensor) -> Tensor:
    return x.bfloat16().float()


def to_int8(x: Tensor) -> Tensor:
    """A scale for each row."""
    step = x.abs().amax(dim=-1, keepdim=True) / 127
    return (x / step).round() * step


def to_int4(x: Tensor) -> Tensor:
    """16 levels from the least to the largest of each 32 inputs."""
    runs = []
    for run in x.split(32, dim=-1):  # type: ignore[no-untyped-call]
        least, largest = run.aminmax(dim=-1, keepdim=True)
        step = ((largest - least) / 15).clamp_min(1e-30)  # A run may be one input.
        runs.append(((run - least) / step).round() * step + least)
    return torch.cat(runs, dim=-1)


def rounded_logits(model: Any, case: dict[str, Tensor], weights: Rounding, inputs: Rounding) -> Any:
    """What plain rounding to nearest costs: of each matrix, of its inputs, and of keys and values to bf16."""
    model = copy.deepcopy(model)
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            module.weight.copy_(weights(module.weight))
        if isinstance(module, nn.Linear):
            module.register_forward_pre_hook(lambda _, given: inputs(given[0]))
        if name.endswith(("k_proj", "v_proj", ".k", ".v")):
            module.register_forward_hook(lambda _module, _given, output: to_bf16(output))
    return model(**case).logits


def rounded_by_precision(model: Any, case: dict[str, Tensor]) -> dict[str, Tensor]:
    roundings = {"bf16": (to_bf16, to_bf16), "int8": (to_int8, to_int8), "int4": (to_int4, to_int8)}
    return {name: rounded_logits(model, case, *pair) for name, pair in roundings.items()}


def write_decoders(fixtures: Path) -> None:
    llamas = [llama_f32_sharded, llama_f16_tied, llama_bf16_own_head]
    relatives = [mistral_bare_window, qwen2_late_window, qwen3_alternating]
    for write in [*llamas, *relatives, gpt2_prefixed_untied, gpt2_bare_with_masks]:
        folder = fixtures / write.__name__
        write(folder)
        model = load(folder)
        ids = random_ids(TOKENS, model.config.vocab_size)[None]
        save_file({"input_ids": ids, "logits": model(ids).logits}, folder.with_suffix(".safetensors"))

    folder = fixtures / llama_f32_sharded.__name__
    rounded = rounded_by_precision(load(folder), {"input_ids": random_ids(TOKENS, 131)[None]})
    save_file(rounded, fixtures / f"{folder.name}_rounded.safetensors")
