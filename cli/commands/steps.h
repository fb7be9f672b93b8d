// How `explain` and `bench` both show steps.
#pragma once

#include <span>
#include <string>

#include "support/json.h"
#include "twite/report.h"

namespace twite::cli {

// "7" in the main graph, and "2:7" in graph 2.
std::string node_number(int graph, int index);

// A step of more nodes is abridged. One attention or norm would widen a terminal's whole table, and
// a GPU's partition that has not been planned is one step.
constexpr size_t kMostNodesInTable = 8;
constexpr size_t kMostNodesOnPage = 40;

// "7+8", or "7+...+20".
std::string node_numbers(const StepReport& step, size_t most = kMostNodesInTable);
// "CONV_2D+RELU6+ADD", or "14 nodes".
std::string operator_names(const StepReport& step, size_t most = kMostNodesInTable);
std::string output_shape(const StepReport& step);

Json refusals_json(std::span<const Refusal> refusals);
Json step_json(const StepReport& step);

// How many steps each back end has: "60 steps on gles (54 dispatches, 1.5 MiB of global memory
// moved), 1 step on cpu".
std::string placement_text(const Report& report);
Json placement_json(const Report& report);

std::string_view kind_of(const DeviceReport& device);  // "hardware" or "software"
Json devices_json(std::span<const DeviceReport> devices);

// The placement, and then a line for each device that it uses.
void print_placement(const Report& report);

}  // namespace twite::cli
