#include "bindings/apple/bridge.h"

using lutra::apple::to_string;

@implementation LutraNodePlacement

@synthesize op = _op;
@synthesize node = _node;
@synthesize backend = _backend;
@synthesize reason = _reason;
@synthesize settled = _settled;

- (instancetype)initWithPlacement:(const lutra_node_placement*)placement {
  self = [super init];
  if (self == nil) return nil;
  _op = [to_string(placement->op) copy];
  _node = [to_string(placement->node) copy];
  _backend = [to_string(placement->backend) copy];
  _reason = [to_string(placement->reason) copy];
  _settled = placement->settled ? YES : NO;
  return self;
}

- (void)dealloc {
  LUTRA_RELEASE(_op);
  LUTRA_RELEASE(_node);
  LUTRA_RELEASE(_backend);
  LUTRA_RELEASE(_reason);
  LUTRA_SUPER_DEALLOC;
}

@end

@implementation LutraStepTime

@synthesize ops = _ops;
@synthesize node = _node;
@synthesize kernel = _kernel;
@synthesize milliseconds = _milliseconds;

- (instancetype)initWithStep:(const lutra_step_time*)step {
  self = [super init];
  if (self == nil) return nil;
  _ops = [to_string(step->ops) copy];
  _node = [to_string(step->node) copy];
  _kernel = [to_string(step->kernel) copy];
  _milliseconds = step->milliseconds;
  return self;
}

- (void)dealloc {
  LUTRA_RELEASE(_ops);
  LUTRA_RELEASE(_node);
  LUTRA_RELEASE(_kernel);
  LUTRA_SUPER_DEALLOC;
}

@end
