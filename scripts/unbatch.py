"""Prints a build's compile commands with one for each file of a batch, as clang-tidy needs them."""

import json
import re
import sys
from pathlib import Path


def files_of(source: str) -> list[str]:
    is_batch = Path(source).parent.name == "Unity"
    return re.findall(r'#include "(.*)"', Path(source).read_text()) if is_batch else [source]


def main() -> None:
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    single = [
        entry | {"file": file, "command": entry["command"].replace(f"-c {entry['file']}", f"-c {file}")}
        for entry in entries
        for file in files_of(entry["file"])
    ]
    json.dump(single, sys.stdout)


if __name__ == "__main__":
    main()
