"""Generated code agrees with the interpreter on random models. TENON_SEEDS=FIRST:END runs other seeds."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from declarations import Declaration

TENON = os.environ.get("TENON", Path(__file__).resolve().parents[2] / "build/bin/tenon")
SEEDS = range(*map(int, os.environ.get("TENON_SEEDS", "0:24").split(":")))
STATEMENTS = 10
LOWER_LEVELS = ["avx2"] if "avx2" in Path("/proc/cpuinfo").read_text() else []


def flags_of(seed, declaration):
    draw = random.Random(f"flags {seed}").choice
    flags = ["--random-weights", seed, "--threads", draw([1, 2, 3]), "--tokens", draw([1, 2, 9, 24, 150])]
    flags += ["--target", draw(["native", "native", "portable", "scalar", *LOWER_LEVELS])]
    flags += ["--precision", draw(["exact"] * 5 + ["bf16", "int8", "int4"])]
    if declaration.decodes:
        flags += ["--chunk", draw([1, 3, 8, 19, 1000])]
        flags += draw([[]] * 9 + [["--int8-cache"]])
        flags += draw([[], [], ["--context", draw([3, declaration.main.extent - 1])]])
        flags += draw([[], ["--slide=2"]]) if declaration.slides else []
    return list(map(str, flags))


def failure(seed, kept, folder):
    """What `tenon verify` says of the seed's model with only these statements, if it fails."""
    declaration = Declaration(seed, kept)
    source = folder / "model.cpp"
    source.write_text(declaration.text())
    command = [TENON, "verify", source, *flags_of(seed, declaration)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    report = f"{declaration.text()}\n{' '.join(command[3:])}\n{result.stdout}{result.stderr[:3000]}"
    return report if result.returncode != 0 else None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_model_agrees_with_the_interpreter(seed, tmp_path):
    kept = list(range(STATEMENTS))
    report = failure(seed, kept, tmp_path)
    for statement in reversed(range(STATEMENTS if report and "TENON_NO_SHRINKING" not in os.environ else 0)):
        fewer = [other for other in kept if other != statement]
        if smaller := failure(seed, fewer, tmp_path):
            kept, report = fewer, smaller
    if report:
        pytest.fail(report, pytrace=False)
