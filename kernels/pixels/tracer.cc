#include "kernels/pixels/tracer.h"

#include <map>

#include "kernels/pixels/instructions.h"
#include "kernels/pixels/kernel.h"
#include "runtime/ops/convert.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/map_pixels.h"
#include "runtime/ops/reduce.h"

namespace lutra::kernels {

namespace {

/// The limit also bounds how deep the tracer calls itself.
constexpr size_t kMaxMembers = 128;
/// A kernel that needs more prepares a table in every call, which one pass would not repay.
constexpr size_t kMaxCallBytes = 64 << 10;

bool is_convert(const Node& node) { return &node.op.def() == &kOpDef<ops::Convert>; }

/// Planes are floats, even for a node in half precision.
DType plane_type(const Node& node, DType stored) {
  const bool means_floats = node.precision == Precision::kFloat16 || is_convert(node);
  return stored == DType::kFloat16 && means_floats ? DType::kFloat32 : stored;
}

/// The function that a reduction folds its elements with, if planes can be folded so.
std::optional<BinaryKind> fold_of(const Op& op) {
  if (is_any<ops::ReduceSum, ops::ReduceMean>(op)) return BinaryKind::kAdd;
  if (is_any<ops::ReduceMin>(op)) return BinaryKind::kMin;
  return is_any<ops::ReduceMax>(op) ? std::optional(BinaryKind::kMax) : std::nullopt;
}

Planes select_planes(const Planes& planes, const Layout& layout) {
  Planes selected;
  for (int64_t at = 0; at < layout.shape.element_count(); ++at)
    selected.push_back(planes[layout.position_of(at)]);
  return selected;
}

// NOLINTBEGIN(misc-no-recursion)
class Tracer {
 public:
  Tracer(const FusionRequest& request, std::span<const Node* const> makers)
      : request_(request), makers_(makers), isa_(request.isa) {}

  std::shared_ptr<const FusedPixels> run(const Node& root, PixelAxes axes) && {
    const bool draws = is_any<ops::WriteImage>(root.op);
    program_.axes = axes;
    if (!(draws ? trace_drawing(root) : try_root(root, axes))) return nullptr;
    // Otherwise the nodes' own kernels make no more passes than this would.
    if (sources_ + computations_ + (draws && sources_ > 0 ? 1 : 0) < 2) return nullptr;
    for (Plane& result : program_.results) result = full(result);
    // A producer stands before its readers, so the root comes last.
    std::ranges::sort(members_);
    members_.erase(std::unique(members_.begin(), members_.end()), members_.end());
    Node node{describe(root), root.name, {}, root.outputs};
    for (const Input& input : inputs_) node.inputs.push_back(input.value);
    return std::make_shared<FusedPixels>(FusedPixels{std::move(node), std::move(members_),
                                                     make_pixel_kernel(isa_, std::move(program_))});
  }

 private:
  struct Input {
    ValueId value;
    PixelAxes axes;
    /// The resize that reads it, if that enlarges it.
    const Node* enlarger = nullptr;

    friend bool operator==(const Input&, const Input&) = default;
  };

  /// A node, with its result at some axes.
  struct Site {
    const Node& node;
    std::vector<Operand> inputs;
    Operand result;
    PixelAxes axes;
    TileRule rule;

    PixelAxes axes_of(size_t input) const {
      return {rule.source_axis(input, axes.rows), rule.source_axis(input, axes.cols)};
    }
    Shape planes_of(size_t input) const { return axes_of(input).of_planes(inputs[input].shape); }
    Shape planes() const { return axes.of_planes(result.shape); }
  };

  ops::MapPixels describe(const Node& root) const {
    const Operand& result = request_.values[root.outputs[0]];
    const auto [rows, cols] = program_.axes;
    const auto sources = [&](PixelAxes own) {
      Dims all = filled_dims(result.shape.rank(), kNoAxis);
      all[program_.axes.rows] = own.rows;
      all[program_.axes.cols] = own.cols;
      return all;
    };
    TileRule rule{TileRule::Kind::kPointwise, sources({rows, cols}), rows};
    std::vector<std::vector<ops::ResizeAxis>> enlargements(inputs_.size());
    for (const auto& [value, axes, enlarger] : inputs_) {
      for (const ImageAxis axis : {kHeight, kWidth}) {
        if (enlarger == nullptr) break;
        enlargements[rule.input_sources.size()].push_back(enlarger->op.get<ops::Resize>().resolve(
            select_values(request_.values, enlarger->inputs), axis));
      }
      rule.input_sources.push_back(sources(axes));
    }
    rule.input_range = [all = std::move(enlargements)](size_t input, int direction, Range part) {
      return all[input].empty() ? part : all[input][direction].inputs_for(part);
    };
    return {result, std::move(rule)};
  }

