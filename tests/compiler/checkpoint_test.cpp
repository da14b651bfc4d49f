#include "codegen/weights/checkpoint.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "codegen/compile.h"
#include "codegen/weights/packer.h"
#include "dsl/tenon.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using codegen::Checkpoint;
using namespace std::string_literals;

constexpr auto two_maps(Scope p) {
  unused(p / "buffers");
  const auto x = linear(input<seq<4>, model<3>>(p, "x"), Linear<model<3>, ff<100>, with_bias>(p / "up_proj"));
  return linear(x, Linear<ff<100>, model<3>>(p / "down_proj"));
}
constexpr auto kGraph = encoder_of<two_maps>();

Tensor filled(std::int64_t rows, std::int64_t columns, float value = 0.5F) {
  return {{rows, columns}, std::vector<float>(rows * columns, value)};
}

Tensors fitting() {
  return {{"up_proj.weight", filled(100, 3)},
          {"up_proj.bias", filled(1, 100)},
          {"down_proj.weight", filled(3, 100)},
          {"buffers.mask", filled(2, 2)}};
}

void pack(const fs::path& checkpoint, const fs::path& image, int threads = 1) {
  const Checkpoint weights(checkpoint);
  codegen::pack_weights(
      codegen::compile(codegen::import_graph(kGraph), {.precision = Precision::int4}, weights), weights,
      image, threads);
}

std::string file_of(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + data;
}

TEST_CASE("f32, f16 and bf16 are read from any offset") {
  const ScratchFolder folder;
  codegen::write_file(
      folder / "file",
      file_of(
          R"({"a":{"dtype":"F16","shape":[2],"data_offsets":[0,4]},"b":{"dtype":"BF16","shape":[1],"data_offsets":[4,6]},)"
          R"("c":{"dtype":"F32","shape":[],"data_offsets":[6,10]},"__metadata__":{"format":"pt"}} )",
          "\x00\x3e\x01\x80\x20\xc1\x00\x00\x80\x3e"s));
  const Tensors tensors = read_tensors(folder / "file");
  CHECK(tensors.at("a").values == std::vector{1.5F, -0x1p-24F});
  CHECK(tensors.at("b").values == std::vector{-10.0F});
  CHECK(tensors.at("c").values == std::vector{0.25F});
}

TEST_CASE("what the format's own reader takes is read: padding, null metadata and vast empty tensors") {
  const ScratchFolder folder;
  codegen::write_file(
      folder / "file",
      file_of(
          " \n"
          R"({"__metadata__":null,"a":{"dtype":"F32","shape":[4611686018427387904,0],"data_offsets":[0,0]}})"
          "\t\r\n",
          ""));
  CHECK(codegen::open_safetensors(folder / "file").at("a").elements() == 0);
}

TEST_CASE("a broken safetensors file is refused with its name and the cause") {
  const std::string entry = R"("a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]})";
  const std::pair<std::string, std::string> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", "Git LFS pointer"},
      {"", "is empty"},
      {"PK\x03\x04 a pickle in a zip", "not a safetensors file"},
      {"a letter and no tensors", "not a safetensors file"},
      {file_of("{}\0hidden"s, ""), "byte 2 is zero"},
      {file_of(R"({"__metadata__":{"step":1}})", ""), "__metadata__ must be an object of strings"},
      {file_of(R"({"__metadata__":[]})", ""), "__metadata__ must be an object of strings"},
      {"\xff\xff\xff\xff\xff\xff\xff\xff{}", "the most is"},
      {file_of("{" + entry + "}", "").substr(0, 20), "cut short inside its header"},
      {file_of("{" + entry + "}", "1234567"), "cut short by 1 bytes"},
      {file_of("{" + entry + "}", "123456789"), "1 bytes after its last tensor"},
      {file_of("{" + entry + "," + entry + "}", "12345678"), "the key \"a\" twice"},
      {file_of("{" + entry + R"(,"b":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}})", "12345678"),
       "b overlaps another"},
      {file_of(R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}})", "12345678"), "a gap"},
      {file_of(R"({"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", ""),
       "do not match"},
      {file_of(R"({"a":{"dtype":"F32","shape":[-1],"data_offsets":[0,0]}})", ""), "needs a dtype"},
      {file_of(R"({"a":{"dtype":"Q4\u001b","shape":[],"data_offsets":[0,0]}})", ""), "unknown dtype Q4\\x1b"},
      {file_of("{\"a\":" + std::string(1000, '['), ""), "levels deep"},
      {file_of("{\"\xe6\xad\":1}", ""), "not valid JSON in UTF-8"}};
  const ScratchFolder folder;
  for (const auto& [bytes, cause] : cases) {
    codegen::write_file(folder / "model.safetensors", bytes);
    CHECK_THROWS_WITH(Checkpoint(folder.path()),
                      ContainsSubstring("model.safetensors") && ContainsSubstring(cause));
  }
}

