// For the targets whose parsers read files.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/fuzz/fuzzer.h"

namespace tenon::fuzz {

namespace fs = std::filesystem;

/// A temporary folder.
class Folder {
 public:
  Folder() {
    std::string name = fs::temp_directory_path() / "tenon-fuzz-XXXXXX";
    require(mkdtemp(name.data()) != nullptr, "there is a temporary folder");
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

  /// No bytes make no file.
  void put(const char* name, std::string_view bytes) const {
    fs::remove(path_ / name);
    if (!bytes.empty()) std::ofstream(path_ / name, std::ios::binary) << bytes;
  }

  /// Runs `read`, which may throw only an `Error`, and that with a message fit to print.
  template <class Error, class Read>
  void read_or_refuse(const Read& read) const {
    try {
      read();
    } catch (const Error& error) {
      const std::string_view message = error.what();
      const bool has_controls =
          std::ranges::any_of(message, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; });
      const bool is_fit = !has_controls && message.contains(path_.native());
      if (!is_fit) std::fprintf(stderr, "%s\n", error.what());
      require(is_fit, "a refusal names the file, and holds no control character");
    }
  }

 private:
  fs::path path_;
};

}  // namespace tenon::fuzz
