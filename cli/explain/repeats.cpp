#include "explain/repeats.h"

#include <algorithm>
#include <map>

#include "commands/steps.h"
#include "support/failure.h"

namespace twite::cli {
namespace {

constexpr size_t kMostStepsInFull = 200;
constexpr size_t kLongestLayer = 512;
constexpr size_t kFewestTimes = 3;
constexpr size_t kFewestHidden = 12;

// Steps that would be printed alike get the same number.
std::vector<size_t> kinds_of(const Report& report) {
  std::map<std::string, size_t> numbers;
  std::vector<size_t> kinds;
  for (const StepReport& step : report.steps) {
    const std::string row = concat({step.graph, " ", operator_names(step, kMostNodesOnPage),
                                    output_shape(step), step.backend, " ", step.kernel});
    kinds.push_back(numbers.emplace(row, numbers.size()).first->second);
  }
  return kinds;
}

size_t hidden_by(const Repeat& repeat) { return repeat.length * (repeat.times - 1); }

Repeat best_from(std::span<const size_t> kinds, size_t first) {
  const std::span<const size_t> rest = kinds.subspan(first);
  Repeat best = {first, 1, 1};
  for (size_t length = 1; length <= std::min(kLongestLayer, rest.size() / kFewestTimes); ++length) {
    const size_t alike =
        std::mismatch(rest.begin(), rest.end() - length, rest.begin() + length).first -
        rest.begin();
    const Repeat repeat = {first, length, 1 + alike / length};
    if (repeat.times >= kFewestTimes && hidden_by(repeat) > hidden_by(best)) best = repeat;
  }
  return best;
}

}  // namespace

std::vector<Repeat> find_repeats(const Report& report) {
  if (report.steps.size() <= kMostStepsInFull) return {};
  const std::vector<size_t> kinds = kinds_of(report);
  std::vector<Repeat> repeats;
  for (size_t at = 0; at < kinds.size();) {
    const Repeat best = best_from(kinds, at);
    if (hidden_by(best) >= kFewestHidden) repeats.push_back(best);
    at += hidden_by(best) >= kFewestHidden ? best.length * best.times : 1;
  }
  return repeats;
}

}  // namespace twite::cli
