#include "codegen/weights/safetensors.h"

#include <hwy/base.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <stdexcept>

#include "codegen/error.h"
#include "codegen/weights/json.h"

namespace tenon::codegen {
namespace {

constexpr std::uint64_t kLengthBytes = 8;

struct DtypeFacts {
  std::string_view name;
  int bits;
  Dtype dtype = Dtype::kOther;
};

constexpr DtypeFacts kDtypes[] = {{"F32", 32, Dtype::kF32},
                                  {"F16", 16, Dtype::kF16},
                                  {"BF16", 16, Dtype::kBf16},
                                  {"F64", 64, Dtype::kF64},
                                  {"I32", 32, Dtype::kI32},
                                  {"I64", 64, Dtype::kI64},
                                  {"BOOL", 8},
                                  {"U8", 8},
                                  {"I8", 8},
                                  {"U16", 16},
                                  {"I16", 16},
                                  {"U32", 32},
                                  {"U64", 64},
                                  {"C64", 64},
                                  {"F8_E5M2", 8},
                                  {"F8_E4M3", 8},
                                  {"F8_E8M0", 8},
                                  {"F8_E4M3FNUZ", 8},
                                  {"F8_E5M2FNUZ", 8},
                                  {"F4", 4},
                                  {"F6_E2M3", 6},
                                  {"F6_E3M2", 6}};

template <class Stored, class Value>
void convert(const StoredTensor& tensor, std::int64_t first, std::span<Value> values) {
  std::vector<Stored> stored(values.size());
  tensor.file->read(tensor.offset + (first * sizeof(Stored)), std::as_writable_bytes(std::span(stored)));
  std::ranges::transform(stored, values.begin(),
                         [](Stored value) { return hwy::ConvertScalarTo<Value>(value); });
}

template <class Value>
void read_as(const StoredTensor& tensor, std::int64_t first, std::span<Value> values) {
  switch (tensor.dtype) {
    case Dtype::kF32: return convert<float>(tensor, first, values);
    case Dtype::kF16: return convert<hwy::float16_t>(tensor, first, values);
    case Dtype::kBf16: return convert<hwy::bfloat16_t>(tensor, first, values);
    case Dtype::kF64: return convert<double>(tensor, first, values);
    case Dtype::kI32: return convert<std::int32_t>(tensor, first, values);
    case Dtype::kI64: return convert<std::int64_t>(tensor, first, values);
    case Dtype::kOther: throw std::logic_error("a tensor of an unsupported dtype was read");
  }
}

std::uint64_t header_length(const InputFile& file) {
  const std::string name = file.path().string();
  refuse_lfs_pointer(file);
  if (file.size() == 0) throw Error("{} is empty\n  download or copy it again", name);
  std::uint64_t length = 0;
  char first = 0;
  if (file.size() > kLengthBytes) {
    file.read(0, std::as_writable_bytes(std::span(&length, 1)));
    first = file.text(kLengthBytes, 1).front();
  }
  // The specification asks for the brace first, but its own reader allows padding before it.
  const bool is_padded = length <= kMaxJsonBytes && std::string_view(" \t\r\n").contains(first);
  if (first != '{' && !is_padded) {
    throw Error("{} is not a safetensors file\n  save the tensors with `safetensors.torch.save_file`", name);
  }
  if (length > kMaxJsonBytes) {
    throw Error("{} states a header of {} bytes, and the most is {}", name, length, kMaxJsonBytes);
  }
  if (length > file.size() - kLengthBytes) {
    throw Error("{} is cut short inside its header\n  download or copy it again", name);
  }
  return length;
}

bool is_list_of_sizes(const nlohmann::json& value) {
  return value.is_array() && std::ranges::all_of(value, [](const nlohmann::json& item) {
           return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT64_MAX;
         });
}

bool is_metadata(const nlohmann::json& value) {
  return value.is_null() || (value.is_object() && std::ranges::all_of(value, &nlohmann::json::is_string));
}

/// Returns the end of the tensor's bytes, and leaves its offset counted from the start of the data.
std::uint64_t parse_entry(const nlohmann::json& entry, const std::string& where, StoredTensor& tensor) {
  const auto field = [&](const char* key) {
    return entry.is_object() ? entry.value(key, nlohmann::json()) : nlohmann::json();
  };
  const nlohmann::json offsets = field("data_offsets");
  if (!field("dtype").is_string() || !is_list_of_sizes(field("shape")) || !is_list_of_sizes(offsets) ||
      offsets.size() != 2) {
    throw Error("{} needs a dtype, a shape and two data_offsets", where);
  }
  tensor.dtype_name = field("dtype");
  tensor.shape = field("shape").get<std::vector<std::int64_t>>();
  tensor.offset = offsets[0];
  const auto* facts = std::ranges::find(kDtypes, tensor.dtype_name, &DtypeFacts::name);
  if (facts == std::end(kDtypes)) {
    throw Error("{} has the unknown dtype {}", where, printable(tensor.dtype_name));
  }
  tensor.dtype = facts->dtype;

  std::int64_t bits = 1;
  bool overflows = false;
  for (const std::int64_t extent : tensor.shape) {
    overflows = __builtin_mul_overflow(bits, extent, &bits) || overflows;
  }
  overflows = __builtin_mul_overflow(bits, facts->bits, &bits) || overflows;
  const std::uint64_t end = offsets[1];
  if (overflows || bits % 8 != 0 || end < tensor.offset ||
      end - tensor.offset != static_cast<std::uint64_t>(bits / 8)) {
    throw Error("{} has a shape and dtype that do not match its data_offsets", where);
  }
  return end;
}

}  // namespace

std::int64_t StoredTensor::elements() const {
  return std::ranges::fold_left(shape, std::int64_t{1}, std::multiplies{});
}

void StoredTensor::read(std::int64_t first, std::span<float> values) const { read_as(*this, first, values); }
void StoredTensor::read(std::int64_t first, std::span<double> values) const { read_as(*this, first, values); }

std::map<std::string, StoredTensor> open_safetensors(const fs::path& path) {
  const auto file = std::make_shared<const InputFile>(path);
  const std::uint64_t data = kLengthBytes + header_length(*file);
  const nlohmann::json header =
      parse_json_object(file->text(kLengthBytes, data - kLengthBytes), "the header of " + path.string());

  std::map<std::string, StoredTensor> tensors;
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string>> ranges;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      if (!is_metadata(entry)) throw Error("{}: {} must be an object of strings", path.string(), name);
      continue;
    }
    StoredTensor& tensor = tensors[name] = {.file = file};
    const std::uint64_t end =
        parse_entry(entry, fmt::format("{}: the tensor {}", path.string(), printable(name)), tensor);
    ranges.emplace_back(tensor.offset, end, printable(name));
    tensor.offset += data;
  }

  std::ranges::sort(ranges);
  std::uint64_t covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered) {
      throw Error("{}: the tensor {} {}", path.string(), name,
                  begin < covered ? "overlaps another" : "comes after a gap in the data");
    }
    covered = end;
  }
  if (covered > file->size() - data) {
    throw Error("{} is cut short by {} bytes\n  download or copy it again", path.string(),
                covered - (file->size() - data));
  }
  if (covered < file->size() - data) {
    throw Error("{} has {} bytes after its last tensor", path.string(), file->size() - data - covered);
  }
  return tensors;
}

void write_safetensors(const fs::path& path, const std::map<std::string, FloatTensor>& tensors) {
  nlohmann::json header = nlohmann::json::object();
  std::uint64_t end = 0;
  for (const auto& [name, tensor] : tensors) {
    const std::uint64_t begin = std::exchange(end, end + (tensor.values.size() * sizeof(float)));
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  text.resize(layout::round_up<std::size_t>(text.size(), kLengthBytes), ' ');
  const std::uint64_t length = text.size();

  OutputFile file(path);
  std::uint64_t offset = 0;
  const auto append = [&](auto items) {
    file.write(offset, std::as_bytes(items));
    offset += items.size_bytes();
  };
  append(std::span(&length, 1));
  append(std::span(text));
  for (const auto& [name, tensor] : tensors) append(std::span(tensor.values));
  file.commit();
}

}  // namespace tenon::codegen
