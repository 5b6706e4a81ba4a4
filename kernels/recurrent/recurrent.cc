// LSTM, GRU and plain recurrent layers. Each step reads all the weights, so their speed is that of
// the cache that holds those.
#include "runtime/ops/recurrent.h"

#include "kernels/common/pieces.h"
#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/families.h"
#include "kernels/recurrent/microkernels.h"

namespace lutra::kernels {

namespace {

using ops::Recurrent;

class RecurrentCall {
 public:
  RecurrentCall(const RecurrentMicrokernels& microkernels, const Recurrent& op,
                const KernelCall& call)
      : microkernels_(microkernels),
        op_(op),
        call_(call),
        sequences_(call.outputs[0].shape[1]),
        units_(call.outputs[0].shape[2]),
        rows_(op.gates() * units_) {
    ScratchLayout layout(call);
    sums_ = layout.shared<float>(sequences_ * rows_);
    reset_states_ = layout.shared<float>(sequences_ * units_);
    scratch_bytes_ = layout.bytes();
  }

  size_t scratch_bytes() const { return scratch_bytes_; }

  Status run() const {
    const TensorView& history = call_.outputs[0];
    int64_t longest = 0;
    for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
      LUTRA_TRY(expect_between("a sequence's length", length_of(sequence), 0, history.shape[0]));
      longest = std::max(longest, length_of(sequence));
      for (int64_t step = length_of(sequence); step < history.shape[0]; ++step)
        std::fill_n(&history.at<float>({step, sequence, 0}), units_, 0.0F);
    }
    std::copy_n(call_.inputs[Recurrent::kState].data<float>(), sequences_ * units_, states());
    std::copy_n(call_.inputs[Recurrent::kMemory].data<float>(), sequences_ * units_,
                call_.outputs[2].data<float>());
    for (int64_t step = 0; step < longest && !call_.threads->is_stopped(); ++step) advance(step);
    return {};
  }

 private:
  float* states() const { return call_.outputs[1].data<float>(); }

  int64_t length_of(int64_t sequence) const {
    const TensorView& lengths = call_.inputs[Recurrent::kLengths];
    return index_at({lengths.dtype, lengths.shape, lengths.address(lengths.offset)}, sequence);
  }

  /// Each thread keeps to its own rows. Every other step takes them backwards, and so starts with
  /// those that the cache still has.
  void multiply(Range rows, const float* states, int64_t step) const {
    constexpr int64_t kLeastShare = 1 << 15;
    const Pieces shares = Pieces::about(
        std::min<int64_t>(call_.threads->size(), rows.size() * units_ * sequences_ / kLeastShare),
        rows, 4);
    call_.threads->parallel_for(shares.count(), [&](int64_t share, int /*worker*/) {
      const Pieces blocks(shares[share], round_up(ceil_div(kElementsPerTask, units_), 4));
      for (int64_t turn = 0; turn < blocks.count(); ++turn) {
        const Range block = blocks[step % 2 == 0 ? turn : blocks.count() - 1 - turn];
        microkernels_.multiply(
            {call_.inputs[Recurrent::kWeight].data<float>() + block.begin * units_,
             call_.inputs[Recurrent::kBias].data<float>() + block.begin, block.size(), units_,
             states, sequences_, sums_[0] + block.begin, rows_});
      }
    });
  }

  /// Calls `body(sequence, its step)` for the sequences that have not ended.
  void for_each_sequence(int64_t step, const auto& body) const {
    for (int64_t sequence = 0; sequence < sequences_; ++sequence) {
      const int64_t length = length_of(sequence);
      if (step >= length) continue;
      const int64_t at = (op_.reverse ? length - 1 - step : step) * sequences_ + sequence;
      body(sequence,
           CellStep{call_.inputs[Recurrent::kSteps].data<float>() + at * rows_,
                    sums_[0] + sequence * rows_, call_.inputs[Recurrent::kPeepholes].data<float>(),
                    units_, op_.clip, states() + sequence * units_,
                    call_.outputs[2].data<float>() + sequence * units_,
                    call_.outputs[0].data<float>() + at * units_});
    }
  }

  void advance(int64_t step) const {
    const bool resets_first = op_.cell == ops::Cell::kGru;
    multiply({0, resets_first ? 2 * units_ : rows_}, states(), step);
    if (resets_first) {
      for_each_sequence(step, [&](int64_t sequence, CellStep cell) {
        cell.output = reset_states_[0] + sequence * units_;
        microkernels_.reset(cell);
      });
      multiply({2 * units_, rows_}, reset_states_[0], step);
    }
    for_each_sequence(step, [&](int64_t sequence, const CellStep& cell) {
      microkernels_.cells[static_cast<int>(op_.cell)](cell);
      std::copy_n(cell.output, units_, states() + sequence * units_);
    });
  }

  const RecurrentMicrokernels& microkernels_;
  const Recurrent& op_;
  const KernelCall& call_;
  int64_t sequences_;
  int64_t units_;
  int64_t rows_;
  ScratchArray<float> sums_;
  ScratchArray<float> reset_states_;
  size_t scratch_bytes_ = 0;
};

class RecurrentKernel final : public Kernel {
 public:
  explicit RecurrentKernel(const KernelRequest& request)
      : Kernel({.name = "recurrent"}),
        microkernels_(recurrent_microkernels(request.isa)),
        op_(request.op.get<Recurrent>()) {}

  size_t scratch_bytes(const KernelCall& call) const override {
    return RecurrentCall(microkernels_, op_, call).scratch_bytes();
  }
  Status run(const KernelCall& call) const override {
    return RecurrentCall(microkernels_, op_, call).run();
  }

 private:
  const RecurrentMicrokernels& microkernels_;
  Recurrent op_;
};

}  // namespace

void add_recurrent_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<Recurrent>, construct<RecurrentKernel>);
}

}  // namespace lutra::kernels
