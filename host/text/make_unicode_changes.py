"""Writes unicode_changes.h by asking utf8proc and `tokenizers` about every character.

Run it by hand when either is upgraded: make_unicode_changes.py PREFIX/lib/libutf8proc.so
"""

import ctypes
import sys
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from tokenizers import normalizers, pre_tokenizers

HEADER = """\
// Written by make_unicode_changes.py. For BERT's rules and the normal forms, `tokenizers` has tables of an
// older Unicode than utf8proc's. These are the characters on which the two disagree.
#pragma once

#include <utf8proc.h>

namespace tenon::host::text {{

struct CodeRange {{
  char32_t first;
  char32_t last;
  utf8proc_category_t category = UTF8PROC_CATEGORY_CN;  ///< Unassigned, unless stated.
}};

// clang-format off
inline constexpr CodeRange kOlderCategories[] = {{
{categories}
}};

/// The normal forms leave these as they are, and nothing moves or composes across them.
inline constexpr CodeRange kNotNormalized[] = {{
{not_normalized}
}};
// clang-format on

}}  // namespace tenon::host::text
"""

utf8proc = ctypes.CDLL(sys.argv[1])
for name in ("category_string", "NFD", "NFKD"):
    getattr(utf8proc, f"utf8proc_{name}").restype = ctypes.c_char_p
CLEAN = normalizers.BertNormalizer(clean_text=True, handle_chinese_chars=False, lowercase=False)
STRIP = normalizers.BertNormalizer(
    clean_text=False, handle_chinese_chars=False, strip_accents=True, lowercase=False
)
NFD, NFKD, WORDS = normalizers.NFD(), normalizers.NFKD(), pre_tokenizers.BertPreTokenizer()


def category(character: str) -> str:
    return str(utf8proc.utf8proc_category_string(ord(character)).decode())


def normal(form: str, text: str) -> str:
    return str(getattr(utf8proc, f"utf8proc_{form}")(text.encode()).decode())


def older_category(character: str) -> str | None:
    """None where both agree, and nothing for a character that `tokenizers` does not know."""
    newer = category(character)
    if len(WORDS.pre_tokenize_str(f"a{character}a")) == 3:
        return None if newer.startswith("P") else ", UTF8PROC_CATEGORY_PO"
    if NFD.normalize_str(character) != character:
        return None
    if not STRIP.normalize_str(character):
        return None if newer == "Mn" else ", UTF8PROC_CATEGORY_MN"
    is_kept_format = newer == "Cf" and CLEAN.normalize_str(character)
    return "" if newer == "Mn" or newer.startswith("P") or is_kept_format else None


def is_normalized_differently(character: str) -> bool:
    # These marks have the highest and the lowest combining class, so any other mark between them moves.
    text = f"\u0345{character}\u0334"
    return bool(NFKD.normalize_str(text) != normal("NFKD", text))


def table(characters: list[str], entry: Callable[[str], str | None]) -> str:
    entries = [(ord(character), text) for character in characters if (text := entry(character)) is not None]
    lines = ["   "]
    for (_, text), run in groupby(enumerate(entries), lambda item: (item[1][0] - item[0], item[1][1])):
        codes = [code for _, (code, _) in run]
        item = f" {{0x{codes[0]:X}, 0x{codes[-1]:X}{text}}},"
        if len(lines[-1] + item) > 110:
            lines.append("   ")
        lines[-1] += item
    return "\n".join(lines)


def main() -> None:
    characters = [c for c in map(chr, range(0x80, 0x110000)) if category(c) not in ("Cn", "Co", "Cs")]
    newer = set(filter(is_normalized_differently, characters))
    # The base of a newer composite is as new, and must not compose.
    newer |= {normal("NFD", character)[0] for character in newer}
    text = HEADER.format(
        categories=table(characters, older_category),
        not_normalized=table(sorted(newer), lambda _: ""),
    )
    Path(__file__).with_name("unicode_changes.h").write_text(text)


if __name__ == "__main__":
    main()
