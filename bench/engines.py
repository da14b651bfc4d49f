"""Runs Tenon, or a peer's llama-bench, on a row."""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from files import gguf_path, shape_folder
from process import Finished, run
from table import PEER_KINDS, Row

BUILD = Path(__file__).resolve().parents[1] / "build"
# llama.cpp logs from a thread that may not get to write before so short a run ends.
PROBES = 20


@dataclass(frozen=True)
class Timing:
    rates: list[float]
    """Tokens a second in each run after the first, which faults pages in."""
    peak_bytes: int


@dataclass(frozen=True)
class Tenon:
    program: Path
    compiler: str | None
    target: str
    threads: int

    def run(self, *words: object, threads: int | None = None) -> Finished:
        flags = ["--target", self.target, "--threads", threads or self.threads, "--json"]
        return run([self.program, *words, *flags], {"TENON_CXX": self.compiler} if self.compiler else {})

    def call(self, *words: object, threads: int | None = None) -> tuple[dict[str, Any], int]:
        """The command's result and its peak memory."""
        finished = self.run(*words, threads=threads)
        return json.loads(finished.output), finished.peak_bytes

    def timed(self, *words: object) -> tuple[float, list[dict[str, Any]]]:
        """The command's seconds from when the model is loaded, and its results."""
        finished = self.run(*words)
        ((count, rate),) = re.findall(r"^(\d+) \w+ in [\d.]+ s, ([\d.]+) ", finished.log, re.MULTILINE)
        return int(count) / float(rate), json.loads("[" + finished.output.replace("}\n{", "},{") + "]")

    def bench(self, row: Row, work: Path, *flags: object) -> tuple[dict[str, Any], int]:
        model = (
            [row.model, "-D", f"LAYERS={row.sizes.layers}"] if row.twin else [shape_folder(work, row.sizes)]
        )
        settings = ["--random-weights", 1, "--precision", row.precision, "--context", row.context]
        return self.call("bench", *model, *settings, *flags, threads=row.threads)

    def prepare(self, row: Row, work: Path) -> dict[str, Any]:
        """Compiles and packs, so that neither counts towards a later peak. Returns the model's sizes."""
        return self.bench(row, work, "--prefill", 0, "--decode", 1, "--repeats", 1)[0]

    def time(self, row: Row, work: Path) -> Timing:
        sizes = ["--prefill", row.prefill, "--decode", row.decode, "--depth", row.depth, "--batch", row.batch]
        result, peak_bytes = self.bench(row, work, *sizes, "--repeats", row.repeats)
        return Timing(result[f"{row.phase}_runs"], peak_bytes)


class Peer:
    def __init__(self, program: Path, threads: int) -> None:
        self.program = program
        self.threads = threads
        self.is_ik = "--run-time-repack" in run([program, "--help"]).output

    def features(self, model: Path) -> list[str]:
        """The vector instructions that the peer says it was built for."""
        if self.is_ik:
            log = run([self.program, "-m", model, "-p", 1, "-n", 0, "-r", 1, "-fa", 0, "-v"]).log
            if "HAVE_FANCY_SIMD is defined" in log:  # Its name for these two.
                return ["AVX512", "AVX512_VNNI"]
        # llama-bench does not list them. This program does, and then finds nothing to score.
        sibling = self.program.with_name("llama-perplexity")
        if not sibling.exists():
            sys.exit(f"error: cannot tell whether {self.program} uses AVX\n  build {sibling} too")
        for _ in range(PROBES):
            finished = run([sibling, "-m", model, "--kl-divergence", "--no-warmup"])
            if line := re.search(r"system_info.*", finished.output + finished.log):
                return re.findall(r"\b(AVX\w*|NEON) = 1", line[0])
        sys.exit(f"error: {sibling} does not report its instructions")

    def time_batch(self, row: Row, model: Path) -> Timing:
        """llama-bench has one sequence. This program prints a line of its table for each run."""
        sizes = ["-npp", 1, "-ntg", row.decode, "-npl", ",".join([str(row.batch)] * (row.repeats + 1))]
        own = ["-rtr", "-thp"] if self.is_ik else ["-ngl", 0]
        program = self.program.with_name("llama-batched-bench")
        finished = run(
            [
                program,
                "-m",
                model,
                "-c",
                row.context * row.batch,
                "-fa",
                "on",
                "-t",
                self.threads,
                *sizes,
                *own,
            ]
        )
        lines = re.findall(r"^\|(?: +[\d.]+ \|){10}$", finished.output + finished.log, re.MULTILINE)
        return Timing([float(line.split("|")[8]) for line in lines[1:]], finished.peak_bytes)

    def time(self, row: Row, work: Path) -> Timing:
        model = gguf_path(shape_folder(work, row.sizes), PEER_KINDS[row.precision])
        if row.batch > 1:
            return self.time_batch(row, model)
        sizes: list[object] = ["-p", row.prefill, "-n", row.decode]
        if self.is_ik:
            if row.depth:
                sizes = ["-p", 0, "-n", 0, "-gp", f"{row.depth},{row.decode}"]
            own = ["-rtr", 1, "-thp", 1, "-w", 0]
        else:
            own = ["-d", row.depth, "-ngl", 0, "--no-warmup"]
        # The peers' own warm-up is often one token. A whole run, left out, is what Tenon gets.
        runs = ["-r", row.repeats + 1, "-t", row.threads or self.threads, "-fa", int(row.flash_attention)]
        finished = run([self.program, "-m", model, *sizes, *own, *runs, "-o", "json"])
        (result,) = json.loads(finished.output)
        tokens = row.prefill + row.decode
        return Timing([tokens * 1e9 / taken for taken in result["samples_ns"][1:]], finished.peak_bytes)


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tenon", type=Path, default=BUILD / "bin" / "tenon", help="the command")
    parser.add_argument("--tenon-cxx", help="the compiler of generated code")
    parser.add_argument("--target", default="native", help="Tenon's instruction set")
    parser.add_argument("--threads", type=int, default=2, help="(default: 2)")
    parser.add_argument("--work", type=Path, default=BUILD / "bench-work", help="where model files are kept")


def tenon_from(options: argparse.Namespace) -> Tenon:
    return Tenon(options.tenon, options.tenon_cxx, options.target, options.threads)
