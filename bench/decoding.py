"""What prompt lookup gains and what beams cost, on a real model. Exits with 1 if a row misses its bar."""

import argparse
import sys
from dataclasses import dataclass

from engines import Tenon, add_common_options, tenon_from
from report import markdown, rate, verdict

FUNCTION = """def merge_ranges(ranges):
    ordered = sorted(ranges, key=lambda pair: pair[0])
    merged = []
    for start, end in ordered:
        if merged and start <= merged[-1][1]:
            previous_start, previous_end = merged[-1]
            merged[-1] = (previous_start, max(previous_end, end))
        else:
            merged.append((start, end))
    total = sum(end - start for start, end in merged)
    print(f"{len(merged)} ranges cover {total} units")
    return merged, total
"""
EDIT = f"Rename this function to join_ranges, and change nothing else.\n\n```python\n{FUNCTION}```"
NOTICE = (
    "The libary will be closed on Monday while the heating is repaired. Books that are due on that day may "
    "be returned on Tuesday without a fine. The reading group will meet in the town hall instead, at the "
    "usual time of seven in the evening. Members who have reserved a study room will recieve a message with "
    "a new date. The children's story hour moves to Wednesday morning, and parents are asked to bring a "
    "cushion for each child. We are sorry for the trouble, and we thank you for your patience."
)
REPEAT = f"Repeat the following text exactly, word for word:\n\n{NOTICE}"
STORY = "Write a long story about a lighthouse keeper."
LONG = ("--min-tokens", "200", "--max-tokens", "200")


@dataclass(frozen=True)
class Row:
    label: str
    prompt: str
    common: tuple[str, ...]
    feature: tuple[str, ...]
    bar: float | None
    """The least share of plain decoding's speed."""


ROWS = [
    Row("Lookup, repeating a text", REPEAT, ("--max-tokens", "130"), ("--lookup",), 2),
    # The default model answers mostly in words of its own, so this shows what partial quoting gives.
    Row("Lookup, rewriting code", EDIT, ("--max-tokens", "130"), ("--lookup",), None),
    # No run of three tokens comes twice, so every guess that follows a matching pair is wrong.
    Row("Lookup, no guess holds", STORY, (*LONG, "--no-repeat-ngram", "3"), ("--lookup",), 1 / 1.03),
    Row("Beam 4", STORY, LONG, ("--beams", "4"), 1 / 1.6),
]


def measure(tenon: Tenon, model: list[str], row: Row, feature: tuple[str, ...]) -> tuple[float, list[int]]:
    """New tokens a second, the prompt's time included, and those tokens."""
    prompt = ["--temperature", 0, "--chat", "--prompt", row.prompt]
    seconds, (result,) = tenon.timed("run", *model, *prompt, *row.common, *feature)
    return len(result["ids"]) / seconds, result["ids"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--precision", default="int4")
    parser.add_argument("--rounds", type=int, default=5, help="the best counts (default: 5)")
    options = parser.parse_args()
    tenon = tenon_from(options)
    model = [options.model, "--precision", options.precision]

    lines = []
    for row in ROWS:
        rounds = [
            [measure(tenon, model, row, flags) for flags in ((), row.feature)] for _ in range(options.rounds)
        ]
        (plain, plain_ids), (fast, ids) = (max(runs) for runs in zip(*rounds, strict=True))
        if "--lookup" in row.feature and ids != plain_ids:
            sys.exit(f"error: {row.label}: the drafts changed the tokens")
        ratio = fast / plain
        bar, met = (f"{row.bar:.2f}x", ratio >= row.bar) if row.bar else ("", None)
        lines.append([row.label, rate(plain), rate(fast), f"{ratio:.2f}x", bar, verdict(met)])
    print(markdown(["Tokens a second", "Greedy", "With it", "Ratio", "Bar", "Result"], lines))
    sys.exit(any(line[-1] == verdict(False) for line in lines))


if __name__ == "__main__":
    main()
