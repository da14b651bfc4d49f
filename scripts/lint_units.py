"""Given a build folder and sources, prints what clang-tidy must read to cover them, each ended by a zero.

Most of its time goes to library headers, so it reads the batches that the build compiles.
"""

import re
import sys
from pathlib import Path


def main() -> None:
    build, *names = sys.argv[1:]
    units = {Path(name).resolve(): Path(name) for name in names}
    for batch in Path(build).glob("**/Unity/*.cxx"):
        for member in map(Path, re.findall(r'#include "(.*)"', batch.read_text())):
            if member.resolve() in units:
                units[member.resolve()] = batch
    print(*dict.fromkeys(units.values()), sep="\0", end="\0")


if __name__ == "__main__":
    main()
