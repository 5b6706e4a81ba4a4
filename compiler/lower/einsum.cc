// Einsum, as transposes, sums and matrix products.
#include <cctype>

#include "compiler/lower/lowerings.h"
#include "compiler/words.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

/// A value with one label for each axis. An ellipsis becomes digits that count down to '0', so that
/// those of different lengths line up on the right.
struct Labelled {
  ValueId value;
  std::string labels;

  Dims axes_of(std::string_view wanted) const {
    Dims axes;
    for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
};

bool has(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

/// The `labels` that are in `others`, or with `inside` false, those that are not.
std::string filter(std::string labels, std::string_view others, bool inside) {
  std::erase_if(labels, [&](char label) { return has(others, label) != inside; });
  return labels;
}

/// `spare` is how many axes an ellipsis stands for.
std::string expand_ellipsis(std::string_view term, int64_t spare) {
  std::string labels(term);
  const size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  if (!std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    refuse("'", term, "' in the equation is not letters and at most one ellipsis");
  }
  for (int64_t axis = 0; dots != std::string::npos && axis < spare; ++axis) {
    labels.insert(dots, 1, static_cast<char>('0' + axis));
  }
  return labels;
}

/// Sums over the axes whose labels are not needed, and takes diagonals where a label repeats.
Labelled simplify(Builder& graph, Labelled x, std::string_view needed) {
  for (int64_t axis = std::ssize(x.labels) - 1; axis >= 0; --axis) {
    const auto first = static_cast<int64_t>(x.labels.find(x.labels[axis]));
    if (first == axis && has(needed, x.labels[axis])) continue;
    Formula terms(x.value);
    if (first != axis) {
      const Formula rows(positions_along(graph, x.value, first));
      terms = select(equal(rows, Formula(positions_along(graph, x.value, axis))), terms, 0);
    }
    x.value = graph.squeeze(Formula(ops::ReduceSum{{{axis}}}, {terms}).build(graph), {axis});
    x.labels.erase(axis, 1);
  }
  return x;
}

Labelled contract(Builder& graph, const Labelled& a, const Labelled& b, std::string_view needed) {
  const std::string shared = filter(a.labels, b.labels, true);
  const std::string batch = filter(shared, needed, true);
  const std::string summed = filter(shared, needed, false);
  const std::string rows = filter(a.labels, shared, false);
  const std::string cols = filter(b.labels, shared, false);
  const int64_t start = std::ssize(batch);
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    const ValueId ordered = graph.transpose(x.value, x.axes_of(batch + down + across));
    const int64_t middle = start + std::ssize(down);
    return merge_axes(graph, flatten_from(graph, ordered, middle), {start, middle});
  };
  const ValueId left = matrices(a, rows, summed);
  const ValueId right = matrices(b, summed, cols);
  const ValueId product =
      summed.empty() ? graph.add(ops::Mul{}, {left, right}) : multiply(graph, left, right);
  if (rows.size() == 1 && cols.size() == 1) return {product, batch + rows + cols};
  const ValueId shape = join(graph, {sizes_of(graph, product, axis_range(0, start)),
                                     sizes_of(graph, a.value, a.axes_of(rows)),
                                     sizes_of(graph, b.value, b.axes_of(cols))});
  return {reshape(graph, product, shape), batch + rows + cols};
}

/// The output of an equation with no arrow: the ellipsis, then the letters that occur once, sorted.
std::string implied_output(const std::string& all) {
  std::string letters = all;
  std::erase_if(letters, [&](char c) { return c <= '9' || std::ranges::count(all, c) > 1; });
  std::ranges::sort(letters);
  return "..." + letters;
}

ValueId einsum(OnnxNode& node) {
  std::string equation = OnnxNode::required("equation", node.text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<std::string_view> terms =
      split(std::string_view(equation).substr(0, arrow), ',');
  if (std::ssize(terms) != node.input_count()) {
    refuse("the equation has ", terms.size(), " terms for ", node.input_count(), " inputs");
  }
  Builder& graph = node.graph();
  std::vector<Labelled> operands;
  std::string all;
  int64_t widest = 0;
  for (const std::string_view term : terms) {
    const ValueId value = node.input(static_cast<int>(operands.size()));
    const int64_t spare = graph.rank(value) - std::ssize(expand_ellipsis(term, 0));
    const std::string labels = expand_ellipsis(term, spare);
    if (std::ssize(labels) != graph.rank(value)) {
      refuse("'", term, "' in the equation does not suit an input of rank ", graph.rank(value));
    }
    operands.push_back({value, labels});
    all += labels;
    widest = std::max(widest, spare);
  }
  const std::string output = expand_ellipsis(
      arrow == std::string::npos ? implied_output(all) : equation.substr(arrow + 2), widest);
  for (const char label : output) {
    if (has(all, label) && std::ranges::count(output, label) == 1) continue;
    refuse("the output's '", std::string(1, label), "' is repeated, or in no input");
  }

  // `all` keeps the labels of the operands that are still to come.
  all.erase(0, operands[0].labels.size());
  Labelled result = simplify(graph, operands[0], output + all);
  for (const Labelled& next : std::span(operands).subspan(1)) {
    all.erase(0, next.labels.size());
    const std::string needed = output + all;
    result = contract(graph, result, simplify(graph, next, needed + result.labels), needed);
  }
  return graph.transpose(result.value, result.axes_of(output));
}

}  // namespace

Lowerings einsum_lowerings() {
  return {
      {"Einsum", einsum, "Inputs are multiplied from the left. A summed axis does not broadcast."}};
}

}  // namespace lutra::compiler
