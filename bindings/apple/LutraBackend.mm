#include "bindings/apple/bridge.h"

@implementation LutraBackend

- (instancetype)initWithHandle:(lutra_backend*)handle {
  self = [super init];
  if (self != nil) _handle = handle;
  return self;
}

+ (LutraBackend*)coreML {
  return [self coreMLWithCacheURL:nil cacheBytes:0];
}

+ (LutraBackend*)coreMLWithCacheURL:(NSURL*)cacheURL cacheBytes:(uint64_t)cacheBytes {
  lutra_backend* handle = lutra_coreml_backend([[cacheURL path] UTF8String], cacheBytes);
  return LUTRA_AUTORELEASED([[LutraBackend alloc] initWithHandle:handle]);
}

- (lutra_backend*)handle {
  return _handle;
}

- (void)dealloc {
  lutra_backend_free(_handle);
  LUTRA_SUPER_DEALLOC;
}

@end
