"""The ways into Tenon, as its manual spells them, with the checkout, its build and its libraries hidden."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parents[2]
HIDING = ["unshare", "--map-root-user", "--mount"]
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast -Wundef -Werror"
CORE_LIBRARIES = """include/{hwy,fmt,CLI,indicators,nlohmann,boost/hana} lib/lib{hwy,fmt}*
    lib/cmake/{hwy,fmt,indicators} share/cmake/{CLI11,nlohmann_json}"""

PROGRAM = """#include "host/instance.h"
#include "my_model.h"
#include "runtime/decoding/decoding.h"
#include "toy.h"
int main() {
  const tenon::host::Instance mine(my_model_needs(), MY_MODEL_WEIGHTS_PATH, 1);
  if (my_model_init(&mine)) return 1;
  const tenon::host::Instance instance(toy_needs(), TOY_WEIGHTS_PATH, 2);
  const tenon_decoder decoder = toy_decoder();
  const int32_t prompt[] = {0, 1, 2};
  float logits[TOY_LOGITS_WIDTH];
  int32_t id = 0;
  if (toy_init(&instance) || toy_step(&instance, prompt, 3, 1, logits) || toy_greedy(logits, &id)) return 1;
  return tenon_engine_bytes(&decoder, 1, 1) > 0 && id == 3 ? 0 : 1;
}
"""


def block(page, start):
    (text,) = re.findall(rf"```\w+\n({re.escape(start)}.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return text


def prefixes(shell):
    return [prefix for prefix in shell.configured("CMAKE_PREFIX_PATH").split(";") if prefix]


def hide_the_checkout(shell):
    """From here on, the shell's commands find empty folders in its place. Other processes see no change."""
    if subprocess.run([*HIDING, "mount", "-t", "tmpfs", "none", ROOT], capture_output=True).returncode != 0:
        pytest.skip("this system allows no mount namespace in which to hide the checkout")
    folders = shlex.join(map(str, [*prefixes(shell), shell.build, ROOT]))
    mount = f'for folder in {folders}; do mount -t tmpfs none "$folder"; done; exec "$@"'
    shell.launcher = [*HIDING, "sh", "-ec", mount, "sh"]
    shell.environment.pop("TENON_CACHE", None)
    shell.environment["XDG_CACHE_HOME"] = str(shell.folder / "cache")
    shell("test ! -e $ROOT/CMakeLists.txt -a ! -e $TENON")


