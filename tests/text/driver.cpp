// text_driver FOLDER answers each line of JSON on its input with one line, so that Python can call the
// library.

#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "host/text/chat.h"
#include "host/text/tokenizer.h"
#include "tests/text/messages.h"

namespace {

using nlohmann::json;
using namespace tenon::host;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

json answer(const char* folder, const Tokenizer& tokenizer, const json& request) {
  if (request.contains("load")) return {{"seconds", seconds_of([&] { return Tokenizer(folder); })}};
  if (request.contains("ids")) {
    const std::vector<std::int32_t> ids = request["ids"];
    return {{"text", tokenizer.decode(ids, request.value("skip_special", true))}};
  }
  if (request.contains("messages")) {
    const ChatFormat format(request.at("format").get<std::string>());
    return {{"ids", format.encode(tokenizer, tenon::test::read_messages(request["messages"]))}};
  }
  const std::string text = request.at("text");
  const EncodeOptions options{.length_from_file = request.value("length_from_file", false)};
  std::vector<std::int32_t> ids;
  const double seconds = seconds_of([&] { ids = tokenizer.encode(text, options); });
  return {{"ids", ids}, {"seconds", seconds}};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: text_driver FOLDER");
  std::ios::sync_with_stdio(false);
  const Tokenizer tokenizer(argv[1]);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << answer(argv[1], tokenizer, json::parse(line)).dump() << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
