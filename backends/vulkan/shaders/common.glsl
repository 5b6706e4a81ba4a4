// What every shader starts with.
//
// Bindings 0 to 3 are storage buffers, which is all that some phones have: the result, two inputs,
// and a third input or the residual. Bindings 4 to 7 are read as texels, 8 holds the flags, and
// 9 a 3D texture.
// Specialization constants 0 to 2 belong to result.glsl, and a shader's own start at 7.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_spirv_intrinsics : require

#include "interface.h"

layout(local_size_x = kWorkgroupSize) in;

// SignedZeroInfNanPreserve, without which a driver may assume that no number is NaN or infinite.
#define KEEP_NAN(bits) \
  spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, bits)
KEEP_NAN(32);

#define PARAMETERS(Type) layout(push_constant) uniform Push { Head head; Type p; }

// The format of each storage buffer.
layout(constant_id = 3) const int kFormat0 = kFloats;
layout(constant_id = 4) const int kFormat1 = kFloats;
layout(constant_id = 5) const int kFormat2 = kFloats;
layout(constant_id = 6) const int kFormat3 = kFloats;

layout(binding = 8, r32ui) uniform writeonly uimageBuffer flags;

void raise(int flag) { imageStore(flags, flag, uvec4(1)); }

vec4 unpack_halves(uvec2 pair) { return vec4(unpackHalf2x16(pair.x), unpackHalf2x16(pair.y)); }

ivec4 unpack_bytes(uint word, int format) {
  uvec4 at_top = uvec4(word) << uvec4(24, 16, 8, 0);
  return format == kSignedBytes ? ivec4(at_top) >> 24 : ivec4(at_top >> 24);
}

uint pack_bytes(ivec4 numbers) {
  uvec4 bytes = (uvec4(numbers) & 255u) << uvec4(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

// Declares a storage buffer of any format, with `name_at(element)` and `name_quad(quad)`. Every
// buffer is padded to whole quads.
#define INPUT(slot, name)                                                       \
  layout(binding = slot) readonly buffer name##_a { float name##_floats[]; };   \
  layout(binding = slot) readonly buffer name##_b { vec4 name##_quads[]; };     \
  layout(binding = slot) readonly buffer name##_c { uvec2 name##_pairs[]; };    \
  layout(binding = slot) readonly buffer name##_d { uint name##_words[]; };     \
  vec4 name##_quad(int quad) {                                                  \
    if (kFormat##slot == kFloats) return name##_quads[quad];                    \
    if (kFormat##slot == kHalves) return unpack_halves(name##_pairs[quad]);     \
    return vec4(unpack_bytes(name##_words[quad], kFormat##slot));               \
  }                                                                             \
  float name##_at(int at) {                                                     \
    return kFormat##slot == kFloats ? name##_floats[at] : name##_quad(at >> 2)[at & 3]; \
  }

// The same for floats or halves that the texture unit reads, in quads.
#define TEXELS(slot, name)                                               \
  layout(binding = slot) uniform textureBuffer name##_texels;            \
  vec4 name##_quad(int quad) { return texelFetch(name##_texels, quad); } \
  float name##_at(int at) { return name##_quad(at >> 2)[at & 3]; }

// Four elements `step` apart. Lanes beyond `lanes` are zero.
#define GATHER(name, at, step, lanes)                               \
  vec4(name##_at(at), (lanes) > 1 ? name##_at((at) + (step)) : 0.0, \
       (lanes) > 2 ? name##_at((at) + 2 * (step)) : 0.0,            \
       (lanes) > 3 ? name##_at((at) + 3 * (step)) : 0.0)

#define LOAD(name, is_aligned, at, lanes) \
  ((is_aligned) ? name##_quad((at) >> 2) : GATHER(name, at, 1, lanes))

#define INFINITY uintBitsToFloat(0x7F800000u)
#define NAN uintBitsToFloat(0x7FC00000u)

#define thread_index() (head.first_thread + int(gl_GlobalInvocationID.x))

// Takes the low digit off a number that spans several loops.
int take(inout int number, int base) {
  int rest = int(uint(number) / uint(base));
  int digit = number - rest * base;
  number = rest;
  return digit;
}

int quads_in(int floats) { return (floats + 3) >> 2; }

// Whether every magnitude is under `limit`, and none is NaN.
bool is_under(vec4 x, float limit) { return all(lessThan(abs(x), vec4(limit))); }

// GLSL's min and max may drop a NaN.
vec4 minimum(vec4 a, vec4 b) { return mix(mix(min(a, b), a, isnan(a)), b, isnan(b)); }
vec4 maximum(vec4 a, vec4 b) { return mix(mix(max(a, b), a, isnan(a)), b, isnan(b)); }
