"""The ways into Tenon, each from outside the checkout."""

import json

PROGRAM = """#include "host/instance.h"
#include "runtime/decoding/decoding.h"
#include "toy.h"
int main() {
  const tenon::host::Instance instance(toy_needs(), TOY_WEIGHTS_PATH, 2);
  const tenon_decoder decoder = toy_decoder();
  const int32_t prompt[] = {0, 1, 2};
  float logits[TOY_LOGITS_WIDTH];
  int32_t id = 0;
  if (toy_init(&instance) || toy_step(&instance, prompt, 3, 1, logits) || toy_greedy(logits, &id)) return 1;
  return tenon_engine_bytes(&decoder, 1, 1) > 0 && id == 3 ? 0 : 1;
}
"""

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(app C CXX)
{tenon}
tenon_add_model(toy SOURCE toy TARGET x86)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE toy tenon::host tenon::decoding)
"""

FETCH = """include(FetchContent)
FetchContent_Declare(tenon GIT_REPOSITORY file://{root} GIT_TAG {commit})
FetchContent_MakeAvailable(tenon)"""


def fetch(shell):
    return FETCH.format(root=shell.root, commit=shell("git -C $ROOT rev-parse HEAD").strip())


def prefix_path(shell):
    cache = (shell.tenon.parents[1] / "CMakeCache.txt").read_text().splitlines()
    return next((line.split("=", 1)[1] for line in cache if line.startswith("CMAKE_PREFIX_PATH:")), "")


def test_a_moved_package_runs_a_checkpoint_and_serves_find_package(shell):
    shell(f"""cpack --config {shell.tenon.parents[1]}/CPackConfig.cmake -B packages
        mkdir tarball && tar -xzf packages/*.tar.gz --strip-components 1 -C tarball
        dpkg-deb --extract packages/*.deb debian && diff -r tarball debian/usr
        mv tarball 'my tenon' && rm -r packages debian
        cp -r $ROOT/tests/oracles/fixtures/llama_f16_tied checkpoint""")
    shell.environment["TENON_CACHE"] = str(shell.folder / "cache")
    run = "run checkpoint --ids 1,2,3 --max-tokens 8 --temperature 0"
    expected = shell.json(f"TENON_CACHE=other tenon {run}")["ids"]
    assert shell.json(f"'my tenon/bin/tenon' {run}")["ids"] == expected
    shell("'my tenon/bin/tenon' gen toy --standalone -o standalone && test -s standalone/hwy/LICENSE")

    shell.write("app/main.cpp", PROGRAM)
    shell.write("app/CMakeLists.txt", PROJECT.format(tenon="find_package(tenon REQUIRED)"))
    shell('cmake -S app -B build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/my tenon" && cmake --build build')
    shell("build/app")

    # Neither the loader nor a compiler read anything of the checkout, its build or its libraries.
    read = shell(
        "ldd 'my tenon/bin/tenon'; find cache build -name '*.d' -exec cat {} +; ninja -C build -t deps"
    )
    assert "third_party/hwy/highway.h" in read
    for outside in [shell.root, shell.tenon.parents[1], *filter(None, prefix_path(shell).split(";"))]:
        assert f"{outside}/" not in read


def test_a_parent_project_gets_none_of_our_flags_tests_or_optional_libraries(shell):
    shell.write("app/main.cpp", PROGRAM)
    shell.write("app/CMakeLists.txt", PROJECT.format(tenon=fetch(shell)))
    prefix = f"'-DCMAKE_PREFIX_PATH={prefix_path(shell)}'"
    shell(f"cmake -S app -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON {prefix}")
    commands = json.loads((shell.folder / "build/compile_commands.json").read_text())
    (own,) = (entry["command"] for entry in commands if entry["file"].endswith("app/main.cpp"))
    assert " -W" not in own and " -O" not in own and " -f" not in own
    cache = (shell.folder / "build/CMakeCache.txt").read_text().lower()
    entries = [line.split(":")[0] for line in cache.splitlines() if not line.startswith("//")]
    assert [name for name in entries if any(word in name for word in ["pcre2", "sndfile", "catch2"])] == []


def test_a_cross_build_fetches_tenon_builds_it_for_the_host_and_follows_changes(shell):
    shell.write(
        "app/CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.25)
        project(app C CXX)
        {fetch(shell)}
        tenon_add_model(story SOURCE toy.cpp TARGET cortex-m4 RAM 8K)
        add_executable(app firmware/main.c firmware/board/board.c)
        target_include_directories(app PRIVATE firmware/board)
        target_link_libraries(app PRIVATE story)
        target_link_options(app PRIVATE -nostartfiles -L../app/firmware/board -Tmps2-an386.ld)""",
    )
    # Unoptimised, the command builds in half the time.
    shell(f"""cp -r $ROOT/examples/firmware $ROOT/models/toy.cpp app
        cmake -S app -B build -G Ninja --toolchain $PWD/app/firmware/cortex-m4.cmake \\
          '-DTENON_HOST_CMAKE_ARGS=-DCMAKE_PREFIX_PATH={prefix_path(shell)};-DCMAKE_BUILD_TYPE=None'""")
    run = "app/firmware/board/run mps2-an386 build/app"
    shell("cmake --build build")
    assert shell(run) == "<bos> 我 爱 猫 <eos>\n"
    assert "Generating the model" not in shell("cmake --build build")
    shell("sed -i 's/猫 狗/cats dogs/' app/toy.cpp && cmake --build build")
    assert shell(run) == "<bos> 我 爱 cats <eos>\n"
