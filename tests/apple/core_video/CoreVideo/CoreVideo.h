// What Lutra uses of Core Video, Core Foundation and Core Graphics, from Apple's documentation.
#pragma once

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN: the names are Apple's.
extern "C" {

typedef uint32_t OSType;
typedef const void* CFTypeRef;
typedef const struct __CFString* CFStringRef;
typedef const struct __CFDictionary* CFDictionaryRef;
typedef const struct __CFAllocator* CFAllocatorRef;
unsigned char CFEqual(CFTypeRef, CFTypeRef);
void CFRelease(CFTypeRef);

struct CGPoint {
  double x, y;
};
struct CGSize {
  double width, height;
};
struct CGRect {
  CGPoint origin;
  CGSize size;
};
struct CGAffineTransform {
  double a, b, c, d, tx, ty;
};

enum : OSType {
  kCVPixelFormatType_32BGRA = 0x42475241,
  kCVPixelFormatType_32RGBA = 0x52474241,
  kCVPixelFormatType_OneComponent8 = 0x4C303038,
  kCVPixelFormatType_OneComponent16Half = 0x4C303068,
  kCVPixelFormatType_420YpCbCr8BiPlanarFullRange = 0x34323066,
  kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange = 0x34323076,
  kCVPixelFormatType_420YpCbCr10BiPlanarFullRange = 0x78663230,
  kCVPixelFormatType_420YpCbCr10BiPlanarVideoRange = 0x78343230,
  kCVPixelFormatType_OneComponent16 = 0x4C303136,
  kCVPixelFormatType_64RGBALE = 0x6C363472,
  kCVPixelFormatType_64RGBAHalf = 0x52476841,
  kCVPixelFormatType_ARGB2101010LEPacked = 0x6C313072,
};

typedef int32_t CVReturn;
enum : CVReturn { kCVReturnSuccess = 0 };
typedef uint64_t CVPixelBufferLockFlags;
enum : CVPixelBufferLockFlags { kCVPixelBufferLock_ReadOnly = 1 };

extern const CFStringRef kCVImageBufferYCbCrMatrixKey;
extern const CFStringRef kCVImageBufferYCbCrMatrix_ITU_R_601_4;
extern const CFStringRef kCVImageBufferYCbCrMatrix_ITU_R_709_2;
extern const CFStringRef kCVImageBufferYCbCrMatrix_ITU_R_2020;
extern const CFStringRef kCVImageBufferColorPrimariesKey;
extern const CFStringRef kCVImageBufferColorPrimaries_ITU_R_709_2;
extern const CFStringRef kCVImageBufferColorPrimaries_SMPTE_C;
extern const CFStringRef kCVImageBufferColorPrimaries_EBU_3213;
extern const CFStringRef kCVImageBufferColorPrimaries_P3_D65;
extern const CFStringRef kCVImageBufferColorPrimaries_ITU_R_2020;
extern const CFStringRef kCVImageBufferTransferFunctionKey;
extern const CFStringRef kCVImageBufferTransferFunction_sRGB;
extern const CFStringRef kCVImageBufferTransferFunction_UseGamma;
extern const CFStringRef kCVImageBufferTransferFunction_Linear;
extern const CFStringRef kCVImageBufferTransferFunction_ITU_R_709_2;
extern const CFStringRef kCVImageBufferTransferFunction_ITU_R_2020;
extern const CFStringRef kCVImageBufferTransferFunction_ITU_R_2100_HLG;
extern const CFStringRef kCVImageBufferTransferFunction_SMPTE_ST_2084_PQ;
extern const CFStringRef kCVImageBufferChromaLocationTopFieldKey;
extern const CFStringRef kCVImageBufferChromaLocation_Center;
extern const CFStringRef kCVImageBufferChromaLocation_Left;
extern const CFStringRef kCVImageBufferChromaLocation_TopLeft;
extern const CFStringRef kCVImageBufferAlphaChannelModeKey;
extern const CFStringRef kCVImageBufferAlphaChannelMode_PremultipliedAlpha;
extern const CFStringRef kCVPixelBufferIOSurfacePropertiesKey;

typedef struct __CVBuffer* CVPixelBufferRef;
CFTypeRef CVBufferCopyAttachment(CVPixelBufferRef, CFStringRef key, uint32_t* mode);
enum : uint32_t { kCVAttachmentMode_ShouldPropagate = 1 };
void CVBufferSetAttachment(CVPixelBufferRef, CFStringRef key, CFTypeRef value, uint32_t mode);
CVReturn CVPixelBufferCreate(CFAllocatorRef, size_t width, size_t height, OSType format,
                             CFDictionaryRef attributes, CVPixelBufferRef* created);
CVPixelBufferRef CVPixelBufferRetain(CVPixelBufferRef);
void CVPixelBufferRelease(CVPixelBufferRef);
CVReturn CVPixelBufferLockBaseAddress(CVPixelBufferRef, CVPixelBufferLockFlags);
CVReturn CVPixelBufferUnlockBaseAddress(CVPixelBufferRef, CVPixelBufferLockFlags);
OSType CVPixelBufferGetPixelFormatType(CVPixelBufferRef);
size_t CVPixelBufferGetWidth(CVPixelBufferRef);
size_t CVPixelBufferGetHeight(CVPixelBufferRef);
size_t CVPixelBufferGetBytesPerRow(CVPixelBufferRef);
void* CVPixelBufferGetBaseAddress(CVPixelBufferRef);
size_t CVPixelBufferGetHeightOfPlane(CVPixelBufferRef, size_t plane);
size_t CVPixelBufferGetBytesPerRowOfPlane(CVPixelBufferRef, size_t plane);
void* CVPixelBufferGetBaseAddressOfPlane(CVPixelBufferRef, size_t plane);
}
// NOLINTEND
