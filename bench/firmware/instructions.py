"""Counts instructions, not cycles, under QEMU: a token of stories260K, and the int8 matrix-vector tile."""

import argparse
import json
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from cross import BOARDS, ROOT, Toolchain, generate, run, tell_own_story, tell_story
from safetensors.numpy import load_file

HERE = ROOT / "bench/firmware"
CONTEXT = 128
GROUP = 64
"""Inputs for each scale in runq.c: its default, and the most that this model allows."""
BARS = {"cortex-m4": 2.5, "cortex-m55": 6.0}
"""How many times fewer instructions a token must take than in runq.c."""
AGREEING_TOKENS = 12
WRAPPED = "fopen fread fseek ftell fclose open mmap malloc calloc fprintf fwrite exit"


def write_runq_checkpoint(checkpoint: Path, file: Path) -> None:
    """runq.c drops the inputs after the last whole group, so the MLP is padded with zeros."""
    config = json.loads((checkpoint / "config.json").read_text())
    tensors = load_file(checkpoint / "model.safetensors")
    width, layers, heads = config["hidden_size"], config["num_hidden_layers"], config["num_attention_heads"]
    padding = -config["intermediate_size"] % GROUP

    def each(name: str) -> list[Any]:
        return [tensors[f"model.layers.{layer}.{name}.weight"] for layer in range(layers)]

    def pairs_side_by_side(matrix: Any) -> Any:
        return matrix.reshape(-1, 2, width // heads // 2, width).swapaxes(1, 2)

    def quantised(matrix: Any) -> bytes:
        groups = matrix.reshape(-1, GROUP)
        scales = np.maximum(np.abs(groups).max(axis=1, keepdims=True), 1e-30) / np.float32(127)
        return bytes(
            np.round(groups / scales).astype(np.int8).tobytes() + scales.astype(np.float32).tobytes()
        )

    gains = [*each("input_layernorm"), *each("post_attention_layernorm"), tensors["model.norm.weight"]]
    matrices = [
        tensors["model.embed_tokens.weight"],
        *map(pairs_side_by_side, each("self_attn.q_proj") + each("self_attn.k_proj")),
        *each("self_attn.v_proj"),
        *each("self_attn.o_proj"),
        *(np.pad(matrix, ((0, padding), (0, 0))) for matrix in each("mlp.gate_proj")),
        *(np.pad(matrix, ((0, 0), (0, padding))) for matrix in each("mlp.down_proj")),
        *(np.pad(matrix, ((0, padding), (0, 0))) for matrix in each("mlp.up_proj")),
    ]
    extents = width, config["intermediate_size"] + padding, layers, heads, config["num_key_value_heads"]
    header = struct.pack("<4s8iBi", b"24ka", 2, *extents, config["vocab_size"], CONTEXT, 1, GROUP)
    file.write_bytes(b"".join([header.ljust(256, b"\0"), *map(bytes, gains), *map(quantised, matrices)]))


def compare_tokens(tools: Toolchain, model: Path, runq: Path | None) -> bool:
    story, size = tell_own_story(tools, model)
    print(f"  {size.code} bytes of code, {size.flash} of flash, {size.ram} of RAM and {story.stack} of stack")
    print(f"  a token: {story.instructions} instructions")
    if runq is None:
        return True
    joined = tools.folder / "runq.o"
    wraps = [f"--wrap={name}" for name in WRAPPED.split()]
    harness = tools.compile(HERE / "runq_story.c")
    run("arm-none-eabi-ld", "--relocatable", *wraps, runq, harness, "-o", joined)
    peer, _ = tell_story(tools, [joined, tools.embed(model / "runq.bin", "checkpoint")])
    if peer.ids[:AGREEING_TOKENS] != story.ids[:AGREEING_TOKENS]:
        sys.exit(f"error: {runq} tells another story: {peer.ids[:AGREEING_TOKENS]}")
    ratio, bar = peer.instructions / story.instructions, BARS.get(tools.target, 1.0)
    print(f"  runq.c: {peer.instructions}, {ratio:.2f} times as many; {verdict(ratio >= bar)} at {bar}")
    return ratio >= bar


def compare_tiles(tools: Toolchain, cmsis: Path | None) -> bool:
    program = tools.link([tools.compile(HERE / "tile.cpp"), *filter(None, [cmsis])])
    met = True
    for line in tools.execute(program).splitlines():
        inputs, outputs, own, *peer = map(int, line.split())
        against = f"; CMSIS-NN: {peer[0]}; {verdict(own <= peer[0])}" if peer else ""
        print(f"  {inputs} inputs, {outputs} outputs: {own}{against}")
        met = met and own <= min(peer, default=own)
    return met


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="the folder of stories260K")
    parser.add_argument("--target", choices=BOARDS, required=True)
    parser.add_argument("--runq", type=Path, help="the object of llama2.c's runq.c, built for the target")
    parser.add_argument("--cmsis", type=Path, help="the object that defines arm_nn_vec_mat_mult_t_s8")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        model = Path(work) / "model"
        generate(model, options.checkpoint, "--precision", "int8", "--context", CONTEXT, "--chunk", 1)
        write_runq_checkpoint(options.checkpoint, model / "runq.bin")
        tools = Toolchain(options.target, Path(work))
        print(options.target)
        results = [compare_tokens(tools, model, options.runq), compare_tiles(tools, options.cmsis)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")
