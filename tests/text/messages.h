#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "host/text/chat.h"

namespace tenon::test {

/// From a list as transformers takes it.
inline std::vector<host::Message> read_messages(const nlohmann::json& list) {
  std::vector<host::Message> messages;
  for (const nlohmann::json& message : list) {
    const std::string role = message.at("role");
    messages.push_back({role == "system" ? host::Role::system
                        : role == "user" ? host::Role::user
                                         : host::Role::assistant,
                        message.at("content")});
  }
  return messages;
}

}  // namespace tenon::test