  size_t input_for(const Input& input) {
    const size_t position = std::ranges::find(inputs_, input) - inputs_.begin();
    if (position == inputs_.size()) inputs_.push_back(input);
    return position;
  }

  Planes add(InstructionPointer instruction) {
    Planes planes;
    for (int64_t index = 0; index < instruction->planes; ++index)
      planes.push_back({instruction.get(), index});
    program_.instructions.push_back(std::move(instruction));
    return planes;
  }

  Plane full(const Plane& plane) {
    return plane.maker->is_uniform ? add(pack_planes(isa_, {plane}))[0] : plane;
  }

  Plane zip(BinaryKind kind, const Plane& a, const Plane& b) {
    return add(zip_planes(isa_, kind, b.maker->is_uniform ? full(a) : a, b))[0];
  }

  /// Null if there is no kernel. The node's own step then says why.
  std::unique_ptr<Kernel> kernel_for(const Node& node, const std::vector<Operand>& inputs) const {
    KernelResult kernel = request_.kernels.create({node.op, inputs, isa_, node.sensitivity});
    return kernel ? *std::move(kernel) : nullptr;
  }

  bool trace_drawing(const Node& root) {
    std::vector<Operand> inputs = select_values(request_.values, root.inputs);
    if (!root.op.tile_rule(inputs, request_.values[root.outputs[0]].shape).allows(0)) return false;
    inputs[0].dtype = DType::kFloat32;
    program_.drawer = kernel_for(root, inputs);
    members_.push_back(&root);
    program_.results = trace(root.inputs[0], {kHeight, kWidth}, DType::kFloat32);
    if (inputs.size() > 1) program_.alpha = input_for({root.inputs[1], {0, 1}});
    return program_.drawer != nullptr;
  }

  bool try_root(const Node& root, PixelAxes axes) {
    program_.results = try_node(root, axes);
    return !program_.results.empty();
  }

  Planes trace(ValueId value, PixelAxes axes, DType dtype) {
    const auto key = std::tuple(value, axes, dtype);
    if (const auto found = traced_.find(key); found != traced_.end()) return found->second;
    const Operand& stored = request_.values[value];
    const Node* maker = makers_[value];
    Planes planes;
    if (maker != nullptr && axes.has_both() && members_.size() < kMaxMembers &&
        plane_type(*maker, stored.dtype) == dtype) {
      planes = try_node(*maker, axes);
    }
    if (planes.empty())
      planes = add(load_planes(isa_, input_for({value, axes}), stored.shape, axes, dtype));
    return traced_[key] = planes;
  }

  Planes trace_input(const Site& site, size_t position) {
    return trace(site.node.inputs[position], site.axes_of(position), site.inputs[position].dtype);
  }

  /// Gives no planes, and changes nothing, if the node cannot join.
  Planes try_node(const Node& node, PixelAxes axes) {
    Site site{node,
              select_values(request_.values, node.inputs),
              request_.values[node.outputs[0]],
              axes,
              {}};
    for (Operand& input : site.inputs) {
      if (contains(input.shape, 0)) return {};
      input.dtype = plane_type(node, input.dtype);
    }
    site.result.dtype = plane_type(node, site.result.dtype);
    if (contains(site.result.shape, 0) || site.planes().element_count() > kMaxPlanes) return {};
    site.rule = node.op.tile_rule(site.inputs, site.result.shape);
    const bool starts = starts_pixels(node, request_.values);
    if (!site.rule.allows(axes.rows) ||
        !(starts || (keeps_pixels(node, site.rule) && has_few_planes(site))))
      return {};
    const size_t earlier = members_.size();
    members_.push_back(&node);
    Planes planes = starts ? start(site) : lower(site);
    if (planes.empty()) members_.resize(earlier);
    return planes;
  }

  static bool has_few_planes(const Site& site) {
    const OpDef& def = site.node.op.def();
    for (size_t input = 0; input < site.inputs.size(); ++input) {
      // Any other input is a table or a list of sizes, which is read whole.
      const bool has_planes =
          !site.axes_of(input).has_none() || def.broadcasts || (input == 0 && def.view != nullptr);
      if (has_planes && site.planes_of(input).element_count() > kMaxPlanes) return false;
    }
    return true;
  }

  Planes start(const Site& site) {
    const Node& node = site.node;
    if (site.result.dtype != DType::kFloat32) return {};
    ++sources_;
    if (const auto* read = node.op.as<ops::ReadImage>()) {
      return add(read_planes(isa_, input_for({node.inputs[0], {0, 1}}), read->decoding(),
                             node.sensitivity));
    }
    if constexpr (kOpDef<ops::Resize>.selected) {
      const size_t input = input_for({node.inputs[0], site.axes, &node});
      return add(enlarge_planes(isa_, input, node, site.inputs, site.result.shape));
    }
    return {};
  }

