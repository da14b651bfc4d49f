"""CTranslate2."""

from typing import Any

import ctranslate2
import numpy as np
import soundfile
from transformers import WhisperFeatureExtractor

from peers.job import Job, Work
from peers.text import tokenizer_of, translator


def load(job: Job, kind: Any) -> Any:
    folder = job.converted("ctranslate2")
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(job.folder).convert(str(folder))
    compute_type = "int8" if job.precision == "int8" else "float32"
    return kind(str(folder), compute_type=compute_type, intra_threads=job.threads)


def translate(job: Job) -> Work:
    model = load(job, ctranslate2.Translator)
    tokenizer = tokenizer_of(job)

    def generate(rows: list[list[int]]) -> list[list[int]]:
        words = [[tokenizer.id_to_token(token) for token in row] for row in rows]
        lengths = {"max_decoding_length": job.max_tokens, "min_decoding_length": job.min_tokens}
        results = model.translate_batch(words, beam_size=job.beams, **lengths)
        return [[tokenizer.token_to_id(word) or 0 for word in result.hypotheses[0]] for result in results]

    return translator(job, generate)


def transcribe(job: Job) -> Work:
    model = load(job, ctranslate2.models.Whisper)
    tokenizer = tokenizer_of(job)
    extractor = WhisperFeatureExtractor.from_pretrained(job.folder)
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]

    def words(path: str) -> Any:
        samples, rate = soundfile.read(path, dtype="float32")
        features = np.ascontiguousarray(extractor(samples, sampling_rate=rate).input_features)
        (result,) = model.generate(ctranslate2.StorageView.from_array(features), [prompt], beam_size=1)
        return tokenizer.decode(result.sequences_ids[0])

    return lambda paths: [words(path) for path in paths]
