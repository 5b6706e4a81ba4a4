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

/// Takes 32BGRA, 32RGBA, OneComponent8, and 8-bit bi-planar 4:2:0 of either range. YUV is BT.601
/// unless the buffer says BT.709. Drawing into it attaches that matrix.
- (nullable instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer
                                 orientation:(LutraOrientation)orientation
                                       error:(NSError**)error NS_SWIFT_NAME(init(_:orientation:));

/// `crop` is in stored pixels, before the orientation. An empty one means the whole buffer.
- (nullable instancetype)initWithPixelBuffer:(CVPixelBufferRef)pixelBuffer
                                 orientation:(LutraOrientation)orientation
                                        crop:(CGRect)crop
                                       error:(NSError**)error NS_DESIGNATED_INITIALIZER
    NS_SWIFT_NAME(init(_:orientation:crop:));
- (instancetype)init NS_UNAVAILABLE;

/// The picture's size, once it is cropped and upright.
@property(readonly) NSInteger width;
@property(readonly) NSInteger height;
/// The transform from the picture to stored pixels.
@property(readonly) CGAffineTransform toStored;

@end

NS_ASSUME_NONNULL_END
