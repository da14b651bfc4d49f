"""Markdown tables."""

from statistics import median

from results import TENON, Result


def markdown(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def megabytes(size: float, decimals: int = 0) -> str:
    return f"{size / 1e6:,.{decimals}f}"


def verdict(met: bool | None) -> str:
    return {True: "met", False: "short", None: ""}[met]


def rate(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def with_spread(rates: list[float]) -> str:
    """The median, and half the range as a share of it."""
    middle = median(rates)
    return rate(middle) + (f" ±{(max(rates) - min(rates)) / 2 / middle:.0%}" if len(rates) > 1 else "")


def speed_table(results: list[Result], peers: list[str]) -> str:
    def cells(result: Result) -> list[str]:
        ratios = result.ratios
        return [
            result.row.label,
            with_spread(result.rates[TENON]),
            *(f"{with_spread(result.rates[p])} ({ratios[p]:.2f}x)" if p in ratios else "" for p in peers),
            f"{result.share:.0%} of {rate(result.limit)}" if result.limit else "",
            f"{result.ratio:.2f}x" if result.ratio else "",
            f"{result.row.bar:g}x" + (f" of {result.twin.row.model}" if result.twin else ""),
            verdict(result.met),
        ]

    header = ["Tokens a second", TENON, *peers, "Limit", "Ratio", "Bar", "Result"]
    return markdown(header, [cells(result) for result in results])


def memory_table(results: list[Result], engines: list[str]) -> str:
    def cells(result: Result) -> list[str]:
        peaks = result.peak_bytes
        return [result.row.label, *(megabytes(peaks[name]) if name in peaks else "" for name in engines)]

    return markdown(["Peak memory, MB", *engines], [cells(result) for result in results])
