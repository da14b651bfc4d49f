"""Models on every target. The host's outputs are held to the interpreter, and each target's to the host's."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pytest
from cross import BOARDS, HOSTED, ROOT, TENON, Toolchain, generate, run
from safetensors.numpy import load_file, save_file

EXACT = 1e-4
# The weights are the same everywhere, but a last bit can round a bf16 or a byte of input the other way.
ROUNDED = 0.03
RANDOM = np.random.default_rng(1)
SEEDED = ("--random-weights", "1")


def ids(count, vocabulary):
    return RANDOM.integers(vocabulary, size=count, dtype=np.int32)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


@dataclass
class Model:
    name: str
    declaration: str
    flags: tuple
    inputs: dict
    tolerances: dict
    calls: str
    """C, in which each input and output is an array of its own name."""
    edits: dict = field(default_factory=dict)
    """Shrink the declaration to what emulation can afford."""
    fits_board: bool = True
    verify_flags: tuple = ()


def steps(name, count):
    """A prompt, then two single tokens."""
    spans = (0, count - 2), (count - 2, 1), (count - 1, 1)
    return " || ".join(
        f"model_step(&instance, {name} + {first}, {rows}, {rows}, logits + {first} * MODEL_LOGITS_WIDTH)"
        for first, rows in spans
    )


MODELS = [
    Model(
        "decoder4096",
        "models/decoder4096.h",
        (*SEEDED, "--context", "16"),
        {"input_ids": ids(3, 256)},
        {"logits": ROUNDED},
        steps("input_ids", 3),
        {
            "32'000": "256",
            "11'008": "1376",
            "inner<4096>": "inner<512>",
            "heads<32>": "heads<4>",
            "#pragma once": "",
            "}  // namespace tenon::models": "}\nconstexpr auto graph = "
            "tenon::models::Decoder4096<1, tenon::models::PositionScheme::rope>::graph();",
        },
        fits_board=False,
    ),
    Model(
        "seq2seq512",
        "models/seq2seq512.cpp",
        SEEDED,
        {"input_ids": ids(10, 256), "decoder_input_ids": ids(4, 256)},
        {"logits": EXACT},
        "model_encode(&instance, input_ids, 10) || " + steps("decoder_input_ids", 4),
        {"32'000": "256", "layers<6>": "layers<1>"},
        fits_board=False,
    ),
    Model("toy", "models/toy.cpp", (), {"input_ids": ids(15, 6)}, {"logits": EXACT}, steps("input_ids", 15)),
    Model(
        "every_op",
        "tests/command/every_op.cpp",
        (*SEEDED, "--chunk", "9"),
        {"samples": floats(33, 3), "tokens": ids(20, 301)},
        {"logits": EXACT},
        "model_encode(&instance, samples, 33) || " + steps("tokens", 20),
        {"tokens<tgt<40>>(p)": 'tokens<tgt<40>>(p, "tokens")'},
    ),
    Model(
        "banded",
        "tests/runtime/banded.cpp",
        (*SEEDED, "--precision", "int8", "--int8-cache", "--chunk", "11"),
        {"input_ids": ids(150, 83)},
        {"logits": ROUNDED},
        steps("input_ids", 150),
    ),
    Model(
        "products",
        "tests/command/products.h",
        SEEDED,
        {"x": floats(11, 4501), "input_ids": ids(11, 37)},
        # One rounding the other way is one step among thousands of terms.
        {
            "exact": EXACT,
            "bf16": 0.005,
            "int8": 1e-3,
            "int4": 1e-3,
            "int4_table": EXACT,
            "narrow_attention": 0.005,
        },
        "model_run(&instance, x, input_ids, 11, exact, bf16, int8, int4, int4_table, narrow_attention)",
        {"seq<150>": "seq<11>", "#pragma once": ""},
        verify_flags=("--tolerance", "0.6"),  # That of int4. The everyday suite holds each format to its own.
    ),
    Model(
        "tails",
        "tests/runtime/tails.cpp",
        (),
        {"rows": np.where(np.tri(67, 68), floats(2, 67, 68) - 2, np.nan)},
        {"output": EXACT},
        "model_run(&instance, rows, 2, output)",
    ),
]

PROGRAM = """#include <math.h>
#include "model.h"
#if __ARM_ARCH_PROFILE == 'M'
#include "examples/firmware/board/board.h"
#define WRITE(array) board_write(array, sizeof array)
#else
#include <stdio.h>
#define WRITE(array) fwrite(array, sizeof array, 1, stdout)
#endif
extern const tenon_instance instance;
{arrays}
int main(void) {{
  if (model_init(&instance) || {calls}) return 1;
  {writes}
}}
"""


class Prepared:
    """A generated model, a program that runs it, and the host's outputs."""

    def __init__(self, model, folder):
        self.model, self.folder = model, folder
        text = (ROOT / model.declaration).read_text()
        for old, new in model.edits.items():
            assert old in text
            text = text.replace(old, new)
        (folder / "declaration.cpp").write_text(text)
        save_file(model.inputs, folder / "inputs")
        self.arguments = (folder / "declaration.cpp", *model.flags)
        run(TENON, "verify", *self.arguments, *model.verify_flags, "--inputs", folder / "inputs")
        self.expected = self.evaluate("native")
        generate(folder, *self.arguments)
        arrays = [
            f"const {'float' if array.dtype == np.float32 else 'int32_t'} {name}[] = "
            f"{{{', '.join(map(repr, array.ravel().tolist())).replace('nan', 'NAN')}}};"
            for name, array in model.inputs.items()
        ]
        arrays += [f"float {name}[{self.expected[name].size}];" for name in model.tolerances]
        writes = " ".join(f"WRITE({name});" for name in model.tolerances)
        (folder / "main.c").write_text(
            PROGRAM.format(arrays="\n".join(arrays), calls=model.calls, writes=writes)
        )

    def evaluate(self, target):
        outputs = self.folder / f"{target}.outputs"
        run(
            TENON,
            "eval",
            *self.arguments,
            "--target",
            target,
            "--inputs",
            self.folder / "inputs",
            "--outputs",
            outputs,
        )
        return load_file(outputs)

    def split(self, written):
        ends = np.cumsum([self.expected[name].size for name in self.model.tolerances])
        return dict(
            zip(self.model.tolerances, np.split(np.frombuffer(written, np.float32), ends[:-1]), strict=True)
        )

    def check(self, outputs):
        for name, tolerance in self.model.tolerances.items():
            expected = self.expected[name].ravel()
            error = np.abs(outputs[name].ravel() - expected).max() / np.abs(expected).max()
            print(f"{self.model.name} {name}: {error:.1e}")
            assert error <= tolerance, f"{name} of {self.model.name}"


