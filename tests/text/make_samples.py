"""Trains the small tokenizers in samples/, one in the style of each family, and records the peers' results.

Run it by hand, with sentencepiece, protobuf and transformers. Training is not reproducible to the byte.
"""

import io
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jinja2
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from texts import PHRASES, conversations, random_text
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as splits
from transformers import MarianTokenizer, PreTrainedTokenizerFast

SAMPLES = Path(__file__).resolve().parent / "samples"
SPECIALISE = SAMPLES.parents[2] / "host/text/chat_template.py"
WORDS = "the a tenon mortise rail joint is was cut fits into oak Ash café naïve 木工 дуб 12 2048 it's don't"
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def corpus() -> list[str]:
    rng = random.Random(1)
    lines = [" ".join(rng.choices(WORDS.split(), k=9)) + rng.choice(".,?!") for _ in range(400)]
    return (
        lines
        + ["".join(rng.choices(PHRASES[:26], k=9)) for _ in range(60)]
        + ["aaa eee ... a<b>c/d -- 00"] * 20
    )


def words_pattern(digits: str) -> Regex:
    endings = "|".join(f"'{ending}" for ending in ("s", "t", "re", "ve", "m", "ll", "d"))
    words = [r"[^\r\n\p{L}\p{N}]?\p{L}+", digits, r" ?[^\s\p{L}\p{N}]+[\r\n]*"]
    return Regex("|".join([f"(?i:{endings})", *words, r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+"]))


def with_tokens(tokenizer: Tokenizer, tokens: list[str]) -> Tokenizer:
    """Gives the model tokens that no merge reaches."""
    file = json.loads(tokenizer.to_str())
    for token in tokens:
        file["model"]["vocab"].setdefault(token, len(file["model"]["vocab"]))
    return Tokenizer.from_str(json.dumps(file))


def byte_level(*steps: Any, prefix_space: bool = False, use_regex: bool = False, **options: Any) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = splits.Sequence([*steps, splits.ByteLevel(prefix_space, use_regex=use_regex)])
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=360, initial_alphabet=splits.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    return tokenizer


def frame(tokenizer: Tokenizer, template: str) -> Any:
    special = [(token, tokenizer.token_to_id(token)) for token in template.split() if token != "$A"]
    return processors.TemplateProcessing(single=template, special_tokens=special)


def bart() -> Tokenizer:
    tokenizer = byte_level(splits.Digits(individual_digits=True), prefix_space=True, use_regex=True)
    mask = AddedToken("<mask>", lstrip=True, normalized=True)
    tokenizer.add_special_tokens(["<s>", "</s>", mask, AddedToken("<end>", rstrip=True)])
    tokenizer.add_tokens([AddedToken("dowel", single_word=True), "<s>>", "two words"])
    sep, cls = ((token, tokenizer.token_to_id(token)) for token in ("</s>", "<s>"))
    tokenizer.post_processor = processors.RobertaProcessing(sep, cls)
    return tokenizer


def llama3() -> Tokenizer:
    words = splits.Split(words_pattern(r"\p{N}{1,3}"), "isolated")
    tokenizer = with_tokens(byte_level(words, ignore_merges=True), ["Ġdovetail"])
    tokenizer.add_special_tokens(
        ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]
    )
    tokenizer.post_processor = processors.Sequence(
        [processors.ByteLevel(), frame(tokenizer, "<|begin_of_text|> $A")]
    )
    return tokenizer


def qwen() -> Tokenizer:
    tokenizer = byte_level(splits.Split(words_pattern(r"\p{N}"), "isolated"))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in ("<think>", "</think>")])
    return tokenizer


def byte_fallback() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = splits.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=170, special_tokens=["<unk>"], show_progress=False)
    tokenizer.train_from_iterator(corpus(), trainer)
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return with_tokens(tokenizer, BYTE_TOKENS)


def llama2() -> Tokenizer:
    tokenizer = byte_fallback()
    tokenizer.pre_tokenizer = None
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.add_special_tokens([AddedToken(token, normalized=True) for token in ("<s>", "</s>")])
    tokenizer.post_processor = frame(tokenizer, "<s> $A")
    return tokenizer


def mistral() -> Tokenizer:
    tokenizer = byte_fallback()
    tokenizer.pre_tokenizer = splits.Metaspace(prepend_scheme="first", split=False)
    tokenizer.add_special_tokens(["<s>", "</s>", "[INST]", "[/INST]"])
    tokenizer.post_processor = frame(tokenizer, "<s> $A")
    return tokenizer


def sentencepiece_model() -> bytes:
    model = io.BytesIO()
    # A few rules keep the table of replacements small.
    rules = [
        "9\t20",
        "A\t20",
        "D\t20",
        "A0\t20",
        "FEFF\t",
        "FB01\t66 69",
        "65 301\tE9",
        "FF1C\t3C",
        "FF1E\t3E",
    ]
    with tempfile.NamedTemporaryFile("w") as file:
        print(*rules, sep="\n", file=file, flush=True)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(corpus()),
            model_writer=model,
            vocab_size=110,
            hard_vocab_limit=False,
            normalization_rule_tsv=file.name,
            num_threads=1,
            minloglevel=2,
        )
    proto = ModelProto.FromString(model.getvalue())
    proto.normalizer_spec.ClearField("normalization_rule_tsv")
    return proto.SerializeToString()


