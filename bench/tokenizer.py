"""Times Tenon's tokenizers against the `tokenizers` library: 1 MB of text, one thread, turn about.

Exits with status 1 if Tenon is not twice as fast on prose, or if the ids differ.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[1]
BAR = 2.0
TEXT_BYTES = 1_000_000
MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google/flan-t5-small",
    "sentence-transformers/all-MiniLM-L6-v2",
]


def a_megabyte_of(text: str) -> str:
    data = text.encode()
    return (data * (TEXT_BYTES // len(data) + 1))[:TEXT_BYTES].decode(errors="ignore")


def compare(ask: Callable[[object], Any], peer: Any, text: str, runs: int) -> tuple[float, float]:
    """The median seconds of Tenon and of the peer, by its fastest call, which tracks no offsets."""
    ours, theirs = [], []
    for _ in range(runs):
        answer = ask({"text": text})
        ours.append(answer["seconds"])
        start = time.perf_counter()
        [encoding] = peer.encode_batch_fast([text])
        theirs.append(time.perf_counter() - start)
        if encoding.ids != answer["ids"]:
            sys.exit("error: the ids differ")
    return statistics.median(ours), statistics.median(theirs)


def measure(model: str, driver: Path, prose: str, runs: int) -> float:
    """Prints the model's row, and returns how many times faster Tenon is on prose."""
    folder = Path(
        model if Path(model).is_dir() else snapshot_download(model, allow_patterns="tokenizer*.json")
    )
    peer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    peer.no_truncation()
    peer.no_padding()
    with subprocess.Popen(
        [driver, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def ask(request: object) -> Any:
            assert child.stdin and child.stdout
            print(json.dumps(request), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        load = statistics.median(ask({"load": True})["seconds"] for _ in range(runs))
        texts = [prose, "".join(filter(str.isalpha, prose))]
        times = [compare(ask, peer, a_megabyte_of(text), runs) for text in texts]
    cells = [f"{ours * 1e3:.0f} / {theirs * 1e3:.0f} ms, {theirs / ours:.1f}x" for ours, theirs in times]
    print(f"| {Path(model).name} | {load * 1e3:.0f} ms | {' | '.join(cells)} |", flush=True)
    return times[0][1] / times[0][0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="UTF-8 prose, which is repeated or cut to 1 MB")
    parser.add_argument("models", nargs="*", default=MODELS, help="hub ids or folders")
    parser.add_argument("--driver", type=Path, default=ROOT / "build/bin/text_driver")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    prose = arguments.text.read_text(encoding="utf-8-sig")
    print("| Tokenizer | Load | Prose: Tenon / `tokenizers` | Its letters alone, as one word |")
    print("|---|---|---|---|")
    ratios = [measure(model, arguments.driver, prose, arguments.runs) for model in arguments.models]
    return 0 if min(ratios) >= BAR else 1


if __name__ == "__main__":
    sys.exit(main())
