"""The commands, flags and code in the manual's tables, and its links."""

import re

import pytest
import torch
from pages import PAGES, ROOT, prose, read, table
from safetensors.torch import save_file

COMMANDS = [
    (command, re.findall(r"\w+", "".join(re.findall(r"^`(.*)`$", keys))))
    for commands, _, keys in table("docs/command.md", "Command")
    for command in re.findall(r"`(.*?)`", commands)
]
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = {
    "run": f"{SMOLLM2} --max-tokens 4",
    "chat": f"{SMOLLM2} --max-tokens 4",
    "tokenize": SMOLLM2,
    "score": SMOLLM2,
    "embed": "sentence-transformers/all-MiniLM-L6-v2",
}
DECLARATION = """#include "dsl/tenon.h"
using namespace tenon;
using D = model<40>;
constexpr void modules(Scope p) {{
  const auto x = input<seq<3>, inner<80>>(p, "x");
  {outputs}
}}
constexpr auto graph = encoder_of<modules>();
"""


@pytest.mark.parametrize(("command", "keys"), COMMANDS, ids=[command for command, _ in COMMANDS])
def test_a_command_runs_as_its_row_says_and_gives_its_keys(shell, command, keys):
    name = command.split()[0]
    shell.write("F", "A tenon fits into a mortise.\n")
    save_file({"input_ids": torch.arange(3)}, shell.folder / "A")
    if name == "cache":
        shell.environment["TENON_CACHE"] = str(shell.folder / "cache")
    result = shell.json("tenon " + command.replace("MODEL", MODELS.get(name, "toy")), typed="Hello.\n")
    assert set(keys) - result.keys() == set()


def test_every_flag_on_the_command_page_is_in_the_help(shell):
    names = {command.split()[0] for command, _ in COMMANDS}
    flag = re.compile(r"--\w[\w-]*")
    known = flag.findall(shell("".join(f"tenon {name} --help\n" for name in names)))
    assert set(flag.findall(read("docs/command.md"))) - set(known) == set()


def test_the_whole_check_runs_every_command_in_the_table_of_tests():
    check = read(".ci/run")
    for command, *_ in table("docs/architecture.md", "Command"):
        program, *folders = command.strip("`").split()
        assert ("pytest tests " if program == "pytest" else program) in check
        for folder in folders if program == "pytest" else []:
            assert (ROOT / folder).is_file() or any((ROOT / folder).glob("test_*.py")), folder


def test_the_spellings_of_pytorchs_modules_agree_with_pytorch(shell):
    x = torch.linspace(-30, 30, 240).reshape(3, 80)
    dump, outputs = {"x": x}, []
    for module, spelling in table("docs/language.md", "Module"):
        if call := re.fullmatch(r"`(\w+)(?:\((.*)\))?`", module):
            name, argument = call.groups()
            dump[name] = getattr(torch.nn, name)(*([float(argument)] if argument else []))(x)
            outputs.append(f'output(p, "{name}", {spelling.strip("`")});')
    assert outputs
    save_file(dump, shell.folder / "dump")
    shell.write("modules.cpp", DECLARATION.format(outputs="\n".join(outputs)))
    shell("tenon verify modules.cpp --against dump")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https:)([^)]*)\)", re.sub(r"`.*?`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = "".join(link for link, _ in table("README.md", "Page"))
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in listed] == []
