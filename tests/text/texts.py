"""Seeded texts that are hard on a tokenizer."""

import random
from collections.abc import Sequence

# Latin, combining marks, Greek and Cyrillic, Arabic, Indic, jamo, spaces and symbols, CJK, Hangul,
# compatibility forms, emoji, then everything on each side of the surrogates.
BLOCKS = [
    (0x0, 0x7F), (0x80, 0x24F), (0x300, 0x36F), (0x370, 0x52F), (0x590, 0x8FF), (0x900, 0xEFF),
    (0x1100, 0x11FF), (0x2000, 0x2BFF), (0x3000, 0x9FFF), (0xAC00, 0xD7A3), (0xF900, 0xFFFF),
    (0x1F1E6, 0x1FAFF), (0x0, 0xD7FF), (0xE000, 0x1FFFF), (0x20000, 0x10FFFF),
]  # fmt: skip
PHRASES = [
    " ", " ", "  ", "\n", "\r\n", "\n\n ", "\t", "\u00a0", "\u180e", "\u200d", "\u2581", "\ufeff", "'s",
    "'LL", " n't", " do not", " ' ", " .", ",", "?!", "##", "12345", "3.5", "the", " mortise", "Tenon",
    "e\u0301", "\u0130", "\ufb01", "\u1112\u1161\u11ab", "a\u0323\u0307\u0316", "\U0001f468\u200d\U0001f469",
    "\uff1c/s\uff1e",
]  # fmt: skip
CONVERSATIONS = [
    [("user", "Is the tenon cut?")],
    [("system", " Answer in French. \n"), ("user", "\n What is a mortise? ")],
    [("user", "Hello"), ("assistant", " Good day.\n"), ("user", "木工 🪚\u00a0")],
    [
        ("system", "Count."),
        ("user", "1"),
        ("assistant", "<think>\nOne more.\n</think>\n\n2"),
        ("user", ""),
        ("assistant", "3"),
        ("user", "and {{ then }}?"),
    ],
]


def random_text(rng: random.Random, parts: int, extra: Sequence[str] = ()) -> str:
    def part() -> str:
        kind = rng.random()
        if kind < 0.08 and extra:
            return rng.choice(extra)
        if kind < 0.5:
            return rng.choice(PHRASES)
        if kind < 0.58:
            return rng.choice("aeimz0.-=") * rng.randint(2, 9)  # Splits of equal score.
        first, last = rng.choice(BLOCKS)
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 3)))

    return "".join(part() for _ in range(parts))


def conversations() -> list[list[dict[str, str]]]:
    return [[{"role": role, "content": content} for role, content in turns] for turns in CONVERSATIONS]
