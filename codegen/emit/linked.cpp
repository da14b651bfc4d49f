#include "codegen/emit/linked.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>

#include "runtime/image.h"
#include "runtime/spell.h"

namespace tenon::codegen {
namespace {

constexpr std::size_t kBytesInLine = 64;

// The source holds the checksum itself. So it changes with the weights, which every build system notices, and
// if the assembler picks up an older file of that name, `init` says so.
constexpr std::string_view kWeights = R"(
// The assembler looks for {file} in the working folder, then on the include path.
#if defined(__wasm__)
#define BEGIN_WEIGHTS ".section .rodata.{symbol}, \"\", @\n.type {symbol}, @object\n"
#define END_WEIGHTS ""
#elif defined(__ELF__)
#define BEGIN_WEIGHTS ".pushsection .rodata.{symbol}, \"a\", %progbits\n.type {symbol}, %object\n"
#define END_WEIGHTS ".popsection\n"
#else
#error "weights link only into ELF and WebAssembly programs: leave this file out and load {file}"
#endif

asm(BEGIN_WEIGHTS
    ".globl {symbol}\n"
    ".balign {alignment}\n"
    "{symbol}:\n"
    ".incbin \"{file}\", 0, {before}\n"
    ".quad {checksum:#018x}\n"  // The checksum, with which no other file passes `init`.
    ".incbin \"{file}\", {after}\n"
    ".size {symbol}, . - {symbol}\n" END_WEIGHTS);
)";

std::vector<std::size_t> starts_of(const Vocabulary& vocabulary) {
  std::vector<std::size_t> starts{0};
  for (const std::string& piece : vocabulary.pieces) starts.push_back(starts.back() + piece.size());
  return starts;
}

std::size_t offset_bits(const std::vector<std::size_t>& starts) {
  return starts.back() <= UINT16_MAX ? 16 : 32;
}

std::string text_signature(const Api& api) {
  return fmt::format("size_t {}(tenon_text* text, int32_t id, char out[{}])", api.function("text"),
                     api.macro("text_room"));
}

void emit_text(const Api& api, const Vocabulary& vocabulary, Writer& out) {
  const std::vector<std::size_t> starts = starts_of(vocabulary);
  const std::string bytes = fmt::to_string(fmt::join(vocabulary.pieces, ""));
  out.line("#include \"runtime/spell.h\"\n");
  out.line("namespace {{\n\nconstexpr char kBytes[] =");
  for (std::size_t first = 0; first <= bytes.size(); first += kBytesInLine) {
    out.line("    {}{}", string_literal(bytes.substr(first, kBytesInLine)),
             first + kBytesInLine > bytes.size() ? ";" : "");
  }
  out.gap();
  {
    const auto list = out.block(fmt::format("constexpr uint{}_t kStarts[] = {{", offset_bits(starts)), "};");
    constexpr std::size_t kStartsInLine = 12;
    for (std::size_t first = 0; first < starts.size(); first += kStartsInLine) {
      const std::size_t count = std::min(kStartsInLine, starts.size() - first);
      out.line("{},", fmt::join(std::span(starts).subspan(first, count), ", "));
    }
  }
  out.line("\n}}  // namespace\n");
  const auto body = out.block(text_signature(api) + " {");
  out.line("return tenon::spell<uint{}_t>({{kBytes, kStarts, {}, {}}}, text, id, out);", offset_bits(starts),
           vocabulary.pieces.size(), vocabulary.drops_leading_space);
}

}  // namespace

std::size_t Vocabulary::table_bytes() const {
  const std::vector<std::size_t> starts = starts_of(*this);
  return pieces.empty() ? 0 : starts.back() + 1 + (starts.size() * offset_bits(starts) / 8);
}

void declare_linked(const Api& api, const Vocabulary& vocabulary, Writer& out) {
  if (can_link(api.plan)) {
    out.line("");
    out.line("/* The image, aligned and read-only. */");
    out.line("extern const uint8_t {}[{}];", api.function("weights"), api.macro("weights_bytes"));
  }
  if (vocabulary.pieces.empty()) return;
  const std::string& longest = *std::ranges::max_element(vocabulary.pieces, {}, &std::string::size);
  out.gap();
  out.line("#include \"runtime/text.h\"");
  out.line("#define {} {}u /* room for the text of any id */", api.macro("text_room"),
           spelled_bytes(longest.size()));
  out.gap();
  out.line(
      "/* Writes the whole UTF-8 characters that `id` completes, then a zero, and returns their bytes. */");
  out.line("{};", text_signature(api));
}

std::string emit_linked(const Api& api, const Vocabulary& vocabulary, std::uint64_t checksum) {
  std::string source = fmt::format("// {}\n#include \"{}.h\"\n", kGeneratedMark, api.name);
  if (can_link(api.plan)) {
    constexpr std::size_t kChecksumAt = offsetof(layout::ImageHeader, checksum);
    source += fmt::format(kWeights, fmt::arg("file", api.name + ".weights"),
                          fmt::arg("symbol", api.function("weights")), fmt::arg("alignment", TENON_ALIGNMENT),
                          fmt::arg("before", kChecksumAt), fmt::arg("checksum", checksum),
                          fmt::arg("after", kChecksumAt + sizeof(checksum)));
  }
  if (vocabulary.pieces.empty()) return source;
  Writer text;
  emit_text(api, vocabulary, text);
  return source + '\n' + text.text();
}

}  // namespace tenon::codegen
