"""Runs each feature at its usual size and at ten times that, and prints how time and memory grow."""

import argparse
import tempfile
import wave
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from engines import add_common_options, tenon_from
from files import shape_folder
from process import progress
from report import markdown, megabytes
from table import SHAPES

BLOCKS = Path(__file__).resolve().parents[1] / "examples" / "blocks"
SMOL = ["HuggingFaceTB/SmolLM2-135M-Instruct", "--precision", "int8"]
RANDOM = ["--random-weights", 1]

Command = Callable[[int], list[object]]


def list_features(text: str, audio: Path, scratch: Path) -> dict[str, tuple[int, Command]]:
    """Each feature's usual size, and its command line for a size."""
    words = text.split()

    def prose(count: int, each_line: int = 12) -> Path:
        taken = (words * (1 + count // len(words)))[:count]
        path = scratch / f"{count}.txt"
        path.write_text("\n".join(" ".join(taken[at : at + each_line]) for at in range(0, count, each_line)))
        return path

    def speech(repeats: int) -> Path:
        path = scratch / f"{repeats}.wav"
        with wave.open(str(audio)) as source, wave.open(str(path), "w") as copy:
            copy.setparams(source.getparams())
            copy.writeframes(source.readframes(source.getnframes()) * repeats)
        return path

    def tiny(**changes: int) -> list[object]:
        return [shape_folder(scratch, replace(SHAPES["tiny"], tied=True, **changes)), *RANDOM]

    def ids(count: int) -> list[object]:
        return ["--ids", ",".join(str(token % 500) for token in range(count))]

    def exactly(tokens: int) -> list[object]:
        return ["--max-tokens", tokens, "--min-tokens", tokens]

    def state(count: int) -> list[object]:
        return [
            "run",
            *SMOL,
            "--prompt-file",
            prose(count),
            "--state",
            scratch / f"{count}.state",
            *exactly(1),
        ]

    features: dict[str, tuple[int, Command]] = {
        "`score`, words": (300, lambda n: ["score", *SMOL, "--prompt-file", prose(n)]),
        "`verify`, layers": (5, lambda n: ["verify", *tiny(layers=n)]),
        "`verify`, tokens": (24, lambda n: ["verify", *tiny(), "--tokens", n]),
        "`explain`, layers": (32, lambda n: ["explain", "decoder4096", "-D", f"LAYERS={n}"]),
        "`explain --html`, tokens": (
            24,
            lambda n: ["explain", *tiny(), *ids(n), "--html", scratch / "page.html"],
        ),
        "`run`, vocabulary": (15_000, lambda n: ["run", *tiny(vocabulary=n), *ids(3), *exactly(500)]),
        "`run`, context": (8000, lambda n: ["run", *SMOL, *ids(3), *exactly(20), "--context", n]),
        "`run`, words of prompt": (400, lambda n: ["run", *SMOL, "--prompt-file", prose(n), *exactly(1)]),
        "Restoring and saving that state": (400, state),
        "`--batch-file`, lines": (30, lambda n: ["run", *SMOL, "--batch-file", prose(12 * n), *exactly(8)]),
        "`--audio`, copies of the recording": (
            5,
            lambda n: ["run", "openai/whisper-tiny", "--precision", "int8", "--audio", speech(n)],
        ),
    }

    def block(source: Path) -> Command:
        # An encoder's input has a fixed bound, so it takes more inputs instead.
        if "encoder_of" in source.read_text():
            return lambda n: ["bench", source, *RANDOM, "--repeats", n]
        return lambda n: [
            "bench",
            source,
            *RANDOM,
            "--context",
            n,
            "--prefill",
            n,
            "--decode",
            0,
            "--repeats",
            1,
        ]

    features |= {f"`{source.stem}`": (200, block(source)) for source in sorted(BLOCKS.glob("*.cpp"))}
    # Last, since holding their outputs raises this script's memory, below which no peak reads.
    return features | {
        "`--slide`, new tokens": (
            100_000,
            lambda n: ["run", *tiny(), *ids(3), *exactly(n), "--context", 64, "--slide"],
        ),
        "`embed`, lines": (
            1000,
            lambda n: [
                "embed",
                "sentence-transformers/all-MiniLM-L6-v2",
                "--precision",
                "int8",
                "--prompt-file",
                prose(12 * n),
            ],
        ),
        "`tokenize`, words": (200_000, lambda n: ["tokenize", SMOL[0], "--prompt-file", prose(n)]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("--text", type=Path, required=True, help="English prose")
    parser.add_argument("--audio", type=Path, required=True, help="a WAV file of speech")
    parser.add_argument("--rows", default="", help="only rows whose names hold this")
    options = parser.parse_args()
    tenon = tenon_from(options)

    def measure(command: list[object]) -> tuple[float, int]:
        """The second run, which has nothing to compile."""
        tenon.run(*command)
        start = perf_counter()
        peak_bytes = tenon.run(*command).peak_bytes
        return perf_counter() - start, peak_bytes

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        features = list_features(options.text.read_text(errors="replace"), options.audio, Path(scratch))
        for label, (size, command) in features.items():
            if options.rows not in label:
                continue
            progress(label)
            (usual, usual_bytes), (large, large_bytes) = (measure(command(n)) for n in (size, 10 * size))
            memory = f"{megabytes(usual_bytes)} to {megabytes(large_bytes)}"
            rows.append([label, f"{size:,}", f"{usual:.2g} to {large:.2g}", memory])
    print(markdown(["Ten times the", "From", "Seconds", "Peak MB"], rows))


if __name__ == "__main__":
    main()
