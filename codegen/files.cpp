#include "codegen/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>
#include <vector>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

constexpr int kMaxJsonDepth = 64;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
  throw Error("cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
}

}  // namespace

// Without O_NONBLOCK, opening a pipe by mistake would wait for ever.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("open", path_);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error("{} is not a regular file", path_.string());
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail("read", path_);
    if (count == 0) throw Error("{} ends early, at byte {}", path_.string(), offset);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::string InputFile::text(std::uint64_t offset, std::size_t bytes) const {
  std::string result(bytes, '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

Draft::Draft(const fs::path& beside) : path(fmt::format("{}.{}.part", beside.string(), getpid())) {}

Draft::~Draft() { unlink(path.c_str()); }

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)),
      draft_(path_),
      descriptor_(open(draft_.path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("write", path_);
}

OutputFile::~OutputFile() { close(descriptor_); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail("write", path_);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::commit() {
  if (rename(draft_.path.c_str(), path_.c_str()) != 0) fail("write", path_);
}

std::string read_file(const fs::path& path) {
  const InputFile file(path);
  return file.text(0, file.size());
}

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(0, std::as_bytes(std::span(text)));
  file.commit();
}

nlohmann::json parse_json_object(std::string_view text, const std::string& where) {
  using Event = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Event event, const nlohmann::json& parsed) {
    if (depth > kMaxJsonDepth) throw Error("{} nests more than {} levels deep", where, kMaxJsonDepth);
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(parsed.get<std::string>()).second) {
      throw Error("{} has the key {} twice", where, parsed.dump());
    }
    return true;
  };
  try {
    nlohmann::json parsed = nlohmann::json::parse(text, check);
    if (!parsed.is_object()) throw Error("{} is not a JSON object", where);
    return parsed;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    throw Error("{} is not valid JSON in UTF-8: {}", where, printable(message.substr(message.find(']') + 2)));
  }
}

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace tenon::codegen
