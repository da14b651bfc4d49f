"""Published checkpoints against transformers. Downloads 3.5 GB once; $TENON names the command to test."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))
from published import PUBLISHED, Published, pooled_cosine, top_agreement

TENON = os.environ.get("TENON", Path(__file__).resolve().parents[2] / "build/bin/tenon")
EXACT_TOLERANCE = 1e-4
GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PROMPT = "The carpenter cut a tenon at the end of the rail, and then, step by step, she"
# An image opens only in code of the same hash. These are from the first release.
RELEASED_HASHES = {GPT2: "0xdeb9387e130bef1c", SMOLLM2: "0x586d8608b5df5ee6"}
Tensors = dict[str, torch.Tensor]


@dataclass
class Checkpoint:
    published: Published
    model: Any

    @property
    def hub_id(self) -> str:
        return self.published.hub_id

    def encode(self, text: str) -> Any:
        return AutoTokenizer.from_pretrained(self.hub_id)(text, return_tensors="pt").input_ids

    def expected(self, inputs: Tensors) -> Any:
        with torch.no_grad():
            return self.model(**inputs)[self.published.port]

    def actual(self, inputs: Tensors, folder: Path, *flags: object) -> torch.Tensor:
        save_file({name: value.contiguous() for name, value in inputs.items()}, folder / "inputs")
        tenon("eval", self.hub_id, "--inputs", folder / "inputs", "--outputs", folder / "outputs", *flags)
        actual = load_file(folder / "outputs")[self.published.port]
        (folder / "outputs").unlink()  # Up to 200 MB, and pytest keeps its folders.
        return actual


@pytest.fixture(scope="module")
def checkpoint(request: pytest.FixtureRequest) -> Checkpoint:
    published = next(model for model in PUBLISHED if model.hub_id == request.param)
    if isinstance(published.source, Path) and not published.source.exists():
        pytest.skip(f"there is no {published.source}")
    try:
        model = published.load()
    except OSError as error:
        if published.hub_id == SMOLLM2:
            pytest.skip(f"{SMOLLM2} did not download: {error}")
        raise
    return Checkpoint(published, model)


def on(*hub_ids: str) -> Any:
    return pytest.mark.parametrize("checkpoint", hub_ids, indirect=True)


def tenon(*arguments: object) -> Any:
    command = [str(word) for word in [TENON, *arguments, "--json"]]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def check_match(checkpoint: Checkpoint, inputs: Tensors, folder: Path, *flags: object) -> None:
    actual, expected = checkpoint.actual(inputs, folder, *flags), checkpoint.expected(inputs)
    assert actual.shape == expected.shape
    error = float((actual - expected).abs().max() / expected.abs().max())
    print(f"{checkpoint.hub_id}, {actual.shape[1]} positions: error {error:.1e}")
    assert error <= EXACT_TOLERANCE


@on(*(model.hub_id for model in PUBLISHED))
def test_outputs_match_token_by_token(checkpoint: Checkpoint, tmp_path: Path) -> None:
    steps = () if checkpoint.hub_id == MINILM else ("--chunk", 1)
    check_match(checkpoint, checkpoint.published.inputs(), tmp_path, *steps)


@on(GPT2, SMOLLM2)
def test_logits_match_over_1024_tokens(checkpoint: Checkpoint, tmp_path: Path) -> None:
    text = " ".join(f"Joint {n} is {n * 37 % 101} mm wide and takes {n % 7} pegs." for n in range(100))
    ids = checkpoint.encode(text)[:, :1024]
    assert ids.numel() == 1024
    check_match(checkpoint, {"input_ids": ids}, tmp_path)


@on(GPT2, SMOLLM2)
def test_100_greedy_tokens_match(checkpoint: Checkpoint) -> None:
    ids = checkpoint.encode(PROMPT)
    expected = checkpoint.model.generate(ids, max_new_tokens=100, do_sample=False)[0, ids.numel() :].tolist()
    assert len(expected) == 100
    prompt = ",".join(map(str, ids[0].tolist()))
    result = tenon("run", checkpoint.hub_id, "--ids", prompt, "--max-tokens", 100, "--temperature", 0)
    assert result["ids"] == expected


@on(GPT2, SMOLLM2)
def test_released_images_keep_their_layout_hash(checkpoint: Checkpoint, tmp_path: Path) -> None:
    tenon("gen", checkpoint.hub_id, "--no-weights", "--name", "model", "-o", tmp_path)
    assert RELEASED_HASHES[checkpoint.hub_id] in (tmp_path / "model.cpp").read_text()


@on("google-t5/t5-small", "google/flan-t5-small", "openai/whisper-tiny", MINILM)
def test_four_bits_leave_a_model_sensible(checkpoint: Checkpoint, tmp_path: Path) -> None:
    inputs = checkpoint.published.inputs()
    expected, actual = checkpoint.expected(inputs), checkpoint.actual(inputs, tmp_path, "--precision", "int4")
    if checkpoint.hub_id == MINILM:
        assert pooled_cosine(expected, actual) >= 0.95
    else:
        assert top_agreement(expected, actual) >= 0.75
