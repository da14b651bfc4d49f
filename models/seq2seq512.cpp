// The original encoder-decoder, with the defaults and tensor names of PyTorch's Transformer layers.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<512>;
using F = ff<2048>;
using V = vocab<32'000>;
using Source = Tensor<src<512>, D>;
using Target = Tensor<tgt<512>, D>;
using Attention = MultiheadAttention<D, heads<8>>;

struct EncoderLayer {
  TENON_PARAMS(EncoderLayer, (Attention, self_attn), (GainAndBias<D>, norm1),
               (Linear<D, F, with_bias>, linear1), (Linear<F, D, with_bias>, linear2),
               (GainAndBias<D>, norm2));
};

struct DecoderLayer {
  TENON_PARAMS(DecoderLayer, (Attention, self_attn), (GainAndBias<D>, norm1), (Attention, multihead_attn),
               (GainAndBias<D>, norm2), (Linear<D, F, with_bias>, linear1),
               (Linear<F, D, with_bias>, linear2), (GainAndBias<D>, norm3));
};

constexpr auto mlp(auto x, auto w) { return linear(relu(linear(x, w.linear1)), w.linear2); }

constexpr Source encode(Source x, EncoderLayer w) {
  x = layer_norm(x + multihead_attention(x, x, w.self_attn, full), w.norm1);
  return layer_norm(x + mlp(x, w), w.norm2);
}

constexpr auto seq2seq512(Scope p) {
  const Source source =
      add_sinusoids(Embedding<V, D>(p / "source_embedding")(tokens<src<512>>(p, "input_ids")));
  const Source memory = tap("memory", layers<6>(p / "encoder.layers", source, encode));

  const auto decode = [&](Target y, DecoderLayer w) -> Target {
    y = layer_norm(y + multihead_attention(y, y, w.self_attn, causal), w.norm1);
    y = layer_norm(y + multihead_attention(y, memory, w.multihead_attn, full), w.norm2);
    return layer_norm(y + mlp(y, w), w.norm3);
  };
  const Target target =
      add_sinusoids(Embedding<V, D>(p / "target_embedding")(tokens<tgt<512>>(p, "decoder_input_ids")));
  return linear(tap("states", layers<6>(p / "decoder.layers", target, decode)),
                Linear<D, V, with_bias>(p / "lm_head"));
}

constexpr auto graph = decoder_of<seq2seq512>({.start = 1, .eos = {2}});
