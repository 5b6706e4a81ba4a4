// A long sum of halves would lose digits. So each run of a few inputs is summed apart, and then
// added to a total. The totals wait in shared memory, which leaves the registers to the runs. They
// are floats once there are many runs.

// The most quads in a run. A run also ends with its tap.
const int kRun = 32;
const int kRuns = kTapRows * kTapCols * ((kShare + kRun - 1) / kRun);
const bool kHasRuns = kRuns > 1;
const bool kHasFloatTotals = kRuns > 64;

const int kTotalPairs = kHasRuns ? (kHasFloatTotals ? 2 : 1) * kSums * kWorkgroupSize : 1;
shared uvec2 totals[kTotalPairs];

#define TOTAL(index) totals[(index) * kWorkgroupSize + gl_LocalInvocationID.x]

vec4 float_total(int sum) { return uintBitsToFloat(uvec4(TOTAL(sum), TOTAL(kSums + sum))); }

void clear_totals() {
  if (!kHasRuns) return;
  [[unroll]] for (int at = 0; at < kTotalPairs / kWorkgroupSize; ++at) TOTAL(at) = uvec2(0);
}

void end_run(int sum, inout f16vec4 run, bool counts) {
  if (!kHasRuns) return;
  run = mix(f16vec4(0), run, bvec4(counts));
  if (kHasFloatTotals) {
    uvec4 words = floatBitsToUint(float_total(sum) + vec4(run));
    TOTAL(sum) = words.xy;
    TOTAL(kSums + sum) = words.zw;
  } else {
    run += to_halves(TOTAL(sum));
    TOTAL(sum) = uvec2(packFloat2x16(run.xy), packFloat2x16(run.zw));
  }
  run = f16vec4(0);
}

vec4 total_of(int sum, f16vec4 last_run) {
  return kHasFloatTotals ? float_total(sum) : vec4(kHasRuns ? to_halves(TOTAL(sum)) : last_run);
}