def t5() -> Tokenizer:
    proto = ModelProto.FromString(sentencepiece_model())
    tokenizer = Tokenizer(models.Unigram([(piece.piece, piece.score) for piece in proto.pieces], unk_id=0))
    charsmap = normalizers.Precompiled(proto.normalizer_spec.precompiled_charsmap)
    spaces = [normalizers.Strip(left=False), normalizers.Replace(Regex(" {2,}"), " ")]
    tokenizer.normalizer = normalizers.Sequence([charsmap, *spaces])
    tokenizer.pre_tokenizer = splits.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "</s>"])
    tokenizer.post_processor = frame(tokenizer, "$A </s>")
    return tokenizer


def bert() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]", max_input_chars_per_word=12))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = splits.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    trainer = trainers.WordPieceTrainer(vocab_size=150, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator(corpus(), trainer)
    tokenizer.post_processor = frame(tokenizer, "[CLS] $A [SEP]")
    tokenizer.enable_truncation(24)
    tokenizer.enable_padding(length=24)
    return tokenizer


def sample_texts(special: list[str]) -> list[str]:
    rng = random.Random(2)
    plain = [
        "",
        " ",
        "The dovetail fits , doesn 't it ?",
        "  a dowel, dowels\n",
        f"a {' b '.join(special)}  c",
    ]
    return plain + [random_text(rng, 8, special) for _ in range(12)]


def decodings(peer: Any) -> list[dict[str, Any]]:
    """Ids as a confused model would give them."""
    rng = random.Random(3)
    special = [key for key, token in peer.added_tokens_decoder.items() if token.special]
    draws = [[*rng.choices(range(len(peer)), k=9), rng.choice(special)] for _ in range(8)]
    draws = [rng.sample(ids, len(ids)) for ids in draws] + [
        peer.encode(text) for text in sample_texts([])[:7]
    ]
    # The peer's own skip_special_tokens misses a token that the normaliser respells, as Llama 2's does.
    skipped = [[token for token in ids if token not in special] for ids in draws]
    return [
        {"ids": ids, "text": peer.decode(plain), "with_special": peer.decode(ids)}
        for ids, plain in zip(draws, skipped, strict=True)
    ]


def chats(folder: Path, peer: Any) -> list[dict[str, Any]]:
    subprocess.run([sys.executable, SPECIALISE, folder, folder / "chat_format.json"], check=True)
    cases = []
    for messages in conversations():
        try:
            ids = peer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        except jinja2.TemplateError:
            continue
        cases.append({"messages": messages, "ids": ids})
    return cases


def write(file: Path, value: object) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def save(folder: Path, tokenizer: Tokenizer, **config: Any) -> None:
    file = json.loads(tokenizer.to_str())
    if folder.name == "bart":  # As older files are.
        del file["model"]["type"]
        file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    write(folder / "tokenizer.json", file)
    write(folder / "tokenizer_config.json", config)

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    texts = sample_texts([token["content"] for token in file["added_tokens"]])
    peer = PreTrainedTokenizerFast.from_pretrained(folder)
    expected = {
        "encode": [{"text": text, "ids": tokenizer.encode(text).ids} for text in texts],
        "decode": decodings(peer),
    }
    if peer.chat_template:
        expected["chat"] = chats(folder, peer)
    write(folder / "expected.json", expected)


def save_marian(folder: Path) -> None:
    model = sentencepiece_model()
    pieces = [piece.piece for piece in ModelProto.FromString(model).pieces[3:]]
    tokens = ["</s>", "<unk>", ">>fra<<", "▁chêne", *sorted(pieces)[1:], "<pad>"]
    write(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    source = folder / "source.spm"
    source.write_bytes(model)
    peer = MarianTokenizer(str(source), str(source), str(folder / "vocab.json"))
    texts = [">>fra<< the oak", ">>deu<<a", *sample_texts(["</s>", "<pad>"])]
    encodings = [{"text": text, "ids": peer.encode(text)} for text in texts]
    write(folder / "expected.json", {"encode": encodings, "decode": decodings(peer)})


if __name__ == "__main__":
    save(SAMPLES / "bart", bart(), clean_up_tokenization_spaces=True)
    save(SAMPLES / "llama2", llama2(), bos_token="<s>", eos_token="</s>")
    save(SAMPLES / "llama3", llama3(), bos_token="<|begin_of_text|>")
    save(SAMPLES / "mistral", mistral(), bos_token="<s>", eos_token="</s>")
    save(SAMPLES / "qwen", qwen())
    save(SAMPLES / "t5", t5(), clean_up_tokenization_spaces=True)
    save(SAMPLES / "bert", bert())
    save_marian(SAMPLES / "marian")
