"""Every command in the firmware manual, and in the example that starts from PyTorch."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["docs/firmware.md", "examples/from-pytorch/README.md"]
# A block of commands, and what the page says that they print.
BLOCK = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize(
    ("commands", "shown"),
    [
        pytest.param(commands, shown, id=f"{page}:{place}")
        for page in PAGES
        for place, (commands, shown) in enumerate(BLOCK.findall((ROOT / page).read_text()))
    ],
)
def test_commands_print_what_the_page_shows(shell, commands, shown):
    shell("ln -s $ROOT/{CMakeLists.txt,cmake,runtime} .")
    if "train.py" in commands:  # It writes beside itself.
        shell("rm examples && mkdir examples && cp -r $ROOT/examples/from-pytorch examples")
    output = shell(commands, exit_code=2 if shown.startswith("error:") else 0)
    # Three dots stand for what varies.
    assert re.search(".*".join(map(re.escape, shown.strip().split("..."))), output, re.DOTALL), output