TEST_CASE("a shard that is missing or outside the folder is refused by name") {
  const ScratchFolder folder;
  codegen::write_file(folder / "model.safetensors.index.json",
                      R"({"weight_map": {"a": "second.safetensors"}})");
  CHECK_THROWS_WITH(Checkpoint(folder.path()), ContainsSubstring("second.safetensors"));
  codegen::write_file(folder / "model.safetensors.index.json",
                      R"({"weight_map": {"a": "inner/../../other"}})");
  CHECK_THROWS_WITH(Checkpoint(folder.path()), ContainsSubstring("not a file in its folder"));
  codegen::write_file(folder / "model.safetensors.index.json", R"({"weight_map": {"a": "one\u0000two"}})");
  CHECK_THROWS_WITH(Checkpoint(folder.path()), ContainsSubstring("not a file in its folder"));
  codegen::write_file(folder / "model.safetensors.index.json", R"({"weight_map": {"a": "\u007f\u009b"}})");
  CHECK_THROWS_WITH(Checkpoint(folder.path()), ContainsSubstring(R"(the shard "\u007f\u009b", which)"));
}

TEST_CASE("a second shard that is one byte short is refused by name") {
  const ScratchFolder folder;
  codegen::write_file(folder / "model.safetensors.index.json",
                      R"({"weight_map": {"a": "first", "b": "second"}})");
  codegen::write_safetensors(folder / "first", {{"a", filled(2, 2)}});
  codegen::write_safetensors(folder / "second", {{"b", filled(2, 2)}});
  REQUIRE(Checkpoint(folder.path()).contains("b"));
  fs::resize_file(folder / "second", fs::file_size(folder / "second") - 1);
  CHECK_THROWS_WITH(Checkpoint(folder.path()), ContainsSubstring("second is cut short by 1 bytes"));
}

TEST_CASE("a checkpoint that does not fit gets one table of missing, left-over and misshapen tensors") {
  const ScratchFolder folder;
  Tensors tensors = fitting();
  tensors["up_proj.weights"] = tensors.extract("up_proj.weight").mapped();
  tensors["down_proj.weight"] = filled(100, 3);
  tensors["buffers_too"] = filled(1, 1);
  codegen::write_safetensors(folder / "file", tensors);
  CHECK_THROWS_WITH(
      pack(folder / "file", folder / "image"),
      ContainsSubstring(
          "               tensor            declared             in the file\n"
          "  missing      up_proj.weight    [ff<100>, model<3>]  did you mean up_proj.weights?\n"
          "  left over    buffers_too       -                    [1, 1]\n"
          "  left over    up_proj.weights   -                    [100, 3]\n"
          "  wrong shape  down_proj.weight  [model<3>, ff<100>]  [100, 3] (transposed?)\n"));
}

TEST_CASE("a weight that is not finite is named, and the earlier image stays whole") {
  const ScratchFolder folder;
  Tensors tensors = fitting();
  codegen::write_safetensors(folder / "file", tensors);
  pack(folder / "file", folder / "image");
  const std::string earlier = codegen::read_file(folder / "image");
  tensors["down_proj.weight"].values.back() = NAN;
  codegen::write_safetensors(folder / "file", tensors);
  CHECK_THROWS_WITH(pack(folder / "file", folder / "image", 2),
                    ContainsSubstring("down_proj.weight holds NaN"));
  CHECK((codegen::read_file(folder / "image") == earlier));
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("an image does not depend on the threads that packed it") {
  const ScratchFolder folder;
  const codegen::RandomWeights weights(5);
  const codegen::Plan plan =
      codegen::compile(codegen::import_graph(kGraph), {.precision = Precision::int4}, weights);
  codegen::pack_weights(plan, weights, folder / "one", 1);
  codegen::pack_weights(plan, weights, folder / "three", 3);
  CHECK(fs::file_size(folder / "one") == plan.weights.bytes);
  CHECK((codegen::read_file(folder / "one") == codegen::read_file(folder / "three")));
}

}  // namespace
}  // namespace tenon::test
