// Lookups in a table that is [image][blue][green][red][quad], so that a corner is one load. With
// FILTERED, it is also a texture, which is exact enough for bytes.

layout(constant_id = 11) const bool kTetrahedral = false;
layout(constant_id = 12) const bool kClamps = false;
layout(constant_id = 13) const bool kHasVertices = false;

INPUT(3, vertices)

struct Cell {
  int image;
  ivec3 corner;
  vec3 fraction;
};

Cell find_cell(int image, vec3 colour) {
  ivec3 index;
  vec3 fraction;
  [[unroll]] for (int axis = 0; axis < 3; ++axis) {
    float value = colour[axis];
    int low = 0;
    if (kHasVertices) {
      int first = (3 * image + axis) * p.size;
      for (int high = p.size - 2; low < high;) {
        int middle = (low + high) >> 1;
        bool is_beyond = vertices_at(first + middle + 1) < value;
        low = is_beyond ? middle + 1 : low;
        high = is_beyond ? high : middle;
      }
      float start = vertices_at(first + low);
      precise float width = (vertices_at(first + low + 1) - start) + 1e-10;
      fraction[axis] = (value - start) / width;
    } else {
      float scaled = value * (p.size - 1);
      low = value > 0 ? int(min(scaled, p.size - 2)) : 0;
      fraction[axis] = scaled - low;
    }
    index[axis] = low;
  }
  if (kClamps) fraction = mix(clamp(fraction, 0, 1), colour, isnan(colour));
  return Cell(image, index, fraction);
}

#ifdef FILTERED
layout(binding = 9) uniform sampler3D cube;

vec4 filtered(Cell cell, vec3 within) { return textureLod(cube, (vec3(cell.corner) + within + 0.5) / p.size, 0); }

vec4 look_up_roughly(Cell cell) {
  vec3 t = clamp(cell.fraction, 0, 1);
  if (!kTetrahedral) return filtered(cell, t);
  // The first and the last of the three edges run along an axis, so the filter can blend each.
  vec3 first = t.x >= max(t.y, t.z) ? vec3(1, 0, 0) : t.y >= t.z ? vec3(0, 1, 0) : vec3(0, 0, 1);
  vec3 last = t.z <= min(t.x, t.y) ? vec3(0, 0, 1) : t.y <= t.x ? vec3(0, 1, 0) : vec3(1, 0, 0);
  float middle = dot(t, 1 - first - last);
  return mix(filtered(cell, first * ((dot(t, first) - middle) / max(1 - middle, 1e-20))),
             filtered(cell, 1 - last + last * (dot(t, last) / max(middle, 1e-20))), middle);
}
#else
#define look_up_roughly(cell) look_up(cell, 0)
#endif

layout(binding = 2) readonly buffer Table { vec4 table[]; };

// Unlike mix, it is exact for equal ends however far beyond them `t` lies.
vec4 between(vec4 a, vec4 b, float t) { return a + t * (b - a); }

vec4 look_up(Cell cell, int quad) {
  int quads = quads_in(p.channels);
  ivec3 steps = quads * ivec3(1, p.size, p.size * p.size);
  ivec3 corner = cell.corner;
  int at = (((cell.image * p.size + corner.z) * p.size + corner.y) * p.size + corner.x) * quads + quad;
  vec3 t = cell.fraction;
  if (kTetrahedral) {
    // The blend walks three edges from the first corner to the last, the largest fraction first.
    if (t.y > t.x) { t.xy = t.yx; steps.xy = steps.yx; }
    if (t.z > t.y) { t.yz = t.zy; steps.yz = steps.zy; }
    if (t.y > t.x) { t.xy = t.yx; steps.xy = steps.yx; }
    vec4 previous = table[at];
    vec4 sum = previous;
    [[unroll]] for (int edge = 0; edge < 3; ++edge) {
      vec4 next = table[at += steps[edge]];
      sum += t[edge] * (next - previous);
      previous = next;
    }
    return sum;
  }
  vec4 faces[2];
  [[unroll]] for (int face = 0; face < 2; ++face, at += steps.z) {
    faces[face] = between(between(table[at], table[at + steps.x], t.x),
                          between(table[at + steps.y], table[at + steps.y + steps.x], t.x), t.y);
  }
  return between(faces[0], faces[1], t.z);
}
