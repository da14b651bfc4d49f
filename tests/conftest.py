"""A shell for the tests that follow a user's steps. $TENON names the command."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TENON = Path(os.environ.get("TENON", ROOT / "build/bin/tenon")).resolve()
SHARED = ROOT.parent / "shared/data"


class Shell:
    """Runs lines in an empty folder that sees the examples, with the command on the PATH."""

    root = ROOT
    build = TENON.parents[1]

    def __init__(self, folder):
        self.folder = folder
        self.launcher = []
        self.environment = os.environ | {
            "PATH": f"{TENON.parent}:{os.environ['PATH']}",
            "TENON": str(TENON),
            "ROOT": str(ROOT),
            "BUILD": str(self.build),
        }
        (folder / "examples").symlink_to(ROOT / "examples")

    def __call__(self, script, exit_code=0, typed=""):
        for name in ["stories260K", "jfk.wav"]:
            if name in script and not (self.folder / name).exists():
                if not (SHARED / name).exists():
                    pytest.skip(f"{SHARED / name} is absent")
                (self.folder / name).symlink_to(SHARED / name)
        result = subprocess.run(
            [*self.launcher, "bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == exit_code, f"{script}\n{result.stdout}"
        return result.stdout

    def json(self, command, typed=""):
        self(f"{command} --json > result.json", typed=typed)
        return json.loads((self.folder / "result.json").read_text())

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def configured(self, name):
        """A variable of the build that made the command."""
        cache = (self.build / "CMakeCache.txt").read_text().splitlines()
        return next((line.split("=", 1)[1] for line in cache if line.startswith(f"{name}:")), "")


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture(scope="module")
def module_shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("module"))
