#include "runtime/core/buffer_access.h"

#include "runtime/core/error.h"
#include "runtime/core/image.h"

namespace lutra {

Status BufferAccess::check(const Image& image) {
  const ImageBuffer& buffer = *image.buffer;
  if (image.format != buffer.format_ || image.width != buffer.width_ ||
      image.height != buffer.height_) {
    return invalid("the image's format or size is not that of its buffer");
  }
  return check_geometry(image);
}

bool BufferAccess::share_buffer(const Image& a, const Image& b) {
  if (a.buffer == nullptr || b.buffer == nullptr) return false;
  return a.buffer == b.buffer || (a.buffer->handle_ != 0 && a.buffer->handle_ == b.buffer->handle_);
}

Status BufferAccess::begin_run(ImageBuffer& buffer, const void* user, bool is_drawn) {
  const void* before = nullptr;
  if (buffer.user_.compare_exchange_strong(before, user)) {
    buffer.is_drawn_ = is_drawn;
    return {};
  }
  if (before == user) return {};
  return make_error(ErrorCode::kBusy, "another run is using an image's buffer");
}

Status BufferAccess::end_run(ImageBuffer& buffer, const void* user) {
  if (buffer.user_ != user) return {};
  buffer.planes_.reset();
  Status status = no_throw([&] { return buffer.end_run(); });
  buffer.user_ = nullptr;
  return status;
}

Result<Image> BufferAccess::map(const Image& image) {
  if (image.buffer == nullptr) return image;
  ImageBuffer& buffer = *image.buffer;
  if (!buffer.planes_) {
    const Result<ImageBuffer::Planes> planes = buffer.map(buffer.is_drawn_);
    // Any other code would put the blame on a backend that asked.
    if (!planes) return invalid("an image's buffer cannot be mapped: ", planes.error().message());
    buffer.planes_ = *planes;
  }
  MutableImage mapped = as_mutable(image);
  mapped.planes = *buffer.planes_;
  mapped.buffer = nullptr;
  LUTRA_TRY(check_image(mapped));
  return Image(mapped);
}

void* BufferAccess::native(const Image& image, std::string_view kind) {
  return image.buffer != nullptr && !image.buffer->planes_ ? image.buffer->native(kind) : nullptr;
}

Status check_frame(const Image& image) {
  return image.buffer != nullptr ? BufferAccess::check(image) : check_image(image);
}

}  // namespace lutra
