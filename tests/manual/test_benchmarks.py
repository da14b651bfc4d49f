"""The benchmarks still fit the command. Their figures are not judged here."""

import json


def test_the_decoder_table_measures_a_row(shell):
    shell("python $ROOT/bench/decoder.py --tenon $TENON --work work --rows tiny --json result.json")
    (row,) = json.loads((shell.folder / "result.json").read_text())["rows"]
    assert "tiny exact decode" in row.values()


def test_the_memory_benchmark_packs_and_runs(shell):
    output = shell("python $ROOT/bench/memory.py --tenon $TENON --work work -D LAYERS=1 --prefill 8 || true")
    assert "Stated, MB: weights" in output
