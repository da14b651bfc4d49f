"""Writes fixtures/ from PyTorch twins of examples/blocks.

NAME.safetensors holds a model's weights. NAME.case.safetensors holds its inputs and, after "expected.", its
outputs.
"""

import math
import re
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn
from transformers.models.t5.modeling_t5 import T5Attention

FIXTURES = Path(__file__).resolve().parent / "fixtures"


def dense(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False)


def rms_norm(width):
    return nn.RMSNorm(width, eps=1e-5)


def split_heads(x, heads):
    """[tokens, heads x width] -> [heads, tokens, width]"""
    return x.unflatten(-1, (heads, -1)).transpose(0, 1)


def ages(length):
    """[query, key]: how far back the key is."""
    return torch.arange(length)[:, None] - torch.arange(length)


def attend(q, k, v, window=math.inf, rescore=lambda scores: scores):
    """Causal attention, with the heads merged again."""
    k, v = (x.repeat_interleave(len(q) // len(x), dim=0) for x in (k, v))
    age = ages(q.shape[1])
    scores = rescore(q @ k.mT / math.sqrt(q.shape[-1])).masked_fill((age < 0) | (age >= window), -math.inf)
    return (scores.softmax(-1) @ v).transpose(0, 1).flatten(1)


def angles(length, width):
    return torch.outer(torch.arange(length), 10_000 ** -(torch.arange(0, width, 2) / width))


def rope(x, interleaved=False):
    """RoPE as a product of complex numbers."""
    real, imaginary = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, dim=-1)
    turned = torch.complex(real, imaginary) * torch.exp(1j * angles(*x.shape[-2:]))
    return (
        torch.view_as_real(turned).flatten(-2) if interleaved else torch.cat([turned.real, turned.imag], -1)
    )


def stack(count, **makers):
    """`count` layers, each with a new module under each name."""
    return nn.ModuleList(nn.ModuleDict({name: make() for name, make in makers.items()}) for _ in range(count))


class Decoder(nn.Module):
    """Between an embedding and the head that is tied to it, a subclass computes `hidden`."""

    def __init__(self, vocabulary, width, length):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.inputs = {"input_ids": torch.randint(vocabulary, (length,))}

    def forward(self, input_ids):
        return {"logits": self.hidden(self.embedding(input_ids)) @ self.embedding.weight.T}


class LocalGlobal(Decoder):
    def __init__(self):
        super().__init__(67, 22, length=101)
        self.layers = stack(
            4,
            norm=lambda: rms_norm(22),
            query=lambda: dense(22, 60),
            key=lambda: dense(22, 20),
            value=lambda: dense(22, 20),
            query_norm=lambda: rms_norm(10),
            key_norm=lambda: rms_norm(10),
            out=lambda: dense(60, 22),
        )
        self.norm = rms_norm(22)

    def hidden(self, x):
        for w, window in zip(self.layers, [5, math.inf] * 2, strict=True):
            normed = w.norm(x)
            q = rope(w.query_norm(split_heads(w.query(normed), 6)))
            k = rope(w.key_norm(split_heads(w.key(normed), 2)))
            v = split_heads(w.value(normed), 2)
            x = x + w.out(attend(q, k, v, window, lambda scores: 2 * torch.tanh(scores / 2)))
        return self.norm(x)

    def forward(self, input_ids):
        return {"logits": 15 * torch.tanh(super().forward(input_ids)["logits"] / 15)}


class ParallelBlock(Decoder):
    def __init__(self):
        super().__init__(37, 30, length=53)
        self.layers = stack(
            2,
            norm=lambda: nn.LayerNorm(30),
            **dict.fromkeys(["query", "key", "value", "out"], lambda: dense(30, 30)),
            up=lambda: nn.Linear(30, 71),
            down=lambda: nn.Linear(71, 30),
        )
        self.norm = nn.LayerNorm(30)

    def hidden(self, x):
        for w in self.layers:
            normed = w.norm(x)
            q, k, v = (split_heads(project(normed), 3) for project in (w.query, w.key, w.value))
            q, k = (torch.cat([rope(y[..., :6], interleaved=True), y[..., 6:]], -1) for y in (q, k))
            x = x + w.out(attend(q, k, v)) + w.down(F.mish(w.up(normed)))
        return self.norm(x)


class AttentionBias(Decoder):
    def __init__(self):
        super().__init__(37, 21, length=151)
        self.first, self.second = stack(
            2,
            norm=lambda: rms_norm(21),
            **dict.fromkeys(["query", "key", "value"], lambda: dense(21, 69)),
            out=lambda: dense(69, 21),
        )
        self.by_bucket = nn.Embedding(8, 3)
        self.decay = nn.Parameter(torch.tensor([0.3, 0.8, 1.5]))

    def hidden(self, x):
        age = ages(len(x))
        buckets = T5Attention._relative_position_bucket(-age, False, num_buckets=8, max_distance=20)
        by_bucket = self.by_bucket(buckets).permute(2, 0, 1)
        by_formula = -self.decay[:, None, None] * age.abs().log1p()
        for w, bias in (self.first, by_bucket), (self.second, by_formula):
            q, k, v = (split_heads(project(w.norm(x)), 3) for project in (w.query, w.key, w.value))
            x = x + w.out(attend(q, k, v, 27, bias.add))
        return x


class SharedLora(Decoder):
    def __init__(self):
        super().__init__(37, 26, length=53)
        (self.shared,) = stack(
            1,
            attention_norm=lambda: rms_norm(26),
            attention=lambda: nn.MultiheadAttention(26, 2),
            mlp_norm=lambda: rms_norm(26),
            up=lambda: dense(26, 75),
            down=lambda: dense(75, 26),
        )
        self.adapters = stack(3, lora_a=lambda: dense(26, 3), lora_b=lambda: dense(3, 75))

    def hidden(self, x):
        w = self.shared
        for adapter in self.adapters:
            normed = w.attention_norm(x)
            x = x + w.attention(normed, normed, normed, attn_mask=ages(len(x)) < 0)[0]
            merged = w.up.weight + 6 / 3 * adapter.lora_b.weight @ adapter.lora_a.weight
            x = x + w.down(F.gelu(F.linear(w.mlp_norm(x), merged)))
        return x


class LowRankAttention(Decoder):
    def __init__(self):
        super().__init__(37, 25, length=53)
        self.layers = stack(
            2,
            norm=lambda: rms_norm(25),
            query=lambda: dense(25, 70),
            compress=lambda: dense(25, 9),
            latent_norm=lambda: rms_norm(9),
            key=lambda: dense(9, 70),
            value=lambda: dense(9, 55),
            out=lambda: dense(55, 25),
        )

    def hidden(self, x):
        for w in self.layers:
            normed = w.norm(x)
            latent = w.latent_norm(w.compress(normed))
            q, k, v = (split_heads(y, 5) for y in (w.query(normed), w.key(latent), w.value(latent)))
            q, k = (torch.cat([y[..., :6], rope(y[..., 6:])], -1) for y in (q, k))
            x = x + w.out(attend(q, k, v))
        return x


class CausalConvolution(Decoder):
    def __init__(self):
        super().__init__(37, 19, length=53)
        self.layers = stack(
            2,
            norm=lambda: rms_norm(19),
            dense=lambda: nn.Conv1d(19, 69, 3),
            depthwise=lambda: nn.Conv1d(69, 69, 4, groups=69),
            out=lambda: dense(69, 19),
        )

    def hidden(self, x):
        for w in self.layers:
            wide = F.silu(w.dense(F.pad(w.norm(x).T, (2, 0))))
            x = x + w.out(w.depthwise(F.pad(wide, (3, 0))).T)
        return x


class SensorClassifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv1d(6, 28, 7, stride=4, padding=3)
        self.layers = nn.Sequential(*(nn.TransformerEncoderLayer(28, 4, 67) for _ in range(2)))
        self.activity = nn.Linear(28, 5)
        self.intensity = nn.Linear(28, 1)
        self.inputs = {"signal": torch.randn(3, 157, 6)}  # Short of the bound, and no multiple of the stride.

    def forward(self, signal):
        x = F.gelu(self.stem(signal.mT)).permute(2, 0, 1)
        phase = angles(len(x), 28)
        x = self.layers(x + torch.stack([phase.sin(), phase.cos()], -1).flatten(1)[:, None])
        return {"activity": self.activity(x.mean(0)).softmax(-1), "intensity": self.intensity(x.amax(0))}


class VisionTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 27, 4, stride=4)
        self.class_token = nn.Parameter(torch.randn(27))
        self.positions = nn.Embedding(26, 27)
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(27, 3, 73, activation="gelu", norm_first=True) for _ in range(2))
        )
        self.norm = nn.LayerNorm(27)
        self.head = nn.Linear(27, 10)
        self.inputs = {
            "patches": F.unfold(torch.randn(2, 3, 20, 20), 4, stride=4).mT.unflatten(-1, (3, 4, 4))
        }

    def forward(self, patches):
        images = F.fold(patches.flatten(2).mT, 20, 4, stride=4)
        x = self.stem(images).flatten(2).permute(2, 0, 1)
        x = torch.cat([self.class_token.expand_as(x[:1]), x]) + self.positions.weight[:, None]
        return {"output": self.head(self.norm(self.layers(x)[0]))}


