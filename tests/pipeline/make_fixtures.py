"""Writes fixtures/: what transformers gives for the tiny checkpoints of tests/oracles."""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    GenerationConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
)
from transformers.generation import WhisperTimeStampLogitsProcessor

FIXTURES = Path(__file__).resolve().parent / "fixtures"
CHECKPOINTS = FIXTURES.parents[1] / "oracles/fixtures"
PROMPT = [7, 11, 7, 11, 20]
DECODER_SETTINGS = [
    {"max_length": 12},
    {"max_new_tokens": 9, "repetition_penalty": 1.7, "suppress_tokens": [30, 31], "forced_eos_token_id": 4},
    {"max_new_tokens": 9, "no_repeat_ngram_size": 1, "begin_suppress_tokens": list(range(20))},
    {
        "max_new_tokens": 9,
        "bad_words_ids": [[20, second] for second in range(30)] + [[token] * 2 for token in range(37)],
    },
    {"max_new_tokens": 9, "do_sample": True, "top_k": 1, "temperature": 5.0},
]
SEQ2SEQ_SETTINGS = [
    {"max_length": 9, "min_length": 6, "forced_bos_token_id": 9, "forced_eos_token_id": 2},
    {
        "max_length": 9,
        "num_beams": 3,
        "length_penalty": 2.0,
        "no_repeat_ngram_size": 2,
        "early_stopping": True,
    },
    {
        "max_length": 9,
        "num_beams": 3,
        "repetition_penalty": 3.0,
        "renormalize_logits": True,
        "early_stopping": "never",
    },
]
SPEECH_INPUT = {
    "feature_size": 7,
    "sampling_rate": 15_200,
    "hop_length": 400,
    "n_fft": 800,
    "chunk_length": 1,
}
SPEECH_SETTINGS = {
    "eos_token_id": 12,
    "pad_token_id": 12,
    "decoder_start_token_id": 13,
    "is_multilingual": True,
    "lang_to_id": {"<|en|>": 14, "<|de|>": 15},
    "task_to_id": {"transcribe": 16, "translate": 17},
    "forced_decoder_ids": [[1, None], [2, 16]],
    "no_timestamps_token_id": 18,
    "max_initial_timestamp_index": 3,
    "suppress_tokens": list(range(12, 37)),
    "no_repeat_ngram_size": 2,
    "max_new_tokens": 10,
}
# Flags, changes to the settings above, and keys of config.json.
SPEECH_CHOICES = [
    ({}, {}, {}),
    ({"language": "en"}, {}, {}),
    ({"language": "de", "task": "translate"}, {}, {}),
    ({}, {"language": "EN"}, {}),
    ({}, {"language": "english"}, {}),
    ({"language": "German"}, {"language": "english"}, {}),
    ({}, {"forced_decoder_ids": None}, {}),
    ({"language": "en"}, {"forced_decoder_ids": None}, {}),
    ({}, {"forced_decoder_ids": [[1, 14], [2, 18]]}, {}),
    ({}, {"forced_decoder_ids": None}, {"forced_decoder_ids": [[1, 15], [2, 17]]}),
    ({}, {"do_sample": True, "temperature": 9.0}, {}),
    ({}, {"max_new_tokens": None, "max_length": 6}, {}),
]


def chirp(samples):
    time = np.arange(samples)
    return (0.5 * np.sin(time * time * 1e-4) * np.minimum(time / 2000, 1)).astype(np.float32)


def generation_cases(name, kind, all_settings):
    model = kind.from_pretrained(CHECKPOINTS / name, dtype=torch.float32)
    own = model.generation_config
    tokens = {"eos_token_id": own.eos_token_id, "decoder_start_token_id": own.decoder_start_token_id}
    for settings in all_settings:
        model.generation_config = GenerationConfig(**tokens, **settings)
        output = model.generate(torch.tensor([PROMPT]), return_dict_in_generate=True, output_scores=True)
        ids = output.sequences[0, 1 if model.config.is_encoder_decoder else len(PROMPT) :].tolist()
        case = {"checkpoint": name, "settings": tokens | settings, "ids": ids}
        yield case | ({"score": output.sequences_scores.item()} if "num_beams" in settings else {})


def speech_cases():
    model = WhisperForConditionalGeneration.from_pretrained(
        CHECKPOINTS / "whisper_own_head", dtype=torch.float32
    )
    extractor = WhisperFeatureExtractor(**SPEECH_INPUT)
    features = extractor(
        chirp(12_000), sampling_rate=extractor.sampling_rate, return_tensors="pt"
    ).input_features
    for flags, changes, config in SPEECH_CHOICES:
        model.generation_config = GenerationConfig(**SPEECH_SETTINGS | changes)
        model.config.forced_decoder_ids = config.get("forced_decoder_ids")
        ids = model.generate(features, **flags)[0].tolist()
        yield {"flags": flags, "changes": changes, "config": config, "ids": ids}


def timestamp_cases():
    processor = WhisperTimeStampLogitsProcessor(GenerationConfig(**SPEECH_SETTINGS), begin_index=0)
    for tokens in [[], [19], [20, 3], [20, 3, 25], [20, 3, 25, 25], [20, 3, 25, 26, 4, 5]]:
        for text_score in [1.0, 4.0]:
            scores = torch.where(torch.arange(37) < 19, text_score, 0.0)[None]
            allowed = processor(torch.tensor([tokens], dtype=torch.long), scores)[0].isfinite()
            yield {"tokens": tokens, "text_score": text_score, "allowed": allowed.nonzero()[:, 0].tolist()}


def main():
    torch.set_grad_enabled(False)
    cases = {
        "generation": [
            *generation_cases("llama_f16_tied", AutoModelForCausalLM, DECODER_SETTINGS),
            *generation_cases("marian_copies", AutoModelForSeq2SeqLM, SEQ2SEQ_SETTINGS),
        ],
        "speech_input": SPEECH_INPUT,
        "speech_settings": SPEECH_SETTINGS,
        "speech": list(speech_cases()),
        "timestamps": list(timestamp_cases()),
    }
    lines = [f'"{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in cases.items()]
    (FIXTURES / "cases.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    extractor = WhisperFeatureExtractor(chunk_length=1)
    features = extractor(
        [chirp(9000), chirp(16_000)], sampling_rate=16_000, return_tensors="pt"
    ).input_features
    bert = AutoModel.from_pretrained(CHECKPOINTS / "bert_pretraining", dtype=torch.float32)
    tensors = {
        "short_chirp": features[0].T,
        "full_chirp": features[1].T,
        # "a cab" in the tokenizer of examples/text.
        "bert_rows": bert(torch.tensor([[6, 3, 8, 6, 7]])).last_hidden_state[0],
    }
    save_file({name: value.contiguous() for name, value in tensors.items()}, FIXTURES / "tensors.safetensors")


if __name__ == "__main__":
    main()
