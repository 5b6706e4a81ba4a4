#include "bindings/apple/bridge.h"

@implementation LutraTensor

@synthesize data = _data;
@synthesize dataType = _dataType;
@synthesize shape = _shape;

- (instancetype)initWithData:(NSData*)data
                    dataType:(LutraDataType)dataType
                       shape:(NSArray<NSNumber*>*)shape {
  self = [super init];
  if (self == nil) return nil;
  _data = LUTRA_RETAINED(data);
  _dataType = dataType;
  _shape = [shape copy];
  return self;
}

- (void)dealloc {
  LUTRA_RELEASE(_data);
  LUTRA_RELEASE(_shape);
  LUTRA_SUPER_DEALLOC;
}

@end
