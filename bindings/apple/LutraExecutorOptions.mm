#include "bindings/apple/bridge.h"

@implementation LutraExecutorOptions

@synthesize method = _method;
@synthesize backends = _backends;
@synthesize threads = _threads;
@synthesize memoryBudget = _memoryBudget;
@synthesize approximateStatistics = _approximateStatistics;
@synthesize arena = _arena;
@synthesize progressObserver = _progressObserver;
@synthesize fp16 = _fp16;
@synthesize strict = _strict;
@synthesize checked = _checked;

- (void)dealloc {
  LUTRA_RELEASE(_method);
  LUTRA_RELEASE(_backends);
  LUTRA_RELEASE(_arena);
  LUTRA_RELEASE(_progressObserver);
  LUTRA_SUPER_DEALLOC;
}

@end
