// An operator is a plain struct in this folder. This file turns any such struct into the
// type-erased form that the compiler, the loader and the executor all share.
//
// The struct must have
//   kName, kArity            its name in files, and how many inputs it takes
//   infer(inputs)            its checks and shape rule. Several outputs come as a std::array.
// and may have
//   fields(self, visit)      visit(tag, name, self.member) for each attribute. Tags and default
//                            values are part of the file format, and never change.
//   kShapeInputs             the inputs whose values, not just shapes, decide the output shape
//   kParameterInputs         the inputs, such as weights, that stay float32 in half precision
//   kHasWeight               true if it is a layer (x, weight, optional bias)
//   kReadsOnlyShapes         true if it never reads its inputs' elements
//   kCounts                  true if an output is a count that depends on the inputs' elements
//   kBroadcasts              true if all its inputs broadcast against each other
//   kTakesImage              true if an input may be an image. `infer` then checks which.
//   kMagnifies               true if it divides a picture by its deviation, and so its errors too
//   kInPlace                 true if the output may overwrite an input of the same size
//   kKeepsBytes              true if the output is the first input's bytes under a new shape
//   view(inputs, layout)     the output as a strided view of the first input
//   input_window(inputs, w)  the window of the first input that window w of the output needs
//   tile_rule(inputs, result)
//                            how it tiles; see tile_rule.h. An `input_window` implies one
//   multiply_adds(inputs, result)
//                            the products that it sums, if it is not elementwise
//   unary(), kBinary         the scalar function of an elementwise operator
//   sensitivity(inputs, position, result)
//                            how exact an input must be, given how exact the result must. Without
//                            it they are the same; see sensitivity.h
//   permute_axes(new_axis)   makes it act on a transposed input; see compiler/passes/layout.h
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/core/tensor_view.h"
#include "runtime/ops/attribute.h"
#include "runtime/ops/function.h"
#include "runtime/ops/operand.h"
#include "runtime/ops/selection.h"
#include "runtime/ops/sensitivity.h"
#include "runtime/ops/tile_rule.h"

namespace lutra {

class Op;

/// One operator's definition as data. Each `self` points to the operator's struct.
struct OpDef {
  std::string_view name;
  Arity arity;
  uint32_t output_count = 1;
  InputSet shape_inputs = 0;
  InputSet parameter_inputs = 0;
  bool reads_only_shapes = false;
  bool counts = false;
  bool broadcasts = false;
  bool takes_image = false;
  bool has_weight = false;
  bool magnifies = false;
  bool in_place = false;
  bool keeps_bytes = false;
  /// False where a selective build leaves it out.
  bool selected = true;
  std::optional<BinaryKind> binary;

  /// A copy of `source`, or if that is null, the struct with its defaults.
  void* (*create)(const void* source) = nullptr;
  void (*destroy)(void* self) = nullptr;
  Status (*infer)(const void* self, Operands inputs, std::span<Operand> outputs) = nullptr;
  // The other functions are null where the operator lacks the trait.
  void (*list_fields)(void* self, FieldList& list) = nullptr;
  Layout (*view)(const void* self, Operands inputs, const Layout& input) = nullptr;
  Window (*input_window)(const void* self, Operands inputs, const Window& output) = nullptr;
  TileRule (*tile_rule)(const void* self, Operands inputs, const Shape& result) = nullptr;
  double (*multiply_adds)(const void* self, Operands inputs, const Shape& result) = nullptr;
  UnaryFunction (*unary)(const void* self) = nullptr;
  Sensitivity (*sensitivity)(const void* self, Operands inputs, size_t position,
                             Sensitivity result) = nullptr;
  void (*permute_axes)(void* self, const Dims& new_axis) = nullptr;

  Result<Op> decode(std::span<const Attribute> attributes) const;
};

template <class T>
concept Operator = requires {
  T::kName;
  T::kArity;
};

template <Operator T>
constexpr OpDef make_op_def();

/// The definition of T. Its address identifies the operator.
template <Operator T>
inline constexpr OpDef kOpDef = make_op_def<T>();

/// Any operator with its attributes. Immutable, and cheap to copy.
class Op {
 public:
  template <Operator T>
  Op(const T& op) : Op(kOpDef<T>, &op) {}

  const OpDef& def() const { return *def_; }
  std::string_view name() const { return def_->name; }

  /// The operator's struct, or null if this is another operator.
  template <Operator T>
  const T* as() const {
    if constexpr (is_selected(T::kName)) {
      if (def_ == &kOpDef<T>) return &get<T>();
    }
    return nullptr;
  }
  /// The struct of an operator known to be a T.
  template <Operator T>
  const T& get() const {
    return *static_cast<const T*>(self_.get());
  }

  /// The attributes that differ from their defaults.
  std::vector<Attribute> attributes() const;
  std::vector<Attribute> every_attribute() const;

  /// Runs every check, and gives each output's dtype and shape.
  Result<std::vector<Operand>> infer(Operands inputs) const;

  /// How exact the input at `position` must be, if the outputs must be as exact as `result`.
  Sensitivity sensitivity(Operands inputs, size_t position, Sensitivity result) const;

