#include "runtime/plan/storage.h"

#include <algorithm>
#include <ranges>

#include "runtime/ops/movement.h"

namespace lutra {

namespace {

using Home = Slot::Home;

class StorageAssigner {
 public:
  StorageAssigner(const Method& method, Operands values, Steps& steps)
      : method_(method), values_(values), steps_(steps), uses_(values.size()) {
    storage_.slots.resize(values.size());
  }

  Storage run(bool has_prologue) && {
    find_uses();
    if (kHasPrologues && has_prologue) keep_invariants();
    place_given_values();
    for (const auto& step : steps_ | std::views::reverse) place_concat_inputs(*step);
    for (size_t now = 0; now < steps_.size(); ++now) {
      const Step& step = *steps_[now];
      const bool idle = try_view(step) || is_joined_in_place(step);
      if (!idle) try_overwrite_input(step, now);
      for (const ValueId output : step.region.outputs) hold(output, now);
      if (idle) steps_[now] = nullptr;
    }
    remove_idle_steps();
    return std::move(storage_);
  }

 private:
  struct Use {
    size_t last_step = 0;
    const Step* writer = nullptr;
    bool readers_take_strides = true;
    bool is_output = false;
  };

  Slot& slot(ValueId value) { return storage_.slots[value]; }

  void find_uses() {
    for (size_t now = 0; now < steps_.size(); ++now) {
      const Step& step = *steps_[now];
      for (const ValueId output : step.region.outputs) uses_[output] = {now, &step};
      for (const ValueId input : step.region.inputs) {
        uses_[input].last_step = now;
        if (!step.traits.strided) uses_[input].readers_take_strides = false;
      }
    }
    for (const MethodOutput& output : method_.outputs) {
      uses_[output.value] = {steps_.size(), uses_[output.value].writer, false, true};
    }
  }

  void keep_invariants() {
    for (Use& use : uses_) {
      if (use.writer == nullptr || !use.writer->is_invariant) continue;
      if (use.last_step < steps_.size() && !steps_[use.last_step]->is_invariant)
        use.last_step = steps_.size();
    }
  }

  void place_given_values() {
    for (ValueId value = 0; value < values_.size(); ++value) {
      const Home home = values_[value].data != nullptr ? Home::kFixed : Home::kNowhere;
      slot(value) = {home, value, Layout::dense(values_[value].shape)};
    }
    for (size_t index = 0; index < method_.inputs.size(); ++index) {
      Slot& input = slot(method_.inputs[index].value);
      if (input.home == Home::kNowhere) input = {Home::kInput, index, input.layout};
    }
    size_t frame = 0;
    for (const MethodOutput& output : method_.outputs) {
      if (values_[output.value].dtype != DType::kImage) continue;
      slot(output.value).home = Home::kFrame;
      slot(output.value).index = frame++;
    }
  }

  void give_block(ValueId value) {
    if (slot(value).home != Home::kNowhere) return;
    slot(value).home = Home::kBlock;
    slot(value).index = storage_.blocks.size();
    storage_.blocks.push_back(
        {.bytes = byte_size(values_[value].dtype, values_[value].shape), .first_step = SIZE_MAX});
  }

  /// Keeps the value's memory from now until its last reader.
  void hold(ValueId value, size_t now) {
    give_block(value);
    if (slot(value).home != Home::kBlock) return;
    Block& block = storage_.blocks[slot(value).index];
    block.first_step = std::min(block.first_step, now);
    block.last_step = std::max(block.last_step, uses_[value].last_step);
  }

  /// Puts `value` in the memory of `host`, if everyone who touches it can follow `layout`.
  bool try_share(ValueId value, ValueId host, Layout layout, bool writer_takes_strides) {
    if (layout.is_dense()) {
      layout.strides = Layout::dense(layout.shape).strides;
    } else if (!writer_takes_strides || !uses_[value].readers_take_strides ||
               std::ranges::min(layout.strides) < 1 ||
               layout.strides[layout.shape.rank() - 1] != 1) {
      return false;
    }
    give_block(host);
    slot(value) = {slot(host).home, slot(host).index, layout};
    return true;
  }

