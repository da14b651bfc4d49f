"""Times a first token, a rebuild after an edit, and quantising, beside llama.cpp where it does the same."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

from engines import Tenon, add_common_options, tenon_from
from files import gguf_path, shape_folder
from process import run
from report import markdown, verdict
from table import SHAPES

BENCH = Path(__file__).resolve().parent
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is"


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def row(label: str, own: float, peer: float | None, bar: float | None) -> list[str]:
    met = own <= min(limit for limit in (peer, bar) if limit is not None)
    return [label, f"{own:.3g}", f"{peer:.3g}" if peer else "", f"{bar or ''}", verdict(met)]


def first_token(tenon: Tenon, options: argparse.Namespace, _: Path) -> Iterator[list[str]]:
    def own() -> object:
        return tenon.run("run", MODEL, "--precision", "int8", "--prompt", PROMPT, "--max-tokens", 1)

    def peer() -> object:
        model = gguf_path(options.work / MODEL.partition("/")[2], "Q8_0")
        once = ["-p", PROMPT, "-n", 1, "-t", tenon.threads, "-no-cnv", "--no-warmup", "-fit", "off"]
        return run([options.llama / "llama-completion", "-m", model, *once])

    yield row("First token of 135M in int8, empty cache", seconds(own), None, 20)
    own_times, peer_times = zip(*((seconds(own), seconds(peer)) for _ in range(9)), strict=True)
    yield row("The same, warm", median(own_times), median(peer_times), 0.25)


def rebuild(tenon: Tenon, _: argparse.Namespace, scratch: Path) -> Iterator[list[str]]:
    source = Path(shutil.copy(BENCH.parent / "examples" / "first_model" / "tiny_lm.cpp", scratch))

    def own() -> object:
        return tenon.run("run", source, "--random-weights", 1, "--ids", 1, "--max-tokens", 1)

    own()
    source.write_text(source.read_text().replace("gelu(", "silu("))
    yield row("First token after editing a small declaration", seconds(own), None, 10)


def quantising(tenon: Tenon, options: argparse.Namespace, scratch: Path) -> Iterator[list[str]]:
    """Each engine reads a file of 16-bit weights that was just written, and so is in memory."""
    folder = shape_folder(scratch, replace(SHAPES["4096"], layers=options.layers))
    source = scratch / "source"
    run([sys.executable, BENCH / "write_gguf.py", folder, source])
    peer = seconds(
        lambda: run([options.llama / "llama-quantize", source, scratch / "out", "Q4_K_M", tenon.threads])
    )
    run([sys.executable, BENCH / "write_safetensors.py", folder, source])
    flags = ["--weights", source, "--precision", "int4", "-o", scratch / "generated"]
    own = seconds(lambda: tenon.run("gen", folder, *flags))
    yield row(f"Quantising {options.layers} layers of width 4096 to 4 bits", own, peer, None)


def main() -> None:
    parts = {part.__name__: part for part in (first_token, rebuild, quantising)}
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--llama", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument(
        "--layers", type=int, default=32, help="to quantise; 32 are 7B parameters and 22 GB of files"
    )
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    rows: list[list[str]] = []
    for name in options.only or parts:
        with tempfile.TemporaryDirectory(dir=options.work) as scratch:
            os.environ["TENON_CACHE"] = f"{scratch}/cache"
            rows += parts[name](tenon_from(options), options, Path(scratch))
    print(markdown(["Seconds", "Tenon", "llama.cpp", "Bar", "Result"], rows))


if __name__ == "__main__":
    main()
