"""transformers in f32. Its outputs are the reference for accuracy."""

from typing import Any

import soundfile
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoModelForSpeechSeq2Seq, WhisperProcessor

from peers.job import Job, Work
from peers.text import embedder, padded, translator


def translate(job: Job) -> Work:
    torch.set_num_threads(job.threads)
    model = AutoModelForSeq2SeqLM.from_pretrained(job.folder, dtype=torch.float32)

    def generate(rows: list[list[int]]) -> Any:
        ids, mask = map(torch.from_numpy, padded(rows))
        lengths = {"max_new_tokens": job.max_tokens, "min_new_tokens": job.min_tokens}
        return model.generate(ids, attention_mask=mask, num_beams=job.beams, **lengths).tolist()

    return translator(job, generate)


def transcribe(job: Job) -> Work:
    model = AutoModelForSpeechSeq2Seq.from_pretrained(job.folder, dtype=torch.float32)
    processor: Any = WhisperProcessor.from_pretrained(job.folder)

    def words(path: str) -> Any:
        samples, rate = soundfile.read(path)
        features = processor(samples, sampling_rate=rate, return_tensors="pt").input_features
        return processor.decode(model.generate(features, language="en")[0], skip_special_tokens=True)

    return lambda paths: [words(path) for path in paths]


def embed(job: Job) -> Work:
    torch.set_num_threads(job.threads)
    model = AutoModel.from_pretrained(job.folder).requires_grad_(False)
    return embedder(job, lambda ids, mask: model(torch.from_numpy(ids), torch.from_numpy(mask))[0].numpy())
