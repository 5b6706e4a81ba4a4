// Compiles .tflite files. Each must be refused, or give a program that loads.

#include "compiler/tflite/schema.h"
#include "tests/fuzz/compiling.h"
#include "tests/fuzz/dice.h"

namespace lutra::test {

namespace {

namespace fb = compiler::tflite::fb;

/// Changes a model's structure, where changing its bytes would mostly make it unreadable.
class TfliteMutator {
 public:
  TfliteMutator(fb::ModelT& model, Dice& dice) : model_(model), dice_(dice) {}

  void change() {
    if (model_.subgraphs.empty()) return;
    fb::SubgraphT& subgraph = *dice_.any_of(model_.subgraphs);
    if (subgraph.tensors.empty() || subgraph.operators.empty() || model_.codes.empty()) return;
    const auto tensors = static_cast<int64_t>(subgraph.tensors.size());
    fb::OperatorT& op = *dice_.any_of(subgraph.operators);
    switch (dice_.below(8)) {
      case 0:
        return change_list(dice_.one_in(4) ? op.outputs : op.inputs, tensors);
      case 1:
        return change_list(dice_.one_in(2) ? subgraph.inputs : subgraph.outputs, tensors);
      case 2:
        return change_builtin(op);
      case 3:
        return graft(subgraph, op);
      case 4:
        return make_constant(subgraph);
      default:
        return change_tensor(*dice_.any_of(subgraph.tensors));
    }
  }

 private:
  /// Most new numbers lie below `usual`, if that is not zero.
  template <class T>
  void change_list(std::vector<T>& list, int64_t usual = 0) {
    if (!list.empty() && dice_.one_in(6)) return list.pop_back();
    if (list.empty() || dice_.one_in(6)) list.push_back(1);
    T& number = dice_.any_of(list);
    number = static_cast<T>(usual > 0 && !dice_.one_in(6) ? static_cast<int64_t>(dice_.below(usual))
                                                          : dice_.number(number));
  }

  void change_builtin(fb::OperatorT& op) {
    op.code = static_cast<uint32_t>(model_.codes.size());
    model_.codes.push_back(std::make_unique<fb::OperatorCodeT>());
    model_.codes.back()->builtin = dice_.any_of(fb::EnumValuesBuiltin());
    if (dice_.one_in(2)) op.options.Reset();
  }

  /// Appends a copy of an operator, which then reads the subgraph's result.
  void graft(fb::SubgraphT& subgraph, const fb::OperatorT& op) {
    if (subgraph.outputs.empty() || op.inputs.empty()) return;
    auto copy = std::make_unique<fb::OperatorT>(op);
    copy->inputs[0] = subgraph.outputs[0];
    for (int32_t& output : copy->outputs) {
      subgraph.outputs[0] = output = static_cast<int32_t>(subgraph.tensors.size());
      subgraph.tensors.push_back(std::make_unique<fb::TensorT>(*dice_.any_of(subgraph.tensors)));
    }
    if (dice_.one_in(2)) change_builtin(*copy);
    subgraph.operators.push_back(std::move(copy));
  }

  /// Much of the importer's work is on small vectors of integers.
  void make_constant(fb::SubgraphT& subgraph) {
    const fb::TensorT& tensor = *dice_.any_of(subgraph.tensors);
    if (tensor.buffer >= model_.buffers.size()) return;
    std::vector<uint8_t>& bytes = model_.buffers[tensor.buffer]->data;
    if (bytes.size() < sizeof(int32_t)) return;
    uint8_t* word = &bytes[dice_.below(bytes.size() / sizeof(int32_t)) * sizeof(int32_t)];
    int32_t number = 0;
    std::memcpy(&number, word, sizeof number);
    number = tensor.type == fb::Type::FLOAT32 ? std::bit_cast<int32_t>(dice_.real())
                                              : static_cast<int32_t>(dice_.number(number));
    std::memcpy(word, &number, sizeof number);
  }

  void change_tensor(fb::TensorT& tensor) {
    if (tensor.sparsity && !tensor.sparsity->levels.empty() && dice_.one_in(2)) {
      return change_list(dice_.one_in(2) ? tensor.sparsity->order : tensor.sparsity->blocked_axes,
                         6);
    }
    switch (dice_.below(6)) {
      case 0:
        tensor.type = dice_.any_of(fb::EnumValuesType());
        return;
      case 1:
        tensor.buffer = static_cast<uint32_t>(dice_.below(model_.buffers.size() + 1));
        return;
      case 2:
        return change_list(tensor.open_shape);
      case 3:
        return change_quantization(tensor);
      default:
        return change_list(tensor.shape);
    }
  }

  void change_quantization(fb::TensorT& tensor) {
    if (!tensor.quantization) tensor.quantization = std::make_unique<fb::QuantizationT>();
    fb::QuantizationT& own = *tensor.quantization;
    if (own.scales.empty() || dice_.one_in(5)) own.scales.push_back(1);
    if (dice_.one_in(5)) own.axis = static_cast<int32_t>(dice_.number(own.axis));
    if (dice_.one_in(2)) return change_list(own.zeros);
    dice_.any_of(own.scales) = dice_.real();
  }

  fb::ModelT& model_;
  Dice& dice_;
};

/// The generated code trusts more than the verifier checks: that 64-bit numbers are aligned, and
/// that a union which has a type has a table.
bool can_unpack(const fb::Model& model) {
  const auto all_of = [](const auto* list, const auto& holds) {
    return list == nullptr || std::all_of(list->begin(), list->end(), holds);
  };
  const auto has_positions = [](const fb::SparseLevel* level) {
    return (level->indices_type() == fb::Positions::NONE) == (level->indices() == nullptr) &&
           (level->run_starts_type() == fb::Positions::NONE) == (level->run_starts() == nullptr);
  };
  const auto is_plain = [&](const fb::Tensor* tensor) {
    const auto* zeros =
        tensor->quantization() != nullptr ? tensor->quantization()->zeros() : nullptr;
    return (zeros == nullptr ||
            reinterpret_cast<uintptr_t>(zeros->Data()) % sizeof(int64_t) == 0) &&
           (tensor->sparsity() == nullptr || all_of(tensor->sparsity()->levels(), has_positions));
  };
  const auto has_options = [](const fb::Operator* op) {
    return (op->options_type() == fb::Options::NONE || op->options() != nullptr) &&
           (op->later_options_type() == fb::LaterOptions::NONE || op->later_options() != nullptr);
  };
  return all_of(model.subgraphs(), [&](const fb::Subgraph* subgraph) {
    return all_of(subgraph->tensors(), is_plain) && all_of(subgraph->operators(), has_options);
  });
}

}  // namespace

}  // namespace lutra::test

using namespace lutra;
using namespace lutra::test;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  compile_and_exercise(as_text(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  Dice dice(seed);
  flatbuffers::Verifier verifier(data, size);
  // Options, sparse indices and the labels' archive change only as bytes.
  if (dice.one_in(3) || !fb::VerifyModelBuffer(verifier) || !can_unpack(*fb::GetModel(data)))
    return LLVMFuzzerMutate(data, size, max_size);
  const std::unique_ptr<fb::ModelT> model = fb::UnPackModel(data);
  TfliteMutator(*model, dice).change();
  flatbuffers::FlatBufferBuilder builder;
  builder.ForceDefaults(true);
  fb::FinishModelBuffer(builder, fb::Model::Pack(builder, model.get()));
  if (builder.GetSize() > max_size) return size;
  std::copy_n(builder.GetBufferPointer(), builder.GetSize(), data);
  return builder.GetSize();
}
