#include "commands/steps.h"

#include <map>

#include "support/terminal.h"

namespace twite::cli {
namespace {

struct Share {
  int steps = 0;
  int dispatches = 0;
  int64_t bytes_moved = 0;
};

std::map<std::string, Share> steps_by_backend(const Report& report) {
  std::map<std::string, Share> counts;
  for (const StepReport& step : report.steps) {
    ++counts[step.backend].steps;
    counts[step.backend].dispatches += step.dispatches;
    counts[step.backend].bytes_moved += step.bytes_moved;
  }
  return counts;
}

Json variants_json(const StepReport& step) {
  Json list = Json::array();
  for (const auto& [name, layout, cost, is_chosen] : step.variants) {
    list.push_back(Json::object(
        {{"name", name}, {"weight_layout", layout}, {"cost", cost}, {"chosen", is_chosen}}));
  }
  return list;
}

}  // namespace

std::string node_number(int graph, int index) {
  return graph == 0 ? concat({index}) : concat({graph, ":", index});
}

std::string node_numbers(const StepReport& step, size_t most) {
  if (step.nodes.size() > most)
    return concat({node_number(step.graph, step.nodes[0].index), "+...+", step.nodes.back().index});
  std::string numbers;
  for (size_t i = 0; i < step.nodes.size(); ++i) {
    // A fused activation has its operator's number.
    if (i > 0 && step.nodes[i].index == step.nodes[i - 1].index) continue;
    append_item(numbers, node_number(i == 0 ? step.graph : 0, step.nodes[i].index), "+");
  }
  return numbers;
}

std::string operator_names(const StepReport& step, size_t most) {
  if (step.nodes.size() > most) return concat({step.nodes.size(), " nodes"});
  std::string names;
  for (const NodeReport& node : step.nodes) append_item(names, node.op, "+");
  return names;
}

std::string output_shape(const StepReport& step) {
  return step.nodes.empty() ? "" : shape_text(step.nodes.back().output_shape);
}

Json refusals_json(std::span<const Refusal> refusals) {
  Json list = Json::array();
  for (const Refusal& refusal : refusals) {
    list.push_back(Json::object({{"backend", refusal.backend}, {"reason", refusal.reason}}));
  }
  return list;
}

Json step_json(const StepReport& step) {
  Json nodes = Json::array();
  for (const NodeReport& node : step.nodes) {
    nodes.push_back(Json::object({{"index", node.index},
                                  {"op", node.op},
                                  {"output_name", node.output_name},
                                  {"output_shape", node.output_shape},
                                  {"refusals", refusals_json(node.refusals)}}));
  }
  return Json::object({{"graph", step.graph},
                       {"backend", step.backend},
                       {"kernel", step.kernel},
                       {"nodes", std::move(nodes)},
                       {"multiply_adds", step.multiply_adds},
                       {"dispatches", step.dispatches},
                       {"bytes_moved", step.bytes_moved},
                       {"variants", variants_json(step)}});
}

std::string placement_text(const Report& report) {
  std::string text;
  for (const auto& [backend, share] : steps_by_backend(report)) {
    append_item(text, counted(share.steps, "step") + " on " + backend);
    if (share.dispatches == 0) continue;
    text += concat({" (", share.dispatches, share.dispatches == 1 ? " dispatch, " : " dispatches, ",
                    bytes_text(share.bytes_moved), " of global memory moved)"});
  }
  return text.empty() ? "no steps" : text;
}

Json placement_json(const Report& report) {
  Json list = Json::array();
  for (const auto& [backend, share] : steps_by_backend(report)) {
    list.push_back(Json::object({{"backend", backend},
                                 {"steps", share.steps},
                                 {"dispatches", share.dispatches},
                                 {"bytes_moved", share.bytes_moved}}));
  }
  return list;
}

std::string_view kind_of(const DeviceReport& device) {
  return device.is_software ? "software" : "hardware";
}

Json devices_json(std::span<const DeviceReport> devices) {
  Json list = Json::array();
  for (const DeviceReport& device : devices) {
    list.push_back(Json::object({{"backend", device.backend},
                                 {"name", device.name},
                                 {"vendor", device.vendor},
                                 {"driver", device.driver},
                                 {"kind", kind_of(device)}}));
  }
  return list;
}

void print_placement(const Report& report) {
  print_line({placement_text(report)});
  for (const DeviceReport& device : report.devices) {
    print_line(
        {device.backend, " runs on ", device.name,
         device.is_software ? ", a software driver: its times say nothing about a GPU" : ""});
  }
}

}  // namespace twite::cli
