"""The most tokens a second that the machine's measured peaks allow."""

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from process import run
from table import Row

EMBEDDING_BITS = {"exact": 32, "bf16": 16, "int8": 8, "int4": 4.125}
# Less than this may stay in the processor's caches, where the bandwidth of memory limits nothing.
CACHED_BYTES = 32 << 20


@dataclass(frozen=True)
class Peaks:
    """Bytes or operations a second."""

    read: float
    f32: float
    bf16: float
    int8: float

    @staticmethod
    def measure(program: Path, threads: int) -> "Peaks":
        found = json.loads(run([program, threads]).output)
        return Peaks(found["read"], found["f32"], found["bf16"], found["int8"])

    @staticmethod
    def best(trials: list["Peaks"]) -> "Peaks":
        return Peaks(*map(max, zip(*(vars(trial).values() for trial in trials), strict=True)))

    def __str__(self) -> str:
        arithmetic = ", ".join(f"{name} {getattr(self, name) / 1e9:,.0f}" for name in ("f32", "bf16", "int8"))
        return f"reading {self.read / 1e9:.1f} GB/s; {arithmetic} GOP/s"


def limit(row: Row, stated: dict[str, Any], peaks: Peaks) -> float | None:
    """A step takes as long as its reading or its arithmetic, whichever is longer.

    `stated` holds the sizes that `tenon bench` gives.
    """
    shape = row.sizes
    tokens = row.prefill or 1
    keys = row.depth + (row.prefill + row.decode + 1) / 2  # That a query meets, on average.
    table = shape.vocabulary * shape.width

    unread = 0 if shape.tied else table * EMBEDDING_BITS[row.precision] / 8
    read_bytes: float = (
        stated["weights_bytes"] - unread + row.batch * stated["state_bytes"] * keys / row.context
    )
    if read_bytes < CACHED_BYTES or not row.has_limit:
        return None

    # Only the last token has logits, so the others need no more than keys and values from the last layer.
    whole_layers = tokens * (shape.layers - 1) + 1
    layer = sum(map(prod, shape.layer_matrices().values()))
    products = whole_layers * layer + (tokens - 1) * 2 * shape.kv_width * shape.width + table
    attention = whole_layers * 2 * shape.width * keys
    product_peak = {"exact": peaks.f32, "bf16": peaks.bf16}.get(row.precision, peaks.int8)
    attention_peak = peaks.f32 if row.precision == "exact" else peaks.bf16
    arithmetic = row.batch * 2 * (products / product_peak + attention / attention_peak)
    return row.batch * tokens / max(read_bytes / peaks.read, arithmetic)
