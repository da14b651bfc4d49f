"""Remakes tests/oracles/fixtures with PyTorch and transformers. Nothing here runs Tenon.

    python tests/oracles/make_fixtures.py [decoders] [encoders] [seq2seq512] [decoder4096] [stories260K]

A case is a safetensors file with a model's inputs and its output, which `tenon eval --inputs` takes as is.
"""

import json
import sys
from pathlib import Path

import torch
from reference_models import Decoder4096, Seq2Seq512, load_seeded_weights
from safetensors.torch import save_file
from tiny_checkpoints import load, random_ids, write_decoders
from tiny_encoders import write_encoders

FIXTURES = Path(__file__).resolve().parent / "fixtures"
STORIES = FIXTURES.parents[3] / "shared/data/stories260K"
SEED = 7  # reference_models_test.cpp gives the same to --random-weights.
SAMPLES = 12_281  # A prime, so that the samples fall on other columns in each row.


def save_sampled_case(name: str, inputs: dict[str, torch.Tensor], logits: torch.Tensor) -> None:
    places = torch.arange(SAMPLES) * logits.numel() // SAMPLES
    save_file({**inputs, "logits": logits.flatten()[places]}, FIXTURES / f"{name}.safetensors")


def decoders() -> None:
    write_decoders(FIXTURES)


def encoders() -> None:
    write_encoders(FIXTURES)


def seq2seq512() -> None:
    model = load_seeded_weights(Seq2Seq512, SEED)
    for source, target in [(3, 5), (512, 300), (77, 512)]:
        inputs = {"input_ids": random_ids(source, 32_000), "decoder_input_ids": random_ids(target, 32_000)}
        save_sampled_case(f"seq2seq512_{source}_{target}", inputs, model(**inputs))


def decoder4096() -> None:
    model = load_seeded_weights(lambda: Decoder4096(layers=2), SEED)
    ids = random_ids(129, 32_000)
    for positions in ["rope", "alibi"]:
        save_sampled_case(f"decoder4096_{positions}", {"input_ids": ids}, model(ids, positions))


def stories260k() -> None:
    ids = load(STORIES).generate(torch.tensor([[1]]), max_new_tokens=200, do_sample=False)[0, 1:]
    (FIXTURES / "stories260K_greedy.json").write_text(json.dumps(ids.tolist()) + "\n")


if __name__ == "__main__":
    makers = {maker.__name__: maker for maker in [decoders, encoders, seq2seq512, decoder4096, stories260k]}
    with torch.no_grad():
        for name in sys.argv[1:] or makers:
            makers[name.lower()]()
