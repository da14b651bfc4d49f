"""What Highway leaves to each target: NaN, infinity, the ends of a range and saturation."""

import math
import subprocess

import numpy as np
import pytest
from cross import BOARDS, HOSTED, ROOT, TENON, Toolchain

EDGES = [np.nan, -np.nan, np.inf, -np.inf, 0, 1, -1, 0.5, 2.5, -2.5, 88.7, 88.73, 1e9, -1e9, 3e38, -3e38]
ARGUMENTS = np.array([*EDGES, *np.linspace(-100, 100, 507), *np.linspace(-3, 3, 500)], np.float32)
WITH_FMA = ("avx3_zen4", "avx3_dl", "avx3", "avx2", "neon", "neon_dot", "sve2")


def expected_functions(target):
    """In the program's order, with the relative and the absolute error that is allowed."""
    x = ARGUMENTS.astype(np.float64)
    angle = np.where(abs(x) * 8192 <= (2**20 if target in WITH_FMA else 39_000), x * 8192, np.nan)
    return {
        "exp": (np.exp(x), 1e-6, 2e-38),
        "rough_decay": (np.exp(-abs(x)), 1e-4, 2e-38),
        "log": (np.log(x), 1e-6, 0),
        "tanh": (np.tanh(x), 1e-6, 0),
        "erf": (np.vectorize(math.erf)(x), 0, 1e-6),
        "floor": (np.floor(x), 0, 0),
        "less": (x < 1, 0, 0),
        "less_equal": (x <= 1, 0, 0),
        "where": (np.where(x, 2, 3), 0, 0),
        "sin": (np.sin(angle), 0, 1e-6),
        "cos": (np.cos(angle), 0, 1e-6),
    }


@pytest.mark.parametrize("target", [*HOSTED, "neon", "neon_dot", "sve2", "wasm32", *BOARDS])
def test_functions_hold_at_their_edges_and_no_int8_sum_saturates(target, tmp_path):
    probe = [TENON, "run", "toy", "--ids", "0", "--target", target]
    if target in HOSTED and b"does not run" in subprocess.run(probe, capture_output=True, check=False).stderr:
        pytest.skip(f"this processor does not run {target}")
    ARGUMENTS.tofile(tmp_path / "arguments")
    tools = Toolchain(target, tmp_path)
    objects = [
        tools.compile(ROOT / "tests/targets/edges.cpp"),
        tools.embed(tmp_path / "arguments", "arguments"),
    ]
    functions, sums = np.split(np.frombuffer(tools.execute(tools.link(objects)), np.float32), [-32])

    largest = 256 * 127 * 127
    assert sums.tolist() == [largest, -largest] * 8 + [-largest, largest] * 8
    with np.errstate(all="ignore"):
        rows = zip(functions.reshape(-1, ARGUMENTS.size), expected_functions(target).items(), strict=True)
        for result, (name, (values, relative, absolute)) in rows:
            np.testing.assert_allclose(result, values.astype(np.float32), relative, absolute, err_msg=name)
