#include "host/pipeline/settings_file.h"

#include <nlohmann/json.hpp>

namespace tenon::host {

void allow_only(const text::Setting& setting, std::string_view harmless, std::string_view remedy) {
  const nlohmann::json& value = setting.value();
  if (value.empty() || value == nlohmann::json::parse(harmless) || (value == false && harmless == "0"))
    return;
  setting.refuse(remedy);
}

std::vector<text::Setting> one_or_many(const text::Setting& setting) {
  return setting.present() && setting.value().is_primitive() ? std::vector{setting} : setting.items();
}

std::vector<std::int32_t> ids_of(const text::Setting& setting) {
  std::vector<std::int32_t> ids;
  for (const text::Setting& id : one_or_many(setting)) ids.push_back(id.id());
  return ids;
}

}  // namespace tenon::host