  // In the next three functions, `result` is the first output's shape.
  TileRule tile_rule(Operands inputs, const Shape& result) const;
  /// Elementwise work counts as none, as is usual. An open size counts as large.
  double multiply_adds(Operands inputs, const Shape& result) const;
  /// A rough measure of a CPU's time, in multiply-adds, that includes moving the elements.
  double work(Operands inputs, const Shape& result) const;

  // Call these only where `def()` has the trait, and only with inputs that passed `infer`.
  Layout view(Operands inputs, const Layout& input) const {
    return def_->view(self_.get(), inputs, input);
  }
  Window input_window(Operands inputs, const Window& output) const {
    return def_->input_window(self_.get(), inputs, output);
  }
  UnaryFunction unary() const { return def_->unary(self_.get()); }
  Op with_permuted_axes(const Dims& new_axis) const;

 private:
  friend struct OpDef;
  Op(const OpDef& def, const void* source);
  std::vector<Field> fields() const;

  const OpDef* def_;
  std::shared_ptr<void> self_;
};

template <Operator... Ops>
bool is_any(const Op& op) {
  return ((op.as<Ops>() != nullptr) || ...);
}

namespace op_detail {

template <class T>
const T& cast(const void* self) {
  return *static_cast<const T*>(self);
}

template <class T>
constexpr void copy_constants(OpDef& def) {
  if constexpr (requires { T::kTakesImage; }) def.takes_image = T::kTakesImage;
  if constexpr (requires { T::kShapeInputs; }) def.shape_inputs = T::kShapeInputs;
  if constexpr (requires { T::kParameterInputs; }) def.parameter_inputs = T::kParameterInputs;
  if constexpr (requires { T::kHasWeight; }) def.has_weight = T::kHasWeight;
  if constexpr (requires { T::kReadsOnlyShapes; }) def.reads_only_shapes = T::kReadsOnlyShapes;
  if constexpr (requires { T::kCounts; }) {
    static_assert(std::ranges::count(kCountingOperators, T::kName) == 1);
    def.counts = T::kCounts;
  }
  if constexpr (requires { T::kBroadcasts; }) def.broadcasts = T::kBroadcasts;
  if constexpr (requires { T::kMagnifies; }) def.magnifies = T::kMagnifies;
  if constexpr (requires { T::kInPlace; }) def.in_place = T::kInPlace;
  if constexpr (requires { T::kKeepsBytes; }) def.keeps_bytes = T::kKeepsBytes;
  if constexpr (requires { T::kBinary; }) def.binary = T::kBinary;
}

}  // namespace op_detail

template <Operator T>
constexpr OpDef make_op_def() {
  using op_detail::cast;
  OpDef def;
  def.name = T::kName;
  def.arity = T::kArity;
  def.selected = is_selected(T::kName);
  def.create = [](const void* source) -> void* {
    return source != nullptr ? new T(cast<T>(source)) : new T{};
  };
  def.destroy = [](void* self) { delete static_cast<T*>(self); };
  if constexpr (requires(T& op, FieldList& list) { T::fields(op, list); }) {
    def.list_fields = [](void* self, FieldList& list) { T::fields(*static_cast<T*>(self), list); };
  }
  using Outputs = std::remove_cvref_t<decltype(*std::declval<T>().infer({}))>;
  if constexpr (!std::is_same_v<Outputs, Operand>) def.output_count = std::tuple_size_v<Outputs>;
  def.infer = [](const void* self, Operands inputs, std::span<Operand> outputs) -> Status {
    LUTRA_ASSIGN(const Outputs results, cast<T>(self).infer(inputs));
    if constexpr (std::is_same_v<Outputs, Operand>) {
      outputs[0] = results;
    } else {
      std::ranges::copy(results, outputs.begin());
    }
    return {};
  };
  op_detail::copy_constants<T>(def);
  if constexpr (requires { &T::view; }) {
    def.view = [](const void* self, Operands inputs, const Layout& input) {
      return cast<T>(self).view(inputs, input);
    };
  }
  if constexpr (requires { &T::input_window; }) {
    def.input_window = [](const void* self, Operands inputs, const Window& output) {
      return cast<T>(self).input_window(inputs, output);
    };
  }
  if constexpr (kHasTiling && requires { &T::tile_rule; }) {
    def.tile_rule = [](const void* self, Operands inputs, const Shape& result) {
      return cast<T>(self).tile_rule(inputs, result);
    };
  }
  if constexpr ((kHasTiling || kHasBackends || kHasHalves) && requires { &T::multiply_adds; }) {
    def.multiply_adds = [](const void* self, Operands inputs, const Shape& result) {
      return cast<T>(self).multiply_adds(inputs, result);
    };
  }
  if constexpr (requires { &T::unary; }) {
    def.unary = [](const void* self) { return cast<T>(self).unary(); };
  }
  if constexpr (requires { &T::sensitivity; }) {
    def.sensitivity = [](const void* self, Operands inputs, size_t position, Sensitivity result) {
      return cast<T>(self).sensitivity(inputs, position, result);
    };
  }
  if constexpr (requires { &T::permute_axes; }) {
    def.permute_axes = [](void* self, const Dims& new_axis) {
      static_cast<T*>(self)->permute_axes(new_axis);
    };
  }
  return def;
}

}  // namespace lutra
