"""What an engine is asked to do. This file needs only the standard library."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Work = Callable[[list[str]], list[Any]]
"""From inputs to outputs, with the model loaded."""


@dataclass(frozen=True)
class Job:
    kind: str
    """translate, transcribe or embed."""
    folder: str
    precision: str
    inputs: list[str]
    """Lines of text, or the paths of recordings."""
    work: str
    threads: int
    batch: int = 1
    beams: int = 1
    max_tokens: int = 96
    min_tokens: int = 0

    def converted(self, name: str) -> Path:
        """Where an engine keeps its own form of the model."""
        folder = Path(self.work) / "converted" / Path(self.folder).name
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def in_batches(self, rows: list[list[int]], work: Callable[[list[list[int]]], list[Any]]) -> list[Any]:
        """Rows of like length go together, so that little is padding."""
        order = sorted(range(len(rows)), key=lambda place: len(rows[place]))

        def results() -> Iterator[Any]:
            for first in range(0, len(order), self.batch):
                yield from work([rows[place] for place in order[first : first + self.batch]])

        by_place = dict(zip(order, results(), strict=True))
        return [by_place[place] for place in range(len(rows))]