class LearnedQueries(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential()
        self.stem.depthwise = nn.Conv1d(13, 13, 5, stride=2, padding=2, groups=13, bias=False)
        self.stem.pointwise = nn.Conv1d(13, 21, 1, bias=False)
        self.stem.norm = nn.BatchNorm1d(21)
        self.stem.norm.running_mean.normal_(std=0.3)
        self.stem.norm.running_var.uniform_(0.05, 0.5)
        self.positions = nn.Parameter(torch.randn(1, 30, 21))
        self.queries = nn.Parameter(torch.randn(1, 3, 21))
        self.attention = nn.MultiheadAttention(21, 3, batch_first=True)
        self.head = nn.Linear(21, 7)
        self.inputs = {"spectrogram": torch.randn(2, 45, 13)}

    def forward(self, spectrogram):
        x = self.stem(spectrogram.mT).relu().mT
        memory = x + self.positions[:, : x.shape[1]]
        queries = self.queries.expand(len(x), -1, -1)
        return {"output": self.head(queries + self.attention(queries, memory, memory)[0]).log_softmax(-1)}


class GatedMixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv1d(6, 21, 5, stride=2, padding=2)
        self.dilated = nn.Conv1d(21, 21, 3, padding=4, dilation=4)
        self.blocks = stack(
            2,
            norm=lambda: nn.LayerNorm(21),
            up=lambda: nn.Linear(21, 38),
            spatial=lambda: nn.Linear(18, 18),
            down=lambda: nn.Linear(19, 21),
        )
        self.head = nn.Linear(21 * 6, 7)
        self.inputs = {"motion": torch.randn(2, 69, 6)}  # The fewest that give 18 frames.

    def forward(self, motion):
        x = F.max_pool1d(self.stem(motion.mT), 3, stride=2, padding=1)
        x = (x + self.dilated(x)).mT
        for w in self.blocks:
            value, gate = F.gelu(w.up(w.norm(x))).chunk(2, -1)
            x = x + w.down(value * w.spatial(gate.mT).mT)
        return {"output": self.head(F.avg_pool1d(x.mT, 3).flatten(1))}


class ChannelForecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(16, 40)
        self.positions = nn.Parameter(torch.randn(6, 40))
        self.layers = stack(
            2,
            norm=lambda: nn.LayerNorm(40),
            qkv=lambda: nn.Linear(40, 120),
            out=lambda: nn.Linear(40, 40),
            up=lambda: nn.Linear(40, 72),
            down=lambda: nn.Linear(72, 40),
        )
        self.head = nn.Linear(40, 13)
        self.inputs = {"history": torch.randn(2, 56, 3)}

    def forward(self, history):
        level = history.mean(1, keepdim=True)
        spread = (history.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
        x = self.embed(((history - level) / spread).mT.unfold(-1, 16, 8)) + self.positions
        for w in self.layers:
            q, k, v = (part.unflatten(-1, (2, 20)).transpose(-2, -3) for part in w.qkv(x).chunk(3, -1))
            x = w.norm(x + w.out(F.scaled_dot_product_attention(q, k, v).transpose(-2, -3).flatten(-2)))
            x = x + w.down(F.gelu(w.up(x)))
        return {"output": self.head(x.mean(-2)).mT * spread + level}


@torch.no_grad()
def write_example(twin):
    torch.manual_seed(0)
    model = twin().eval()
    # PyTorch starts gains at 1, some biases at 0 and scores near 0, all of which would hide mistakes.
    for parameter in model.parameters():
        parameter += 0.15 * torch.randn_like(parameter)
    case = model.inputs | {f"expected.{key}": value for key, value in model(**model.inputs).items()}
    name = re.sub(r"\B(?=[A-Z])", "_", twin.__name__).lower()
    save_file(model.state_dict(), FIXTURES / f"{name}.safetensors")
    save_file({key: value.contiguous() for key, value in case.items()}, FIXTURES / f"{name}.case.safetensors")


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    encoders = SensorClassifier, VisionTransformer, LearnedQueries, GatedMixer, ChannelForecaster
    for twin in *Decoder.__subclasses__(), *encoders:
        write_example(twin)
