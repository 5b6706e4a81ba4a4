#include "tests/support/spellings.h"

#include <cmath>

#include "compiler/ir/reshaping.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"

namespace lutra::test {

using namespace ops;

namespace {

constexpr Dims kToNhwc{0, 2, 3, 1};
constexpr Dims kToNchw{0, 3, 1, 2};
constexpr float kEpsilon = 0.05F;

bool coin() { return random_between(0, 1) == 0; }

/// a * b * c, grouped either way.
ValueId product(Speller& s, ValueId a, ValueId b, ValueId c) {
  return coin() ? s.times(s.times(a, b), c) : s.times(a, s.times(b, c));
}

ValueId gelu_tanh(Speller& s, ValueId x) {
  const ValueId cube = coin() ? s.apply(Pow{}, {x, s.about(3)}) : product(s, x, s.again(x), x);
  const ValueId u =
      s.times(s.about(0.7978846F), s.plus(s.again(x), s.times(s.about(0.044715F), cube)));
  return product(s, s.again(x), s.about(0.5F), s.plus(s.about(1), s.apply(Tanh{}, {u})));
}

ValueId gelu_erf(Speller& s, ValueId x) {
  const ValueId scaled = coin() ? s.over(x, s.about(1.4142135F)) : s.times(x, s.about(0.70710677F));
  return product(s, s.plus(s.apply(Erf{}, {scaled}), s.about(1)), s.about(0.5F), s.again(x));
}

ValueId gelu_sigmoid(Speller& s, ValueId x) {
  return s.times(s.again(x), s.apply(Sigmoid{}, {s.times(x, s.about(1.702F))}));
}

ValueId silu(Speller& s, ValueId x) { return s.times(s.again(x), s.apply(Sigmoid{}, {x})); }

ValueId relu6_after_three(Speller& s, ValueId x) {
  const ValueId shifted = s.plus(x, s.about(3));
  if (coin()) return s.apply(Clamp{{}, 0, s.slips() ? 4.0F : 6.0F}, {shifted});
  return s.apply(Min{}, {s.apply(Max{}, {shifted, s.about(0)}), s.about(6)});
}

ValueId hard_sigmoid(Speller& s, ValueId x) { return s.over(relu6_after_three(s, x), s.about(6)); }

ValueId hard_swish(Speller& s, ValueId x) {
  if (coin()) return s.times(s.again(x), hard_sigmoid(s, x));
  return s.over(s.times(s.again(x), relu6_after_three(s, x)), s.about(6));
}

ValueId prelu(Speller& s, ValueId input) {
  const bool channels_last = coin();
  const ValueId x = channels_last ? s.transpose(input, kToNhwc) : input;
  const ValueId opposite = coin() ? s.times(x, s.about(-1)) : s.apply(Neg{}, {x});
  const ValueId below = s.times(s.apply(Relu{}, {opposite}), s.along(x, {channels_last ? 3 : 1}));
  const ValueId above = s.apply(Relu{}, {s.again(x)});
  const ValueId result = coin() ? s.plus(above, below) : s.minus(above, below);
  return channels_last ? s.transpose(result, kToNchw) : result;
}

ValueId leaky_relu(Speller& s, ValueId x) {
  if (coin()) return s.apply(Max{}, {s.again(x), s.times(x, s.about(0.9F))});
  return s.apply(PRelu{},
                 {x, s.unsqueeze(s.floats({0.2F, 0.2F, s.slips() ? 1 : 0.2F, 0.2F}), {1, 2})});
}

/// Up to three steps of arithmetic with constants.
ValueId with_affine(Speller& s, ValueId x, const Dims& axes) {
  for (int64_t step = random_between(1, 3); step > 0; --step) {
    const ValueId c = s.along(x, coin() ? axes : Dims{});
    const Op op = random_choice<Op>({Add{}, Sub{}, Mul{}, Div{}});
    // c / x would not stay finite.
    const bool swaps = op.as<Div>() == nullptr && coin();
    x = swaps ? s.apply(op, {c, x}) : s.apply(op, {x, c});
  }
  return x;
}

template <class Convolution>
ValueId convolution(Speller& s, ValueId x) {
  Convolution op;
  op.groups = random_choice<int64_t>({1, 2, 4});
  std::vector inputs{s.transpose(x, kToNhwc), s.weight({4, 1, 1, 4 / op.groups}, 0.5F)};
  if (coin()) inputs.push_back(s.weight({4}));
  const ValueId y = s.apply(op, inputs);
  if (coin()) return s.transpose(with_affine(s, y, {3}), kToNchw);
  return with_affine(s, s.transpose(y, kToNchw), {1});
}

ValueId linear(Speller& s, ValueId x) {
  const ValueId rows = s.transpose(x, kToNhwc);
  const ValueId y = s.apply(coin() ? Op(Linear{}) : Op(MatMul{}), {rows, s.weight({4, 4}, 0.5F)});
  return s.transpose(with_affine(s, y, {3}), kToNchw);
}

ValueId padded_convolution(Speller& s, ValueId x) {
  const int64_t before = s.slips() ? -1 : random_between(0, 2);
  const Pad pad{{2, 3}, s.slips() ? PadMode::kEdge : PadMode::kConstant};
  const ValueId padded = s.apply(pad, {x, s.integers({before, 1, 2 - before, 0}), s.about(0)});
  const Conv2d op{
      {.pad_end = {0, 1}, .padding = s.slips() ? Padding::kSameUpper : Padding::kExplicit}};
  return s.transpose(s.apply(op, {s.transpose(padded, kToNhwc), s.weight({4, 3, 3, 4}, 0.2F)}),
                     kToNchw);
}

ValueId spell_mean(Speller& s, ValueId x, Dims axes) {
  if (s.slips()) axes = {axes[0] == 1 ? 2 : 1};
  const Shape sizes = select_dims(s.shape(x), axes);
  if (coin() || !is_known(sizes)) return s.apply(ReduceMean{{axes}}, {x});
  return s.times(s.apply(ReduceSum{{axes}}, {x}),
                 s.about(1.0F / static_cast<float>(sizes.element_count())));
}

/// Every form, over `axes`, with a scale and a shift along `channels`.
ValueId norm(Speller& s, ValueId x, const Dims& axes, const Dims& channels) {
  const ValueId mean = spell_mean(s, x, axes);
  const ValueId centred = s.minus(s.again(x), mean);
  const auto square = [&](ValueId y) {
    return coin() ? s.times(y, y) : s.apply(Pow{}, {y, s.scalar(2)});
  };
  // A slip could make the variance negative, which only the first spelling rules out.
  const ValueId variance =
      coin() ? spell_mean(s, square(centred), axes)
             : s.apply(Relu{}, {s.minus(spell_mean(s, square(s.again(x)), axes), square(mean))});
  const ValueId padded = s.plus(variance, s.scalar(kEpsilon));
  const ValueId deviation =
      coin() ? s.apply(Sqrt{}, {padded}) : s.apply(Pow{}, {padded, s.about(0.5F)});
  const auto inverse = [&] {
    return coin() ? s.apply(Reciprocal{}, {deviation}) : s.over(s.about(1), deviation);
  };
  const ValueId gamma = s.along(x, channels);
  const ValueId beta = s.along(x, channels);
  switch (random_between(0, 3)) {
    case 0: {
      const ValueId k = s.times(gamma, inverse());
      return s.plus(s.times(s.again(x), k), s.minus(beta, s.times(mean, k)));
    }
    case 1:
      return s.plus(s.times(s.over(s.minus(s.again(x), mean), deviation), gamma), beta);
    case 2: {
      const ValueId k = inverse();
      const ValueId plain = s.plus(s.times(s.again(x), k), s.times(s.times(mean, k), s.about(-1)));
      return s.times(plain, gamma);
    }
    default:
      return s.times(s.plus(s.times(centred, inverse()), beta), gamma);
  }
}

ValueId instance_norm(Speller& s, ValueId x) {
  if (coin()) return norm(s, x, {2, 3}, {1});
  return s.transpose(norm(s, s.transpose(x, kToNhwc), {2, 1}, {3}), kToNchw);
}

ValueId layer_norm(Speller& s, ValueId x) {
  const Dims axes = random_choice<Dims>({{1}, {3}, {2, 3}, {1, 2, 3}});
  return norm(s, x, axes, axes);
}

ValueId reshaped(Speller& s, ValueId x, const std::vector<int64_t>& shape) {
  return s.apply(Reshape{}, {x, s.integers(shape)});
}

ValueId group_norm(Speller& s, ValueId x) {
  const ValueId groups = reshaped(s, x, {s.slips() ? 1 : 0, 2, -1});
  const ValueId image = s.transpose(s.unsqueeze(groups, {2}), kToNhwc);
  const ValueId normal = s.apply(InstanceNorm{kEpsilon}, {image, s.weight({2}), s.weight({2})});
  const ValueId back = s.squeeze(s.transpose(normal, kToNchw), {2});
  const ValueId shape = compiler::sizes_of(s, x, s.slips() ? Dims{0, 1, 3, 2} : Dims{0, 1, 2, 3});
  return with_affine(s, s.apply(Reshape{}, {back, shape}), {1});
}

ValueId attention(Speller& s, ValueId x) {
  const auto scaled = [&](ValueId y) { return coin() ? s.times(y, s.about(0.7F)) : y; };
  const ValueId keys = scaled(s.transpose(s.again(x), {0, 1, 3, 2}));
  ValueId scores = s.apply(MatMul{}, {scaled(x), keys});
  if (coin()) scores = s.over(scores, s.about(3));
  if (coin()) scores = s.plus(scores, s.along(scores, random_choice<Dims>({{3}, {2, 3}, {1, 2}})));
  ValueId weights = s.apply(Softmax{s.slips() ? 2 : 3, s.slips()}, {scores});
  if (coin()) {
    const ValueId is_nan = s.apply(Compare{{}, s.slips() ? Relation::kEqual : Relation::kNotEqual},
                                   {weights, weights});
    weights = s.apply(Select{}, {is_nan, s.about(0), weights});
  }
  return s.apply(MatMul{}, {weights, s.again(x)});
}

ValueId pixel_shuffle(Speller& s, ValueId x) {
  const int64_t height = s.shape(x)[2];
  const int64_t width = s.shape(x)[3];
  const bool planar = coin();
  const bool channel_major = coin();
  std::vector<int64_t> split =
      channel_major ? std::vector<int64_t>{1, 2, 2} : std::vector<int64_t>{2, 2, 1};
  split.insert(planar ? split.end() : split.begin(), {height, width});
  split.insert(split.begin(), -1);
  const Dims block_first = planar ? Dims{0, 3, 4, 1, 5, 2} : Dims{0, 1, 3, 2, 4, 5};
  Dims order = channel_major ? Dims{0, 1, 4, 2, 5, 3} : block_first;
  if (s.slips()) std::swap(order[random_between(1, 5)], order[random_between(1, 5)]);
  if (s.slips()) std::swap(split[random_between(1, 5)], split[random_between(1, 5)]);
  const ValueId moved =
      s.transpose(reshaped(s, planar ? x : s.transpose(x, kToNhwc), split), order);
  const ValueId large = planar ? reshaped(s, moved, {-1, 1, 2 * height, 2 * width})
                               : reshaped(s, moved, {-1, 2 * height, 2 * width, 1});
  // The negation keeps this last reshape from merging with the pattern's.
  return reshaped(s, s.apply(Neg{}, {large}), {-1, 4, height, width});
}

/// An image becomes a sequence and back, with an axis added and dropped on the way.
ValueId sequence(Speller& s, ValueId x) {
  const ValueId planes = s.transpose(s.apply(Tanh{}, {s.transpose(x, kToNhwc)}), kToNchw);
  const ValueId flat = s.unsqueeze(reshaped(s, planes, {0, 4, -1}), {random_between(0, 3)});
  const ValueId shifted = s.plus(flat, s.along(flat, {random_between(0, 3)}));
  return s.apply(Reshape{}, {shifted, compiler::shape_of(s, x)});
}

ValueId idle_moves(Speller& s, ValueId x) {
  const auto bound = [&](int64_t right, int64_t wrong) {
    return s.integers({s.slips() ? wrong : right});
  };
  const ValueId all =
      s.apply(Slice{{2}}, {x, bound(0, 1), bound(coin() ? 6 : INT64_MAX, 5), bound(1, 2)});
  const ValueId padded = s.apply(Pad{{2}}, {all, s.integers({0, s.slips() ? 1 : 0})});
  const ValueId means = s.squeeze(s.apply(ReduceMean{{{2}}}, {padded}), {2});
  return s.minus(
      x, reshaped(s, means,
                  s.slips() ? std::vector<int64_t>{0, 1, 4, 4} : std::vector<int64_t>{0, 4, 1, 4}));
}

ValueId plain_arithmetic(Speller& s, ValueId x) {
  return s.over(s.plus(s.times(x, s.about(1)), s.about(0)), s.along(x, {1}));
}

constexpr Spelling kSpellings[] = {
    {"gelu", gelu_tanh},
    {"gelu", gelu_erf},
    {"gelu", gelu_sigmoid},
    {"silu", silu},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_swish", hard_swish},
    {"prelu", prelu},
    {"leaky_relu", leaky_relu},
    {"conv2d", convolution<Conv2d>},
    {"conv_transpose2d", convolution<ConvTranspose2d>},
    {"linear", linear},
    {"conv2d", padded_convolution},
    {"instance_norm", instance_norm},
    {"layer_norm", layer_norm},
    {"instance_norm", group_norm},
    {"attention", attention},
    {"depth_to_space neg", pixel_shuffle},
    {"tanh add", sequence},
    {"reduce_mean sub", idle_moves},
    {"mul", plain_arithmetic},
};

}  // namespace

bool Speller::slips() const { return std::bernoulli_distribution(slip_chance_)(random_engine()); }

ValueId Speller::apply(const Op& op, std::vector<ValueId> inputs) {
  const bool commutes = op.as<Add>() != nullptr || op.as<Mul>() != nullptr ||
                        op.as<Min>() != nullptr || op.as<Max>() != nullptr;
  if (commutes && coin()) std::swap(inputs[0], inputs[1]);
  name_nodes(join_text("node", value_count()));
  const ValueId result = add(op, std::move(inputs));
  if (slips() && coin()) output(join_text("leak", leaks_++), result);
  return result;
}

ValueId Speller::plus(ValueId a, ValueId b) { return apply(Add{}, {a, b}); }
ValueId Speller::times(ValueId a, ValueId b) { return apply(Mul{}, {a, b}); }
ValueId Speller::over(ValueId a, ValueId b) { return apply(Div{}, {a, b}); }
ValueId Speller::minus(ValueId a, ValueId b) {
  return slips() ? apply(Sub{}, {b, a}) : apply(Sub{}, {a, b});
}

ValueId Speller::about(float number) {
  if (slips()) return unsqueeze(scalar(number), axis_range(0, random_between(1, 5)));
  // A whole number stays one, as it may be the power of a negative value.
  const float wrong = number == std::round(number) ? number + 1 : number * 1.25F;
  return scalar(slips() ? wrong : number);
}

ValueId Speller::again(ValueId x) { return slips() ? add(Tanh{}, {x}) : x; }

ValueId Speller::along(ValueId x, const Dims& axes) {
  Shape sizes = filled_dims(rank(x), 1);
  for (const int64_t axis : slips() ? Dims{random_between(0, rank(x) - 1)} : axes) {
    sizes[axis] = std::max<int64_t>(shape(x)[axis], 1);
  }
  if (slips()) sizes = join_dims({{1}, sizes});
  if (coin()) {
    const auto* first = std::ranges::find_if(sizes, [](int64_t size) { return size > 1; });
    sizes = sub_dims(sizes, first - sizes.begin(), sizes.rank());
  }
  return constant(TestTensor::uniform(sizes, 0.5F, 1.5F).operand());
}

std::span<const Spelling> all_spellings() { return kSpellings; }

}  // namespace lutra::test
