#include "tests/apple/fake_pixel_buffer.h"

using lutra::test::FakePixelBuffer;

FakePixelBuffer::FakePixelBuffer(OSType pixel_format, size_t columns, size_t rows)
    : format(pixel_format), width(columns), height(rows) {
  const std::map<OSType, size_t> packed{{kCVPixelFormatType_32BGRA, 4},
                                        {kCVPixelFormatType_32RGBA, 4},
                                        {kCVPixelFormatType_64RGBALE, 8},
                                        {kCVPixelFormatType_OneComponent8, 1}};
  const size_t sample = format == kCVPixelFormatType_420YpCbCr10BiPlanarVideoRange ? 2 : 1;
  planes.push_back({rows, columns * (packed.contains(format) ? packed.at(format) : sample)});
  if (!packed.contains(format)) planes.push_back({(rows + 1) / 2, (columns + 1) / 2 * 2 * sample});
}

std::atomic<int>& FakePixelBuffer::copied_attachments() {
  static std::atomic<int> count;
  return count;
}

namespace {

FakePixelBuffer& fake(CVPixelBufferRef buffer) {
  return *reinterpret_cast<FakePixelBuffer*>(buffer);
}

std::atomic<int>& locks(CVPixelBufferRef buffer, CVPixelBufferLockFlags flags) {
  return flags == kCVPixelBufferLock_ReadOnly ? fake(buffer).read_locks : fake(buffer).write_locks;
}

/// As on a device, there is no address without a lock.
void* address(CVPixelBufferRef buffer, size_t plane) {
  return fake(buffer).read_locks + fake(buffer).write_locks > 0 ? &fake(buffer).at(plane, 0, 0)
                                                                : nullptr;
}

bool is_planar(CVPixelBufferRef buffer) { return fake(buffer).planes.size() > 1; }

}  // namespace

// NOLINTBEGIN: the names are Apple's.
#define NAME(part) const CFStringRef kCVImageBuffer##part = reinterpret_cast<CFStringRef>(#part)
NAME(YCbCrMatrixKey);
NAME(YCbCrMatrix_ITU_R_601_4);
NAME(YCbCrMatrix_ITU_R_709_2);
NAME(YCbCrMatrix_ITU_R_2020);
NAME(ColorPrimariesKey);
NAME(ColorPrimaries_ITU_R_709_2);
NAME(ColorPrimaries_SMPTE_C);
NAME(ColorPrimaries_EBU_3213);
NAME(ColorPrimaries_P3_D65);
NAME(ColorPrimaries_ITU_R_2020);
NAME(TransferFunctionKey);
NAME(TransferFunction_sRGB);
NAME(TransferFunction_UseGamma);
NAME(TransferFunction_Linear);
NAME(TransferFunction_ITU_R_709_2);
NAME(TransferFunction_ITU_R_2020);
NAME(TransferFunction_ITU_R_2100_HLG);
NAME(TransferFunction_SMPTE_ST_2084_PQ);
NAME(ChromaLocationTopFieldKey);
NAME(ChromaLocation_Center);
NAME(ChromaLocation_Left);
NAME(ChromaLocation_TopLeft);
NAME(AlphaChannelModeKey);
NAME(AlphaChannelMode_PremultipliedAlpha);

unsigned char CFEqual(CFTypeRef a, CFTypeRef b) { return a == b; }
void CFRelease(CFTypeRef) { --FakePixelBuffer::copied_attachments(); }

CFTypeRef CVBufferCopyAttachment(CVPixelBufferRef buffer, CFStringRef key, uint32_t*) {
  if (fake(buffer).attachments[key] == nullptr) return nullptr;
  ++FakePixelBuffer::copied_attachments();
  return fake(buffer).attachments[key];
}

void CVBufferSetAttachment(CVPixelBufferRef buffer, CFStringRef key, CFTypeRef value,
                           uint32_t mode) {
  if (mode == kCVAttachmentMode_ShouldPropagate)
    fake(buffer).attachments[key] = static_cast<CFStringRef>(value);
}

CVPixelBufferRef CVPixelBufferRetain(CVPixelBufferRef buffer) {
  ++fake(buffer).references;
  return buffer;
}
void CVPixelBufferRelease(CVPixelBufferRef buffer) { --fake(buffer).references; }

CVReturn CVPixelBufferLockBaseAddress(CVPixelBufferRef buffer, CVPixelBufferLockFlags flags) {
  if (fake(buffer).refuses_locks) return -6660;
  ++locks(buffer, flags);
  if (flags != kCVPixelBufferLock_ReadOnly) ++fake(buffer).times_written;
  return kCVReturnSuccess;
}
CVReturn CVPixelBufferUnlockBaseAddress(CVPixelBufferRef buffer, CVPixelBufferLockFlags flags) {
  --locks(buffer, flags);
  return kCVReturnSuccess;
}

OSType CVPixelBufferGetPixelFormatType(CVPixelBufferRef buffer) { return fake(buffer).format; }
size_t CVPixelBufferGetWidth(CVPixelBufferRef buffer) { return fake(buffer).width; }
size_t CVPixelBufferGetHeight(CVPixelBufferRef buffer) { return fake(buffer).height; }
size_t CVPixelBufferGetBytesPerRow(CVPixelBufferRef buffer) {
  return fake(buffer).planes[0].stride;
}
void* CVPixelBufferGetBaseAddress(CVPixelBufferRef buffer) {
  return is_planar(buffer) ? nullptr : address(buffer, 0);
}
size_t CVPixelBufferGetHeightOfPlane(CVPixelBufferRef buffer, size_t plane) {
  return fake(buffer).planes.at(plane).rows;
}
size_t CVPixelBufferGetBytesPerRowOfPlane(CVPixelBufferRef buffer, size_t plane) {
  return fake(buffer).planes.at(plane).stride;
}
void* CVPixelBufferGetBaseAddressOfPlane(CVPixelBufferRef buffer, size_t plane) {
  return is_planar(buffer) ? address(buffer, plane) : nullptr;
}
// NOLINTEND
