#include "tests/support/support.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>

#include "codegen/files.h"

namespace tenon::test {

fs::path source_path(const fs::path& relative) { return fs::path(TENON_SOURCE_DIR) / relative; }

fs::path shared_data(const fs::path& relative) {
  const fs::path path = source_path("../shared/data") / relative;
  if (!fs::exists(path)) SKIP("there is no " << path);
  return path;
}

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "tenon-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

nlohmann::json Outcome::json() const { return nlohmann::json::parse(out); }

Outcome run_program(std::vector<std::string> command, const std::vector<std::string>& environment) {
  command.insert(command.begin(), environment.begin(), environment.end());
  command.insert(command.begin(), "env");
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const ScratchFolder folder;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (folder / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (folder / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  pid_t child = 0;
  REQUIRE(posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, codegen::read_file(folder / "out"),
          codegen::read_file(folder / "err")};
}

Outcome run_tenon(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  arguments.insert(arguments.begin(), TENON_COMMAND);
  std::vector<std::string> variables{"TENON_CACHE=" TENON_TEST_CACHE};
  variables.insert(variables.end(), environment.begin(), environment.end());
  return run_program(std::move(arguments), variables);
}

Outcome require_tenon(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  Outcome outcome = run_tenon(std::move(arguments), environment);
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome;
}

Tensors evaluate(std::vector<std::string> arguments, const Tensors& inputs) {
  const ScratchFolder folder;
  codegen::write_safetensors(folder / "inputs", inputs);
  arguments.insert(arguments.begin(), "eval");
  arguments.insert(arguments.end(), {"--inputs", folder / "inputs", "--outputs", folder / "outputs"});
  require_tenon(std::move(arguments));
  return read_tensors(folder / "outputs");
}

Tensors read_tensors(const fs::path& file) {
  Tensors tensors;
  for (const auto& [name, stored] : codegen::open_safetensors(file)) {
    Tensor& tensor = tensors[name] = {stored.shape, std::vector<float>(stored.elements())};
    stored.read(0, tensor.values);
  }
  return tensors;
}

double relative_error(std::span<const float> actual, std::span<const float> expected) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size() || expected.empty()) return kInfinite;
  double error = 0;
  double largest = std::numeric_limits<double>::min();
  for (std::size_t place = 0; place < actual.size(); ++place) {
    if (!std::isfinite(actual[place]) || !std::isfinite(expected[place])) return kInfinite;
    error = std::max(error, std::abs(static_cast<double>(actual[place]) - expected[place]));
    largest = std::max<double>(largest, std::abs(expected[place]));
  }
  return error / largest;
}

}  // namespace tenon::test