  Planes lower(const Site& site) {
    const Op& op = site.node.op;
    const OpDef& def = op.def();
    if (def.keeps_bytes || is_convert(site.node)) return trace_input(site, 0);
    if (def.view != nullptr) return rearrange(site);
    if (site.rule.joined_axis != kNoAxis) return join(site);
    const bool is_float = site.result.dtype == DType::kFloat32;
    Planes planes;
    if (is_float && fold_of(op)) {
      planes = fold(site, *fold_of(op));
    } else if (def.broadcasts ||
               (def.permute_axes != nullptr && !contains(site.rule.sources, kNoAxis))) {
      planes = map(site, is_float);
    } else if (is_any<ops::Gather>(op) && site.inputs[0].shape.rank() == 1 &&
               site.axes_of(1).has_both()) {
      planes = look_up(site);
    } else {
      planes = call(site);
    }
    if (!planes.empty()) ++computations_;
    return planes;
  }

  Planes rearrange(const Site& site) {
    const PixelAxes from = site.axes_of(0);
    Layout numbers{site.inputs[0].shape, Layout::dense(site.planes_of(0)).strides};
    for (const auto& [source, axis] :
         {std::pair(from.rows, site.axes.rows), std::pair(from.cols, site.axes.cols)}) {
      if (source == kNoAxis) continue;
      // A crop would move the pixels.
      if (numbers.shape[source] != site.result.shape[axis]) return {};
      numbers.strides[source] = 0;
    }
    Layout chosen = site.node.op.view(site.inputs, numbers);
    chosen.shape = site.planes();
    return select_planes(trace_input(site, 0), chosen);
  }

  Planes join(const Site& site) {
    const int axis = site.rule.joined_axis;
    if (axis == site.axes.rows || axis == site.axes.cols) return {};
    Planes planes(site.planes().element_count());
    Range share;
    for (size_t input = 0; input < site.inputs.size(); ++input) {
      share = {share.end, share.end + site.inputs[input].shape[axis]};
      const Layout places = Layout::dense(site.planes()).sliced(axis, share);
      int64_t at = 0;
      for (const Plane& plane : trace_input(site, input)) planes[places.position_of(at++)] = plane;
    }
    return planes;
  }

  Planes fold(const Site& site, BinaryKind kind) {
    const Planes terms = trace_input(site, 0);
    const Layout places = Layout::dense(site.planes()).broadcast_to(site.planes_of(0));
    Planes planes(site.planes().element_count());
    for (int64_t at = 0; at < std::ssize(terms); ++at) {
      Plane& total = planes[places.position_of(at)];
      total = total.maker == nullptr ? terms[at] : zip(kind, total, terms[at]);
    }
    if (!is_any<ops::ReduceMean>(site.node.op)) return planes;
    const Plane count = add(
        constant_plane(static_cast<float>(terms.size()) / static_cast<float>(planes.size())))[0];
    for (Plane& plane : planes) plane = zip(BinaryKind::kDiv, plane, count);
    return planes;
  }

  static Argument line_of(DType dtype, std::optional<Plane> plane = {}) {
    const bool is_uniform = plane && plane->maker->is_uniform;
    return {{dtype, {1}}, {kNoAxis, is_uniform ? kNoAxis : 0}, plane};
  }

  /// An elementwise operator takes one plane at a time.
  Planes map(const Site& site, bool is_float) {
    const Node& node = site.node;
    const OpDef& def = node.op.def();
    std::shared_ptr<const Kernel> kernel;
    if (!is_float || (def.unary == nullptr && !def.binary)) {
      std::vector<Operand> lines;
      lines.reserve(site.inputs.size());
      for (const Operand& input : site.inputs) lines.push_back({input.dtype, {kUnknown}});
      // Only broadcasting operators take more than one input pixel by pixel.
      if (lines.size() <= (def.broadcasts ? kMaxArguments : 1)) kernel = kernel_for(node, lines);
      if (!kernel) return {};
    }
    std::vector<Planes> inputs;
    inputs.reserve(site.inputs.size());
    for (size_t input = 0; input < site.inputs.size(); ++input) {
      inputs.push_back(
          select_planes(trace_input(site, input),
                        Layout::dense(site.planes_of(input)).broadcast_to(site.planes())));
    }
    Planes planes;
    for (size_t at = 0; at < inputs[0].size(); ++at) {
      if (!kernel) {
        planes.push_back(def.binary
                             ? zip(*def.binary, inputs[0][at], inputs[1][at])
                             : add(map_plane(isa_, node.op.unary(), full(inputs[0][at])))[0]);
        continue;
      }
      std::vector<Argument> arguments;
      arguments.reserve(inputs.size());
      for (const Planes& input : inputs)
        arguments.push_back(
            line_of(input[at].maker->dtype, def.broadcasts ? input[at] : full(input[at])));
      planes.push_back(add(
          call_kernel(isa_, node, kernel, std::move(arguments), line_of(site.result.dtype)))[0]);
    }
    return planes;
  }

