"""The tokenizers and chat templates against `tokenizers` and transformers. Downloads 15 MB once.

It needs the `text_driver` that the build puts beside $TENON.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Container
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytest
from huggingface_hub import snapshot_download
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/text"))
from texts import conversations, random_text  # noqa: E402

DRIVER = Path(os.environ.get("TENON", ROOT / "build/bin/tenon")).with_name("text_driver")
SAMPLES = ROOT / "tests/text/samples"
DATA = ROOT.parent / "shared/data"

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
QWENS = ["Qwen/Qwen2.5-0.5B-Instruct", "Qwen/Qwen3-0.6B"]
MARIAN = "Helsinki-NLP/opus-mt-zh-en"
MAY_BE_MISSING = [SMOLLM2, *QWENS, MARIAN]
PUBLISHED = [
    "openai-community/gpt2",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "facebook/bart-large-cnn",
    "openai/whisper-tiny",
    MINILM,
    SMOLLM2,
    *QWENS,
]
CHAT_SAMPLES = ["llama2", "llama3", "mistral", "qwen"]
WITH_JSON = [*PUBLISHED, "stories260K", *CHAT_SAMPLES, "bart", "bert", "t5"]


def shared(name: str) -> Path:
    if not (DATA / name).exists():
        pytest.skip(f"{DATA / name} is absent")
    return DATA / name


def find(name: str) -> Path:
    if "/" not in name:
        return SAMPLES / name if (SAMPLES / name).exists() else shared(name)
    files = ["config.json", "tokenizer*.json", "special_tokens_map.json", "vocab.json", "*.spm", "*.jinja"]
    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except OSError as error:
        if name in MAY_BE_MISSING:
            pytest.skip(f"{name} did not download: {type(error).__name__}")
        raise


def ask(folder: Path, requests: list[dict[str, Any]], key: str) -> list[Any]:
    lines = "".join(json.dumps(request) + "\n" for request in requests).encode()
    answers = subprocess.run([DRIVER, folder], input=lines, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line)[key] for line in answers.splitlines()]


def require_equal(cases: list[Any], actual: list[Any], expected: list[Any]) -> None:
    """pytest's own comparison of long lists takes minutes."""
    wrong = [row for row in zip(cases, actual, expected, strict=True) if row[1] != row[2]]
    if wrong:
        case, ours, theirs = (ascii(part)[:600] for part in min(wrong, key=lambda row: len(row[0])))
        pytest.fail(f"{len(wrong)} of {len(cases)} differ, such as {case}:\n{ours}\n{theirs}", pytrace=False)


def check_ids(folder: Path, texts: list[str], length_from_file: bool = False) -> None:
    peer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if not length_from_file:
        peer.no_truncation()
        peer.no_padding()
    actual = ask(folder, [{"text": text, "length_from_file": length_from_file} for text in texts], "ids")
    require_equal(texts, actual, [peer.encode(text).ids for text in texts])


def check_text(folder: Path, peer: Any, rows: list[list[int]], respelled: Container[int] = ()) -> None:
    """`tokenizers` fails to skip the special tokens that its normaliser `respelled`. Tenon skips them."""
    for skip in (True, False):
        actual = ask(folder, [{"ids": ids, "skip_special": skip} for ids in rows], "text")
        given = [[token for token in ids if not (skip and token in respelled)] for ids in rows]
        require_equal(rows, actual, [peer.decode(ids, skip_special_tokens=skip) for ids in given])


def random_texts(extra: list[str], count: int = 1000) -> list[str]:
    rng = random.Random(6)
    return [random_text(rng, rng.randint(0, 30), extra) for _ in range(count)]


def random_ids(size: int) -> list[list[int]]:
    rng = random.Random(7)
    return [rng.choices(range(rng.choice([size, min(size, 300)])), k=rng.randint(0, 12)) for _ in range(300)]


def transformers_tokenizer(folder: Path, kind: str = "AutoTokenizer") -> Any:
    import transformers  # Seconds, which most of these tests can spare.

    if folder == SAMPLES / "marian":
        source = str(folder / "source.spm")
        return transformers.MarianTokenizer(source, source, str(folder / "vocab.json"))
    return getattr(transformers, kind).from_pretrained(folder)


@pytest.mark.parametrize("name", WITH_JSON)
def test_a_book_gives_the_same_ids(name: str) -> None:
    check_ids(find(name), [shared("alice29.txt").read_bytes().decode()])


