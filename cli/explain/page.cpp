// The page draws itself from one JSON value. No text of the model's is ever part of its markup.
#include "explain/page.h"

#include "base/path.h"
#include "commands/steps.h"
#include "inspector.h"
#include "support/terminal.h"

namespace twite::cli {
namespace {

Json box_json(const Box& box) {
  constexpr std::string_view kKinds[] = {"input", "operator", "output"};
  return Json::object({{"kind", kKinds[static_cast<int>(box.kind)]},
                       {"title", printable(box.title)},
                       {"number", box.number},
                       {"tensor", printable(box.tensor)},
                       {"type", box.type},
                       {"shape", box.shape},
                       {"step", box.step},
                       {"refusals", refusals_json(box.refusals)},
                       {"calls", box.called_graphs},
                       {"sources", box.sources}});
}

Json diagram_json(const Diagram& diagram) {
  Json boxes = Json::array();
  for (const Box& box : diagram.boxes) boxes.push_back(box_json(box));
  Json arena = Json::array();
  for (const ArenaBlock& block : diagram.arena) {
    arena.push_back(Json::object({{"box", block.box},
                                  {"isScratch", block.is_scratch},
                                  {"first", block.first_column},
                                  {"last", block.last_column},
                                  {"offset", block.offset},
                                  {"bytes", block.bytes}}));
  }
  Json result = Json::object(
      {{"index", diagram.graph}, {"name", printable(diagram.name)}, {"columns", diagram.columns}});
  result["boxes"] = std::move(boxes);
  result["arena"] = std::move(arena);
  return result;
}

Json steps_json(const PageContents& contents) {
  Json steps = Json::array();
  for (size_t i = 0; i < contents.report.steps.size(); ++i) {
    const StepReport& step = contents.report.steps[i];
    steps.push_back(Json::object(
        {{"graph", step.graph},
         {"nodes", node_numbers(step, kMostNodesOnPage)},
         {"operators", printable(operator_names(step, kMostNodesOnPage))},
         {"backend", step.backend},
         {"colour", colour_of(step.backend)},
         {"kernel", printable(step.kernel)},
         {"multiplyAdds", step.multiply_adds},
         {"calls", step.calls},
         {"seconds", i < contents.seconds.size() ? Json(contents.seconds[i]) : Json()}}));
  }
  return steps;
}

Json page_json(const PageContents& contents) {
  const Report& report = contents.report;
  Json graphs = Json::array();
  for (const Diagram& diagram : contents.diagrams) graphs.push_back(diagram_json(diagram));
  Json folded = Json::array();
  for (const FoldedNode& node : report.folded) {
    folded.push_back(Json::object({{"number", node_number(node.graph, node.index)},
                                   {"op", printable(node.op)},
                                   {"reason", node.reason}}));
  }
  Json notes = Json::array();
  for (const std::string& note : contents.notes) notes.push_back(printable(note));
  for (const DeviceReport& device : report.devices) {
    notes.push_back(printable(concat({device.backend, " is ", device.name,
                                      device.is_software ? ", which runs on the CPU" : ""})));
  }
  const std::string name = internal::to_path(contents.loaded.path).filename().string();
  Json result = Json::object(
      {{"model", printable(name)},
       {"version", version()},
       {"ranGraph", contents.loaded.graph},
       {"threads", internal::Inspector::state_of(contents.loaded.session).pool.threads()},
       {"arenaBytes", report.arena_bytes},
       {"weightBytes", report.weight_bytes},
       {"deviceBytes", report.device_bytes},
       {"plainColour", colour_of("")},
       {"notes", notes}});
  result["steps"] = steps_json(contents);
  result["graphs"] = std::move(graphs);
  result["folded"] = std::move(folded);
  return result;
}

}  // namespace

std::string encode_page(const PageContents& contents) {
  // Inside a script element, only '<' can start markup.
  std::string data;
  for (const char letter : json_text(page_json(contents))) {
    data += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  constexpr std::string_view kMark = "@DATA@";
  std::string page(page_template());
  return page.replace(page.find(kMark), kMark.size(), data);
}

}  // namespace twite::cli
