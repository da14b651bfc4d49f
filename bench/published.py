"""Published checkpoints, each with a short input of the kind that it was trained on."""

import wave
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

TEXT = (
    "The old bridge over the river was closed on Monday after engineers found cracks in two of its wooden "
    "beams. The town council said that the repairs will take about three months and cost more than it had "
    "planned. Until then, drivers must use the road through the forest, which adds twenty minutes to the "
    "journey. A small ferry will carry children to school every morning. Many shop owners are afraid that "
    "they will lose customers during the summer, when most visitors come to the town."
)
GERMAN = (
    "Die alte Brücke über den Fluss wurde am Montag geschlossen, nachdem Ingenieure Risse in zwei ihrer "
    "Holzbalken gefunden hatten. Der Stadtrat sagte, dass die Reparaturen etwa drei Monate dauern und mehr "
    "kosten werden als geplant. Bis dahin müssen die Fahrer die Straße durch den Wald benutzen, was die "
    "Reise um zwanzig Minuten verlängert. Eine kleine Fähre wird die Kinder jeden Morgen zur Schule bringen. "
    "Viele Ladenbesitzer befürchten, dass sie im Sommer Kunden verlieren, wenn die meisten Besucher in die "
    "Stadt kommen."
)
SUMMARY = (
    "The old bridge was closed on Monday after engineers found cracks in two beams. Repairs will take about "
    "three months. Drivers must use the road through the forest, and a ferry will carry children to school."
)
# What is said in jfk.wav, from John F. Kennedy's inaugural address.
TRANSCRIPT = (
    " And so my fellow Americans, ask not what your country can do for you, "
    "ask what you can do for your country."
)
SPEECH = Path(__file__).resolve().parents[2] / "shared/data/jfk.wav"


@dataclass(frozen=True)
class Published:
    hub_id: str
    kind: str
    """The class of transformers that loads it."""
    source: str | Path
    target: str | None = None

    @property
    def port(self) -> str:
        return "last_hidden_state" if self.kind == "AutoModel" else "logits"

    def load(self) -> Any:
        return getattr(transformers, self.kind).from_pretrained(self.hub_id, dtype=torch.float32)

    def inputs(self) -> dict[str, Tensor]:
        """As transformers prepares them; an encoder-decoder is fed its target."""
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.hub_id)
        if isinstance(self.source, Path):
            tokenizer.set_prefix_tokens(language="en", task="transcribe")
            ids = tokenizer(self.target, return_tensors="pt").input_ids
            return {"input_features": self.features(self.source), "decoder_input_ids": ids[:, :-1]}
        inputs = dict(tokenizer(self.source, return_tensors="pt"))
        if self.target is not None:
            start = transformers.AutoConfig.from_pretrained(self.hub_id).decoder_start_token_id
            inputs["decoder_input_ids"] = torch.tensor([[start, *tokenizer(self.target).input_ids[:-1]]])
        return inputs

    def features(self, speech: Path) -> Tensor:
        with wave.open(str(speech)) as file:
            samples = (
                torch.frombuffer(bytearray(file.readframes(file.getnframes())), dtype=torch.int16) / 2**15
            )
            extractor = transformers.WhisperFeatureExtractor.from_pretrained(self.hub_id)
            features = extractor(samples.numpy(), sampling_rate=file.getframerate()).input_features
        return torch.tensor(features[0])[None]


PUBLISHED = [
    Published("openai-community/gpt2", "AutoModelForCausalLM", TEXT),
    Published("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM", TEXT),
    Published("google-t5/t5-small", "AutoModelForSeq2SeqLM", f"translate English to German: {TEXT}", GERMAN),
    Published("google/flan-t5-small", "AutoModelForSeq2SeqLM", f"Translate to German: {TEXT}", GERMAN),
    Published("facebook/bart-large-cnn", "AutoModelForSeq2SeqLM", TEXT, SUMMARY),
    Published("openai/whisper-tiny", "AutoModelForSpeechSeq2Seq", SPEECH, TRANSCRIPT),
    Published("openai/whisper-base", "AutoModelForSpeechSeq2Seq", SPEECH, TRANSCRIPT),
    Published("sentence-transformers/all-MiniLM-L6-v2", "AutoModel", TEXT),
]


def mean_kl(exact: Tensor, rounded: Tensor) -> float:
    expected, actual = exact.double().log_softmax(-1), rounded.double().log_softmax(-1)
    return float((expected.exp() * (expected - actual)).sum(-1).mean())


def top_agreement(exact: Tensor, rounded: Tensor) -> float:
    """The share of positions at which the likeliest token is the same."""
    return float((exact.argmax(-1) == rounded.argmax(-1)).double().mean())


def pooled_cosine(exact: Tensor, rounded: Tensor) -> float:
    """Between the means over tokens, which are the sentence embeddings."""
    return float(torch.cosine_similarity(exact.double().mean(1), rounded.double().mean(1)))