def in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folders = {model.name: tmp_path_factory.mktemp(model.name) for model in MODELS}
    return in_parallel(lambda model: Prepared(model, folders[model.name]), MODELS)


def forbidden_symbols(file):
    """Calls to anything but mem*, which is where doubles show on Cortex-M, variables, and constructors."""
    lines = run("llvm-nm-22", "--format=posix", file).decode().splitlines()
    allowed = r"(mem(cpy|move|set|cmp)|__stack_pointer|__indirect_function_table) U"
    # wasm has no read-only memory, so there only the section tells a constant from a variable.
    sections = run("llvm-objdump-22", "--syms", file).decode()
    variables = re.findall(
        r"\s\.(?:data|bss|tdata|tbss|init_array)(?!\.rel\.ro)\S*\s+0*[1-9a-f]\w*\s.*", sections
    )
    needs = [line for line in lines if re.search(" U |^_GLOBAL__sub_I", line) and not re.match(allowed, line)]
    return needs + variables


@pytest.mark.parametrize("target", HOSTED)
def test_models_agree_on_each_target_of_the_host(target, models, monkeypatch):
    if target == "emu128":
        monkeypatch.setenv("TENON_CXX", "clang++-22")
    try:
        in_parallel(lambda model: model.check(model.evaluate(target)), models)
    except RuntimeError as error:
        if "this processor does not run" not in str(error):
            raise
        pytest.skip(f"this processor does not run {target}")


@pytest.mark.parametrize("target", ["neon", "neon_dot", "sve2", "wasm32", *BOARDS])
def test_models_agree_under_emulation_and_need_only_mem_functions(target, models, tmp_path):
    def check(model):
        tools = Toolchain(target, tmp_path / model.model.name)
        code = tools.compile_model(model.folder)
        assert forbidden_symbols(code) == []
        if target in BOARDS and not model.model.fits_board:
            return
        program = tools.link([code, tools.compile(model.folder / "main.c"), *tools.instance(model.folder)])
        for vector_bytes in (16, 64) if target == "sve2" else (16,):
            model.check(model.split(tools.execute(program, vector_bytes)))
        for large in (program, *tools.folder.glob("*.image.o")):
            large.unlink()

    in_parallel(check, models)


@pytest.mark.parametrize(
    "source",
    [
        "int counter; int count() { return ++counter; }",
        "double third(double x) { return x / 3; }",
        "int* fresh() { return new int; }",
        "volatile int* const port = (int*)4; struct S { S() { *port = 1; } }; static const S s;",
    ],
)
def test_the_symbol_rule_catches_a_variable_a_double_the_heap_and_a_constructor(source, tmp_path):
    (tmp_path / "bad.cpp").write_text(source)
    assert forbidden_symbols(Toolchain("cortex-m4", tmp_path).compile(tmp_path / "bad.cpp")) != []


@pytest.mark.parametrize(
    ("target", "flag"),
    [
        ("cortex-m4", "-mcpu=cortex-m3"),
        ("cortex-m55", "-mcpu=cortex-m55+nomve"),
        ("neon_dot", "-march=armv8.2-a+crypto"),
        ("sve2", "-march=armv8-a"),
        ("wasm32", "-mno-simd128"),
    ],
)
def test_flags_that_lose_a_targets_instructions_do_not_compile(target, flag, tmp_path):
    (tmp_path / "lower.cpp").write_text('#include "runtime/simd.h"')
    with pytest.raises(RuntimeError, match="the compiler's flags"):
        Toolchain(target, tmp_path).compile(tmp_path / "lower.cpp", flag, "-fsyntax-only")


@pytest.mark.parametrize("target", ["wasm32", "cortex-m55"])
def test_the_command_refuses_to_run_another_processors_target(target):
    command = [TENON, "run", "toy", "--ids", "0", "--target", target]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert f"does not run the target {target}" in result.stderr