@pytest.mark.parametrize("name", WITH_JSON)
def test_random_unicode_gives_the_same_ids(name: str) -> None:
    folder = find(name)
    added = json.loads((folder / "tokenizer.json").read_bytes())["added_tokens"]
    check_ids(folder, random_texts([token["content"] for token in added]))


def test_the_files_own_truncation_and_padding_apply_on_request() -> None:
    check_ids(find(MINILM), ["", "Short.", "Long. " * 100], length_from_file=True)


@pytest.mark.parametrize("name", WITH_JSON)
def test_ids_give_the_same_text(name: str, tmp_path: Path) -> None:
    # Alone, since `tokenizers` does not read the config's clean_up_tokenization_spaces.
    peer = Tokenizer.from_file(str(shutil.copy(find(name) / "tokenizer.json", tmp_path)))
    peer.no_truncation()
    added = [token.content for token in peer.get_added_tokens_decoder().values()]
    texts = [*random_texts(added, 200), shared("alice29.txt").read_bytes().decode()]
    rows = [peer.encode(text).ids for text in texts] + random_ids(peer.get_vocab_size() + 2)
    check_text(tmp_path, peer, rows, [peer.token_to_id(token) for token in added] if name == "llama2" else [])


@pytest.mark.parametrize(
    "name", ["google-t5/t5-small", "google/flan-t5-small", "openai/whisper-tiny", MINILM]
)
def test_spaces_are_tidied_where_transformers_tidies_them(name: str) -> None:
    peer = transformers_tokenizer(find(name))
    ids = peer.encode("Well , it 's ' done ' . We 've won , have n't we ? I 'm glad you 're here !")
    assert ask(find(name), [{"ids": ids}], "text") == [peer.decode(ids, skip_special_tokens=True)]


@pytest.mark.parametrize("name", ["marian", MARIAN])
def test_marian_matches_transformers(name: str) -> None:
    if f"libsentencepiece={version('sentencepiece')}\n" not in (ROOT / "environment.yml").read_text():
        pytest.skip(
            "Python's sentencepiece is not environment.yml's version, and versions break ties differently"
        )
    folder = find(name)
    peer = transformers_tokenizer(folder)
    texts = [*random_texts(["</s>", "<pad>", ">>fra<<"], 300), shared("alice29.txt").read_bytes().decode()]
    texts += [
        f"a{run}{gap}{run}b"
        for run in ["\U000f0000" * 1280, "\t" * 5000]
        for gap in ["", "\n", "é", "\U000f0000"]
    ]
    expected = [peer.encode(text) for text in texts]
    require_equal(texts, ask(folder, [{"text": text} for text in texts], "ids"), expected)
    check_text(folder, peer, expected + random_ids(len(peer)))


BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
STEPS = {
    **{name: getattr(normalizers, name)() for name in ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Strip"]},
    "cased": normalizers.BertNormalizer(lowercase=False),
    "uncased": normalizers.BertNormalizer(),
    "punctuation": pre_tokenizers.BertPreTokenizer(),
    "classes": pre_tokenizers.Split(Regex(r"\p{L}+|\p{N}|\s+"), "isolated"),
    "empty matches": pre_tokenizers.Split(Regex("a*"), "isolated"),
    "digit runs": pre_tokenizers.Digits(),
    "no prefix": pre_tokenizers.Metaspace(prepend_scheme="never"),
    **{
        f"{behavior} {invert}": pre_tokenizers.Split(Regex(r"[\s.]"), behavior, invert)
        for behavior in BEHAVIORS
        for invert in (False, True)
    },
}


def save_step(name: str, folder: Path) -> None:
    """Bytes show what a normaliser did, and a space before each word shows where the words are."""
    peer = Tokenizer(models.BPE({c: i for i, c in enumerate(pre_tokenizers.ByteLevel.alphabet())}, []))
    steps = [pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False)]
    if isinstance(STEPS[name], normalizers.Normalizer):
        peer.normalizer = STEPS[name]
    else:
        steps.insert(0, STEPS[name])
    peer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    peer.save(str(folder / "tokenizer.json"))


@pytest.mark.parametrize("name", STEPS)
def test_each_step_matches_by_itself(name: str, tmp_path: Path) -> None:
    save_step(name, tmp_path)
    check_ids(tmp_path, random_texts([], 500))


@pytest.mark.parametrize("name", ["NFKC", "uncased", "punctuation", "classes", "digit runs"])
def test_unicode_tables_agree_on_every_character(name: str, tmp_path: Path) -> None:
    save_step(name, tmp_path)
    # The other planes hold only ideographs and private characters.
    blocks = [*range(0, 0xD800, 16), *range(0xE000, 0x20000, 16), *range(0xE0000, 0xE0200, 16)]
    check_ids(tmp_path, ["".join(f"a{chr(first + i)}\u0334" for i in range(16)) for first in blocks])


