// BERT, under the tensor names of transformers' BertModel. Every token has the type 0.
#pragma once

#include "models/biased_attention.h"

namespace tenon::models {

TENON_AXIS(token_types);

struct BertConfig {
  int vocabulary;
  int width;
  Stack encoder;
  int positions = 512;
  int token_types = 2;
  double epsilon = 1e-12;
  Activation activation = Activation::gelu;
  const char* prefix = "";      ///< "bert" in a file that was saved with a head.
  bool gamma_and_beta = false;  ///< What older files call a norm's weight and bias.
};

template <const BertConfig& kConfig>
struct Bert {
  using D = model<kConfig.width>;
  using F = ff<kConfig.encoder.mlp_width>;
  using V = vocab<kConfig.vocabulary>;
  using Inner = inner<kConfig.width>;
  using Types = token_types<kConfig.token_types>;
  using T = seq<kConfig.positions>;
  using X = Tensor<T, D>;

  template <class In, class Out>
  using Dense = Linear<In, Out, with_bias>;

  static constexpr X norm(X x, Scope p) {
    const auto w = kConfig.gamma_and_beta ? GainAndBias<D>(p / "gamma", p / "beta") : GainAndBias<D>(p);
    return layer_norm(x, w, kConfig.epsilon);
  }

  static constexpr X embed(Tokens<T> ids, Scope p) {
    const auto types = parameter<Types, D>(p / "token_type_embeddings.weight");
    const X x = Embedding<V, D>(p / "word_embeddings")(ids) + merge<D>(slice<part<1>, 0, Types>(types));
    return norm(add_positions(x, Embedding<positions<T::extent>, D>(p / "position_embeddings")),
                p / "LayerNorm");
  }

  static constexpr X block(X x, Scope p) {
    const BiasedAttention<D, heads<kConfig.encoder.heads>> attend{
        Dense<D, Inner>(p / "attention.self.query"), Dense<D, Inner>(p / "attention.self.key"),
        Dense<D, Inner>(p / "attention.self.value"), Dense<Inner, D>(p / "attention.output.dense")};
    x = norm(x + attend(x, x, full), p / "attention.output.LayerNorm");
    const auto raised = activate<kConfig.activation>(linear(x, Dense<D, F>(p / "intermediate.dense")));
    return tap("hidden", norm(x + linear(raised, Dense<F, D>(p / "output.dense")), p / "output.LayerNorm"));
  }

  static constexpr void declare(Scope root) {
    const Scope p = root / kConfig.prefix;
    unused(p / "embeddings.position_ids");
    unused(p / "pooler");
    unused(root / "cls");  // The heads of pre-training.
    const X x = embed(tokens<T>(p), p / "embeddings");
    output(p, "last_hidden_state", layers<kConfig.encoder.layers>(p / "encoder.layer", x, block));
  }
};

}  // namespace tenon::models
