#include "compat/litert/model.h"

#include <functional>

#include "base/ranges.h"
#include "compat/litert/host_buffer.h"

namespace twite::internal::litert {

namespace {

using Ports = std::vector<Port> Entry::*;

enum ScaleKind : uint8_t { kNoScale, kOneScale, kChannelScales, kBlockScales };

ScaleKind scale_kind_of(const Port& port) {
  if (port.info.block_size != 0) return kBlockScales;
  return static_cast<ScaleKind>(std::min<size_t>(port.info.scales.size(), kChannelScales));
}

std::vector<Port> make_ports(std::span<const TensorInfo> tensors) {
  std::vector<Port> ports;
  for (const TensorInfo& info : tensors) {
    ports.push_back(
        {info, std::string(info.name), {info.zero_points.begin(), info.zero_points.end()}});
  }
  return ports;
}

void name_ports(std::vector<Port>& ports, std::span<const SignatureInfo::Entry> names) {
  for (Port& port : ports) {
    const auto found = find_by(names, port.info.index, &SignatureInfo::Entry::tensor);
    if (found != names.end() && !found->name.empty()) port.name = found->name;
  }
}

Code adopt_model(const Result<Model>& model, LoadedModel** result) {
  if (!model.ok()) {
    const ErrorCode code = model.status().code();
    return fail(code == ErrorCode::kIo            ? Code::kFileIo
                : code == ErrorCode::kUnsupported ? Code::kUnsupported
                                                  : Code::kInvalidFlatbuffer,
                model.status());
  }
  LoadedModel& loaded = *(*result = new LoadedModel{*model});
  for (int graph = 0; graph < model->graph_count(); ++graph) {
    loaded.graphs.push_back({"<placeholder signature>", graph, make_ports(model->inputs(graph)),
                             make_ports(model->outputs(graph))});
  }
  for (const SignatureInfo& signature : model->signatures()) {
    Entry& entry = loaded.signatures.emplace_back(loaded.graphs[signature.graph]);
    entry.key = signature.key;
    name_ports(entry.inputs, signature.inputs);
    name_ports(entry.outputs, signature.outputs);
  }
  if (loaded.signatures.empty()) loaded.signatures.push_back(loaded.graphs[0]);
  return Code::kOk;
}

template <class Owner, class Item>
Code count_in(const Owner* owner, std::vector<Item> Owner::* list, size_t* count) {
  return answer(owner, count, [&](const Owner& one) { return (one.*list).size(); });
}

template <class Owner, class Item>
Code pick_from(const Owner* owner, std::vector<Item> Owner::* list, size_t index,
               const Item** item) {
  if (owner != nullptr && index >= (owner->*list).size()) return Code::kOutOfBounds;
  return answer(owner, item, [&](const Owner& one) { return &(one.*list)[index]; });
}

Code name_in(const Entry* signature, Ports ports, size_t index, const char** name) {
  const Port* port = nullptr;
  const Code code = pick_from(signature, ports, index, &port);
  return code != Code::kOk ? code
                           : answer(port, name, [](const Port& one) { return one.name.c_str(); });
}

Code find_in(const Entry* signature, Ports ports, const char* name, const Port** port) {
  if (any_null(signature, name)) return Code::kInvalidArgument;
  const auto found = find_by(signature->*ports, name, &Port::name);
  return found == (signature->*ports).end() ? Code::kNotFound
                                            : answer_always(signature, port, &*found);
}

}  // namespace

Code LiteRtCreateModelFromFile(Environment* /*environment*/, const char* path,
                               LoadedModel** result) {
  return any_null(path, result) ? Code::kInvalidArgument
                                : adopt_model(Model::from_file(path), result);
}

Code LiteRtCreateModelFromBuffer(Environment* /*environment*/, const void* data, size_t size,
                                 LoadedModel** result) {
  if (any_null(data, result)) return Code::kInvalidArgument;
  return adopt_model(Model::from_bytes({static_cast<const std::byte*>(data), size}), result);
}

Code LiteRtCreateModelFromFd(Environment* /*environment*/, int descriptor, size_t offset,
                             size_t size, LoadedModel** result) {
  if (result == nullptr) return Code::kInvalidArgument;
  return adopt_model(Model::from_descriptor(descriptor, offset, size), result);
}

void LiteRtDestroyModel(LoadedModel* model) { delete model; }

Code LiteRtGetModelMetadata(const LoadedModel* model, const char* name, const void** data,
                            size_t* size) {
  if (any_null(model, name, data, size)) return Code::kInvalidArgument;
  const std::span<const std::byte> bytes = model->model.metadata(name);
  *data = bytes.data();
  *size = bytes.size();
  return bytes.empty() ? Code::kNotFound : Code::kOk;
}

Code LiteRtGetMainModelSubgraphIndex(const LoadedModel* model, size_t* index) {
  return answer_always(model, index, 0);
}

Code LiteRtGetNumModelSubgraphs(const LoadedModel* model, size_t* count) {
  return count_in(model, &LoadedModel::graphs, count);
}

Code LiteRtGetModelSubgraph(const LoadedModel* model, size_t index, const Entry** graph) {
  return pick_from(model, &LoadedModel::graphs, index, graph);
}

Code LiteRtGetNumModelSignatures(const LoadedModel* model, size_t* count) {
  return count_in(model, &LoadedModel::signatures, count);
}

Code LiteRtGetModelSignature(const LoadedModel* model, size_t index, const Entry** signature) {
  return pick_from(model, &LoadedModel::signatures, index, signature);
}

Code LiteRtGetSignatureKey(const Entry* signature, const char** key) {
  return answer(signature, key, [](const Entry& entry) { return entry.key.c_str(); });
}

Code LiteRtGetSignatureSubgraph(const Entry* signature, const Entry** graph) {
  return answer_always(signature, graph, signature);
}

Code LiteRtGetNumSubgraphInputs(const Entry* graph, size_t* count) {
  return count_in(graph, &Entry::inputs, count);
}

Code LiteRtGetSubgraphInput(const Entry* graph, size_t index, const Port** port) {
  return pick_from(graph, &Entry::inputs, index, port);
}

Code LiteRtGetNumSignatureInputs(const Entry* signature, size_t* count) {
  return count_in(signature, &Entry::inputs, count);
}

Code LiteRtGetSignatureInputTensorByIndex(const Entry* signature, size_t index, const Port** port) {
  return pick_from(signature, &Entry::inputs, index, port);
}

Code LiteRtGetSignatureInputName(const Entry* signature, size_t index, const char** name) {
  return name_in(signature, &Entry::inputs, index, name);
}

Code LiteRtGetSignatureInputTensor(const Entry* signature, const char* name, const Port** port) {
  return find_in(signature, &Entry::inputs, name, port);
}

Code LiteRtGetNumSubgraphOutputs(const Entry* graph, size_t* count) {
  return count_in(graph, &Entry::outputs, count);
}

Code LiteRtGetSubgraphOutput(const Entry* graph, size_t index, const Port** port) {
  return pick_from(graph, &Entry::outputs, index, port);
}

Code LiteRtGetNumSignatureOutputs(const Entry* signature, size_t* count) {
  return count_in(signature, &Entry::outputs, count);
}

Code LiteRtGetSignatureOutputTensorByIndex(const Entry* signature, size_t index,
                                           const Port** port) {
  return pick_from(signature, &Entry::outputs, index, port);
}

Code LiteRtGetSignatureOutputName(const Entry* signature, size_t index, const char** name) {
  return name_in(signature, &Entry::outputs, index, name);
}

Code LiteRtGetSignatureOutputTensor(const Entry* signature, const char* name, const Port** port) {
  return find_in(signature, &Entry::outputs, name, port);
}

// The engine's names end in a zero.
Code LiteRtGetTensorName(const Port* port, const char** name) {
  return answer(port, name, [](const Port& one) { return one.info.name.data(); });
}

Code LiteRtGetTensorIndex(const Port* port, uint32_t* index) {
  return answer(port, index, [](const Port& one) { return one.info.index; });
}

Code LiteRtGetTensorTypeId(const Port* port, int* kind) {
  constexpr int kRanked = 0;
  return answer_always(port, kind, kRanked);
}

Code LiteRtGetRankedTensorType(const Port* port, TensorType* type) {
  return answer(port, type,
                [](const Port& one) { return tensor_type_of(one.info.type, one.info.shape); });
}

Code LiteRtGetQuantizationTypeId(const Port* port, int* kind) {
  return answer(port, kind, scale_kind_of);
}

Code LiteRtGetPerTensorQuantization(const Port* port, OneScale* result) {
  if (port != nullptr && scale_kind_of(*port) != kOneScale) return Code::kWrongKind;
  return answer(port, result,
                [](const Port& one) { return OneScale{one.info.scales[0], one.zero_points[0]}; });
}

Code LiteRtGetPerChannelQuantization(const Port* port, ChannelScales* result) {
  if (port != nullptr && scale_kind_of(*port) != kChannelScales) return Code::kWrongKind;
  return answer(port, result, [](const Port& one) {
    return ChannelScales{one.info.quantized_axis, one.info.scales.size(), one.info.scales.data(),
                         one.zero_points.data()};
  });
}

}  // namespace twite::internal::litert
