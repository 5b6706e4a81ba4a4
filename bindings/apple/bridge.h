// Conversions between Foundation's values and those of the C API.
#pragma once

#import <Lutra/Lutra.h>

#include <functional>
#include <string>

#include "bindings/apple/ownership.h"

namespace lutra::apple {

/// The string is never nil, even for a name from a file that is not UTF-8.
NSString* to_string(const char* text);
CGAffineTransform to_affine(const lutra_transform& transform);

/// Both functions return false for a failure, and then set `error` unless it is null.
bool succeeds(lutra_status status, NSError** error);
bool fail(LutraErrorCode code, const std::string& cause, NSError** error);

/// Gives `use` the options as the C API takes them. Nil means the defaults.
lutra_status with_options(LutraExecutorOptions* options,
                          const std::function<lutra_status(lutra_executor_options)>& use);

}  // namespace lutra::apple

@interface LutraBackend (Bridge)
- (lutra_backend*)handle;
@end

@interface LutraCancellation (Bridge)
/// Between these two calls, cancelling reaches the executor.
- (void)attach:(lutra_executor*)executor;
- (void)detach:(lutra_executor*)executor;
@end

@interface LutraProgram (Bridge)
- (const lutra_program*)handle;
@end

@interface LutraImage (Bridge)
- (CVPixelBufferRef)pixelBuffer;
- (BOOL)namesColorSpace;
/// The description has no planes.
- (lutra_image)unlocked;
/// Describes the pixels, which stay where they are until the matching unlock.
- (BOOL)lockForWriting:(BOOL)writes into:(lutra_image*)image error:(NSError**)error;
- (void)unlockForWriting:(BOOL)writes;
@end

@interface LutraNodePlacement (Bridge)
- (instancetype)initWithPlacement:(const lutra_node_placement*)placement;
@end

@interface LutraStepTime (Bridge)
- (instancetype)initWithStep:(const lutra_step_time*)step;
@end
