#include "backends/cpu/conv/hybrid.h"

#include "backends/cpu/tasks.h"
#include "graph/constants.h"

namespace twite::internal::cpu {

Result<Value> read_float_weights(const Graph& graph, const Node& node, int channel_axis) {
  TWITE_ASSIGN(Value stored, decode_constant(graph.input_of(node, 1)));
  if (stored.type() == DataType::kFloat32) return stored;
  Value floats = make_value(graph.output_of(node));
  TWITE_TRY(floats.allocate(stored.shape));
  const int64_t inner = stored.shape.count(channel_axis + 1, stored.rank());
  const int64_t channels = stored.shape[channel_axis];
  const int8_t* from = data_of<int8_t>(stored);
  float* to = data_of<float>(floats);
  const Quantization& quantization = stored.quantization();
  for (const int8_t* const end = from + stored.count(); from != end;) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const float scale = quantization.scale(channel);
      for (int64_t i = 0; i < inner; ++i) *to++ = scale * static_cast<float>(*from++);
    }
  }
  return floats;
}

}  // namespace twite::internal::cpu
