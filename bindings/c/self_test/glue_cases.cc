#include "bindings/c/self_test/case_list.h"
#include "runtime/ops/control.h"
#include "runtime/ops/fourier.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/recurrent.h"
#include "runtime/ops/search.h"
#include "runtime/ops/state.h"
#include "runtime/ops/warp.h"

namespace lutra::self_test {

namespace {

using namespace ops;

void add_decisions(CaseList& list) {
  list.add("compare and select", kFeatures, [](Sample& s, ValueId x) {
    const ValueId other = s.input(kFeatures);
    return s.add(Select{}, {s.add(Compare{{}, Relation::kLess}, {x, other}), x, other});
  });
  list.add("arithmetic on indices", kFeatures, [](Sample& s, ValueId x) {
    ValueId index = s.add(Cast{DType::kInt32}, {x});
    for (const Op& op : {Op(Mul{}), Op(Add{}), Op(Max{}), Op(Sub{}), Op(Min{})})
      index = s.add(op, {index, s.noise({35}, -9, 9, DType::kInt32)});
    return s.add(Cast{DType::kFloat32}, {index});
  });
  list.add_node("sin", Trigonometric{});
  list.add("state", kFeatures, [](Sample& s, ValueId x) {
    const ValueId total = s.add(Add{}, {x, s.add(ReadState{}, {s.noise({35}, -1, 1)})});
    return s.add(WriteState{1}, {total});
  });
}

void add_searches(CaseList& list) {
  const auto gather = [&](const char* name, const Op& op, const Shape& indices) {
    list.add(name, kFeatures, [=](Sample& s, ValueId x) {
      return s.add(op, {x, s.noise(indices, 0, 10, DType::kInt32)});
    });
  };
  gather("gather", Gather{kWidth}, {19});
  gather("gather_elements", GatherElements{kChannels}, kFeatures);
  gather("gather_nd", GatherNd{1}, {1, 19, 2});
  // Each updates with the input's own elements.
  list.add("scatter_elements", kFeatures, [](Sample& s, ValueId x) {
    return s.add(ScatterElements{kChannels}, {x, s.noise(kFeatures, 0, 10, DType::kInt32), x});
  });
  list.add("scatter_nd", {11, 19}, [](Sample& s, ValueId x) {
    return s.add(ScatterNd{}, {x, s.noise({11, 1}, 0, 10, DType::kInt32), x});
  });
  list.add_node("top_k", TopK{kChannels}, kFeatures, {{5}});
  list.add_node("argmax", TopK{kHeight}, kFeatures, {{1}});
  list.add("non_max_suppression", {1, 67, 4}, [](Sample& s, ValueId boxes) {
    const ValueId scores = s.noise({1, 2, 67}, 0, 1);
    const ValueId overlap = s.filled({1}, 0.2F);
    const ValueId kept =
        s.add(NonMaxSuppression{}, {boxes, scores, s.integers({19}), overlap, overlap});
    return s.add(Cast{DType::kFloat32}, {kept});
  });
}

}  // namespace

void add_glue(CaseList& list) {
  add_decisions(list);
  add_searches(list);
  list.add("grid_sample", kFeatures, [](Sample& s, ValueId x) {
    return s.add(GridSample{}, {x, s.noise({1, 5, 19, 2}, -1.1F, 1.1F)});
  });
  list.add("roi_align", kFeatures, [](Sample& s, ValueId x) {
    return s.add(RoiAlign{{3, 5}}, {x, s.noise({2, 4}, 0, 12), s.integers({0, 0})});
  });
  list.add("loop", kFeatures, [](Sample& s, ValueId x) {
    const auto goes_on = [&](ValueId done) {
      return s.add(Compare{{}, Relation::kLess}, {done, s.integers({3})});
    };
    const ValueId zero = s.integers({0});
    const ValueId block = s.add(Block{}, {goes_on(zero)});
    const ValueId done = s.add(Add{}, {s.add(Carry{0}, {zero, block}), s.integers({1})});
    const ValueId next = s.add(Tanh{}, {s.add(Carry{1}, {x, block})});
    return s.add(Leave{}, {next, s.add(Repeat{}, {goes_on(done), block, done, next}), x});
  });
  list.add("fft", {3, 60, 2, 7}, [](Sample& s, ValueId x) {
    return s.add(Fourier{.axis = 1, .part_axis = 2, .scale = FourierScale::kRoot},
                 {x, s.integers({60})});
  });
  list.add("lstm", {5, 1, 76}, [](Sample& s, ValueId x) {
    const ValueId first = s.noise({1, 19}, -1, 1);
    return s.add(Recurrent{}, {x, s.noise({76, 19}, -0.2F, 0.2F), s.noise({76}, -1, 1),
                               s.integers({5}), first, first, s.filled({57}, 0)});
  });
}

}  // namespace lutra::self_test
