"""What was measured on a row, and whether it meets the bar."""

from dataclasses import dataclass, field
from statistics import median
from typing import Any

from engines import Timing
from table import ENOUGH_OF_LIMIT, Row

TENON = "Tenon"


@dataclass
class Result:
    row: Row
    twin: "Result | None" = None
    rates: dict[str, list[float]] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)
    limit: float | None = None

    def add(self, engine: str, timing: Timing) -> None:
        self.rates.setdefault(engine, []).extend(timing.rates)
        self.peak_bytes[engine] = max(self.peak_bytes.get(engine, 0), timing.peak_bytes)

    def rate(self, engine: str = TENON) -> float:
        return median(self.rates[engine])

    @property
    def ratios(self) -> dict[str, float]:
        return {peer: self.rate() / self.rate(peer) for peer in self.rates if peer != TENON}

    @property
    def ratio(self) -> float | None:
        """To the twin, or to the fastest peer."""
        return self.rate() / self.twin.rate() if self.twin else min(self.ratios.values(), default=None)

    @property
    def share(self) -> float | None:
        return self.rate() / self.limit if self.limit else None

    @property
    def met(self) -> bool | None:
        """None if there is nothing to judge by."""
        # A rate above its limit shows only that the limit is wrong.
        if not self.twin and ENOUGH_OF_LIMIT <= (self.share or 0) <= 1:
            return True
        return None if self.ratio is None else self.ratio >= self.row.bar

    def summary(self) -> dict[str, Any]:
        measured = ("rates", "peak_bytes", "ratios", "ratio", "limit", "share", "met")
        return {"row": self.row.label, "bar": self.row.bar} | {key: getattr(self, key) for key in measured}
