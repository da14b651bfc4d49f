"""Generates a model, builds a program around it for another processor, and runs that under emulation."""

import functools
import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TENON = Path(os.environ.get("TENON", ROOT / "build/bin/tenon"))
BOARD = ROOT / "examples/firmware/board"
BOARDS = {"cortex-m4": "mps2-an386", "cortex-m7": "mps2-an500", "cortex-m55": "mps3-an547"}
HOSTED = ("avx3_zen4", "avx3_dl", "avx3", "avx2", "sse4", "portable", "scalar", "emu128")

RUN_WASM = """
const wasi = new (require("node:wasi").WASI)({version: "preview1", returnOnExit: true});
const code = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));
"""

INSTANCE = """#include "model.h"
extern "C" const char image[];
alignas(TENON_ALIGNMENT) static char state[MODEL_STATE_BYTES], scratch[MODEL_SCRATCH_BYTES];
extern "C" const tenon_instance instance{
    image, MODEL_WEIGHTS_BYTES, state, sizeof state, scratch, sizeof scratch};
"""


def run(*command: object) -> bytes:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, check=False)
    if result.returncode != 0:
        said = (result.stdout[-2000:] + result.stderr[:6000]).decode(errors="replace")
        raise RuntimeError(f"status {result.returncode} from {' '.join(words)}\n{said}")
    return result.stdout


def generate(folder: Path, *arguments: object) -> Any:
    """Writes model.h, model.cpp and model.weights."""
    return json.loads(run(TENON, "gen", *arguments, "--name", "model", "--output", folder, "--json"))


@functools.cache
def highway_headers() -> Path:
    settings = (TENON.resolve().parents[1] / "CMakeCache.txt").read_text()
    return Path(re.findall(r"^hwy_DIR:\w+=(.*)", settings, re.MULTILINE)[0]).parents[2] / "include"


@dataclass(frozen=True)
class Toolchain:
    """Builds with the flags that the command gives for a target, and leaves its files in `folder`."""

    target: str
    folder: Path

    @functools.cached_property
    def compiler(self) -> list[object]:
        flags = generate(self.folder / "flags", "toy", "--no-weights", "--target", self.target)[
            "compiler_flags"
        ]
        if self.target == "wasm32":
            # clang prefers the name wasm32-wasip1, under which Debian 12 has no libraries.
            command = ["clang++-22", "--target=wasm32-wasi", "-Wno-deprecated"]
        elif self.target in HOSTED:
            command = ["clang++-22" if self.target == "emu128" else "g++"]
        else:
            command = ["arm-none-eabi-g++" if self.target in BOARDS else "aarch64-linux-gnu-g++"]
        return [*command, *flags, "-I", ROOT, "-isystem", highway_headers()]

    def compile(self, source: Path, *flags: object) -> Path:
        result = self.folder / f"{source.parent.name}.{source.stem}.o"
        language = ["-x", "c", "-std=c99", "-w"] if source.suffix == ".c" else ["-std=c++20"]
        run(*self.compiler, *language, *flags, "-c", source, "-o", result)
        return result

    def compile_model(self, model: Path) -> Path:
        return self.compile(model / "model.cpp", "-Wall", "-Wextra", "-Werror")

    def embed(self, file: Path, symbol: str) -> Path:
        """An object in which `symbol` is the bytes of `file`."""
        source = self.folder / f"{file.parent.name}.{symbol}.s"
        kind = '"",@' if self.target == "wasm32" else '"a"'
        source.write_text(
            f".section .rodata.{symbol},{kind}\n.balign 64\n.global {symbol}\n"
            f"{symbol}: .incbin {json.dumps(str(file))}\n.size {symbol}, {file.stat().st_size}\n"
        )
        run(*self.compiler, "-w", "-c", source, "-o", source.with_suffix(".o"))
        return source.with_suffix(".o")

    def instance(self, model: Path) -> list[Path]:
        """Objects that define `instance`: the model's image, and exactly the memory that it asks for."""
        (model / "instance.cpp").write_text(INSTANCE)
        return [self.compile(model / "instance.cpp"), self.embed(model / "model.weights", "image")]

    def link(self, objects: Sequence[Path]) -> Path:
        """The first object names the program. A map lies beside it."""
        program = objects[0].with_suffix(".program")
        flags: list[object] = ["-static"]
        if self.target in BOARDS:
            flags = ["-nostartfiles", "--specs=nosys.specs", self.start_up]
            flags += ["-L", BOARD, "-T", f"{BOARDS[self.target]}.ld"]
        run(*self.compiler, *objects, *flags, f"-Wl,--gc-sections,-Map={program}.map", "-o", program)
        return program

    @functools.cached_property
    def start_up(self) -> Path:
        return self.compile(BOARD / "board.c")

    def execute(self, program: Path, vector_bytes: int = 16) -> bytes:
        if self.target in HOSTED:
            return run(program)
        if self.target in BOARDS:
            return run(BOARD / "run", BOARDS[self.target], program)
        if self.target == "wasm32":
            # With fast calls, node can collect garbage inside a WASI call, and then crashes.
            return run("node", "--no-warnings", "--no-turbo-fast-api-calls", "--eval", RUN_WASM, program)
        # The older cores stop at any instruction that their target should not use.
        cores = {"neon": "cortex-a53", "neon_dot": "cortex-a76"}
        core = cores.get(self.target, f"max,sve-default-vector-length={vector_bytes}")
        return run("qemu-aarch64", "-cpu", core, program)


@dataclass(frozen=True)
class Footprint:
    flash: int
    ram: int
    """Without the stack."""
    code: int
    """The instructions and constants that the linker kept of the model, which calls only mem* besides."""


def footprint(program: Path, model_object: Path) -> Footprint:
    """Of a program for a board."""
    sizes = run("arm-none-eabi-size", "-A", program).decode()
    section = {name: int(size) for name, size in re.findall(r"^\.(\S+) +(\d+)", sizes, re.MULTILINE)}
    kept = Path(f"{program}.map").read_text().partition("Linker script and memory map")[2]
    pieces = re.findall(r"^ \.(?:text|rodata)\S*\s+0x\w+ +(0x\w+) (.*)", kept, re.MULTILINE)
    return Footprint(
        flash=sum(section.get(name, 0) for name in ("vectors", "text", "ARM.exidx", "rodata", "data")),
        ram=section.get("data", 0) + section["bss"],
        code=sum(int(size, 16) for size, file in pieces if file == str(model_object)),
    )


@dataclass(frozen=True)
class Story:
    """What story.c prints."""

    ids: list[int]
    instructions: int
    """For each token."""
    stack: int


def tell_story(tools: Toolchain, objects: Sequence[Path]) -> tuple[Story, Path]:
    """Also returns the program. `objects` define what story.h declares."""
    program = tools.link([*objects, tools.compile(ROOT / "bench/firmware/story.c")])
    *ids, instructions, stack = map(int, tools.execute(program).split())
    return Story(ids, instructions // len(ids), stack), program


def tell_own_story(tools: Toolchain, model: Path) -> tuple[Story, Footprint]:
    code = tools.compile_model(model)
    story, program = tell_story(
        tools, [code, *tools.instance(model), tools.compile(ROOT / "bench/firmware/tenon_story.c")]
    )
    return story, footprint(program, code)