  /// Whether a kernel can take the input as it is stored, in every pass.
  bool suits_call(const Site& site, size_t input, const Kernel& kernel) const {
    const Operand& stored = request_.values[site.node.inputs[input]];
    return stored.dtype == site.inputs[input].dtype &&
           (stored.data != nullptr || kernel.traits().strided ||
            byte_size(stored.dtype, stored.shape) <= kMaxCallBytes);
  }

  /// A curve, too, takes one plane at a time.
  Planes look_up(const Site& site) {
    const std::shared_ptr<const Kernel> kernel =
        kernel_for(site.node, {site.inputs[0], {site.inputs[1].dtype, {kUnknown}}});
    if (!kernel || !suits_call(site, 0, *kernel)) return {};
    const Argument table{.value = site.inputs[0], .input = input_for({site.node.inputs[0], {}})};
    Planes planes = trace_input(site, 1);
    for (Plane& plane : planes) {
      plane = add(call_kernel(isa_, site.node, kernel,
                              {table, line_of(site.inputs[1].dtype, full(plane))},
                              line_of(site.result.dtype)))[0];
    }
    return planes;
  }

  Planes call(const Site& site) {
    if (site.inputs.size() > kMaxArguments) return {};
    std::vector<Argument> arguments;
    std::vector<Operand> declared = site.inputs;
    for (size_t input = 0; input < declared.size(); ++input) {
      const PixelAxes axes = site.axes_of(input);
      if (!axes.has_both() && !axes.has_none()) return {};
      if (axes.has_both()) {
        declared[input].shape[axes.rows] = declared[input].shape[axes.cols] = kUnknown;
        declared[input].data = nullptr;
      }
      arguments.push_back(
          {{declared[input].dtype, site.inputs[input].shape, declared[input].data}, axes});
    }
    const std::shared_ptr<const Kernel> kernel = kernel_for(site.node, declared);
    const Argument result{site.result, site.axes};
    if (!kernel || scratch_for_pass(*kernel, arguments, result) > kMaxCallBytes) return {};
    for (size_t input = 0; input < arguments.size(); ++input) {
      if (arguments[input].axes.has_none() && !suits_call(site, input, *kernel)) return {};
    }
    for (size_t input = 0; input < arguments.size(); ++input) {
      if (arguments[input].axes.has_none()) {
        arguments[input].input = input_for({site.node.inputs[input], {}});
      } else {
        arguments[input].first = packed(trace_input(site, input));
      }
    }
    return add(call_kernel(isa_, site.node, kernel, std::move(arguments), result));
  }

  /// The first of the same planes, next to each other.
  Plane packed(const Planes& planes) {
    const auto is_next = [](const Plane& a, const Plane& b) {
      return a.maker == b.maker && b.index == a.index + 1;
    };
    const bool is_packed = !planes[0].maker->is_uniform &&
                           std::ranges::adjacent_find(planes, std::not_fn(is_next)) == planes.end();
    return is_packed ? planes[0] : add(pack_planes(isa_, planes))[0];
  }

  const FusionRequest& request_;
  std::span<const Node* const> makers_;
  Isa isa_;
  PixelProgram program_;
  std::vector<Input> inputs_;
  std::vector<const Node*> members_;
  std::map<std::tuple<ValueId, PixelAxes, DType>, Planes> traced_;
  /// The members that read or enlarge, and those that compute.
  int sources_ = 0;
  int computations_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool starts_pixels(const Node& node, Operands values) {
  if (const auto* read = node.op.as<ops::ReadImage>()) return !read->resizes();
  const auto* resize = node.op.as<ops::Resize>();
  const Shape& result = values[node.outputs[0]].shape;
  return resize != nullptr && result[kChannels] <= kMaxPlanes &&
         is_enlargement(*resize, select_values(values, node.inputs), result);
}

bool keeps_pixels(const Node& node, const TileRule& rule) {
  const OpDef& def = node.op.def();
  // A layer's kernel would pack its weights again for every plan.
  const bool is_pointwise =
      rule.kind == TileRule::Kind::kPointwise && !rule.input_range && def.multiply_adds == nullptr;
  return node.outputs.size() == 1 && (is_pointwise || def.view != nullptr);
}

std::shared_ptr<const FusedPixels> trace_pixels(const FusionRequest& request,
                                                std::span<const Node* const> makers,
                                                const Node& root, PixelAxes axes) {
  return Tracer(request, makers).run(root, axes);
}

}  // namespace lutra::kernels
