"""What a batch gains, and what sliding and the int8 cache cost in accuracy."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from engines import Tenon, add_common_options, tenon_from
from report import markdown, rate, verdict
from table import Row

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROUNDS = 5
BATCH_BAR = 4.5
CAPACITY = 512


def batch_table(tenon: Tenon, work: Path) -> str:
    rows = [Row("4096", "int4", BATCH_BAR, decode=16, repeats=1, batch=batch) for batch in (1, 8)]
    rounds = [[tenon.time(row, work).rates[0] for row in rows] for _ in range(ROUNDS)]
    ratio = median(eight / one for one, eight in rounds)
    rates = [rate(median(column)) for column in zip(*rounds, strict=True)]
    cells = [rows[0].label, *rates, f"{ratio:.2f}x", f"{BATCH_BAR}x", verdict(ratio >= BATCH_BAR)]
    return markdown(["Tokens a second", "Alone", "Batch of 8", "Ratio", "Bar", "Result"], [cells])


def accuracy_tables(tenon: Tenon, work: Path, text: str) -> Iterator[str]:
    source = work / "text.txt"
    source.write_text(text)
    ids = tenon.call("tokenize", MODEL, "--prompt-file", source)[0]["ids"]

    def score(contexts: range, *flags: object) -> list[str]:
        source.write_text(" ".join(map(str, ids[contexts.start * CAPACITY : contexts.stop * CAPACITY])))
        result = tenon.call("score", MODEL, "--ids-file", source, "--context", CAPACITY, *flags)[0]
        return [f"{result['perplexity']:.2f}", f"{result['kl']:.4f}"]

    def slid(first: int, last: int, sinks: int) -> str:
        return score(range(first, last), f"--slide={sinks}", "--skip", (last - first - 1) * CAPACITY)[0]

    # A row scores the same tokens three ways. A start one context earlier shows how hard those tokens are.
    rows = [[str(last), slid(0, last, 4), slid(last - 2, last, 4), slid(0, last, 0)] for last in (3, 7, 11)]
    yield markdown([f"Perplexity of the nth {CAPACITY} tokens", "4 sinks", "Recent start", "No sinks"], rows)
    ways = ["--int8-cache", "--precision=int8", "--precision=int8 --int8-cache"]
    yield markdown(["", "Perplexity", "KL"], [[way, *score(range(4), *way.split())] for way in ways])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument(
        "--text", type=Path, help="English prose; with it, accuracy is measured and not speed"
    )
    options = parser.parse_args()
    tenon = tenon_from(options)
    options.work.mkdir(parents=True, exist_ok=True)
    if options.text:
        text = re.sub(r"\s+", " ", options.text.read_text(errors="replace"))
        print(*accuracy_tables(tenon, options.work, text), sep="\n\n")
    else:
        print(batch_table(tenon, options.work))


if __name__ == "__main__":
    main()
