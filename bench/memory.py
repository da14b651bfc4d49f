"""Peak memory of packing and of running decoder4096 in int4. Exits with 1 if either is over its bar."""

import argparse
import os
import sys
import tempfile

from engines import add_common_options, tenon_from
from process import progress
from report import markdown, megabytes, verdict

PACKING_ALLOWANCE = 2 << 30
RUNNING_ALLOWANCE = 1.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--prefill", type=int, default=512, help="4096 fills the cache (default: 512)")
    options = parser.parse_args()
    tenon = tenon_from(options)
    bench = ["bench", "decoder4096", "--precision", "int4", *(f"--define={text}" for text in options.defines)]

    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work) as cache:
        # With an empty cache, the first call compiles and packs, and the second does neither.
        os.environ["TENON_CACHE"] = cache
        progress("packing")
        _, packing = tenon.call(*bench, "--prefill", 0, "--decode", 1, "--repeats", 1)
        progress("running")
        stated, running = tenon.call(*bench, "--prefill", options.prefill, "--decode", 8, "--repeats", 1)

    sizes = {part: stated[f"{part}_bytes"] for part in ("weights", "state", "scratch")}
    checks = [
        ("packing", packing, sizes["weights"] + PACKING_ALLOWANCE),
        ("running", running, sum(sizes.values()) * RUNNING_ALLOWANCE),
    ]
    rows = [[work, megabytes(peak), megabytes(bar), verdict(peak <= bar)] for work, peak, bar in checks]
    print(markdown(["Work", "Peak, MB", "Bar, MB", "Result"], rows))
    print("\nStated, MB: " + ", ".join(f"{part} {megabytes(size)}" for part, size in sizes.items()))
    sys.exit(any(peak > bar for _, peak, bar in checks))


if __name__ == "__main__":
    main()
