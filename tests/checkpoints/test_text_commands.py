"""Text, chat, speech and embeddings on published checkpoints, against transformers. $TENON is the command."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from scipy.signal import resample_poly
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoProcessor,
    AutoTokenizer,
    WhisperForConditionalGeneration,
)

ROOT = Path(__file__).resolve().parents[2]
TENON = os.environ.get("TENON", ROOT / "build/bin/tenon")
SPEECH = ROOT.parent / "shared/data/jfk.wav"
EXACT_TOLERANCE = 1e-4
GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLAN_T5 = "google/flan-t5-small"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WHISPERS = ["openai/whisper-tiny", "openai/whisper-base"]
ARTICLE = (
    "The town's oldest timber bridge reopened on Monday after two years of repairs. Carpenters replaced "
    "forty of its oak beams and cut every joint by hand, because the council would not allow steel plates. "
    "The work cost 1.2 million pounds, a third more than planned, after rot was found under the eastern "
    "pier. Shop owners on both banks said that trade had halved while the bridge was shut. It will stay "
    "closed to lorries, and engineers will inspect it every spring."
)


def tenon(*arguments, typed=""):
    """The result on each line of the output."""
    command = [str(word) for word in [TENON, *arguments, "--json"]]
    output = subprocess.run(command, input=typed.encode(), stdout=subprocess.PIPE, check=True).stdout
    return (
        [json.loads(output)]
        if arguments[0] == "embed"
        else [json.loads(line) for line in output.splitlines()]
    )


class Oracle:
    def __init__(self, hub_id, kind):
        self.model = kind.from_pretrained(hub_id, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(hub_id)

    def check(self, result, ids, **settings):
        output = self.model.generate(torch.tensor([ids]), **settings)[0].tolist()
        expected = output[1 if self.model.config.is_encoder_decoder else len(ids) :]
        assert len(expected) > 3
        assert result["ids"] == expected
        assert result["text"] == self.tokenizer.decode(expected, skip_special_tokens=True)


@pytest.mark.parametrize(
    ("hub_id", "kind", "prompt", "limit"),
    [
        (GPT2, AutoModelForCausalLM, "The carpenter's café — naïve as it sounds —", 40),
        (
            "google-t5/t5-small",
            AutoModelForSeq2SeqLM,
            "translate English to German: The bridge is open again.",
            40,
        ),
        (FLAN_T5, AutoModelForSeq2SeqLM, "Translate to German: the cat drinks water", 40),
        # With its own four beams, length limits, forced tokens and ban on repeats.
        ("facebook/bart-large-cnn", AutoModelForSeq2SeqLM, ARTICLE, None),
    ],
    ids=["gpt2", "t5", "flan_t5", "bart"],
)
def test_a_prompt_gives_the_text_of_transformers(hub_id, kind, prompt, limit):
    oracle = Oracle(hub_id, kind)
    ids = oracle.tokenizer(prompt).input_ids
    assert tenon("tokenize", hub_id, "--prompt", prompt) == [{"ids": ids}]
    [result] = tenon("run", hub_id, "--prompt", prompt, *(["--max-tokens", limit] if limit else []))
    oracle.check(result, ids, **({"max_new_tokens": limit} if limit else {}))


def test_flags_and_batches_mean_what_they_do_in_transformers():
    oracle = Oracle(FLAN_T5, AutoModelForSeq2SeqLM)
    prompts = [
        f"summarize: {ARTICLE}",
        "Translate to French: good morning, my friend",
        "Write a story about a saw.",
    ]
    ids = oracle.tokenizer(prompts).input_ids
    flags = ["--max-tokens", 24, "--min-tokens", 12, "--repetition-penalty", 1.3, "--no-repeat-ngram", 2]
    settings = {
        "max_new_tokens": 24,
        "min_new_tokens": 12,
        "repetition_penalty": 1.3,
        "no_repeat_ngram_size": 2,
    }
    results = tenon("run", FLAN_T5, "--batch-file", "-", "--batch", 2, *flags, typed="\n".join(prompts))
    for result, source in zip(results, ids, strict=True):
        oracle.check(result, source, **settings)
    [result] = tenon("run", FLAN_T5, "--prompt", prompts[0], "--beams", 3, "--length-penalty", 0.5, *flags)
    oracle.check(result, ids[0], num_beams=3, length_penalty=0.5, **settings)


def test_a_chat_follows_the_template_and_keeps_its_cache():
    oracle = Oracle(SMOLLM2, AutoModelForCausalLM)
    system = "You are a carpenter."
    questions = ["What is a tenon?", "And which wood would you choose?"]
    flags = ["--system", system, "--max-tokens", 24]
    results = tenon("chat", SMOLLM2, *flags, typed="\n".join(questions))
    messages = [{"role": "system", "content": system}]
    for question, result in zip(questions, results, strict=True):
        messages.append({"role": "user", "content": question})
        ids = oracle.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        oracle.check(result, ids, max_new_tokens=24)
        messages.append({"role": "assistant", "content": result["text"]})
    assert results[1]["reused_tokens"] > results[0]["prompt_tokens"]
    assert tenon("run", SMOLLM2, "--chat", "--prompt", questions[0], *flags)[0]["ids"] == results[0]["ids"]


@pytest.fixture(scope="module")
def speech():
    if not SPEECH.exists():
        pytest.skip(f"there is no {SPEECH}")
    return soundfile.read(SPEECH, dtype="float32")[0]


def words_of(text):
    return re.findall(r"\w+", text.lower())


@pytest.mark.parametrize("hub_id", WHISPERS)
def test_speech_gives_the_text_of_transformers_at_any_rate(hub_id, speech, tmp_path):
    processor = AutoProcessor.from_pretrained(hub_id)
    features = processor(speech, sampling_rate=16_000, return_tensors="pt").input_features
    model = WhisperForConditionalGeneration.from_pretrained(hub_id, dtype=torch.float32)

    def expected(**settings):
        return processor.decode(model.generate(features, **settings)[0], skip_special_tokens=True)

    [result] = tenon("run", hub_id, "--audio", SPEECH)
    assert (result["text"], result["language"], result["stop"]) == (expected(), "en", "eos")
    [french] = tenon(
        "run", hub_id, "--audio", SPEECH, "--language", "fr", "--task", "translate", "--max-tokens", 30
    )
    assert french["text"] == expected(language="fr", task="translate", max_new_tokens=30)

    faster = resample_poly(speech, 441, 160)
    soundfile.write(tmp_path / "stereo.flac", np.stack([1.2 * faster, 0.8 * faster], axis=1), 44_100)
    [stereo] = tenon("run", hub_id, "--audio", tmp_path / "stereo.flac")
    assert words_of(stereo["text"]) == words_of(result["text"])


@pytest.mark.parametrize("hub_id", WHISPERS)
def test_long_speech_loses_and_repeats_no_word(hub_id, speech, tmp_path):
    once = words_of(tenon("run", hub_id, "--audio", SPEECH)[0]["text"])
    assert len(once) == 22
    # Both 30 s and 60 s fall within a sentence.
    soundfile.write(tmp_path / "long.wav", np.tile(speech, 6), 16_000)
    [result] = tenon("run", hub_id, "--audio", tmp_path / "long.wav")
    assert words_of(result["text"]) == 6 * once
    assert (result["stop"], result["seconds"]) == ("eos", pytest.approx(66))
    # At least three windows each start with three tokens: the start, the language and the task.
    assert result["prompt_tokens"] >= 9 and result["prompt_tokens"] % 3 == 0


def test_embeddings_are_the_normalised_mean_of_at_most_256_tokens():
    oracle = Oracle(MINILM, AutoModel)
    lines = [*ARTICLE.split(". "), "", "  Naïve CAFÉ 猫 ", 4 * ARTICLE]
    inputs = oracle.tokenizer(lines, padding=True, truncation=True, max_length=256, return_tensors="pt")
    with torch.no_grad():
        rows = oracle.model(**inputs).last_hidden_state
    expected = torch.nn.functional.normalize((rows * inputs.attention_mask[..., None]).sum(1))
    [result] = tenon("embed", MINILM, "--prompt-file", "-", "--threads", 2, typed="\n".join(lines))
    assert (
        torch.tensor(result["embeddings"]) - expected
    ).abs().max() <= EXACT_TOLERANCE * expected.abs().max()
    assert result["cut"] == 1


def test_a_timestamp_that_is_a_word_late_loses_no_word(speech, tmp_path):
    noise = [np.random.default_rng(0).normal(0, 1e-3, count) for count in (64_000, 32_000, 41_600)]
    with soundfile.SoundFile(tmp_path / "late.ogg", "w", 16_000, 1) as file:
        for part in [noise[0], speech, noise[1], speech, noise[2]]:
            file.write(part)
    words = words_of(tenon("run", WHISPERS[0], "--audio", tmp_path / "late.ogg")[0]["text"])
    assert words == 2 * words_of(tenon("run", WHISPERS[0], "--audio", SPEECH)[0]["text"])
