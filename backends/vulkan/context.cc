#include "backends/vulkan/context.h"

namespace lutra::vulkan {

Place ShaderContext::input(size_t position) const {
  if (position >= inputs.size()) return {};
  const bool is_cut = position < tile.places.size() && tile.places[position].exists();
  return is_cut ? tile.places[position] : list.place_of(node.inputs[position]);
}

std::vector<Strided> ShaderContext::spread_inputs() const {
  std::vector<Strided> spread;
  spread.reserve(inputs.size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    spread.push_back({input(position), whole(position).layout.broadcast_to(shape)});
  }
  return spread;
}

SlidingGeometry Tile::cut(const SlidingGeometry& whole) const {
  const auto cut_axis = [&](SlidingAxis axis, ImageAxis along) {
    const Range held = source.along(along);
    const Range outputs = result.along(along);
    axis.pad_begin += held.begin - outputs.begin * axis.stride;
    axis.pad_end += axis.input - held.end;
    axis.input = held.size();
    axis.output = outputs.size();
    return axis;
  };
  return {cut_axis(whole.rows, kHeight), cut_axis(whole.cols, kWidth)};
}

void ShaderContext::launch_with_bytes(const Launch& what,
                                      std::span<const std::byte> parameters) const {
  const auto& [place, residual, slopes, activation] = what.target;
  int function = activation ? static_cast<int>(activation->kind) : kNoFunction;
  if (slopes.exists()) function = kChannelSlopes;
  Dispatch dispatch{
      .variant = {what.shader, {function, residual.exists() ? 1 : 0, what.is_aligned ? 1 : 0}},
      .bindings = {place, {}, {}, residual, slopes},
      .cube = what.cube,
      .head = {0, what.threads, what.flag, activation ? activation->alpha : 0,
               activation ? activation->beta : 0},
      .thread_work = what.thread_work};
  std::ranges::copy(what.buffers, dispatch.bindings.begin() + 1);
  std::ranges::copy(what.texels, dispatch.bindings.begin() + kStorageBindings + 1);
  std::ranges::transform(what.settings, dispatch.variant.constants.begin() + kFirstSetting,
                         &Setting::value);
  std::ranges::copy(parameters, dispatch.parameters.begin());
  list.add(dispatch, what.is_aligned);
}

Status check_loop(int64_t turns) {
  // Mesa's software drivers stop a thread's loops after 65535 turns in all.
  constexpr int64_t kMaxTurns = 16384;
  if (turns <= kMaxTurns) return {};
  return unsupported("a thread would loop ", turns, " times, and the most is ", kMaxTurns);
}

}  // namespace lutra::vulkan
