"""Tiny seeded checkpoints of each family. Extents are odd, so that every kernel has a tail."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig

TOKENS = 70
Rounding = Callable[[Tensor], Tensor]


def random_ids(count: int, vocabulary: int) -> Tensor:
    return torch.randint(vocabulary, [count], generator=torch.Generator().manual_seed(count))


def load(folder: Path) -> Any:
    """The checkpoint as transformers reads it from disk, computing in f32 whatever the file holds."""
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def save(folder: Path, config: Any, dtype: torch.dtype = torch.float32, shard: str = "1GB") -> Path:
    """transformers starts gains at 1, biases at 0 and scores near 0, which would hide most faults."""
    config.bos_token_id, config.eos_token_id = 1, 2
    model = AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
    torch.manual_seed(0)
    for name, value in model.named_parameters():
        if value.dim() == 2:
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


def gpt2(**rest: Any) -> Any:
    return GPT2Config(vocab_size=131, n_positions=TOKENS, n_layer=2, **rest)


def gpt2_prefixed_untied(folder: Path) -> None:
    unusual = {"activation_function": "relu", "scale_attn_weights": False, "layer_norm_epsilon": 1e-2}
    save(folder, gpt2(n_embd=35, n_head=5, n_inner=59, tie_word_embeddings=False, **unusual))


def gpt2_bare_with_masks(folder: Path) -> None:
    """Laid out as OpenAI's own files are."""
    file = save(folder, gpt2(n_embd=33, n_head=3)) / "model.safetensors"
    tensors = {name.removeprefix("transformer."): value.clone() for name, value in load_file(file).items()}
    for layer in range(2):
        tensors[f"h.{layer}.attn.bias"] = torch.ones(1, 1, TOKENS, TOKENS, dtype=torch.bool).tril()
        tensors[f"h.{layer}.attn.masked_bias"] = torch.tensor(-1e4)
    save_file(tensors, file, {"format": "pt"})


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
        step = (largest - least) / 15
        runs.append(((run - least) / step).round() * step + least)
    return torch.cat(runs, dim=-1)


def rounded_logits(folder: Path, ids: Tensor, weights: Rounding, inputs: Rounding) -> Any:
    """What plain rounding to nearest costs: of each matrix, of its inputs, and of keys and values to bf16."""
    model = load(folder)
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            module.weight.copy_(weights(module.weight))
        if isinstance(module, nn.Linear):
            module.register_forward_pre_hook(lambda _, given: inputs(given[0]))
        if name.endswith(("k_proj", "v_proj")):
            module.register_forward_hook(lambda _module, _given, output: to_bf16(output))
    return model(ids).logits


def write_checkpoints(fixtures: Path) -> None:
    ids = random_ids(TOKENS, 131)[None]
    llamas = [llama_f32_sharded, llama_f16_tied, llama_bf16_own_head]
    for write in [*llamas, gpt2_prefixed_untied, gpt2_bare_with_masks]:
        folder = fixtures / write.__name__
        write(folder)
        save_file({"input_ids": ids, "logits": load(folder)(ids).logits}, folder.with_suffix(".safetensors"))

    folder = fixtures / llama_f32_sharded.__name__
    roundings = {"bf16": (to_bf16, to_bf16), "int8": (to_int8, to_int8), "int4": (to_int4, to_int8)}
    rounded = {name: rounded_logits(folder, ids, *pair) for name, pair in roundings.items()}
    save_file(rounded, fixtures / f"{folder.name}_rounded.safetensors")
