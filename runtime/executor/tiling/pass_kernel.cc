#include "runtime/executor/tiling/pass_kernel.h"

#include "runtime/executor/tiling/copies.h"
#include "runtime/executor/tiling/piece.h"

namespace lutra::tiling {

namespace {

/// Some rows of one strip of a site's image.
class RowBuffer {
 public:
  RowBuffer(const Site& site, Pair sides, size_t offset)
      : site_(&site), rows_(sides[kDown]), offset_(offset) {
    Shape shape = site.image.shape;
    std::ranges::copy(sides, &shape[site.axis]);
    view_ = TensorView::dense(site.image.dtype, shape, nullptr);
    view_.shape = site.image.shape;
  }

  /// It has the whole image's shape.
  const TensorView& view() const { return view_; }

  void start(std::byte* scratch, const Pass::Member& member) {
    view_.buffer = scratch + offset_;
    cols_ = member.wanted[kAcross];
    move_to(member.wanted[kDown].begin);
  }

  /// Keeps the rows that are `held`, and makes room for those up to `end`.
  void extend(Range held, int64_t end) {
    if (end - top_ <= rows_) return;
    const std::array axes{site_->axis, site_->axis + 1};
    const TensorView before = crop(view_, axes, {held, cols_});
    move_to(held.begin);
    copy_elements(before, crop(view_, axes, {held, cols_}));
  }

 private:
  void move_to(int64_t top) {
    top_ = top;
    view_.offset =
        -(top * view_.strides[site_->axis] + cols_.begin * view_.strides[site_->axis + 1]);
  }

  const Site* site_;
  int64_t rows_;
  size_t offset_;
  TensorView view_;
  int64_t top_ = 0;
  Range cols_;
};

class PassKernel final : public Kernel {
 public:
  PassKernel(std::span<const Site* const> sites, Strips strips, std::vector<ValueId> reads,
             bool overwrites, Operands values)
      : Kernel({.name = "tiled_pass", .strided = true, .overwrites_input = overwrites}),
        strips_(std::move(strips)),
        reads_(std::move(reads)),
        sites_(copies_of(sites)),
        pass_(addresses_of(sites_)) {
    for (size_t offset = 0; const Site& site : sites_) {
      const Pair sides = strips_.buffers[buffers_.size()];
      buffers_.emplace_back(site, sides,
                            std::exchange(offset, offset + buffer_bytes_for(site, sides)));
      pieces_.emplace_back(site, values[site.result]);
    }
    pass_.want(kDown, {0, pass_.sink().size(kDown)});
  }

  size_t scratch_bytes(const KernelCall& /*call*/) const override { return strips_.bytes(); }

  Status run(const KernelCall& call) const override {
    Piece& last = pieces_.back();
    last.result = call.outputs[0];
    last.begin();
    const int64_t width = pass_.sink().size(kAcross);
    for (int64_t left = 0; left < width; left += strips_.width) {
      LUTRA_TRY(run_strip(call, {left, std::min(left + strips_.width, width)}));
      if (call.threads->is_stopped()) return {};
    }
    return last.end(*call.threads);
  }

 private:
  static std::vector<Site> copies_of(std::span<const Site* const> sites) {
    std::vector<Site> copies;
    copies.reserve(sites.size());
    for (const Site* site : sites) copies.push_back(*site);
    return copies;
  }

  static std::vector<const Site*> addresses_of(std::span<const Site> sites) {
    std::vector<const Site*> addresses;
    addresses.reserve(sites.size());
    for (const Site& site : sites) addresses.push_back(&site);
    return addresses;
  }

  Status run_strip(const KernelCall& call, Range cols) const {
    pass_.want(kAcross, cols);
    for (size_t index = 0; index < buffers_.size(); ++index)
      buffers_[index].start(call.scratch, pass_.members()[index]);
    const int64_t height = pass_.sink().size(kDown);
    const auto area = static_cast<double>(height * pass_.sink().size(kAcross));
    Status status;
    pass_.walk(strips_.height, [&](size_t index, Range rows) {
      status = run_piece(call, index, rows);
      if (index + 1 == sites_.size()) {
        call.threads->progress.show(
            static_cast<double>(cols.begin * height + cols.size() * rows.end) / area);
      }
      // A piece that was cut short must not be read.
      return status && !call.threads->is_stopped();
    });
    return status;
  }

  Status run_piece(const KernelCall& call, size_t index, Range rows) const {
    const Pass::Member& member = pass_.members()[index];
    if (member.wanted[kAcross].empty()) return {};
    Piece& piece = pieces_[index];
    if (index + 1 < sites_.size()) {
      buffers_[index].extend(member.held, rows.end);
      piece.result = buffers_[index].view();
    }
    for (size_t read = 0; read < member.sources.size(); ++read) {
      const size_t source = member.sources[read];
      piece.reads[read] =
          source != Pass::kStored
              ? buffers_[source].view()
              : call.inputs[std::ranges::find(reads_, member.site->reads[read].value) -
                            reads_.begin()];
    }
    const Status status =
        piece.run({rows, member.wanted[kAcross]},
                  {call.scratch + strips_.buffer_bytes, strips_.scratch_bytes}, *call.threads);
    return status || index == 0
               ? status
               : in_context(member.site->step.unit->region.nodes[0]->label(), status);
  }

  Strips strips_;
  std::vector<ValueId> reads_;
  std::vector<Site> sites_;
  mutable Pass pass_;
  mutable std::vector<RowBuffer> buffers_;
  mutable std::vector<Piece> pieces_;
};

}  // namespace

std::unique_ptr<Kernel> make_pass_kernel(std::span<const Site* const> sites, Strips strips,
                                         std::vector<ValueId> reads, bool overwrites,
                                         Operands values) {
  return std::make_unique<PassKernel>(sites, std::move(strips), std::move(reads), overwrites,
                                      values);
}

}  // namespace lutra::tiling
