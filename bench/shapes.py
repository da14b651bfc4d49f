"""The sizes of Llama-family models."""

from dataclasses import astuple, dataclass
from typing import Any

CONFIG_KEYS = (
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "intermediate_size",
    "vocab_size",
    "tie_word_embeddings",
)


@dataclass(frozen=True)
class Shape:
    width: int
    layers: int
    heads: int
    kv_heads: int
    mlp_width: int
    vocabulary: int
    tied: bool = False

    @staticmethod
    def from_config(config: dict[str, Any]) -> "Shape":
        return Shape(*(config[key] for key in CONFIG_KEYS))

    @staticmethod
    def parse(text: str) -> "Shape":
        """Reads WIDTH,LAYERS,HEADS,KV_HEADS,MLP,VOCABULARY[,tied]."""
        width, layers, heads, kv_heads, mlp_width, vocabulary = map(
            int, text.removesuffix(",tied").split(",")
        )
        return Shape(width, layers, heads, kv_heads, mlp_width, vocabulary, text.endswith(",tied"))

    @property
    def label(self) -> str:
        return "x".join(map(str, astuple(self)[:-1])) + ("-tied" if self.tied else "")

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def kv_width(self) -> int:
        return self.kv_heads * self.head_width

    def config(self) -> dict[str, Any]:
        fixed = {"max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "rope_theta": 10_000.0}
        return {"model_type": "llama", **dict(zip(CONFIG_KEYS, astuple(self), strict=True)), **fixed}

    def layer_matrices(self) -> dict[str, tuple[int, int]]:
        """Outputs and inputs, by transformers' names."""
        return {
            "self_attn.q_proj": (self.width, self.width),
            "self_attn.k_proj": (self.kv_width, self.width),
            "self_attn.v_proj": (self.kv_width, self.width),
            "self_attn.o_proj": (self.width, self.width),
            "mlp.gate_proj": (self.mlp_width, self.width),
            "mlp.up_proj": (self.mlp_width, self.width),
            "mlp.down_proj": (self.width, self.mlp_width),
        }

    def tensors(self) -> dict[str, tuple[int, ...]]:
        gain, table = (self.width,), (self.vocabulary, self.width)
        layer = {"input_layernorm": gain, "post_attention_layernorm": gain, **self.layer_matrices()}
        tensors = {"model.embed_tokens": table, "model.norm": gain} | (
            {} if self.tied else {"lm_head": table}
        )
        for index in range(self.layers):
            tensors |= {f"model.layers.{index}.{name}": extents for name, extents in layer.items()}
        return {f"{name}.weight": extents for name, extents in tensors.items()}
