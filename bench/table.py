"""The decoder table: what is measured, and the bar for each row."""

from dataclasses import dataclass, replace

from shapes import Shape

SHAPES = {
    "4096": Shape(4096, 8, 32, 32, 11_008, 32_000),
    "135M": Shape(576, 30, 9, 3, 1536, 49_152, tied=True),
    "tiny": Shape(64, 5, 8, 4, 192, 512, tied=True),
}
PEER_KINDS = {"exact": "F32", "bf16": "BF16", "int8": "Q8_0", "int4": "Q4_0"}

# A row this near to the machine's limit is met, whatever the peers do.
ENOUGH_OF_LIMIT = 0.9


@dataclass(frozen=True)
class Row:
    model: str
    precision: str
    bar: float
    """The least ratio to the fastest peer, or to the twin."""
    prefill: int = 0
    decode: int = 0
    depth: int = 0
    batch: int = 1
    repeats: int = 3
    threads: int | None = None
    flash_attention: bool = True
    """Whichever is faster for the peers."""
    has_limit: bool = True
    twin: "Row | None" = None
    """If set, `model` is a declaration of the twin's shape, and is compared with Tenon on the twin."""
    shape: Shape | None = None

    @property
    def sizes(self) -> Shape:
        return self.shape or SHAPES[(self.twin or self).model]

    @property
    def phase(self) -> str:
        return "prefill" if self.prefill else "decode"

    @property
    def label(self) -> str:
        work = f"prefill {self.prefill}" if self.prefill else "decode"
        work += f" after {self.depth}" if self.depth else ""
        return f"{self.model} {self.precision} {work}" + (f" batch {self.batch}" if self.batch > 1 else "")

    @property
    def context(self) -> int:
        # Rows that share a context share their compiled code.
        return -(-(self.depth + self.prefill + self.decode) // 512) * 512


_PREFILL_4096 = Row("4096", "int4", 1.8, prefill=512, repeats=1)
_DECODE_4096 = Row("4096", "int4", 1.3, decode=16)

ROWS = [
    _PREFILL_4096,
    replace(_PREFILL_4096, model="decoder4096", bar=0.95, twin=_PREFILL_4096),
    Row("4096", "int8", 1.8, prefill=512, repeats=1),
    Row("4096", "int4", 2, prefill=8, repeats=9),
    _DECODE_4096,
    replace(_DECODE_4096, model="decoder4096", bar=0.95, twin=_DECODE_4096),
    replace(_DECODE_4096, bar=2, batch=8),
    Row("4096", "int8", 1.1, decode=16),
    Row("135M", "int4", 2.5, prefill=512),
    Row("135M", "int8", 2, prefill=512),
    Row("135M", "bf16", 1.4, prefill=512),
    Row("135M", "int4", 2, decode=64),
    Row("135M", "int8", 1.6, decode=64),
    Row("135M", "int4", 3, decode=64, depth=4096, repeats=1),
    Row("tiny", "exact", 3, decode=256, repeats=21, threads=1, flash_attention=False),
]


def rows_for(shape: Shape) -> list[Row]:
    """The rows and bars of the table's shape that is nearer in width."""
    nearest = "4096" if shape.width**2 > SHAPES["4096"].width * SHAPES["135M"].width else "135M"
    return [replace(row, model=shape.label, shape=shape) for row in ROWS if row.model == nearest]


def with_prompt(row: Row, tokens: int) -> Row:
    """Changes the length of the long prompts."""
    twin = row.twin and with_prompt(row.twin, tokens)
    return replace(row, prefill=tokens, twin=twin) if row.prefill == _PREFILL_4096.prefill else row


def for_avx2(row: Row) -> Row:
    """Against peers that are built for AVX2 alone, too."""
    # There int4 has a product of its own, which outruns the measured peak of int8.
    has_limit = row.precision != "int4" or (row.decode > 0 and row.batch == 1)
    return row if row.twin else replace(row, bar=1.3 if row.prefill else 1, has_limit=has_limit)
