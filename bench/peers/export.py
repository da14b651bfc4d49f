"""Writes transformers' models as ONNX graphs."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, DynamicCache, EncoderDecoderCache

Axes = dict[str, dict[int, str]]


def write(model: Any, forward: Any, samples: list[Any], inputs: Axes, outputs: Axes, path: Path) -> None:
    wrapper = torch.nn.ModuleList([model]).eval()
    wrapper.forward = forward
    names: dict[str, Any] = {
        "input_names": list(inputs),
        "output_names": list(outputs),
        "dynamic_axes": inputs | outputs,
    }
    torch.onnx.export(wrapper, tuple(samples), path, dynamo=False, opset_version=17, **names)


def export_embedder(folder: str, path: Path) -> None:
    model = AutoModel.from_pretrained(folder, attn_implementation="eager")
    rows = {0: "batch", 1: "tokens"}
    ids = torch.ones(2, 5, dtype=torch.int64)
    inputs = {"ids": rows, "mask": rows}
    write(model, lambda ids, mask: model(ids, mask)[0], [ids, ids.tril(2)], inputs, {"hidden": rows}, path)


def export_translator(folder: str, encoder: Path, decoder: Path) -> None:
    """The encoder gives each layer's keys and values for the source. The decoder takes one token."""
    model = AutoModelForSeq2SeqLM.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32)

    def flat(cache: Any) -> list[Any]:
        return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]

    def encode(ids: Any, mask: Any) -> list[Any]:
        cache = model(ids, mask, decoder_input_ids=ids[:, :1], use_cache=True).past_key_values
        return flat(cache.cross_attention_cache)

    def decode(token: Any, mask: Any, *kept: Any) -> list[Any]:
        own: Any = DynamicCache()
        across: Any = DynamicCache()
        for cache, tensors in ((own, kept[: len(kept) // 2]), (across, kept[len(kept) // 2 :])):
            for layer in range(len(tensors) // 2):
                cache.update(tensors[2 * layer][:, :, :1], tensors[2 * layer + 1][:, :, :1], layer)
                cache.layers[layer].keys, cache.layers[layer].values = tensors[2 * layer : 2 * layer + 2]
        given = {"decoder_input_ids": token, "past_key_values": EncoderDecoderCache(own, across)}
        # Only the memory's shape is read, since its keys and values are there.
        logits = model(attention_mask=mask, encoder_outputs=(mask[..., None].float(),), **given).logits
        return [logits, *flat(own)]

    ids = torch.ones(2, 5, dtype=torch.int64)
    rows = {0: "batch", 1: "source"}
    with torch.no_grad():
        across = encode(ids, ids)

    def named(name: str, axis: str) -> Axes:
        return {f"{name}{place}": {0: "batch", 2: axis} for place in range(len(across))}

    write(model, encode, [ids, ids.tril(2)], {"ids": rows, "mask": rows}, named("across", "source"), encoder)
    samples = [ids[:, :1], ids.tril(2), *(tensor[:, :, :3].clone() for tensor in across), *across]
    inputs = {"token": {0: "batch"}, "mask": rows} | named("past", "past") | named("across", "source")
    write(model, decode, samples, inputs, {"logits": {0: "batch"}} | named("own", "present"), decoder)
    ends = {"start": model.config.decoder_start_token_id, "eos": model.config.eos_token_id}
    decoder.with_suffix(".json").write_text(json.dumps(ends))
