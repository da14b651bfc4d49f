// What the models share in reading and using their vocabularies.
#include "host/text/components.h"

namespace tenon::host::text {

Vocabulary read_vocabulary(const Setting& origin, const Table& table) {
  const std::size_t count = table.strings.size();
  if (count == 0 || count > kMaxCount || table.numbers.size() != count || (table.rows > 0) != table.is_list) {
    origin.fail("must hold tokens, each with its id or score");
  }
  Vocabulary vocabulary;
  for (std::size_t i = 0; i < count; ++i) {
    const double number = table.is_list ? static_cast<double>(i) : table.numbers[i];
    const std::string_view token = table.strings[i];
    if (!is_count(number)) origin.fail("gives " + in_quotes(token) + " an impossible id");
    const auto id = static_cast<Id>(number);
    if (vocabulary.token(id)) origin.fail("gives the id " + std::to_string(id) + " to two tokens");
    if (!vocabulary.add(token, id) && !table.is_list) origin.fail("has " + in_quotes(token) + " twice");
  }
  return vocabulary;
}

Id require_token(const Vocabulary& vocabulary, std::string_view token, const Setting& origin) {
  const std::optional<Id> id = vocabulary.find(token);
  if (!id) origin.fail("needs the token " + in_quotes(token) + ", which is not in the vocabulary");
  return *id;
}

bool append_byte_tokens(const Vocabulary& vocabulary, std::string_view bytes, Ids& ids) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  const std::size_t first = ids.size();
  for (const unsigned char byte : bytes) {
    const std::optional<Id> id =
        vocabulary.find(std::string{'<', '0', 'x', kDigits[byte / 16], kDigits[byte % 16], '>'});
    if (!id) {
      ids.resize(first);
      return false;
    }
    ids.push_back(*id);
  }
  return true;
}

}  // namespace tenon::host::text
