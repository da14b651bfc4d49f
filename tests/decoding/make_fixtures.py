"""Remakes transformers.json from two tiny checkpoints. Nothing here runs Tenon."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, GenerationConfig

HERE = Path(__file__).resolve().parent
CHECKPOINTS = HERE.parent / "oracles/fixtures"
SEQ2SEQ_START = 5
IDS = [1, 7, 30, 4, 7, 30, 11, 25, 7, 19, 3, 7, 30]
EOS = [2, 9, 16, 24, 33]

RULES = [
    {},
    {"repetition_penalty": 1.7},
    {"repetition_penalty": 0.6, "no_repeat_ngram_size": 3},
    {"no_repeat_ngram_size": 1, "min_length": 17},
    {"no_repeat_ngram_size": 2, "min_new_tokens": 4},
    {
        "bad_words_ids": [[2], [8], [30, 4], [7, 30, 11], [7, 29, 12], [5, 6], [30, 30]],
        "suppress_tokens": [0, 36],
    },
    {"forced_bos_token_id": 3, "forced_eos_token_id": [2, 9], "min_new_tokens": 99},
    {"forced_bos_token_id": 3, "begin_suppress_tokens": list(range(4, 31))},
]
FILTERS = [
    {"temperature": 0.6},
    {"temperature": 1.0, "top_k": 5},
    {"temperature": 2.5, "top_p": 0.7},
    {"temperature": 1.3, "min_p": 0.2},
    {"temperature": 0.9, "top_k": 12, "top_p": 0.8, "min_p": 0.1, "repetition_penalty": 1.4},
    {"temperature": 1.0, "top_k": 99, "top_p": 1e-6},
]
SEARCHES = [
    {"num_beams": beams, "length_penalty": penalty, "early_stopping": early, "no_repeat_ngram_size": 2}
    for beams, penalty in [(2, 2.0), (3, 0.0), (4, 1.0), (5, -0.5)]
    for early in [False, True, "never"]
] + [
    {"num_beams": 3, "renormalize_logits": renormalize, **rules}
    for rules in RULES
    for renormalize in [False, True]
]


def rounded(values):
    return [float(f"{value:.6g}") for value in values.tolist()]


def generate(model, settings):
    start = SEQ2SEQ_START if model.config.is_encoder_decoder else None
    model.generation_config = GenerationConfig(decoder_start_token_id=start, pad_token_id=0)
    torch.manual_seed(0)
    out = model.generate(
        torch.tensor([IDS]),
        attention_mask=torch.ones(1, len(IDS), dtype=torch.long),
        do_sample="temperature" in settings,
        num_return_sequences=settings.get("num_beams", 1),
        output_scores=True,
        return_dict_in_generate=True,
        **({"top_k": 0} if "temperature" in settings else {}) | settings,
    )
    return out, out.sequences[:, 1 if start else len(IDS) :].tolist()


def steps(model, settings):
    """The distribution at each step, and the token that was taken from it."""
    settings = {"eos_token_id": EOS, "max_new_tokens": 5, **settings}
    out, [tokens] = generate(model, settings)
    rows = [rounded(scores[0].softmax(-1)) for scores in out.scores]
    return {"settings": settings, "tokens": tokens, "probabilities": rows}


def search(model, settings):
    settings = {"eos_token_id": EOS, "max_new_tokens": 24, **settings}
    out, padded = generate(model, settings)
    lengths = (out.beam_indices >= 0).sum(-1).tolist()
    sequences = [tokens[:length] for tokens, length in zip(padded, lengths, strict=True)]
    return {"settings": settings, "sequences": sequences, "scores": rounded(out.sequences_scores)}


def main():
    cases = []
    for kind, name in [
        (AutoModelForCausalLM, "mistral_bare_window"),
        (AutoModelForSeq2SeqLM, "marian_copies"),
    ]:
        model = kind.from_pretrained(CHECKPOINTS / name, dtype=torch.float32)
        made = [steps(model, settings) for settings in RULES + FILTERS]
        made += [search(model, settings) for settings in SEARCHES]
        cases += [{"model": name, "ids": IDS, **case} for case in made]
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (HERE / "transformers.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
