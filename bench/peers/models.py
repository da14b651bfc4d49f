"""Usage: python -m peers.models WORK. Puts the benchmarks' checkpoints in that folder."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from transformers import BartConfig, BartForConditionalGeneration

HUB_IDS = ["google-t5/t5-small", "openai/whisper-base", "sentence-transformers/all-MiniLM-L6-v2"]


def write_seq2seq512(folder: Path, tokenizer: Path) -> None:
    """Random weights in the reference model's shape, as a checkpoint that every engine reads."""
    stack = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    sizes: dict[str, Any] = {
        f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in stack.items()
    }
    ids: dict[str, Any] = {
        "pad_token_id": 0,
        "decoder_start_token_id": 0,
        "eos_token_id": 1,
        "bos_token_id": 0,
        "forced_eos_token_id": None,
    }
    config = BartConfig(
        vocab_size=32_000,
        d_model=512,
        max_position_embeddings=512,
        activation_function="relu",
        **sizes,
        **ids,
    )
    config.update({"normalize_before": False})  # CTranslate2 reads it.
    torch.manual_seed(1)
    BartForConditionalGeneration(config).save_pretrained(folder)
    shutil.copyfile(tokenizer / "tokenizer.json", folder / "tokenizer.json")
    special = {"bos_token": "<pad>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    (folder / "tokenizer_config.json").write_text(
        json.dumps(special | {"tokenizer_class": "PreTrainedTokenizerFast"})
    )


def main() -> None:
    work = Path(sys.argv[1])
    for hub_id in HUB_IDS:
        link = work / hub_id.partition("/")[2]
        if not link.exists():
            link.symlink_to(
                snapshot_download(
                    hub_id,
                    allow_patterns=["*.json", "*.txt", "model.safetensors"],
                    ignore_patterns=["onnx/*"],
                )
            )
    write_seq2seq512(work / "seq2seq512", work / "t5-small")


main()
