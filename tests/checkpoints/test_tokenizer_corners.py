"""What few published tokenizers use, against `tokenizers` and transformers. Nothing is downloaded."""

import json
import random
import shutil
from pathlib import Path
from typing import Any

import pytest
from test_tokenizers import SAMPLES, ask, check_ids, check_text, random_texts, transformers_tokenizer
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers


def save_bytes(folder: Path, normalizer: Any, *steps: Any) -> None:
    """Each byte is a token, so the ids show what the steps did."""
    peer = Tokenizer(models.BPE({c: i for i, c in enumerate(pre_tokenizers.ByteLevel.alphabet())}, []))
    peer.normalizer = normalizer
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    peer.pre_tokenizer = pre_tokenizers.Sequence([*steps, last])
    peer.save(str(folder / "tokenizer.json"))


def texts_of(pieces: str) -> list[str]:
    rng = random.Random(8)
    return ["".join(rng.choices(pieces, k=rng.randint(1, 20))) for _ in range(300)]


@pytest.mark.parametrize(
    "source",
    [
        *[
            r"\p{Han}",
            r"\P{Han}",
            r"\p{^Han}",
            r"[\p{Katakana}\p{Hiragana}]",
            r"\p{Latin}",
            r"\p{Alphabetic}",
        ],
        *[r"\u3002|[\u00e9-\u00ff]", r"\x41\x{e9}?", r"(.)\1+", r"a{,2}s", r"a{1,2}?", r"(?i)a|d"],
        *[r"(?i:[sdmt]|ll|ve|re)|ss", r"(?<=a)s", r"\R", r"\X"],
    ],
)
def test_a_regular_expression_matches_what_oniguruma_matches(source: str, tmp_path: Path) -> None:
    save_bytes(tmp_path, normalizers.Replace(Regex(source), "_"))
    check_ids(tmp_path, texts_of("aaAsSdl \r\néß\u017f木、。ーあア\u0301"))


FIRST_STEPS = {
    "strip": normalizers.Strip(),
    "strip right": normalizers.Strip(left=False),
    "bert": normalizers.BertNormalizer(),
    "delete": normalizers.Replace("`", ""),
    "replace one": normalizers.Replace("`", "'"),
    "replace two": normalizers.Replace("``", "'"),
    "replace by words": normalizers.Replace("a", "b b"),
    "prepend": normalizers.Prepend("x "),
    "expand": normalizers.NFKC(),
    "expand and strip": normalizers.Sequence([normalizers.NFKC(), normalizers.Strip()]),
    "t5": Tokenizer.from_file(str(SAMPLES / "t5/tokenizer.json")).normalizer,
}


@pytest.mark.parametrize("name", FIRST_STEPS)
def test_only_words_that_came_of_the_first_character_get_a_first_mark(name: str, tmp_path: Path) -> None:
    for earlier in ([], [pre_tokenizers.WhitespaceSplit()], [pre_tokenizers.Digits(individual_digits=True)]):
        save_bytes(tmp_path, FIRST_STEPS[name], *earlier, pre_tokenizers.Metaspace(prepend_scheme="first"))
        check_ids(tmp_path, texts_of("a`` \t\x01\u0301木½¨1\ufeff"))


def test_no_pattern_matches_in_an_empty_token(tmp_path: Path) -> None:
    peer = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    peer.decoder = decoders.Sequence([decoders.Replace("a", ""), decoders.Replace(Regex("c*"), "-")])
    peer.save(str(tmp_path / "tokenizer.json"))
    check_text(tmp_path, peer, [[0], [1], [0, 1, 0]])


def added(content: str, **flags: bool) -> dict[str, Any]:
    names = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    return {"content": content, **dict.fromkeys(names, False), **flags}


def add(file: dict[str, Any], *tokens: dict[str, Any]) -> None:
    file["added_tokens"] += [{"id": 0, **token} for token in tokens]


def with_a_gap(file: dict[str, Any]) -> None:
    file["model"]["vocab"]["<far>"] = 5000
    add(file, added("<far>"), added("<new>"))


def with_old_merges(file: dict[str, Any]) -> None:
    file["model"]["merges"] = ["#version: 0.2", *map(" ".join, file["model"]["merges"])]


PADDING = {"direction": "Right", "pad_to_multiple_of": 8, "pad_id": 0, "pad_type_id": 0, "pad_token": ""}
EDITS = {
    "a gap in the ids": with_a_gap,
    "merges with their file's first line": with_old_merges,
    "an unknown token that is never needed": lambda file: file["model"].update(unk_token="<none>"),
    "a token listed twice": lambda file: add(
        file, added("<new>"), added("<new>", normalized=True, lstrip=True)
    ),
    "a single word": lambda file: add(file, added("<new>", single_word=True)),
    "padding to nothing": lambda file: file.update(padding={"strategy": {"Fixed": 0}, **PADDING}),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_unusual_file_gives_the_same_ids(name: str, tmp_path: Path) -> None:
    file = json.loads((SAMPLES / "qwen/tokenizer.json").read_bytes())
    EDITS[name](file)
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    texts = [*random_texts(["<far>", " <new>"], 100), *(f"{c}<new>" for c in "Ⓐ🄰🅐🅰①")]
    check_ids(tmp_path, texts, length_from_file=True)


def test_tokens_that_only_the_config_lists_are_added_as_transformers_adds_them(tmp_path: Path) -> None:
    shutil.copy(SAMPLES / "qwen/tokenizer.json", tmp_path)
    tokens = {"1000": added("<later>", special=True), "999": added("<tool>", lstrip=True)}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": tokens}))
    peer, text = transformers_tokenizer(tmp_path, "PreTrainedTokenizerFast"), "a <tool> oak<later>"
    ids = peer.encode(text)
    assert ask(tmp_path, [{"text": text}], "ids") == [ids]
    assert ask(tmp_path, [{"ids": ids}], "text") == [peer.decode(ids, skip_special_tokens=True)]
