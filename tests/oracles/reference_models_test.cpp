// The reference models against PyTorch on the same seeded weights.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

/// Weight images of these models take up to 2.7 GB, so they go into a cache that ends with the test.
class LargeModel {
 protected:
  [[nodiscard]] double error(const std::string& name, std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--random-weights", "7", "--precision", "exact"});
    return compare(name, std::move(arguments), {"TENON_CACHE=" + cache_.path().string()}).error();
  }

 private:
  ScratchFolder cache_;
};

TEST_CASE_METHOD(LargeModel, "seq2seq512 matches PyTorch's Transformer layers on short and long inputs") {
  CHECK(error("seq2seq512_3_5", {"seq2seq512"}) <= kExactTolerance);
  CHECK(error("seq2seq512_3_5", {"seq2seq512", "--chunk", "1"}) <= kExactTolerance);
  CHECK(error("seq2seq512_512_300", {"seq2seq512"}) <= kExactTolerance);
  CHECK(error("seq2seq512_77_512", {"seq2seq512", "--chunk", "101"}) <= kExactTolerance);
}

TEST_CASE_METHOD(LargeModel,
                 "decoder4096 matches PyTorch over 128 tokens and one more, with RoPE and ALiBi") {
  const std::string positions = GENERATE("rope", "alibi");
  CAPTURE(positions);
  CHECK(error("decoder4096_" + positions, {"decoder4096", "-D", "LAYERS=2", "-D", "POSITIONS=" + positions,
                                           "--chunk", "128"}) <= kExactTolerance);
}

}  // namespace
}  // namespace tenon::test
