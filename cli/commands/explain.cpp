#include <algorithm>
#include <map>

#include "commands/commands.h"
#include "commands/profile.h"
#include "commands/steps.h"
#include "explain/dot.h"
#include "explain/outline.h"
#include "explain/page.h"
#include "explain/repeats.h"
#include "inputs/inputs.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/terminal.h"

namespace twite::cli {
namespace {

void print_section(std::string_view title, const TextTable& table) {
  print_line({title});
  table.print("  ");
  print_line();
}

using Items = std::vector<std::string>;

// In brief, a long list ends with how many more there are.
std::string list_text(const Items& items, std::string_view separator, bool is_brief) {
  constexpr size_t kFirstFew = 6;
  const size_t shown = is_brief && items.size() > 2 * kFirstFew ? kFirstFew : items.size();
  std::string text;
  for (size_t i = 0; i < shown; ++i) append_item(text, items[i], separator);
  return shown < items.size() ? concat({text, " and ", items.size() - shown, " more"}) : text;
}

std::string quantization_text(const TensorInfo& info) {
  if (!is_quantized(info)) return "";
  if (info.scales.size() > 1) {
    return concat({info.scales.size(), " scales along axis ", info.quantized_axis});
  }
  return concat({"scale ", info.scales[0], ", zero point ", info.zero_points[0]});
}

// In brief, one stands for all that differ from it only by the number that ends their names.
void print_ports(std::string_view title, const std::vector<Outline::Entry>& ports,
                 bool is_brief = false) {
  const auto family_of = [&](size_t i) {
    const auto& [name, info] = ports[i];
    return !is_brief ? concat({i})
                     : concat({name.substr(0, name.find_last_not_of("0123456789") + 1), " ",
                               info.type, shape_text(info.shape), quantization_text(info)});
  };
  std::map<std::string, int> sizes;
  for (size_t i = 0; i < ports.size(); ++i) ++sizes[family_of(i)];
  TextTable table("rllllll");
  for (size_t i = 0; i < ports.size(); ++i) {
    const int alike = std::exchange(sizes[family_of(i)], 0);
    if (alike == 0) continue;
    const TensorInfo& info = ports[i].info;
    const std::span<const int32_t> signature = info.shape_signature;
    const bool varies = std::count(signature.begin(), signature.end(), -1) != 0;
    table.add({i, ports[i].name, info.type, shape_text(info.shape),
               varies ? "of " + shape_text(signature) : "", quantization_text(info),
               alike > 1 ? concat({"and ", alike - 1, " more like it"}) : ""});
  }
  print_section(title, table);
}

std::vector<std::string_view> names_of(const std::vector<SignatureInfo::Entry>& entries) {
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const SignatureInfo::Entry& entry : entries) names.push_back(entry.name);
  return names;
}

void print_signatures(const std::vector<SignatureInfo>& signatures, bool is_brief) {
  const auto listed = [&](const std::vector<SignatureInfo::Entry>& entries) {
    const std::vector<std::string_view> names = names_of(entries);
    return list_text({names.begin(), names.end()}, ", ", is_brief);
  };
  TextTable table("lll");
  for (const SignatureInfo& signature : signatures) {
    table.add({signature.key, concat({"graph ", signature.graph}),
               concat({"(", listed(signature.inputs), ") -> (", listed(signature.outputs), ")"})});
  }
  if (!signatures.empty()) print_section("Signatures", table);
}

void print_steps(const Report& report, std::span<const Repeat> repeats, bool lists_all) {
  const size_t most = lists_all ? kMostNodesOnPage : kMostNodesInTable;
  TextTable table("rllll");
  table.add({"node", "operators", "output", "back end", "kernel"});
  for (size_t i = 0; i < report.steps.size(); ++i) {
    const StepReport& step = report.steps[i];
    table.add({node_numbers(step, most), operator_names(step, most), output_shape(step),
               step.backend, step.kernel});
    if (repeats.empty() || i + 1 != repeats[0].first + repeats[0].length) continue;
    const auto [first, length, times] = repeats[0];
    table.add({"...", concat({"the last ", counted(length, "step"), " again, ",
                              counted(times - 1, "time"), " (--all lists them)"})});
    i = first + length * times - 1;
    repeats = repeats.subspan(1);
  }
  print_section("Steps (+ joins what was fused)", table);
}

// A step is known by its first node.
void print_variants(const Report& report, bool is_brief) {
  std::map<std::string, Items> nodes_by_choice;
  for (const StepReport& step : report.steps) {
    for (const VariantReport& variant : step.variants) {
      if (!variant.is_chosen || variant.weight_layout.empty()) continue;
      nodes_by_choice[concat({variant.name, " (", variant.weight_layout, ")"})].push_back(
          node_number(step.graph, step.nodes[0].index));
    }
  }
  TextTable table("ll");
  for (const auto& [choice, nodes] : nodes_by_choice)
    table.add({choice, list_text(nodes, " ", is_brief)});
  if (!nodes_by_choice.empty())
    print_section("Kernel variants for layers, and how they hold weights", table);
}

// Node numbers by reason, and then by operator.
using Groups = std::map<std::string, std::map<std::string, Items>>;

void print_groups(std::string_view title, const Groups& groups, bool is_brief) {
  if (groups.empty()) return;
  print_line({title});
  for (const auto& [reason, operators] : groups) {
    print_line({"  ", reason});
    for (const auto& [op, numbers] : operators)
      print_line({"    ", op, " ", list_text(numbers, " ", is_brief)});
  }
  print_line();
}

void print_folded_and_refused(const Report& report, bool is_brief) {
  Groups folded;
  for (const FoldedNode& node : report.folded)
    folded[node.reason][node.op].push_back(node_number(node.graph, node.index));
  print_groups("Folded away", folded, is_brief);

  Groups refused;
  for (const StepReport& step : report.steps) {
    for (const NodeReport& node : step.nodes) {
      for (const auto& [backend, reason] : node.refusals)
        refused[concat({backend, ": ", reason})][node.op].push_back(
            node_number(step.graph, node.index));
    }
  }
  print_groups("Refused", refused, is_brief);
}

Json entries_json(const std::vector<Outline::Entry>& ports) {
  Json list = Json::array();
  for (const Outline::Entry& port : ports) list.push_back(port_json(port.name, port.info));
  return list;
}

void print_as_json(const std::string& path, const Outline& outline,
                   std::span<const std::string> written, const Notes& notes) {
  const Report& report = outline.report;
  Json signatures = Json::array();
  for (const SignatureInfo& signature : outline.model.signatures()) {
    signatures.push_back(Json::object({{"key", signature.key},
                                       {"graph", signature.graph},
                                       {"inputs", names_of(signature.inputs)},
                                       {"outputs", names_of(signature.outputs)}}));
  }
  Json steps = Json::array();
  for (const StepReport& step : report.steps) steps.push_back(step_json(step));
  Json folded = Json::array();
  for (const FoldedNode& node : report.folded) {
    folded.push_back(Json::object(
        {{"graph", node.graph}, {"index", node.index}, {"op", node.op}, {"reason", node.reason}}));
  }
  print_json({{"model", path},
              {"inputs", entries_json(outline.inputs)},
              {"outputs", entries_json(outline.outputs)},
              {"signatures", std::move(signatures)},
              {"steps", std::move(steps)},
              {"folded", std::move(folded)},
              {"placement", placement_json(report)},
              {"devices", devices_json(report.devices)},
              {"device_bytes", report.device_bytes},
              {"arena_bytes", report.arena_bytes},
              {"weight_bytes", report.weight_bytes},
              {"weight_cache", report.weight_cache},
              {"files", written},
              {"notes", notes}});
}

// Each step's time in one run. A model that cannot run on its inputs still has a graph to show.
std::vector<double> try_timing(const LoadedModel& loaded, Notes& notes) {
  try {
    check(loaded.runner.run());
    return time_steps(loaded, {1, 0.3}).median_seconds();
  } catch (const Failure& failure) {
    notes.push_back("there are no times, since the run failed: " + failure.message);
    return {};
  }
}

std::vector<NewFile> make_pictures(const LoadedModel& loaded, const ExplainOptions& options,
                                   Notes& notes) {
  std::vector<NewFile> files;
  if (!options.page && !options.dot) return files;
  const std::vector<double> seconds =
      options.page ? try_timing(loaded, notes) : std::vector<double>();
  const Report report = loaded.session.report();
  const std::vector<Diagram> diagrams = make_diagrams(loaded, report);
  if (options.page) {
    files.push_back({*options.page, encode_page({loaded, report, diagrams, seconds, notes})});
  }
  if (options.dot) files.push_back({*options.dot, encode_dot(diagrams, report)});
  return files;
}

void print(const Outline& outline, const ExplainOptions& options,
           std::span<const std::string> written, const Notes& notes) {
  if (options.json) return print_as_json(options.model.path, outline, written, notes);
  print_notes(notes, written);
  if (!written.empty()) return;
  const Report& report = outline.report;
  const std::vector<Repeat> repeats =
      options.lists_all ? std::vector<Repeat>() : find_repeats(report);
  const bool is_brief = !repeats.empty();
  print_ports("Inputs", outline.inputs, is_brief);
  print_ports("Outputs", outline.outputs, is_brief);
  print_signatures(outline.model.signatures(), is_brief);
  print_steps(report, repeats, options.lists_all);
  print_variants(report, is_brief);
  print_folded_and_refused(report, is_brief);
  print_placement(report);
  print_line({"arena ", bytes_text(report.arena_bytes), ", packed weights ",
              bytes_text(report.weight_bytes), report.weight_cache.empty() ? "" : ", cache ",
              report.weight_cache});
}

void explain_with_session(const ExplainOptions& options) {
  Notes notes;
  const LoadedModel loaded = load_model(options.model, notes);
  // Files can give the inputs their shapes, and only the page needs values.
  const bool needs_inputs = options.page || !options.inputs.files.empty();
  const FilledInputs inputs = needs_inputs
                                  ? fill_inputs(loaded, options.inputs, Filler::kNoise, notes)
                                  : FilledInputs{{loaded.path}};
  const Status planned = loaded.runner.prepare();
  // If the shapes do not work, the names that --shape needs are still shown before the error.
  if (!planned.ok() && planned.code() != ErrorCode::kOutOfMemory && !options.json) {
    print_notes(notes);
    print_ports("Inputs", outline_of(loaded).inputs);
  }
  check(planned);
  const std::vector<std::string> written =
      write_files(make_pictures(loaded, options, notes), inputs.sources);
  print(outline_of(loaded), options, written, notes);
}

}  // namespace

void explain(const ExplainOptions& options) {
  std::string reason;
  try {
    return explain_with_session(options);
  } catch (const Failure& failure) {
    if (!failure.is_out_of_memory) throw;
    reason = failure.message;
  }
  Notes notes = {"it is too large to run: " + reason,
                 "so the shapes are those that the file declares, and the arena is not planned"};
  const bool draws = options.page || options.dot;
  if (!draws || !options.json)
    print(outline_without_session(options.model, notes), options, {}, notes);
  if (draws) fail({"no picture was written, since that needs a plan: ", reason});
}

}  // namespace twite::cli
