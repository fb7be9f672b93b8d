#include "backends/gpu/language.h"

namespace twite::internal::gpu {
namespace {

constexpr std::string_view kGlslPrelude = R"(
precision highp float;
precision highp int;
#define float4 vec4
#define int4 ivec4
#define uint2 uvec2
#define uint4 uvec4
#define make_float4 vec4
#define make_int4 ivec4
#define make_uint2 uvec2
#define make_uint4 uvec4
#define to_int4 ivec4
#define to_float4 vec4
#define as_float uintBitsToFloat
#define as_uint floatBitsToUint
#define as_float4 intBitsToFloat
#define as_int4 floatBitsToInt
#define fabs abs
#define fmax max
#define fmin min
#define rint roundEven
#define rsqrt inversesqrt
#define grid_x() int(gl_GlobalInvocationID.x)
#define grid_y() int(gl_GlobalInvocationID.y)
#define group_x() int(gl_WorkGroupID.x)
#define group_y() int(gl_WorkGroupID.y)
#define CONTEXT
#define IN_CONTEXT
#define synchronize() memoryBarrierShared(); barrier()
#define raise_to atomicMax
float from_half(uint field) { return unpackHalf2x16(field).x; }
uint to_half(float value) { return packHalf2x16(vec2(value, 0.0f)); }
uint mul_hi(uint a, uint b) {
  uint high;
  uint low;
  umulExtended(a, b, high, low);
  return high;
}
)";

// Texels are taken as integers, since a driver need not round a fraction to the nearest byte. Mesa
// would shift the result of a load in 16 bits, so that is passed as an argument first.
constexpr std::string_view kTexelFunctions = R"(
ivec2 texel_at(int word) { return ivec2(word % ROW_TEXELS, word / ROW_TEXELS); }
uvec4 to_texel(uint word) { return (uvec4(word) >> uvec4(0, 8, 16, 24)) & 255u; }
uint from_texel(uvec4 b) { b <<= uvec4(0, 8, 16, 24); return b.x | b.y | b.z | b.w; }
)";

std::string as_texture(size_t index, int unit, const Binding& binding) {
  const char* const type = type_of_words(binding.words);
  std::string loads;
  std::string stores;
  for (int i = 0; i < binding.words; ++i) {
    const std::string texel =
        concat({"(texture", index, "_, texel_at(", binding.words, " * at + ", i, ")"});
    append_item(loads, concat({"from_texel(imageLoad", texel, "))"}));
    stores += concat({"imageStore", texel, ", to_texel(words",
                      binding.words > 1 ? concat({"[", i, "]"}) : "", "));"});
  }
  return concat(
      {"layout(rgba8ui, binding = ", unit, ") uniform highp ",
       binding.is_written ? "writeonly" : "readonly", " uimage2D texture", index, "_;\n",
       binding.is_written
           ? concat({"void put", index, "(int at, ", type, " words) { ", stores, " }\n"})
           : concat({type, " get", index, "(int at) { return ", type, "(", loads, "); }\n"})});
}

std::string declare_in_glsl(std::span<const Binding> bindings, size_t parameters,
                            const DeviceInfo& device) {
  std::string text = std::string(kGlslPrelude);
  int textures = 0;
  for (size_t i = 0; i < bindings.size(); ++i) {
    const auto [words, is_written, form] = bindings[i];
    if (form == Binding::Form::kTexture) {
      if (textures == 0) text += concat({"#define ROW_TEXELS ", kTexelsInARow, kTexelFunctions});
      text += as_texture(i, textures++, bindings[i]);
      continue;
    }
    text += concat({"layout(std430, binding = ", i, ") restrict ",
                    is_written || !device.rules.takes_readonly ? "" : "readonly ", "buffer Buffer",
                    i, " { ", type_of_words(words), " buffer", i, "[]; };\n", as_buffer(i)});
  }
  return concat({text, "uniform highp ivec4 parameters[", parameters / 4, "];\n"});
}

std::string open_in_glsl(std::string_view shared_array) {
  const std::string_view opening = "void main() {\n";
  return shared_array.empty() ? std::string(opening)
                              : concat({"shared ", shared_array, ";\n", opening});
}

}  // namespace

const Language kGlsl = {declare_in_glsl, open_in_glsl, "parameters[", "]",
                        /*simplifies_floats=*/true};

}  // namespace twite::internal::gpu
