"""The example that calls the toy through ctypes, held to the toy's worked example."""

import ctypes
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

PAGE = Path(__file__).resolve().parents[2] / "examples/python/README.md"
COMMANDS, SHOWN = re.findall(r"```\w+\n(.*?)```", PAGE.read_text(), re.DOTALL)
CALL_TOY = runpy.run_path(str(PAGE.parent / "call_toy.py"))
# The final hidden states of the ids 0, 1, 2, times the head.
LOGITS = np.array([[-1, 2, 0, 1.5, 0.5, -0.5], [-1, 0, 2, 1.5, 0.5, -0.5], [-2, 2, 2, 3, 1, -1]])
TOLERANCE = 1e-4 * np.abs(LOGITS).max()


@pytest.fixture
def toy(shell):
    assert shell(COMMANDS).endswith(SHOWN)
    return CALL_TOY["Toy"](shell.folder / "build-toy/libtoy.so")


def test_a_prompt_gives_the_worked_logits_and_then_the_greedy_ids(toy):
    logits = toy.step([0, 1, 2])
    np.testing.assert_allclose(logits, LOGITS, rtol=0, atol=TOLERANCE)
    assert toy.greedy(logits[-1]) == 3
    assert toy.greedy(toy.step([3])[-1]) == 5


def test_a_bad_id_raises_and_the_sequence_goes_on(toy):
    first = toy.step([0])
    with pytest.raises(RuntimeError, match="tenon_status"):
        toy.step([1, 6])
    logits = np.concatenate([first, toy.step([1]), toy.step([2])])
    np.testing.assert_allclose(logits, LOGITS, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("name", ["Needs", "Threads", "Observer", "Instance"])
def test_a_struct_has_the_layout_of_its_c_declaration(shell, name):
    struct, c_name = CALL_TOY[name], f"tenon_{name.lower()}"
    claims = [f"sizeof({c_name}) == {ctypes.sizeof(struct)}"]
    claims += [
        f"offsetof({c_name}, {field}) == {getattr(struct, field).offset}" for field, _ in struct._fields_
    ]
    shell.write("layout.cpp", "".join(f"static_assert({claim});\n" for claim in claims))
    shell("g++ -fsyntax-only -include $ROOT/runtime/tenon.h layout.cpp")
