#include "host/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "host/text/unicode_changes.h"

namespace tenon::host::text {
namespace {

constexpr char32_t kFirstAfterAscii = 0x80;

utf8proc_int32_t as_signed(char32_t code) { return static_cast<utf8proc_int32_t>(code); }

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(as_signed(code));
  return category >= first && category <= last;
}

const CodeRange* find_range(std::span<const CodeRange> ranges, char32_t code) {
  if (code < ranges.front().first) return nullptr;
  const auto range = std::ranges::lower_bound(ranges, code, {}, &CodeRange::last);
  return range != ranges.end() && range->first <= code ? &*range : nullptr;
}

bool in_older_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const CodeRange* changed = find_range(kOlderCategories, code);
  if (changed == nullptr) return in_categories(code, first, last);
  return changed->category >= first && changed->category <= last;
}

/// Collects decomposed characters up to a point that nothing reorders or composes across.
class Cluster {
 public:
  explicit Cluster(NormalForm form)
      : composes_(form == NormalForm::nfc || form == NormalForm::nfkc),
        decomposition_(form == NormalForm::nfkc || form == NormalForm::nfkd
                           ? utf8proc_option_t(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT)
                           : UTF8PROC_DECOMPOSE) {}

  void add(char32_t code) {
    if (code < kFirstAfterAscii) return codes_.push_back(as_signed(code));
    std::array<utf8proc_int32_t, 18> parts;  // U+FDFA has the most.
    const auto count =
        utf8proc_decompose_char(as_signed(code), parts.data(), parts.size(), decomposition_, nullptr);
    codes_.insert(codes_.end(), parts.begin(), parts.begin() + count);
  }

  void flush(std::string& text) {
    if (codes_.size() > 1) {
      order_marks();
      if (composes_) {
        codes_.resize(utf8proc_normalize_utf32(codes_.data(), std::ssize(codes_),
                                               utf8proc_option_t(UTF8PROC_COMPOSE | UTF8PROC_STABLE)));
      }
    }
    for (const utf8proc_int32_t code : codes_) append(text, code);
    codes_.clear();
  }

 private:
  // utf8proc's own ordering takes quadratic time on a long run of marks.
  void order_marks() {
    const auto combining_class = [](utf8proc_int32_t code) {
      return utf8proc_get_property(code)->combining_class;
    };
    for (auto run = codes_.begin(); run != codes_.end();) {
      const auto end = std::ranges::find(run + 1, codes_.end(), 0, combining_class);
      if (end - run > 1) std::ranges::stable_sort(run, end, {}, combining_class);
      run = end;
    }
  }

  bool composes_;
  utf8proc_option_t decomposition_;
  std::vector<utf8proc_int32_t> codes_;
};

}  // namespace

char32_t decode_character(std::string_view character) {
  utf8proc_int32_t code = 0;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()), std::ssize(character), &code);
  return code;
}

void append(std::string& text, char32_t code) {
  if (code < kFirstAfterAscii) return text.push_back(static_cast<char>(code));
  std::array<utf8proc_uint8_t, 4> bytes;
  text.append(reinterpret_cast<const char*>(bytes.data()),
              utf8proc_encode_char(as_signed(code), bytes.data()));
}

bool is_space(char32_t code) {
  if (code < kFirstAfterAscii) return code == ' ' || (code >= '\t' && code <= '\r');
  return code == U'\x85' || in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_number(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }

bool is_invisible(char32_t code) {
  return in_older_categories(code, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool is_punctuation(char32_t code) {
  // ASCII's symbols count as well.
  const auto last = code < kFirstAfterAscii ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO;
  return in_older_categories(code, UTF8PROC_CATEGORY_PC, last);
}

bool is_nonspacing_mark(char32_t code) {
  return in_older_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN);
}

bool is_word_character(char32_t code) {
  const bool is_joiner = code == U'\u200C' || code == U'\u200D';
  // Letters in circles and squares are symbols, yet alphabetic.
  constexpr CodeRange kEnclosed[] = {
      {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};
  return is_joiner || find_range(kEnclosed, code) != nullptr ||
         in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         in_categories(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC);
}

std::size_t skip_spaces_back(std::string_view text, std::size_t offset) {
  while (offset > 0 && is_space(code_point(character_before(text, offset)))) {
    offset -= character_before(text, offset).size();
  }
  return offset;
}

std::size_t skip_spaces(std::string_view text, std::size_t offset) {
  while (offset < text.size() && is_space(code_point(character_at(text, offset)))) {
    offset += character_at(text, offset).size();
  }
  return offset;
}

std::string_view grapheme_at(std::string_view text, std::size_t offset) {
  std::string_view last = character_at(text, offset);
  std::size_t end = offset + last.size();
  utf8proc_int32_t state = 0;
  while (end < text.size()) {
    const std::string_view next = character_at(text, end);
    if (utf8proc_grapheme_break_stateful(as_signed(code_point(last)), as_signed(code_point(next)), &state))
      break;
    end += next.size();
    last = next;
  }
  return Span{offset, end}.of(text);
}

std::string lowercase(std::string_view text) {
  std::string lower;
  for_each_character(text, [&](std::string_view character) {
    append(lower, utf8proc_tolower(as_signed(code_point(character))));
    if (character == "İ") lower += "\u0307";  // The only letter that becomes two.
  });
  return lower;
}

std::string normalize(std::string_view text, NormalForm form) {
  std::string normal;
  Cluster cluster(form);
  for_each_character(text, [&](std::string_view character) {
    const char32_t code = code_point(character);
    const bool stays = find_range(kNotNormalized, code) != nullptr;
    if (stays || code < kFirstAfterAscii) cluster.flush(normal);
    if (stays) {
      normal += character;
    } else {
      cluster.add(code);
    }
  });
  cluster.flush(normal);
  return normal;
}

}  // namespace tenon::host::text
