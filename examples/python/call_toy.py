"""Calls the generated toy through ctypes, on NumPy arrays."""

import argparse
import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_int32, c_size_t, c_uint8, c_uint64, c_void_p
from pathlib import Path

import numpy as np
from numpy.ctypeslib import ndpointer
from numpy.typing import NDArray

ALIGNMENT = 64  # TENON_ALIGNMENT
LOGITS_WIDTH = 6  # TOY_LOGITS_WIDTH
WORDS = ["<bos>", "我", "爱", "猫", "狗", "<eos>"]


class Needs(ctypes.Structure):
    _fields_ = (
        ("layout", c_uint64),
        ("weights_bytes", c_size_t),
        ("state_bytes", c_size_t),
        ("scratch_bytes", c_size_t),
        ("thread_scratch_bytes", c_size_t),
        ("branch_bytes", c_size_t),
    )


class Threads(ctypes.Structure):
    _fields_ = (("parallel_for", c_void_p), ("pool", c_void_p), ("count", c_int32))


class Observer(ctypes.Structure):
    _fields_ = (("report", c_void_p), ("kernel_done", c_void_p), ("listener", c_void_p))


class Instance(ctypes.Structure):
    _fields_ = (
        ("weights", c_void_p),
        ("weights_bytes", c_size_t),
        ("state", c_void_p),
        ("state_bytes", c_size_t),
        ("scratch", c_void_p),
        ("scratch_bytes", c_size_t),
        ("threads", Threads),
        ("observer", Observer),
    )


def aligned_bytes(count: int) -> NDArray[np.uint8]:
    room = np.empty(count + ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % ALIGNMENT :][:count]


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"the model returned tenon_status {status}: see runtime/tenon.h")


class Toy:
    """One sequence. Each step goes on from the tokens before it."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(path.resolve())
        ids, logits = ndpointer(np.int32, ndim=1, flags="C"), ndpointer(np.float32, flags="C")
        self.library.toy_needs.restype = Needs
        self.library.toy_init.argtypes = [POINTER(Instance)]
        self.library.toy_step.argtypes = [POINTER(Instance), ids, c_int32, c_int32, logits]
        self.library.toy_greedy.argtypes = [
            ndpointer(np.float32, shape=(LOGITS_WIDTH,), flags="C"),
            POINTER(c_int32),
        ]

        needs = self.library.toy_needs()
        # The instance holds only addresses, so these arrays must live as long as it does.
        self.state, self.scratch = aligned_bytes(needs.state_bytes), aligned_bytes(needs.scratch_bytes)
        self.instance = Instance(
            weights=ctypes.addressof(c_uint8.in_dll(self.library, "toy_weights")),
            weights_bytes=needs.weights_bytes,
            state=self.state.ctypes.data,
            state_bytes=self.state.nbytes,
            scratch=self.scratch.ctypes.data,
            scratch_bytes=self.scratch.nbytes,
        )
        check(self.library.toy_init(self.instance))

    def step(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """Feeds the ids and returns a row of logits for each."""
        logits = np.empty((len(ids), LOGITS_WIDTH), np.float32)
        check(self.library.toy_step(self.instance, np.array(ids, np.int32), len(ids), len(ids), logits))
        return logits

    def greedy(self, row: NDArray[np.float32]) -> int:
        """Unlike `argmax`, this skips the tokens that the declaration suppresses."""
        token = c_int32()
        check(self.library.toy_greedy(row, token))
        return token.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libtoy.so, built as the README shows")
    toy = Toy(parser.parse_args().library)
    prompt = [0, 1, 2]
    answer = [toy.greedy(toy.step(prompt)[-1])]
    while WORDS[answer[-1]] != "<eos>":
        answer.append(toy.greedy(toy.step(answer[-1:])[-1]))
    print(*(WORDS[token] for token in prompt + answer))


if __name__ == "__main__":
    main()
