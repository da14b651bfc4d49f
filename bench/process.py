"""Runs other programs."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finished:
    output: str
    log: str
    peak_bytes: int
    """The most memory that the program, or any one child of it, had resident.

    Linux starts the count at this process's own peak, so the scripts that report it import nothing large.
    """


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Finished:
    """Ends the script, with the program's last words, if the program fails."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as log,
    ):
        try:
            child = subprocess.Popen(
                words, stdout=output, stderr=log, env={**os.environ, **(environment or {})}
            )
        except OSError as error:
            sys.exit(f"error: cannot run {words[0]}: {error.strerror}")
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        finished = Finished(output.read(), log.read(), usage.ru_maxrss * 1024)
    if child.returncode != 0:
        sys.exit(f"{finished.log[-2000:]}\nerror: status {child.returncode} from {shlex.join(words)}")
    return finished


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
