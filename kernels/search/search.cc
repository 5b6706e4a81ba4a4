// Top-k, argmax and non-max suppression. Scores become keys, which sort as plain integers.
#include "runtime/ops/search.h"

#include "kernels/common/pieces.h"
#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/families.h"
#include "kernels/search/microkernels.h"

namespace lutra::kernels {

namespace {

int64_t position_of(ScoreKey key) { return static_cast<uint32_t>(key); }

class TopKKernel final : public Kernel {
 public:
  explicit TopKKernel(const KernelRequest& request)
      : Kernel({.name = "top_k"}),
        microkernels_(search_microkernels(request.isa)),
        op_(request.op.get<ops::TopK>()) {}

  size_t scratch_bytes(const KernelCall& call) const override {
    ScratchLayout layout(call);
    layout.per_worker<ScoreKey>(room(call) + kBoxSlack);
    return layout.bytes();
  }

  Status run(const KernelCall& call) const override {
    const AxisSplit split(call.inputs[0].shape, {op_.axis, op_.axis + 1});
    const int64_t k = call.outputs[0].shape[op_.axis];
    const auto keys = ScratchLayout(call).per_worker<ScoreKey>(room(call) + kBoxSlack);
    const Pieces tasks({0, split.outer * split.inner},
                       round_up(ceil_div(kElementsPerTask, split.length),
                                k == 1 && split.inner > 1 ? kCacheLineFloats : 1));
    call.threads->parallel_for(tasks.count(), [&](int64_t task, int worker) {
      for (Range lines = tasks[task]; !lines.empty();) {
        const int64_t outer = split.inner == 1 ? lines.begin : lines.begin / split.inner;
        const int64_t inner = lines.begin - outer * split.inner;
        const ScoreLine scores{
            call.inputs[0].data<float>() + outer * split.length * split.inner + inner, split.inner,
            split.length, op_.smallest};
        float* values = call.outputs[0].data<float>() + outer * k * split.inner + inner;
        int64_t* positions = call.outputs[1].data<int64_t>() + outer * k * split.inner + inner;
        const int64_t width = k == 1 ? std::min(lines.size(), split.inner - inner) : 1;
        find(scores, k, width, keys[worker], room(call), positions);
        for (int64_t rank = 0; rank < k; ++rank) {
          for (int64_t col = 0; col < width; ++col) {
            const int64_t at = rank * split.inner + col;
            values[at] = scores.first[positions[at] * split.inner + col];
          }
        }
        lines.begin += width;
      }
    });
    return {};
  }

 private:
  /// Keys gather until there are this many, and then the best k set a bound for the next.
  int64_t room(const KernelCall& call) const {
    constexpr int64_t kLeast = 64;
    return std::min(2 * call.outputs[0].shape[op_.axis] + kLeast, call.inputs[0].shape[op_.axis]);
  }

  void find(const ScoreLine& scores, int64_t k, int64_t width, ScoreKey* keys, int64_t room,
            int64_t* positions) const {
    if (width > 1) return microkernels_.find_best_of_each(scores, width, positions);
    if (k == 1) {
      *positions = microkernels_.find_best(scores);
      return;
    }
    ScoreKey bound = UINT64_MAX;
    for (int64_t next = 0, count = 0; next < scores.count; count = k) {
      next = microkernels_.collect(scores, next, bound, keys, count, room);
      std::nth_element(keys, keys + k - 1, keys + count);
      bound = keys[k - 1];
    }
    std::sort(keys, keys + k);
    for (int64_t rank = 0; rank < k; ++rank)
      positions[rank * scores.step] = position_of(keys[rank]);
  }

  const SearchMicrokernels& microkernels_;
  ops::TopK op_;
};

BoxParts<float> parts_of_box(const float* numbers, bool centred) {
  BoxParts<float> box{{}, {}, 1};
  for (const int axis : {0, 1}) {
    const float a = centred ? numbers[axis] - numbers[axis + 2] / 2 : numbers[axis];
    const float b = centred ? numbers[axis] + numbers[axis + 2] / 2 : numbers[axis + 2];
    box.low[axis] = std::min(a, b);
    box.high[axis] = std::max(a, b);
    box.area *= box.high[axis] - box.low[axis];
  }
  return box;
}

class SuppressionKernel final : public Kernel {
 public:
  explicit SuppressionKernel(const KernelRequest& request)
      : Kernel({.name = "suppress"}),
        microkernels_(search_microkernels(request.isa)),
        centred_(request.op.get<ops::NonMaxSuppression>().centred) {}

