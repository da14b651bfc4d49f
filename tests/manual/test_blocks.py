"""Follows each page from top to bottom in a folder of its own, as a reader would.

A `sh` block is run. A block that names a file on its first line is saved. A `text` block is what the block
before it prints, with three dots for what varies. Any other block needs an entry in SCRIPTS or ELSEWHERE.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from pages import PAGES, ROOT, blocks, read

# These keys are a page and the start of one block, or a language alone for all blocks in it.
ELSEWHERE = {
    ("README.md", "text:'linear"): "tests/language/docs_test.cpp",
    ("docs/language.md", "cpp:"): "tests/language/docs_test.cpp",
    ("docs/errors.md", "text:"): "tests/language/docs_test.cpp",
    ("docs/decoding.md", "c:"): "tests/decoding/docs_test.cpp",
    ("docs/decoding.md", "cpp:"): "tests/decoding/docs_test.cpp",
    ("docs/install.md", "sh:cpack"): "tests/firmware/test_packages.py",
    ("docs/cmake.md", "cmake:find_package"): "tests/firmware/test_packages.py",
    ("docs/cmake.md", "cmake:include(FetchContent)"): "tests/firmware/test_packages.py",
    ("docs/cmake.md", "cmake:tenon_add_model"): "tests/firmware/test_packages.py",
    ("examples/python/README.md", "sh:tenon gen toy"): "tests/firmware/test_python.py",
    ("examples/python/README.md", "text:<bos>"): "tests/firmware/test_python.py",
}
DIAGRAMS = [("docs/architecture.md", ":declaration")]

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPEECH = """python -c "import soundfile as s
for name in 'talk.mp3', 'vortrag.flac': s.write(name, *s.read('jfk.wav'))"
"""
BUILT_ROOT = "cp $ROOT/tests/manual/built_root/* ."

# How to run a block that needs more than that. It is in the file `block`.
SCRIPTS = {
    ("README.md", "sh:build/bin/tenon run"): SPEECH + "source block",
    ("README.md", "cpp:// norm2_packed"): """[[ $(tr -d ' ' < out/tiny.cpp) == *"$(tr -d ' ' < block)"* ]]""",
    ("docs/command.md", "sh:tenon run openai/whisper"): SPEECH + "source block",
    ("docs/tutorial.md", "diff:-"): """old=$(sed -n 's/^-//p' block) new=$(sed -n 's/^+//p' block)
        right=$(< counter.cpp) && mkdir wrong && cd wrong && echo "${right/"$old"/"$new"}" > counter.cpp
        TENON_CXX=g++ tenon gen counter.cpp --no-weights -o out""",
    ("docs/models.md", 'cpp:#include "my_t5.h"'): """cp $ROOT/models/t5.h my_t5.h && cp block my_t5.cpp
        id=google-t5/t5-small flags='--ids 13959,1566,12,2968,10,37,629,19,1627,5,1 --max-tokens 12'
        expected=$(tenon run $id $flags) && folder=$(hf download --quiet $id config.json)
        diff <(tenon run my_t5.cpp --weights "${folder%/*}" $flags) - <<< "$expected" """,
    ("docs/text.md", 'cpp:#include "host/text/tokenizer.h"'): "cp block tokenizer.inc",
    ("docs/text.md", 'cpp:#include "host/text/chat.h"'): """cp block chat.inc
        cmake -B build && cmake --build build --target text_page && build/bin/text_page""",
    # The script writes beside itself.
    ("examples/from-pytorch/README.md", "sh:python"): """mkdir -p again/examples
        cp -r examples/from-pytorch again/examples && cd again && source block""",
}

# What a page takes for granted.
GIVEN = {
    "README.md": "ln -s $BUILD build",
    "docs/install.md": "ln -s $BUILD build",
    "docs/tutorial.md": "cmake --install $BUILD --prefix ~/.local",
    "docs/cmake.md": "ln -s $ROOT/{CMakeLists.txt,cmake,runtime} .",
    "docs/targets.md": "ln -s $ROOT/bench .",
    "docs/command.md": """echo 'The carpenter cut' > start.txt
        printf 'translate English to German: %s\\n' 'Good morning.' 'The saw is sharp.' > sentences.txt
        cp sentences.txt lines.txt""",
    "docs/text.md": f"""{BUILT_ROOT} && ln -s $ROOT/host .
        file=$(hf download --quiet {SMOLLM2} tokenizer.json) && ln -s "${{file%/*}}" SmolLM2-135M-Instruct""",
    "examples/text/README.md": BUILT_ROOT,
}


def look_up(entries, block):
    return next((key for key in entries if key[0] == block.page and block.starts(key[1])), None)


def script_for(block):
    if look_up(ELSEWHERE, block):
        return None
    if key := look_up(SCRIPTS, block):
        return SCRIPTS[key]
    if block.file:
        return f"cp block {block.file}"
    return "source block" if block.language == "sh" else None


def steps(page):
    """Each block that is run here, with its script and the block that shows its output."""
    found = blocks(page)
    for block, after in zip(found, [*found[1:], None][: len(found)], strict=True):
        is_output = after and after.language == "text" and not look_up(ELSEWHERE, after)
        if script := script_for(block):
            yield block, script, after if is_output else None


def without_scripts(commands):
    """The whole check runs `scripts/`, which builds and tests Tenon and so cannot run inside a test."""
    own = re.compile(r"^(scripts/[\w ]*\w).*\n", re.MULTILINE)
    for command in own.findall(commands):
        assert re.search(rf"^[^#\n]*{command}\b", read(".ci/run") + read("scripts/demo"), re.MULTILINE)
    return own.sub("", commands)


def shows(shown, output):
    parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.search(".*".join(parts), " ".join(output.split()))


@pytest.fixture
def reader(shell):
    """A shell with a home folder of its own, but the same caches."""
    shell.environment |= {
        "HOME": str(shell.folder),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "CMAKE_PREFIX_PATH": f"{shell.folder}/.local",
    }
    yield shell
    shutil.rmtree(shell.folder)  # It may hold a checkpoint, and pytest keeps its folders.


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))])
def test_a_page_can_be_followed_and_prints_what_it_shows(reader, page, subtests):
    reader(GIVEN.get(page, ""))
    for block, script, shown in steps(page):
        with subtests.test(str(block)):
            reader.write("block", block.text)
            script = script.replace("source block", without_scripts(block.text))
            exit_code = 2 if shown and "error:" in shown.text else 0
            output = reader(script, exit_code, typed="Say hello.\n")
            assert not shown or shows(shown.text, output), output


@pytest.mark.parametrize("page", PAGES)
def test_the_inventory_has_a_test_for_every_block(page):
    run = {part for block, _, shown in steps(page) for part in (block, shown)}
    others = [*ELSEWHERE, *DIAGRAMS]
    assert [str(block) for block in blocks(page) if block not in run and not look_up(others, block)] == []

    used = "".join(block.text for block in blocks(page) if block.language in ("sh", "cmake"))
    saved = {block.file for block in blocks(page) if block.file} - {"CMakeLists.txt"}
    assert [file for file in saved if file not in used] == []


def test_the_inventory_has_no_stale_entry():
    for page, start in [*ELSEWHERE, *DIAGRAMS, *SCRIPTS]:
        count = sum(block.starts(start) for block in blocks(page))
        assert count >= 1 if start.endswith(":") else count == 1, (page, start)
    for (page, _), test in ELSEWHERE.items():
        assert page in (ROOT / test).read_text()
