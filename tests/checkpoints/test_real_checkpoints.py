"""Published checkpoints against transformers. Downloads 0.8 GB once; $TENON names the command to test."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
TENON = os.environ.get("TENON", ROOT / "build/bin/tenon")
EXACT_TOLERANCE = 1e-4
GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The carpenter cut a tenon at the end of the rail, and then, step by step, she"


@dataclass
class Checkpoint:
    hub_id: str
    model: Any
    tokenizer: Any

    def encode(self, text: str) -> Any:
        return self.tokenizer(text, return_tensors="pt").input_ids


@pytest.fixture(scope="module", params=[GPT2, SMOLLM2])
def checkpoint(request: pytest.FixtureRequest) -> Checkpoint:
    hub_id = request.param
    try:
        model = AutoModelForCausalLM.from_pretrained(hub_id, dtype=torch.float32)
        return Checkpoint(hub_id, model, AutoTokenizer.from_pretrained(hub_id))
    except OSError as error:
        if hub_id == SMOLLM2:
            pytest.skip(f"{hub_id} did not download: {error}")
        raise


def tenon(*arguments: object) -> Any:
    command = [str(word) for word in [TENON, *arguments, "--json"]]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def check_logits(checkpoint: Checkpoint, ids: torch.Tensor, folder: Path, *flags: object) -> None:
    save_file({"input_ids": ids}, folder / "inputs")
    tenon("eval", checkpoint.hub_id, "--inputs", folder / "inputs", "--outputs", folder / "outputs", *flags)
    actual = load_file(folder / "outputs")["logits"]
    (folder / "outputs").unlink()  # Up to 200 MB, and pytest keeps its folders.
    with torch.no_grad():
        expected = checkpoint.model(ids).logits
    assert actual.shape == expected.shape
    error = float((actual - expected).abs().max() / expected.abs().max())
    print(f"{checkpoint.hub_id}, {ids.numel()} tokens: error {error:.1e}")
    assert error <= EXACT_TOLERANCE


def test_logits_match_token_by_token(checkpoint: Checkpoint, tmp_path: Path) -> None:
    check_logits(checkpoint, checkpoint.encode(PROMPT), tmp_path, "--chunk", 1)


def test_logits_match_over_1024_tokens(checkpoint: Checkpoint, tmp_path: Path) -> None:
    text = " ".join(f"Joint {n} is {n * 37 % 101} mm wide and takes {n % 7} pegs." for n in range(100))
    ids = checkpoint.encode(text)[:, :1024]
    assert ids.numel() == 1024
    check_logits(checkpoint, ids, tmp_path)


def test_100_greedy_tokens_match(checkpoint: Checkpoint) -> None:
    ids = checkpoint.encode(PROMPT)
    expected = checkpoint.model.generate(ids, max_new_tokens=100, do_sample=False)[0, ids.numel() :].tolist()
    assert len(expected) == 100
    prompt = ",".join(map(str, ids[0].tolist()))
    result = tenon("run", checkpoint.hub_id, "--ids", prompt, "--max-tokens", 100, "--temperature", 0)
    assert result["ids"] == expected
