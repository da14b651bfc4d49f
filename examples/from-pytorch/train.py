"""Trains a small transformer that tells a machine's fault from a quarter second of simulated vibration."""

import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

HERE = Path(__file__).parent
FAULTS = ["healthy", "imbalance", "misalignment", "looseness", "bearing"]
SAMPLES = 512
SAMPLES_PER_SECOND = 2048
COUNTS_PER_G = 32  # The accelerometer gives 8 bits over 4 g each way.
WIDTH = 32
STEPS = 1500


def record(count: int) -> tuple[Tensor, Tensor]:
    """Returns the accelerometer's counts, [count, SAMPLES], and each recording's fault."""

    def between(low: float, high: float) -> Tensor:
        return torch.empty(count, 1).uniform_(low, high)

    fault = torch.randint(len(FAULTS), (count,))
    severity = {name: (fault[:, None] == place) * between(0.15, 1) for place, name in enumerate(FAULTS)}
    shaft_hertz = between(24, 40)
    turns = shaft_hertz * torch.arange(SAMPLES) / SAMPLES_PER_SECOND + between(0, 1)

    def harmonic(order: int) -> Tensor:
        return torch.sin(math.tau * (order * turns + between(0, 1)))

    def knocks(per_turn: float, ring_hertz: Tensor) -> Tensor:
        since = (turns * per_turn % 1) / (per_turn * shaft_hertz)
        return torch.exp(-300 * since) * torch.sin(math.tau * ring_hertz * since)

    g = (
        (between(0.2, 0.5) + 1.5 * severity["imbalance"]) * harmonic(1)
        + (between(0, 0.12) + 0.8 * severity["misalignment"]) * harmonic(2)
        + 3 * severity["looseness"] * knocks(1, between(150, 300))
        + 2 * severity["bearing"] * knocks(3.57, between(500, 800))
        + between(0.1, 0.3) * torch.randn(count, SAMPLES)
    )
    return (g * COUNTS_PER_G).round().clamp(-128, 127), fault


class Vibration(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv1d(1, WIDTH, kernel_size=64, stride=16)
        self.positions = nn.Embedding(29, WIDTH)
        nn.init.normal_(self.positions.weight, std=0.02)
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 64, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, len(FAULTS))

    def forward(self, counts: Tensor) -> Tensor:
        x = F.relu(self.stem(counts[:, None] / COUNTS_PER_G)).mT + self.positions.weight
        scores: Tensor = self.head(self.encoder(x).mean(1))
        return scores


def train(model: Vibration) -> None:
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=STEPS)
    for _ in range(STEPS):
        counts, fault = record(48)
        optimiser.zero_grad()
        torch.autograd.backward(F.cross_entropy(model(counts), fault))
        optimiser.step()
        schedule.step()


@torch.no_grad()
def save(model: Vibration) -> None:
    counts, fault = record(200)
    scores = model.eval()(counts)
    print(f"PyTorch: {int((scores.argmax(1) == fault).sum())} of {len(fault)} held-out recordings right")
    save_file(model.state_dict(), HERE / "vibration.safetensors")
    save_file({"counts": counts[:1, :, None], "scores": scores[:1]}, HERE / "dump.safetensors")
    # For main.c: each recording's fault, PyTorch's answer and its counts, one byte each.
    rows = torch.cat([fault[:, None], scores.argmax(1, keepdim=True), counts], 1)
    (HERE / "held_out.bin").write_bytes(rows.to(torch.int8).numpy().tobytes())


if __name__ == "__main__":
    torch.manual_seed(0)
    vibration = Vibration()
    train(vibration)
    save(vibration)