  static const ops::Concat* as_concat(const Step& step) {
    return step.op != nullptr ? step.op->as<ops::Concat>() : nullptr;
  }

  /// Calls `visit(input, the layout of its part of the output)`.
  void for_each_part(const Step& step, const ops::Concat& concat, const auto& visit) {
    int64_t start = 0;
    for (const ValueId input : step.region.inputs) {
      const Range part{start, start + values_[input].shape[concat.axis]};
      if (!part.empty())
        visit(input, slot(step.region.outputs[0]).layout.sliced(concat.axis, part));
      start = part.end;
    }
  }

  // Steps come last to first, so that an inner concatenation lands inside the outer one.
  void place_concat_inputs(const Step& step) {
    const ops::Concat* concat = as_concat(step);
    if (concat == nullptr) return;
    for_each_part(step, *concat, [&](ValueId input, const Layout& part) {
      const Step* writer = uses_[input].writer;
      if (writer == nullptr || slot(input).home != Home::kNowhere) return;
      try_share(input, step.region.outputs[0], part, writer->traits.strided);
    });
  }

  bool is_joined_in_place(const Step& step) {
    const ops::Concat* concat = as_concat(step);
    if (concat == nullptr) return false;
    const Slot& whole = slot(step.region.outputs[0]);
    bool joined = whole.home == Home::kBlock;
    for_each_part(step, *concat, [&](ValueId input, const Layout& part) {
      const Slot& actual = slot(input);
      const bool same_strides =
          actual.layout.strides == part.strides || (actual.layout.is_dense() && part.is_dense());
      joined = joined && actual.home == whole.home && actual.index == whole.index &&
               actual.layout.offset == part.offset && same_strides;
    });
    return joined;
  }

  bool try_view(const Step& step) {
    const Op* op = step.op;
    if (op == nullptr || slot(step.region.outputs[0]).home != Home::kNowhere) return false;
    const ValueId input = step.region.inputs[0];
    const ValueId output = step.region.outputs[0];
    // An output must outlast the caller's input.
    if (uses_[output].is_output && slot(input).home == Home::kInput) return false;

    const Layout& source = slot(input).layout;
    if (op->def().keeps_bytes && source.is_dense()) {
      Layout reshaped = Layout::dense(values_[output].shape);
      reshaped.offset = source.offset;
      return try_share(output, input, reshaped, true);
    }
    return op->def().view != nullptr &&
           try_share(output, input, op->view(select_values(values_, step.region.inputs), source),
                     true);
  }

  void try_overwrite_input(const Step& step, size_t now) {
    const ValueId output = step.region.outputs[0];
    if (slot(output).home != Home::kNowhere) return;
    for (const ValueId input :
         std::span(step.region.inputs).first(step.traits.overwritable_inputs)) {
      const Slot& source = slot(input);
      if (source.home != Home::kBlock || source.layout != slot(output).layout) continue;
      const Block& block = storage_.blocks[source.index];
      const auto reads_it_differently = [&](ValueId other) {
        return other != input && slot(other).home == Home::kBlock &&
               slot(other).index == source.index;
      };
      // A block larger than the value may be a concatenation that is still being filled.
      if (block.last_step == now &&
          block.bytes == byte_size(values_[output].dtype, values_[output].shape) &&
          std::ranges::none_of(step.region.inputs, reads_it_differently)) {
        slot(output) = source;
        return;
      }
    }
  }

  void remove_idle_steps() {
    // working_before[i] is the new number of the first working step at or after old step i.
    std::vector<size_t> working_before{0};
    for (const auto& step : steps_) {
      working_before.push_back(working_before.back() + (step != nullptr ? 1 : 0));
    }
    for (Block& block : storage_.blocks) {
      block.first_step = working_before[block.first_step];
      block.last_step = working_before[block.last_step];
    }
    std::erase(steps_, nullptr);
  }

  const Method& method_;
  Operands values_;
  Steps& steps_;
  std::vector<Use> uses_;
  Storage storage_;
};

}  // namespace

Storage assign_storage(const Method& method, Operands values, Steps& steps, bool has_prologue) {
  return StorageAssigner(method, values, steps).run(has_prologue);
}

}  // namespace lutra
