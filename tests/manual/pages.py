"""The manual's pages and their fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    str(page.relative_to(ROOT))
    for pattern in ["README.md", "docs/**/*.md", "examples/**/*.md"]
    for page in sorted(ROOT.glob(pattern))
]
FENCED = re.compile(r"^ *(```+|~~~+)(.*?)\n(.*?)^ *\1$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def starts(self, start):
        """`start` is the language, a colon, and the first letters."""
        return f"{self.language}:{self.text}".startswith(start)

    @property
    def file(self):
        """The name in a comment on the first line, under which a reader saves the block."""
        named = re.match(r"(?://|#) (\w+\.\w+)\n", self.text)
        return named and named[1]


def read(page):
    return (ROOT / page).read_text()


def blocks(page):
    text = read(page)
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[2], found[3])
        for found in FENCED.finditer(text)
    ]


def prose(page):
    return FENCED.sub("", read(page))


def table(page, heading):
    """The cells of each row in the tables whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", read(page), re.MULTILINE)
    assert tables, f"{page} has no table of {heading}"
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in "".join(tables).splitlines()]
