#pragma once

#include <stdexcept>

namespace tenon::host {

/// A fault in a file or a text that the user gave. Its message names the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tenon::host
