"""Standalone folders under other compilers, build systems and processors."""

import re

import pytest

INSTANCE = """#include "model.h"
#define ALIGNED __attribute__((aligned(TENON_ALIGNMENT)))
static uint8_t state[MODEL_STATE_BYTES] ALIGNED, scratch[MODEL_SCRATCH_BYTES] ALIGNED;
static const tenon_instance instance = {model_weights, sizeof model_weights, state, sizeof state,
                                        scratch, sizeof scratch};
static float logits[MODEL_LOGITS_WIDTH];
"""

ANSWER = """int answer(void) {
  int32_t ids[] = {0, 1, 2};
  if (model_init(&instance) || model_step(&instance, ids, 3, 1, logits)) return -1;
  return model_greedy(logits, ids) ? -1 : ids[0];
}
"""
CAT = 3

LEVELS = """#include <stdio.h>
int main(void) {
  int32_t ids[20] = {5, 1, 70, 9, 9, 30};
  if (model_init(&instance) || model_step(&instance, ids, 20, 0, NULL) ||
      model_step(&instance, ids, 1, 1, logits) || model_decoder().passes.largest(logits, ids)) return 1;
  printf("%s", model_level());
  for (int id = 0; id < MODEL_LOGITS_WIDTH; ++id) printf(" %g", logits[id]);
  return 0;
}
"""
AVX_LEVELS = ["avx3_zen4", "avx3_dl", "avx3", "avx2"]


def test_weights_link_into_webassembly(shell):
    shell.write("answer.c", INSTANCE + ANSWER)
    shell("""tenon gen toy --name model --target wasm32 --standalone -o out
        make -C out CXX='clang++-22 --target=wasm32-wasi'
        clang-22 --target=wasm32-wasi -Iout answer.c out/libmodel.a -nostartfiles \\
          -Wl,--no-entry,--export=answer -o a.wasm""")
    script = 'WebAssembly.instantiate(fs.readFileSync("a.wasm")).then(m => m.instance.exports.answer())'
    assert int(shell(f"node -e '{script}.then(console.log)'")) == CAT


def test_two_models_of_one_folder_build_by_its_cmake_file_with_link_time_optimisation(shell):
    main = '#include "twin.h"\nint main(void) { return twin_init(&instance) + answer(); }'
    shell.write("main.c", INSTANCE + ANSWER + main)
    shell.write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 4.4)
        project(app C CXX)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        add_subdirectory(models)
        add_executable(app main.c)
        target_link_libraries(app model twin)""",
    )
    shell("""for name in model twin; do tenon gen toy --standalone --name $name -o models; done
        cmake -S . -B build -G Ninja && cmake --build build""")
    shell("build/app", exit_code=CAT)


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_one_binary_picks_the_level_of_each_processor(shell, compiler):
    model = "$ROOT/tests/runtime/banded.cpp --random-weights 1 --context 32 --precision int8 --name model"
    shell.write("main.c", INSTANCE + LEVELS)
    shell(f"""tenon gen {model} --target x86 --standalone -o out
        make -j 2 -C out CXX={compiler}
        gcc -Iout main.c out/model.avx3*.o out/libmodel.a -o app""")

    def run(emulator):
        level, *logits = shell(f"{emulator} ./app 2> /dev/null").split()
        return level, [float(logit) for logit in logits]

    # Highway's own detection chooses the native target.
    flags = shell.json(f"tenon gen {model} --no-weights -o native")["compiler_flags"]
    level, expected = run("")
    assert f"-DTENON_EXPECTED_TARGET=HWY_{level.upper()}" in flags
    processors = {
        "qemu64": "sse2",
        "Nehalem": "sse2",
        "IvyBridge": "sse4",
        "Haswell": "avx2",
        "Haswell,-xsave": "sse4",
    }
    for processor, best in processors.items():
        level, logits = run(f"qemu-x86_64 -cpu {processor}")
        assert level == best
        # Levels round a few inputs of int8 products the other way.
        assert logits == pytest.approx(expected, abs=0.03 * max(map(abs, expected)))

    # The linker may hand any caller any copy of a shared function, so none may need more than SSE2.
    for level in AVX_LEVELS:
        listing = shell(f"objdump -d --no-show-raw-insn out/model.{level}.o")
        sections = re.findall(r"section \.text\.(_Z\S+):\n(.*?)(?=Disassembly|\Z)", listing, re.DOTALL)
        wide = [name for name, code in sections if re.search(r":\tv", code)]
        assert wide
        assert [name for name in wide if level not in name.lower()] == []
