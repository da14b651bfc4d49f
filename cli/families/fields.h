// The designated initialisers of a declaration's config, as source.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

struct Enumerator {
  std::string name;
};

class Field;
using Fields = std::vector<Field>;

class Field {
 public:
  Field(std::string_view name, int value) : text_(fmt::format(".{} = {}", name, value)) {}
  Field(std::string_view name, bool value) : text_(fmt::format(".{} = {}", name, value)) {}
  Field(std::string_view name, double value) : text_(fmt::format(".{} = {:#}", name, value)) {}
  Field(std::string_view name, const std::string& value) : text_(fmt::format(".{} = {:?}", name, value)) {}
  Field(std::string_view name, const char* value) : Field(name, std::string(value)) {}
  Field(std::string_view name, const Enumerator& value) : text_(fmt::format(".{} = {}", name, value.name)) {}
  Field(std::string_view name, const Fields& value)
      : text_(fmt::format(".{} = {}", name, in_braces(value))) {}

  static std::string in_braces(const Fields& fields) {
    std::string text;
    for (const Field& field : fields) text += (text.empty() ? "" : ", ") + field.text_;
    return '{' + text + '}';
  }

 private:
  std::string text_;
};

}  // namespace tenon::cli
