#include "host/pipeline/settings_file.h"

#include <nlohmann/json.hpp>

namespace tenon::host {

void refuse(const text::Setting& setting) {
  constexpr std::size_t kShownBytes = 200;
  throw Error(setting.place() + " is " + setting.value().dump(-1, ' ', true).substr(0, kShownBytes) +
              ", which Tenon does not support\n  to do without it, remove it from a copy of the folder");
}

void allow_only(const text::Setting& setting, double harmless) {
  const nlohmann::json& value = setting.value();
  if (!value.empty() && value != harmless && (value != false || harmless != 0)) refuse(setting);
}

std::vector<text::Setting> one_or_many(const text::Setting& setting) {
  return setting.present() && setting.value().is_primitive() ? std::vector{setting} : setting.items();
}

}  // namespace tenon::host
