"""seq2seq512 and decoder4096 in PyTorch, and the weights that `--random-weights` gives them."""

import math
from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn

Words = npt.NDArray[np.uint32]


def fnv1a(text: str) -> int:
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def scramble(x: Words) -> Words:
    x = (x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35)
    return x ^ (x >> np.uint32(16))


def seeded_weight(name: str, shape: torch.Size, seed: int) -> Tensor:
    """The values of `RandomWeights` in codegen/weights/source.cpp."""
    is_matrix = len(shape) > 1
    reach = np.float32(math.sqrt(3 / shape[1:].numel()) if is_matrix else 0.125)
    centre = np.float32(0 if is_matrix or name.endswith("bias") else 1)
    key = np.uint32(fnv1a(name) % 2**32) ^ scramble(np.array([seed], np.uint32))
    values = np.empty(shape.numel(), np.float32)
    piece = 1 << 16  # The temporaries stay in cache.
    for first in range(0, values.size, piece):
        index = np.arange(first, min(first + piece, values.size), dtype=np.uint32)
        bits = scramble(key + index * np.uint32(0x9E3779B9))
        values[first : first + piece] = centre + reach * (bits.view(np.int32).astype(np.float32) / 2**31)
    return torch.from_numpy(values).view(shape)


def load_seeded_weights(construct: Callable[[], nn.Module], seed: int) -> nn.Module:
    with torch.device("meta"):
        model = construct()
    weights = {name: seeded_weight(name, value.shape, seed) for name, value in model.state_dict().items()}
    model.load_state_dict(weights, assign=True)
    return model.eval()


def angles(tokens: int, width: int) -> Tensor:
    """[tokens, width / 2]."""
    return torch.outer(torch.arange(tokens), 1 / 10_000 ** (torch.arange(0, width, 2) / width))


def add_sinusoids(x: Tensor) -> Tensor:
    turns = angles(*x.shape)
    return x + torch.stack([turns.sin(), turns.cos()], dim=-1).flatten(1)


class Seq2Seq512(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.source_embedding = nn.Embedding(32_000, 512)
        self.target_embedding = nn.Embedding(32_000, 512)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(512, 8, batch_first=True), 6)
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(512, 8, batch_first=True), 6)
        self.lm_head = nn.Linear(512, 32_000)

    def forward(self, input_ids: Tensor, decoder_input_ids: Tensor) -> Tensor:
        memory = self.encoder(add_sinusoids(self.source_embedding(input_ids)))
        target = add_sinusoids(self.target_embedding(decoder_input_ids))
        mask = nn.Transformer.generate_square_subsequent_mask(len(target))
        logits: Tensor = self.lm_head(self.decoder(target, memory, tgt_mask=mask))
        return logits


def rope(x: Tensor) -> Tensor:
    """[heads, tokens, width]. Elements i and i + width / 2 are one complex number, which its angle turns."""
    turned = torch.complex(*x.chunk(2, dim=-1)) * torch.exp(1j * angles(*x.shape[1:]))
    return torch.cat([turned.real, turned.imag], dim=-1)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (
            nn.Linear(4096, 4096, bias=False) for _ in range(4)
        )

    def forward(self, x: Tensor, positions: str) -> Tensor:
        q, k, v = (w(x).view(-1, 32, 128).transpose(0, 1) for w in [self.q_proj, self.k_proj, self.v_proj])
        if positions == "rope":
            q, k = rope(q), rope(k)
        scores = q @ k.mT / math.sqrt(128)
        distance = torch.arange(len(x))[:, None] - torch.arange(len(x))
        if positions == "alibi":
            slopes = 2 ** (-8 * torch.arange(1, 33) / 32)
            scores -= slopes[:, None, None] * distance
        context = scores.masked_fill(distance < 0, -math.inf).softmax(dim=-1) @ v
        output: Tensor = self.o_proj(context.transpose(0, 1).flatten(1))
        return output


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.input_layernorm = nn.LayerNorm(4096)
        self.self_attn = Attention()
        self.post_attention_layernorm = nn.LayerNorm(4096)
        self.mlp = nn.ModuleDict(
            {
                "up_proj": nn.Linear(4096, 11_008, bias=False),
                "gate_proj": nn.Linear(4096, 11_008, bias=False),
                "down_proj": nn.Linear(11_008, 4096, bias=False),
            }
        )

    def forward(self, x: Tensor, positions: str) -> Tensor:
        x = x + self.self_attn(self.input_layernorm(x), positions)
        y = self.post_attention_layernorm(x)
        gated = nn.functional.silu(self.mlp["up_proj"](y)) * self.mlp["gate_proj"](y)
        output: Tensor = x + self.mlp["down_proj"](gated)
        return output


class Decoder4096(nn.Module):
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.model = nn.ModuleDict(
            {
                "embed_tokens": nn.Embedding(32_000, 4096),
                "layers": nn.ModuleList(Layer() for _ in range(layers)),
                "norm": nn.LayerNorm(4096),
            }
        )
        self.lm_head = nn.Linear(4096, 32_000)

    def forward(self, ids: Tensor, positions: str) -> Tensor:
        x = self.model["embed_tokens"](ids)
        for layer in self.model["layers"].children():
            x = layer(x, positions)
        logits: Tensor = self.lm_head(self.model["norm"](x))
        return logits
