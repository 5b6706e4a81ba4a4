#version 450
#extension GL_GOOGLE_include_directive : require
// Copies a frame's header to the picture that will fill it, since a grade has no binding to spare.
#include "common.glsl"
layout(push_constant) uniform Push { Head head; };

layout(binding = 0) writeonly buffer Picture { uint copy[]; };
layout(binding = 1) readonly buffer Frame { uint header[]; };

void main() {
  int word = thread_index();
  if (word < head.end_thread) copy[word] = header[word];
}
