#import <CoreVideo/CoreVideo.h>
#import <Lutra/LutraTensor.h>

NS_ASSUME_NONNULL_BEGIN

/// The numbers are those of EXIF and of CGImagePropertyOrientation.
typedef NS_ENUM(uint32_t, LutraOrientation) {
  LutraOrientationUp = 1,
  LutraOrientationUpMirrored = 2,
  LutraOrientationDown = 3,
  LutraOrientationDownMirrored = 4,
  LutraOrientationLeftMirrored = 5,
  LutraOrientationRight = 6,
  LutraOrientationRightMirrored = 7,
  LutraOrientationLeft = 8,
};

/// A picture to read, or a frame to draw into. It keeps its buffer, and locks it only during a run.
/// A 32BGRA buffer that Core ML takes itself is never locked.
NS_SWIFT_SENDABLE
@interface LutraImage : NSObject <LutraInput> {
 @private
  struct LutraImageState* _state;
}

/// Takes 32BGRA, 32RGBA, 64RGBALE, 64RGBAHalf, ARGB2101010LEPacked, OneComponent8 and 16, and
/// bi-planar 4:2:0 of 8 or 10 bits. Its attachments give the matrix, colour space, chroma siting
/// and kind of alpha. A frame that names no colour space takes the picture's, and drawing attaches
/// it.
- (nullable instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer
                                 orientation:(LutraOrientation)orientation
                                       error:(NSError**)error NS_SWIFT_NAME(init(_:orientation:));

/// `crop` is in stored pixels, before the orientation. An empty one means the whole buffer.
- (nullable instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer
                                 orientation:(LutraOrientation)orientation
                                        crop:(CGRect)crop
                                       error:(NSError**)error NS_DESIGNATED_INITIALIZER
    NS_SWIFT_NAME(init(_:orientation:crop:));

/// The same pixels in a named colour space, such as srgb, display-p3 or hlg. Nil keeps the
/// buffer's. With `dithers`, drawing into 8 bits adds an ordered dither.
- (nullable instancetype)initWithImage:(LutraImage*)image
                            colorSpace:(nullable NSString*)colorSpace
                               dithers:(BOOL)dithers
                                 error:(NSError**)error NS_SWIFT_NAME(init(_:colorSpace:dithers:));
- (instancetype)init NS_UNAVAILABLE;

/// The picture's size, once it is cropped and upright.
@property(readonly) NSInteger width;
@property(readonly) NSInteger height;
/// The transform from the picture to stored pixels.
@property(readonly) CGAffineTransform toStored;

@end

NS_ASSUME_NONNULL_END
