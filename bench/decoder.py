"""Times Tenon and its peers in turn on the decoder table."""

import argparse
import json
import re
import sys
from pathlib import Path

from chart import chart
from engines import Peer, Tenon, add_common_options, tenon_from
from files import gguf_path, make_ggufs, shape_folder
from process import progress
from report import memory_table, speed_table
from results import TENON, Result
from roofline import Peaks, limit
from shapes import Shape
from table import PEER_KINDS, ROWS, SHAPES, Row, for_avx2, rows_for, with_prompt


def peer_option(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if not path or name in ("", TENON):
        raise argparse.ArgumentTypeError("give NAME=PATH, with a name of the peer's own")
    return name, Path(path).absolute()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_options(parser)
    add = parser.add_argument
    add("--peer", type=peer_option, action="append", default=[], metavar="NAME=PATH", help="a llama-bench")
    add("--quantize", type=Path, help="llama-quantize, to write the peers' files the first time")
    add("--rows", default="", metavar="PATTERN", help="a regular expression, such as '135M.*decode'")
    add("--rounds", type=positive, default=1, help="turns that each engine gets on each row (default: 1)")
    add("--shape", type=Shape.parse, metavar="WIDTH,LAYERS,HEADS,KV_HEADS,MLP,VOCABULARY[,tied]")
    add("--prompt", type=positive, default=512, help="tokens in the long prompts (default: 512)")
    add("--json", type=Path, metavar="FILE", help="also write every run")
    add("--chart", type=Path, metavar="FILE", help="also write an SVG chart")
    return parser.parse_args()


def choose_rows(options: argparse.Namespace) -> list[Row]:
    rows = [with_prompt(row, options.prompt) for row in (rows_for(options.shape) if options.shape else ROWS)]
    wanted = [row for row in rows if re.search(options.rows, row.label)]
    if not wanted:
        sys.exit("\n  ".join([f"error: no row matches {options.rows}", *(row.label for row in rows)]))
    rows = [row for row in rows if any(row in (other, other.twin) for other in wanted)]
    return [for_avx2(row) for row in rows] if options.target == "avx2" else rows


def prepare_peers(
    rows: list[Row], options: argparse.Namespace
) -> tuple[dict[str, Peer], dict[str, list[str]]]:
    """The peers, and the instructions that each uses."""
    peers = {name: Peer(program, options.threads) for name, program in options.peer}
    if not peers:
        return {}, {}
    probe = shape_folder(options.work, SHAPES["tiny"])
    make_ggufs(probe, probe, ["F32"], options.quantize)
    features = {name: peer.features(gguf_path(probe, "F32")) for name, peer in peers.items()}
    for name, found in features.items():
        if not found:
            sys.exit(f"error: the peer {name} reports no AVX\n  build it natively: packages often have none")
    for shape in {row.sizes for row in rows}:
        folder = shape_folder(options.work, shape)
        kinds = [PEER_KINDS[row.precision] for row in rows if row.sizes == shape]
        make_ggufs(folder, folder, kinds, options.quantize)
    return peers, features


def measure(
    rows: list[Row], tenon: Tenon, peers: dict[str, Peer], options: argparse.Namespace
) -> tuple[list[Result], Peaks]:
    limits = tenon.program.with_name(f"limits_{tenon.target}")
    if not limits.exists():
        sys.exit(f"error: there is no {limits}\n  build with {tenon.target} in CMake's TENON_BENCH_TARGETS")
    progress("compiling and packing")
    stated = {row: tenon.prepare(row, options.work) for row in rows}
    results: dict[str, Result] = {}
    for row in rows:
        results[row.label] = Result(row, results[row.twin.label] if row.twin else None)

    trials = [Peaks.measure(limits, tenon.threads)]
    for turn in range(options.rounds):
        for result in results.values():
            progress(f"round {turn + 1}: {result.row.label}")
            engines: list[tuple[str, Tenon | Peer]] = [
                (TENON, tenon),
                *([] if result.twin else peers.items()),
            ]
            # Alternating the order cancels a steady drift in the machine's speed.
            for name, engine in reversed(engines) if turn % 2 else engines:
                result.add(name, engine.time(result.row, options.work))
            # The machine's speed changes from minute to minute, and a limit must be its best.
            trials.append(Peaks.measure(limits, tenon.threads))

    peaks = Peaks.best(trials)
    for result in results.values():
        result.limit = limit(result.row, stated[result.row], peaks)
    return list(results.values()), peaks


def main() -> None:
    options = parse_options()
    rows = choose_rows(options)
    peers, features = prepare_peers(rows, options)
    results, peaks = measure(rows, tenon_from(options), peers, options)

    print(speed_table(results, list(peers)), memory_table(results, [TENON, *peers]), sep="\n\n")
    print(f"\n- Limits on {options.threads} threads: {peaks}")
    for name, found in features.items():
        print(f"- {name}: {' '.join(found)}")
    if options.json:
        settings = {key: getattr(options, key) for key in ("threads", "target", "tenon_cxx", "rounds")}
        record = {"peaks": vars(peaks), "peers": features, "rows": [result.summary() for result in results]}
        options.json.write_text(json.dumps(settings | record, indent=2) + "\n")
    if options.chart:
        options.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
