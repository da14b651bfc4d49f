"""The tokenizing and pooling around an engine that works on padded arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from peers.job import Job, Work

Array = np.ndarray[Any, Any]
EMBEDDED_TOKENS = 256


def tokenizer_of(job: Job) -> Any:
    tokenizer = Tokenizer.from_file(f"{job.folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(EMBEDDED_TOKENS)
    return tokenizer


def padded(rows: list[list[int]]) -> tuple[Array, Array]:
    """Ids and their mask."""
    mask = np.arange(max(map(len, rows))) < np.array([[len(row)] for row in rows])
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(rows)
    return ids, mask.astype(np.int64)


def translator(job: Job, generate: Callable[[list[list[int]]], list[list[int]]]) -> Work:
    tokenizer = tokenizer_of(job)

    def work(lines: list[str]) -> list[Any]:
        rows = job.in_batches([tokenizer.encode(line).ids for line in lines], generate)
        return [tokenizer.decode(row) for row in rows]

    return work


def embedder(job: Job, hidden_states: Callable[[Array, Array], Array]) -> Work:
    tokenizer = tokenizer_of(job)

    def pool(rows: list[list[int]]) -> list[Any]:
        ids, mask = padded(rows)
        sums = (mask[:, None].astype(np.float32) @ hidden_states(ids, mask))[:, 0]
        return list((sums / np.linalg.norm(sums, axis=1, keepdims=True)).tolist())

    return lambda lines: job.in_batches([tokenizer.encode(line).ids for line in lines], pool)
