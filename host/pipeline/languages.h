#pragma once

#include <string>

namespace tenon::host {

/// Whisper's code for a language: "de" for "German", "DE" and "<|de|>". What it does not know stays as it is,
/// in lower case.
std::string language_code(std::string name);

}  // namespace tenon::host