def specialise(folder: Path, output: Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, ROOT / "host/text/chat_template.py", folder, output]
    return subprocess.run(command, capture_output=True, text=True)


def specialise_source(source: str, folder: Path) -> subprocess.CompletedProcess[str]:
    (folder / "chat_template.jinja").write_text(source)
    return specialise(folder, folder / "format.json")


@pytest.mark.parametrize("name", [SMOLLM2, *QWENS])
def test_a_conversation_gives_the_ids_of_apply_chat_template(name: str, tmp_path: Path) -> None:
    folder, output = find(name), tmp_path / "format.json"
    assert specialise(folder, output).returncode == 0
    # AutoTokenizer would rebuild the steps from its class, and drop SmolLM2's split at digits.
    peer, cases = transformers_tokenizer(folder, "PreTrainedTokenizerFast"), conversations()
    expected = [
        peer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"] for messages in cases
    ]
    assert (
        ask(folder, [{"format": str(output), "messages": messages} for messages in cases], "ids") == expected
    )


@pytest.mark.parametrize("name", CHAT_SAMPLES)
def test_the_formats_that_the_everyday_tests_read_are_fresh(name: str, tmp_path: Path) -> None:
    assert specialise(SAMPLES / name, tmp_path / "format.json").returncode == 0
    assert (tmp_path / "format.json").read_text() == (SAMPLES / name / "chat_format.json").read_text()


def test_a_template_saved_on_windows_gives_the_same_format(tmp_path: Path) -> None:
    for name in ["chat_template.jinja", "tokenizer_config.json"]:
        (tmp_path / name).write_text((SAMPLES / "llama3" / name).read_text(), "utf-8-sig", newline="\r\n")
    assert specialise(tmp_path, tmp_path / "format.json").returncode == 0
    assert (tmp_path / "format.json").read_text() == (SAMPLES / "llama3/chat_format.json").read_text()


EACH = "{% for m in messages %}[{{ m.content }}]{% endfor %}"


def test_a_date_is_filled_in_when_the_format_is_read(tmp_path: Path) -> None:
    assert specialise_source("{{ strftime_now('%d %b %Y') }}" + EACH, tmp_path).returncode == 0
    assert "%d %b %Y" in (tmp_path / "format.json").read_text()
    request = {"format": str(tmp_path / "format.json"), "messages": [{"role": "user", "content": "Hi"}]}
    [ids] = ask(SAMPLES / "qwen", [request], "ids")
    assert ask(SAMPLES / "qwen", [{"ids": ids}], "text") == [f"{date.today():%d %b %Y}[Hi]"]


def test_a_system_message_that_moves_to_the_last_turn_is_refused_alone(tmp_path: Path) -> None:
    source = """{% for m in messages if m.role != 'system' %}[
        {%- if loop.last and messages[0].role == 'system' %}{{ messages[0].content }}{% endif %}
        {{- m.content }}]{% endfor %}"""
    assert specialise_source(source, tmp_path).returncode == 0
    assert "in order" in json.loads((tmp_path / "format.json").read_text())["system_refusal"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{% for m in messages %}{{ loop.index }}. {{ m.content }}{% endfor %}", "more than fixed strings"),
        ("{% for m in messages %}{{ m.content | e }}{% endfor %}", "more than fixed strings"),
        ("{% for m in messages[-5:] %}{{ m.content }}{% endfor %}", "more than fixed strings"),
        ("{{ messages[-1].content }}", "each message once"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "runs for more"),
        ("{{ messages[0].content * 200000000 }}", "MemoryError"),
        ("{% for %}", "not valid Jinja"),
        ("{{ raise_exception('no chat') }}", "no chat"),
        ("{{ messages.append(1) }}" + EACH, "SecurityError"),
        ("{{ messages.__class__.__name__ }}" + EACH, "SecurityError"),
    ],
)
def test_a_template_that_does_not_fit_is_refused_with_the_reason(
    source: str, reason: str, tmp_path: Path
) -> None:
    result = specialise_source(source, tmp_path)
    assert result.returncode == 2
    assert reason in result.stderr
    assert not (tmp_path / "format.json").exists()


def test_a_model_without_a_template_is_refused(tmp_path: Path) -> None:
    result = specialise(SAMPLES / "bart", tmp_path / "format.json")
    assert result.returncode == 2
    assert "there is none" in result.stderr
