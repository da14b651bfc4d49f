"""Mean KL divergence of quantised models from the unquantised one, for Tenon and llama.cpp.

Both score the same tokens at the same positions: the second half of each window of 512.
"""

import argparse
import hashlib
import json
import re
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

from engines import Tenon, add_common_options, tenon_from
from files import gguf_path, make_ggufs
from huggingface_hub import snapshot_download
from process import progress, run
from report import markdown, megabytes, verdict

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
WINDOW = 512
PEER_KINDS = ["Q8_0", "Q4_0", "Q4_K_M"]
INT8_ALLOWANCE = 0.002
# Unquantised, the two engines differ by rounding alone. More means another model or other tokens.
PERPLEXITY_AGREEMENT = 1e-3


@dataclass(frozen=True)
class Score:
    perplexity: float
    kl: float
    size: int


def figure(pattern: str, text: str) -> float:
    found = re.search(pattern + r"\s*([-+.\de]+)", text)
    if found is None:
        sys.exit(f"{text[-2000:]}\nerror: llama-perplexity printed nothing like {pattern}")
    return float(found[1])


def ids_in(base: Path) -> tuple[int, ...]:
    """The tokens at the head of llama-perplexity's file of logits."""
    with base.open("rb") as file:
        mark, window, _, windows = struct.unpack("<8s3i", file.read(20))
        if mark != b"_logits_":
            sys.exit(f"error: {base} is not a file of llama-perplexity's logits")
        return struct.unpack(f"<{window * windows}i", file.read(4 * window * windows))


def score_peer(checkpoint: Path, ids_file: Path, options: argparse.Namespace) -> dict[str, Score]:
    """Also writes the ids that llama.cpp made of the text."""
    folder, base = ids_file.parent, ids_file.with_suffix(".logits")
    make_ggufs(checkpoint, folder, ["F32", *PEER_KINDS], options.llama / "llama-quantize")

    def perplexity(kind: str, *flags: object) -> str:
        progress(f"llama.cpp {kind}")
        command = [options.llama / "llama-perplexity", "-m", gguf_path(folder, kind), "-t", options.threads]
        finished = run([*command, "-c", WINDOW, "-b", WINDOW, "--kl-divergence-base", base, *flags])
        return finished.output + finished.log

    def size(kind: str) -> int:
        return gguf_path(folder, kind).stat().st_size

    try:
        unrounded = ["-fa", "off", "-ctk", "f32", "-ctv", "f32"]
        text = perplexity("F32", "-f", options.text, "--no-escape", "--chunks", options.chunks, *unrounded)
        scores = {"F32": Score(figure("Final estimate: PPL =", text), 0, size("F32"))}
        ids_file.write_text(" ".join(map(str, ids_in(base))))
        for kind in PEER_KINDS:
            text = perplexity(kind, "--kl-divergence", "-fa", "on")
            scores[kind] = Score(figure(r"Mean PPL\(Q\) +:", text), figure("Mean +KLD:", text), size(kind))
        return scores
    finally:
        base.unlink(missing_ok=True)  # 25 MB a window.


def kept_peer_scores(checkpoint: Path, ids_file: Path, options: argparse.Namespace) -> dict[str, Score]:
    kept = ids_file.with_suffix(".json")
    if not kept.exists():
        kept.write_text(json.dumps(score_peer(checkpoint, ids_file, options), default=vars))
    return {kind: Score(**fields) for kind, fields in json.loads(kept.read_text()).items()}


def score_tenon(tenon: Tenon, checkpoint: Path, ids_file: Path, precision: str) -> Score:
    progress(f"Tenon {precision}")
    windows = ["--ids-file", ids_file, "--window", WINDOW, "--skip", WINDOW // 2]
    result, _ = tenon.call("score", checkpoint, *windows, "--precision", precision)
    return Score(result["perplexity"], result.get("kl") or 0, result["weights_bytes"])


def bars(precision: str, score: Score, peer: dict[str, Score]) -> dict[str, bool]:
    if precision == "exact":
        return {
            "F32's perplexity": abs(score.perplexity / peer["F32"].perplexity - 1) <= PERPLEXITY_AGREEMENT
        }
    if precision == "int8":
        return {f"Q8_0's KL or {INT8_ALLOWANCE}": score.kl <= max(peer["Q8_0"].kl, INT8_ALLOWANCE)}
    return {
        "Q4_0's KL": score.kl <= peer["Q4_0"].kl,
        "Q4_0's size": score.size <= peer["Q4_0"].size,
        "Q4_K_M's KL (an aim)": score.kl <= peer["Q4_K_M"].kl,
    }


def rows_for(model: str, options: argparse.Namespace) -> list[list[str]]:
    progress(model)
    checkpoint = Path(model)
    if not checkpoint.is_dir():
        patterns = ["*.json", "merges.txt", "model*.safetensors"]
        checkpoint = Path(snapshot_download(model, allow_patterns=patterns, ignore_patterns=["*/*"]))
    name = Path(model).resolve().name
    inputs = f"{options.llama.resolve()} {options.chunks} ".encode() + options.text.read_bytes()
    ids_file = options.work / name / f"{hashlib.sha256(inputs).hexdigest()[:16]}.ids"
    peer = kept_peer_scores(checkpoint, ids_file, options)

    def row(engine: str, score: Score, notes: str = "") -> list[str]:
        return [name, engine, megabytes(score.size, 1), f"{score.perplexity:.4f}", f"{score.kl:.5f}", notes]

    rows = [row(f"llama.cpp {kind}", score) for kind, score in peer.items()]
    for precision in options.precisions:
        score = score_tenon(tenon_from(options), checkpoint, ids_file, precision)
        notes = "; ".join(f"{bar}: {verdict(met)}" for bar, met in bars(precision, score, peer).items())
        rows.append(row(f"Tenon {precision}", score, notes))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument(
        "--llama", type=Path, required=True, help="folder of llama-perplexity, llama-quantize"
    )
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--chunks", type=int, default=16, help="windows to score (default: 16)")
    parser.add_argument("--models", nargs="+", default=MODELS, help="Hugging Face ids or folders")
    precisions = ["exact", "int8", "int4"]
    parser.add_argument("--precisions", nargs="*", choices=precisions, default=precisions)
    options = parser.parse_args()
    if not options.text.is_file():
        parser.error(f"there is no file {options.text}")
    rows = [row for model in options.models for row in rows_for(model, options)]
    print(markdown(["Model", "Engine", "MB", "Perplexity", "Mean KL", "Bars"], rows))


if __name__ == "__main__":
    main()
