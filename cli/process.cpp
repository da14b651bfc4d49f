#include "cli/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>
#include <thread>

#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "codegen/error.h"
#include "codegen/files.h"

namespace tenon::cli {
namespace {

constexpr std::chrono::milliseconds kPollTime{10};

/// The program gets no input, since the command's may hold prompts.
pid_t spawn(std::vector<std::string> arguments, int output) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw codegen::Error("cannot run {}: {}", arguments[0], std::generic_category().message(failure));
  }
  return child;
}

bool succeeds(pid_t child, Progress* progress) {
  int status = 0;
  bool told = false;
  pid_t ended = 0;
  while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
    // A terminal signals the child too, but `kill` does not.
    if (interrupted() && !std::exchange(told, true)) kill(child, SIGTERM);
    if (progress != nullptr) progress->tick();
    std::this_thread::sleep_for(kPollTime);
  }
  throw_if_interrupted();
  return ended == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

Captured run_capturing(std::vector<std::string> arguments, std::optional<Progress> progress) {
  const InterruptScope scope;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> held(fdopen(memfd_create("output", MFD_CLOEXEC), "r"),
                                                             std::fclose);
  if (!held) throw std::system_error(errno, std::generic_category(), "cannot run " + arguments[0]);
  const bool succeeded =
      succeeds(spawn(std::move(arguments), fileno(held.get())), progress ? &*progress : nullptr);
  return {succeeded, codegen::read_file(fmt::format("/proc/self/fd/{}", fileno(held.get())))};
}

}  // namespace

Captured run_quietly(std::vector<std::string> arguments) {
  return run_capturing(std::move(arguments), std::nullopt);
}

bool run_program(std::vector<std::string> arguments, const std::string& activity) {
  if (activity.empty() || !shows_progress()) {
    const InterruptScope scope;
    return succeeds(spawn(std::move(arguments), STDERR_FILENO), nullptr);
  }
  const Captured result = run_capturing(std::move(arguments), std::make_optional<Progress>(activity));
  print_aside(result.printed);
  return result.succeeded;
}

}  // namespace tenon::cli
