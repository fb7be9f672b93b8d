#include "backends/gpu/dialect.h"

#include <string>

#include "base/text.h"

namespace twite::internal::gpu {
namespace {

// Takes the text before the mark off the front, and the mark with it.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const size_t end = text.find(mark);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + mark.size());
  return taken;
}

// The same, for the brace that closes a block.
std::string_view take_block(std::string_view& text) {
  size_t end = 0;
  for (int depth = 1; depth > 0; ++end) depth += text[end] == '{' ? 1 : text[end] == '}' ? -1 : 0;
  const std::string_view taken = text.substr(0, end - 1);
  text.remove_prefix(end);
  return taken;
}

// While a block is written out, its counter is the last of the counts.
std::string write_out(std::string_view body, std::vector<Kernel::Constant>& counts) {
  std::string text(take_until(body, "unroll ("));
  while (!body.empty()) {
    const std::string counter(take_until(body, " < "));
    std::string count(take_until(body, ") {"));
    for (const Kernel::Constant& known : counts) {
      if (count == known.name) count = known.text;
    }
    const std::string_view block = take_block(body);
    for (int i = 0, end = std::stoi(count); i < end; ++i) {
      counts.push_back({counter.c_str(), concat({i})});
      text += concat({"{ const int ", counter, " = ", i, ";", write_out(block, counts), "}"});
      counts.pop_back();
    }
    text += take_until(body, "unroll (");
  }
  return text;
}

}  // namespace

std::string unrolled(std::string_view body, std::span<const Kernel::Constant> constants) {
  std::vector<Kernel::Constant> counts(constants.begin(), constants.end());
  return write_out(body, counts);
}

}  // namespace twite::internal::gpu
