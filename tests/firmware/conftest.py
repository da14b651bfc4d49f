"""These tests need the cross compilers and emulators that .ci/run installs. $TENON names the command."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TENON = Path(os.environ.get("TENON", ROOT / "build/bin/tenon")).resolve()
STORIES = ROOT.parent / "shared/data/stories260K"


class Shell:
    """Runs lines in an empty folder that sees the examples, with the command on the PATH."""

    root = ROOT
    tenon = TENON

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": f"{TENON.parent}:{os.environ['PATH']}",
            "TENON": str(TENON),
            "ROOT": str(ROOT),
        }
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "stories260K").symlink_to(STORIES)

    def __call__(self, script, exit_code=0):
        if "stories260K" in script and not STORIES.exists():
            pytest.skip(f"{STORIES} is absent")
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == exit_code, result.stdout
        return result.stdout

    def json(self, command):
        self(f"{command} --json > result.json")
        return json.loads((self.folder / "result.json").read_text())

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)
