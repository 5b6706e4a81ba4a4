// The quad that a shader multiplies, which is of halves where HALF is defined.
#ifdef HALF
KEEP_NAN(16);

f16vec4 to_halves(uvec2 pair) { return f16vec4(unpackFloat2x16(pair.x), unpackFloat2x16(pair.y)); }

#define Quad f16vec4
#define READ(name, slot, quad) \
  (kFormat##slot == kHalves ? to_halves(name##_pairs[quad]) : Quad(name##_quad(quad)))
#else
#define Quad vec4
#define READ(name, slot, quad) name##_quad(quad)
#endif
