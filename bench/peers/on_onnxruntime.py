"""ONNX Runtime, with its dynamic quantisation. The search around it is ours."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

from peers.export import export_embedder, export_translator
from peers.job import Job, Work
from peers.text import Array, embedder, padded, translator


def load(job: Job, graph: Path) -> Any:
    if job.precision == "int8":
        quantised = graph.with_suffix(".int8.onnx")
        if not quantised.exists():
            fused = graph.with_suffix(".fused.onnx")
            config = json.loads(Path(job.folder, "config.json").read_text())
            sizes = config.get("num_attention_heads", 0), config.get("hidden_size", 0)
            optimize_model(str(graph), "bert", *sizes, opt_level=0).save_model_to_file(str(fused))
            quantize_dynamic(fused, quantised, per_channel=True, extra_options={"DefaultTensorType": 1})
        graph = quantised
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    # Or the idle session's threads would spin on the other's cores.
    options.add_session_config_entry(
        "session.force_spinning_stop", "1" if graph.name.startswith("encoder") else "0"
    )
    return onnxruntime.InferenceSession(graph, options)


def embed(job: Job) -> Work:
    graph = job.converted("embedder.onnx")
    if not graph.exists():
        export_embedder(job.folder, graph)
    session = load(job, graph)
    return embedder(job, lambda ids, mask: session.run(None, {"ids": ids, "mask": mask})[0])


class Search:
    """Rows of a decoder, which can be dropped or reordered between steps."""

    def __init__(self, job: Job) -> None:
        encoder, decoder = job.converted("encoder.onnx"), job.converted("decoder.onnx")
        if not decoder.with_suffix(".json").exists():
            export_translator(job.folder, encoder, decoder)
        self.job = job
        self.ends = json.loads(decoder.with_suffix(".json").read_text())
        self.encoder, self.decoder = load(job, encoder), load(job, decoder)
        self.names = [argument.name for argument in self.decoder.get_inputs()]

    def start(self, rows: list[list[int]], copies: int) -> Array:
        ids, mask = padded(rows)
        self.source = [
            part.repeat(copies, 0) for part in (mask, *self.encoder.run(None, {"ids": ids, "mask": mask}))
        ]
        self.past = [tensor[:, :, :0] for tensor in self.source[1:]]
        return np.full(len(rows) * copies, self.ends["start"])

    def step(self, tokens: Array) -> Array:
        arguments = [tokens[:, None], self.source[0], *self.past, *self.source[1:]]
        logits, *self.past = self.decoder.run(None, dict(zip(self.names, arguments, strict=True)))
        if self.past[0].shape[2] <= self.job.min_tokens:
            logits[:, 0, self.ends["eos"]] = -np.inf
        return np.asarray(logits[:, 0])

    def greedy(self, rows: list[list[int]]) -> list[list[int]]:
        tokens, live = self.start(rows, 1), np.arange(len(rows))
        outputs: list[list[int]] = [[] for _ in rows]
        while len(live) and len(outputs[live[0]]) < self.job.max_tokens:
            tokens = self.step(tokens).argmax(1)
            for row, token in zip(live, tokens.tolist(), strict=True):
                outputs[row].append(token)
            if not (going := tokens != self.ends["eos"]).all():
                tokens, live = tokens[going], live[going]
                self.past, self.source = (
                    [part[going] for part in parts] for parts in (self.past, self.source)
                )
        return outputs

    def beams(self, rows: list[list[int]]) -> list[list[int]]:
        """For one row. It stops when the best candidate ends, which is the least work possible."""
        width = self.job.beams
        tokens, scores = self.start(rows, width), np.where(np.arange(width) == 0, 0, -1e9).astype(np.float32)
        paths: list[list[int]] = [[] for _ in range(width)]
        while len(paths[0]) < self.job.max_tokens and tokens[0] != self.ends["eos"]:
            scores[tokens == self.ends["eos"]] = -1e9
            logits = self.step(tokens)
            logits -= logits.max(1, keepdims=True)
            totals = (logits + (scores - np.log(np.exp(logits).sum(1)))[:, None]).ravel()
            best = np.argpartition(totals, -width)[-width:]
            best = best[np.argsort(-totals[best])]
            scores, (parents, tokens) = totals[best], np.divmod(best, logits.shape[1])
            paths = [[*paths[parent], token] for parent, token in zip(parents, tokens.tolist(), strict=True)]
            self.past = [part[parents] for part in self.past]
        return paths[:1]


def translate(job: Job) -> Work:
    search = Search(job)
    return translator(job, search.beams if job.beams > 1 else search.greedy)