  size_t scratch_bytes(const KernelCall& call) const override { return Work(call).bytes; }

  Status run(const KernelCall& call) const override {
    const Shape& shape = call.inputs[1].shape;
    const Work work(call);
    int64_t* const results = call.outputs[0].data<int64_t>();
    int64_t* next = results;
    for (int64_t line = 0; work.most > 0 && line < shape[0] * shape[1]; ++line) {
      const int64_t image = line / shape[1];
      const ScoreLine scores{call.inputs[1].data<float>() + line * shape[2], 1, shape[2], false};
      suppress(call, work, scores, call.inputs[0].data<float>() + image * shape[2] * 4,
               [&](int64_t box) {
                 next = std::ranges::copy(std::array{image, line % shape[1], box}, next).out;
               });
    }
    *call.outputs[1].data<int64_t>() = (next - results) / 3;
    std::fill(next, results + call.outputs[0].shape.element_count(), 0);
    return {};
  }

 private:
  struct Work {
    explicit Work(const KernelCall& call)
        : most(std::clamp<int64_t>(index_at(call.operands[2], 0), 0, call.inputs[0].shape[1])) {
      ScratchLayout layout(call);
      keys = layout.shared<ScoreKey>(call.inputs[0].shape[1] + kBoxSlack);
      kept = layout.copies<float>(5, most + kBoxSlack);
      bytes = layout.bytes();
    }

    int64_t most;
    ScratchArray<ScoreKey> keys;
    ScratchArray<float> kept;
    size_t bytes = 0;
  };

  void suppress(const KernelCall& call, const Work& work, const ScoreLine& scores,
                const float* boxes, const auto& keep) const {
    const float overlap = *call.inputs[3].data<float>();
    ScoreKey* keys = work.keys[0];
    int64_t count = 0;
    microkernels_.collect(scores, 0, microkernels_.key_of(*call.inputs[4].data<float>()), keys,
                          count, INT64_MAX);
    const BoxParts<float*> kept{
        {work.kept[0], work.kept[1]}, {work.kept[2], work.kept[3]}, work.kept[4]};
    // Most lines end long before their last box, so each round sorts only a few times as many more.
    for (int64_t at = 0, sorted = 0, held = 0;
         at < count && held < work.most && !call.threads->is_stopped(); ++at) {
      if (at == sorted) {
        sorted = std::min(4 * sorted + 2 * work.most, count);
        std::nth_element(keys + at, keys + sorted, keys + count);
        std::sort(keys + at, keys + sorted);
      }
      const int64_t position = position_of(keys[at]);
      const BoxParts<float> box = parts_of_box(boxes + 4 * position, centred_);
      if (std::isnan(scores.first[position]) || microkernels_.is_hidden(box, kept, held, overlap))
        continue;
      for (const int axis : {0, 1}) {
        kept.low[axis][held] = box.low[axis];
        kept.high[axis][held] = box.high[axis];
      }
      kept.area[held++] = box.area;
      keep(position);
    }
  }

  const SearchMicrokernels& microkernels_;
  bool centred_;
};

/// A key has 32 bits for a position.
bool has_short_lines(const KernelRequest& /*request*/, const Shape& input) {
  return std::ranges::all_of(input, [](int64_t size) { return size < INT32_MAX - kBoxSlack; });
}

}  // namespace

void add_search_kernels(KernelRegistry& registry) {
  add_tuned_if(registry, kOpDef<ops::TopK>, construct<TopKKernel>, has_short_lines);
  add_tuned_if(registry, kOpDef<ops::NonMaxSuppression>, construct<SuppressionKernel>,
               has_short_lines);
}

}  // namespace lutra::kernels
