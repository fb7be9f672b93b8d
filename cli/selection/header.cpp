#include "selection/header.h"

#include <algorithm>
#include <charconv>

#include "graph/selection.h"
#include "passes/pass.h"
#include "support/failure.h"

namespace twite::cli {
namespace {

using internal::kSelectionFormat;

constexpr struct {
  const char* kind;
  const char* heading;
} kSections[] = {
    {"model", "The models"},
    {"backend", "Back ends"},
    {"type", "Types of tensors"},
    {"operator", "Operators in the files"},
    {"custom", "Operators that the application supplies"},
    {"kernel", "What is left after rewriting, for each back end and instruction set to run"},
    {"folded", "What rewriting takes out"},
    {"extension", "Parts of the C API that are built only when asked for"},
    {"with", "Optional parts that these models use"},
    {"without", "Optional parts to leave out. Any that is not named here is built"},
};

// Whether `other` can do without what the line leaves out.
bool agrees(const Selection& other, const std::string& line) {
  constexpr std::string_view kReference = "without reference ";
  return other.contains(line) || (line.starts_with(kReference) &&
                                  named_in(other, "backend") == std::set<std::string>{"cpu"} &&
                                  !other.contains("operator " + line.substr(kReference.size())));
}

// If so, it chose its algorithms for layers that the pass will now change.
bool predates_a_pass_of(const Selection& selection, const Selection& other) {
  const std::span<const internal::Pass> passes = internal::built_passes();
  return std::any_of(passes.begin(), passes.end(), [&](const internal::Pass& pass) {
    const std::string with = concat({"with pass ", pass.name});
    return pass.must_be_foreseen && other.contains(with) && !selection.contains(with) &&
           !selection.contains(concat({"without pass ", pass.name}));
  });
}

}  // namespace

std::string escaped(std::string_view name) {
  std::string text;
  for (const unsigned char byte : name) {
    // A question mark could start a trigraph, and a longer escape would swallow a digit.
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
      text += static_cast<char>(byte);
    } else {
      text += concat({"\\", byte / 64, byte / 8 % 8, byte % 8});
    }
  }
  return text;
}

std::string write_header(const Selection& selection) {
  std::string text =
      concat({"// Written by `twite slim`. Build Twite with -DTWITE_SELECTION=<this "
              "file>.\n"
              "// To add a model: twite slim MODEL --add -o <this file>\n"
              "// clang-format off\n"
              "#pragma once\n\n"
              "namespace twite::selection {\n\n"
              "inline constexpr int kFormat = ",
              kSelectionFormat,
              ";\n\n"
              "inline constexpr const char* kLines[] = {"});
  for (const auto& section : kSections) {
    const std::set<std::string> names = named_in(selection, section.kind);
    if (!names.empty()) text += concat({"\n    // ", section.heading, "\n"});
    for (const std::string& name : names) {
      text += concat({"    \"", section.kind, " ", name, "\",\n"});
    }
  }
  return text + "};\n\n}  // namespace twite::selection\n";
}

Selection read_header(std::string_view text, const std::string& path) {
  const auto skip_past = [&](std::string_view mark) {
    const size_t at = text.find(mark);
    if (at == std::string_view::npos) fail({"'", path, "' is not a whole header of twite slim"});
    const std::string_view skipped = text.substr(0, at);
    text.remove_prefix(at + mark.size());
    return skipped;
  };
  skip_past("kFormat = ");
  int format = 0;
  std::from_chars(text.data(), text.data() + text.size(), format);
  if (format < 1 || format > kSelectionFormat) {
    fail({"'", path, "' has format ", format, ", and this twite reads up to ", kSelectionFormat});
  }
  Selection selection;
  for (skip_past("{"); !text.starts_with('}');) {
    const std::string_view next = text.substr(0, 2);
    if (next == "//" || next == "/*") {
      skip_past(next == "//" ? "\n" : "*/");
    } else if (next.empty()) {
      skip_past("}");
    } else {
      text.remove_prefix(1);
      if (next[0] == '"') selection.emplace(skip_past("\""));
    }
  }
  return selection;
}

std::set<std::string> named_in(const Selection& selection, std::string_view kind) {
  const std::string start = concat({kind, " "});
  std::set<std::string> names;
  for (const std::string& line : selection) {
    if (line.starts_with(start)) names.insert(line.substr(start.size()));
  }
  return names;
}

Selection join(const Selection& first, const Selection& second) {
  Selection both = first;
  both.insert(second.begin(), second.end());
  for (const std::string& kernel : named_in(both, "kernel")) both.erase("folded " + kernel);
  const bool may_choose_others =
      predates_a_pass_of(first, second) || predates_a_pass_of(second, first);
  std::erase_if(both, [&](const std::string& line) {
    if (may_choose_others && line.starts_with("without algorithm ")) return true;
    return line.starts_with("without ") && !(agrees(first, line) && agrees(second, line));
  });
  return both;
}

}  // namespace twite::cli