def write_project(shell, way, target):
    shell.write("app/main.cpp", PROGRAM)
    shell.write(
        "app/CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 4.4)
        project(app C CXX)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
        add_compile_options({STRICT})
        {block("docs/cmake.md", way)}
        add_executable(app main.cpp)
        {block("docs/cmake.md", "tenon_add_model")}
        tenon_add_model(toy SOURCE toy TARGET {target})
        target_link_libraries(app PRIVATE toy)""",
    )
    shell("for kind in cpp safetensors; do cp examples/from-pytorch/vibration.$kind app/my_model.$kind; done")


def assert_no_flag_leaked(shell):
    commands = json.loads((shell.folder / "build/compile_commands.json").read_text())
    (own,) = (entry["command"] for entry in commands if entry["file"].endswith("app/main.cpp"))
    flags = {word for word in shlex.split(own) if word.startswith("-") and "_WEIGHTS_PATH=" not in word}
    assert flags == {*STRICT.split(), "-isystem", "-o", "-c"}


@pytest.fixture(scope="module")
def packages(module_shell):
    """A folder with what the tarball and the Debian package hold."""
    module_shell("ln -s $BUILD build\n" + block("docs/install.md", "cpack"))
    module_shell("""mkdir tarball && tar -xzf packages/*.tar.gz --strip-components 1 -C tarball
        dpkg-deb --extract packages/*.deb debian && diff -r tarball debian/usr && rm -r packages""")
    return module_shell.folder


def test_the_tarballs_command_runs_a_checkpoint_from_any_folder(shell, packages):
    checkpoint = ROOT / "tests/oracles/fixtures/llama_f16_tied"
    version = shell.configured("CMAKE_PROJECT_VERSION")
    case = load_file(f"{checkpoint}.safetensors")
    shell(f"cp -r {packages}/tarball 'my tenon' && cp -r {checkpoint} checkpoint")
    hide_the_checkout(shell)
    assert shell("'my tenon/bin/tenon' --version") == f"tenon {version}\n"
    for length in [3, 20, 70]:
        ids = ",".join(map(str, case["input_ids"][0, :length]))
        result = shell.json(f"'my tenon/bin/tenon' run checkpoint --ids {ids} --max-tokens 1 --temperature 0")
        assert result["ids"] == [case["logits"][0, length - 1].argmax()]
    shell("'my tenon/bin/tenon' gen toy --standalone -o standalone && test -s standalone/hwy/LICENSE")


def test_the_debian_package_serves_find_package_and_a_build_folder_without_permissions(shell, packages):
    shell(f"cp -r {packages}/debian/usr 'my tenon'")
    write_project(shell, "find_package", "x86")
    hide_the_checkout(shell)
    shell('cmake -S app -B build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/my tenon"')
    shell("mkdir --mode 777 build/tenon-cache")
    assert "set TENON_CACHE" in shell("cmake --build build --target my_model", exit_code=1)
    shell("TENON_CACHE=$PWD/cache cmake --build build && build/app")
    assert_no_flag_leaked(shell)


def test_a_package_has_the_whole_licence_of_each_library_that_it_carries(shell, packages):
    records = [path for prefix in prefixes(shell) for path in Path(prefix).glob("conda-meta/*.json")]
    if not records:
        pytest.skip("the libraries are not conda's")
    owners = {
        Path(file).name: record.stem
        for record in records
        for file in json.loads(record.read_text())["files"]
        if file.startswith("lib/")
    }
    documents = packages / "tarball/share/doc/tenon"
    carried = {owners[library.name] for library in (packages / "tarball/lib/tenon").iterdir()}
    texts = {
        package.rsplit("-", 2)[0]: "".join(
            file.read_text(errors="replace")
            for file in (documents / "licences" / package).rglob("*")
            if file.is_file()
        )
        for package in carried
    }
    assert [name for name, text in texts.items() if "copyright" not in text.lower()] == []
    under_gnu = {name for name, text in texts.items() if re.search(r"GNU \w* ?GENERAL PUBLIC LICENSE", text)}
    assert under_gnu == {"libsndfile", "soxr", "mpg123", "lame", "libstdcxx", "libgcc", "libgomp"}
    assert all("END OF TERMS AND CONDITIONS" in texts[name] for name in under_gnu)
    assert all("RUNTIME LIBRARY EXCEPTION" in texts[name] for name in ["libstdcxx", "libgcc", "libgomp"])
    assert "belong to whoever generated them" in (documents / "LICENSE").read_text()


def test_no_package_is_made_while_a_licence_is_missing(shell):
    shell("cmake -S $ROOT --preset minimal -B build -DTENON_GPL-3_LICENSE=")
    assert "-DTENON_GPL-3_LICENSE=FILE" in shell(block("docs/install.md", "cpack"), exit_code=1)


@pytest.mark.parametrize(
    ("preset", "has_tests", "has_text_and_audio"),
    [("default", True, True), ("package", False, True), ("minimal", False, False)],
)
def test_a_preset_builds_the_parts_that_it_names(shell, preset, has_tests, has_text_and_audio):
    shell(f"cmake -S $ROOT --preset {preset} -B build")
    commands = (shell.folder / "build/compile_commands.json").read_text()
    assert "cli/command_line.cpp" in commands
    assert ("_test.cpp" in commands) == has_tests
    assert ("bpe.cpp" in commands) == ("log_mel.cpp" in commands) == has_text_and_audio


@pytest.fixture
def fetching(shell):
    """Options for a project that has only a git URL of the last commit, and the core's libraries."""
    shell("git clone --quiet --bare $ROOT tenon.git && mkdir core")
    for prefix in prefixes(shell):
        shell(f"cd {prefix} && cp -a --parents {' '.join(CORE_LIBRARIES.split())} {shell.folder}/core")
    commit = shell("git -C $ROOT rev-parse HEAD").strip()
    return f"-G Ninja -DTENON_URL=file://$PWD/tenon.git -DTENON_COMMIT={commit}"


def test_a_project_fetches_tenon_without_its_flags_tests_or_optional_libraries(shell, fetching):
    write_project(shell, "include(FetchContent)", "portable")
    hide_the_checkout(shell)
    shell(f"cmake -S app -B build {fetching} -DCMAKE_PREFIX_PATH=$PWD/core")
    assert_no_flag_leaked(shell)
    cache = (shell.folder / "build/CMakeCache.txt").read_text().lower()
    entries = [line.split(":")[0] for line in cache.splitlines() if not line.startswith("//")]
    assert [name for name in entries if any(word in name for word in ["pcre2", "sndfile", "catch2"])] == []
    shell("cmake --build build && build/app")


def test_a_cross_build_fetches_tenon_builds_it_for_the_host_and_follows_changes(shell, fetching):
    shell.write(
        "app/CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 4.4)
        project(app C CXX)
        {block("docs/cmake.md", "include(FetchContent)")}
        tenon_add_model(story SOURCE toy.cpp TARGET cortex-m4 RAM 8K)
        add_executable(app firmware/main.c firmware/board/board.c)
        target_include_directories(app PRIVATE firmware/board)
        target_link_libraries(app PRIVATE story)
        target_link_options(app PRIVATE -nostartfiles -L../app/firmware/board -Tmps2-an386.ld)""",
    )
    shell("cp -r $ROOT/examples/firmware $ROOT/models/toy.cpp app")
    hide_the_checkout(shell)
    # Unoptimised, the command builds in half the time.
    shell(f"""cmake -S app -B build {fetching} --toolchain $PWD/app/firmware/cortex-m4.cmake \\
        "-DTENON_HOST_CMAKE_ARGS=-DCMAKE_PREFIX_PATH=$PWD/core;-DCMAKE_BUILD_TYPE=None" """)
    run = "app/firmware/board/run mps2-an386 build/app"
    shell("cmake --build build")
    assert shell(run) == "<bos> 我 爱 猫 <eos>\n"
    assert "Generating the model" not in shell("cmake --build build")
    shell("sed -i 's/猫 狗/cats dogs/' app/toy.cpp && cmake --build build")
    assert shell(run) == "<bos> 我 爱 cats <eos>\n"
