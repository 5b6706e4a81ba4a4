#include <atomic>
#include <span>

#include "bindings/apple/arguments.h"

using lutra::apple::Arguments;
using lutra::apple::succeeds;
using lutra::apple::with_options;

struct LutraExecutorState {
  /// The program and the arena own memory that the executor uses in place.
  LutraProgram* program;
  NSMutableData* arena;
  id<LutraProgressObserver> observer;
  lutra_executor* handle = nullptr;
  std::atomic<bool> is_busy{false};
  /// It is set only during a run, whose caller holds it.
  LutraCancellation* cancellation = nil;
};

namespace {

/// A try-lock on the executor, held until its results have been copied too.
class TryLock {
 public:
  TryLock(LutraExecutorState& state, NSError** error)
      : state_(state), is_taken_(!state.is_busy.exchange(true)) {
    if (!is_taken_)
      lutra::apple::fail(LutraErrorBusy, "the executor is busy on another thread", error);
  }
  TryLock(const TryLock&) = delete;
  TryLock& operator=(const TryLock&) = delete;
  ~TryLock() {
    if (is_taken_) state_.is_busy = false;
  }

  explicit operator bool() const { return is_taken_; }

 private:
  LutraExecutorState& state_;
  bool is_taken_;
};

NSArray<LutraTensor*>* copy_outputs(std::span<const lutra_tensor> outputs, bool with_data) {
  NSMutableArray<LutraTensor*>* tensors = [NSMutableArray array];
  for (const lutra_tensor& output : outputs) {
    NSMutableArray<NSNumber*>* shape = [NSMutableArray array];
    for (const int64_t size : std::span(output.shape, output.rank))
      [shape addObject:[NSNumber numberWithLongLong:size]];
    NSData* data = with_data && output.dtype != LUTRA_IMAGE
                       ? [NSData dataWithBytes:output.data length:output.bytes]
                       : nil;
    [tensors addObject:LUTRA_AUTORELEASED([[LutraTensor alloc]
                           initWithData:data
                               dataType:static_cast<LutraDataType>(output.dtype)
                                  shape:shape])];
  }
  return tensors;
}

}  // namespace

@implementation LutraExecutor

- (instancetype)initWithProgram:(LutraProgram*)program
                        options:(LutraExecutorOptions*)options
                          error:(NSError**)error {
  self = [super init];
  if (self == nil) return nil;
  auto* state = new LutraExecutorState{LUTRA_RETAINED(program), LUTRA_RETAINED([options arena]),
                                       LUTRA_RETAINED([options progressObserver])};
  _state = state;
  const auto create = [&](lutra_executor_options described) {
    described.arena = [state->arena mutableBytes];
    described.arena_bytes = [state->arena length];
    described.progress_context = state;
    described.on_progress = [](void* context, float done) {
      const auto& running = *static_cast<LutraExecutorState*>(context);
      // A run forgets a cancellation that came just before it began.
      if ([running.cancellation isCancelled]) lutra_executor_cancel(running.handle);
      [running.observer runDidProgress:done];
    };
    return lutra_executor_create([program handle], &described, &state -> handle);
  };
  if (succeeds(with_options(options, create), error)) return self;
  LUTRA_RELEASE(self);
  return nil;
}

- (void)dealloc {
  if (_state != nullptr) {
    lutra_executor_free(_state->handle);
    LUTRA_RELEASE(_state->program);
    LUTRA_RELEASE(_state->arena);
    LUTRA_RELEASE(_state->observer);
    delete _state;
  }
  LUTRA_SUPER_DEALLOC;
}

- (NSArray<LutraTensor*>*)runWithInputs:(NSArray<id<LutraInput>>*)inputs error:(NSError**)error {
  return [self runWithInputs:inputs frames:[NSArray array] error:error];
}

- (NSArray<LutraTensor*>*)runWithInputs:(NSArray<id<LutraInput>>*)inputs
                                 frames:(NSArray<LutraImage*>*)frames
                                  error:(NSError**)error {
  return [self runWithInputs:inputs frames:frames cancellation:nil error:error];
}

- (NSArray<LutraTensor*>*)runWithInputs:(NSArray<id<LutraInput>>*)inputs
                                 frames:(NSArray<LutraImage*>*)frames
                           cancellation:(LutraCancellation*)cancellation
                                  error:(NSError**)error {
  if ([cancellation isCancelled]) {
    lutra::apple::fail(LutraErrorCancelled, "the run was cancelled", error);
    return nil;
  }
  const TryLock lock(*_state, error);
  Arguments given;
  if (!lock || !given.read(inputs, frames, error)) return nil;
  const lutra_tensor* outputs = nullptr;
  size_t count = 0;
  _state->cancellation = cancellation;
  [cancellation attach:_state->handle];
  const lutra_status status =
      lutra_executor_run(_state->handle, given.inputs.data(), given.inputs.size(),
                         given.frames.data(), given.frames.size(), &outputs, &count);
  [cancellation detach:_state->handle];
  _state->cancellation = nil;
  return succeeds(status, error) ? copy_outputs({outputs, count}, true) : nil;
}

- (NSArray<LutraTensor*>*)prepareWithInputs:(NSArray<id<LutraInput>>*)inputs
                                      error:(NSError**)error {
  const TryLock lock(*_state, error);
  Arguments given;
  if (!lock || !given.read(inputs, nil, error)) return nil;
  const lutra_tensor* outputs = nullptr;
  size_t count = 0;
  const lutra_status status = lutra_executor_prepare(_state->handle, given.inputs.data(),
                                                     given.inputs.size(), &outputs, &count);
  return succeeds(status, error) ? copy_outputs({outputs, count}, false) : nil;
}

- (NSArray<LutraStepTime*>*)profileWithInputs:(NSArray<id<LutraInput>>*)inputs
                                       frames:(NSArray<LutraImage*>*)frames
                                        error:(NSError**)error {
  const TryLock lock(*_state, error);
  Arguments given;
  if (!lock || !given.read(inputs, frames, error)) return nil;
  const lutra_step_time* steps = nullptr;
  size_t count = 0;
  const lutra_status status =
      lutra_executor_profile(_state->handle, given.inputs.data(), given.inputs.size(),
                             given.frames.data(), given.frames.size(), &steps, &count);
  if (!succeeds(status, error)) return nil;
  NSMutableArray<LutraStepTime*>* times = [NSMutableArray array];
  for (const lutra_step_time& step : std::span(steps, count)) {
    [times addObject:LUTRA_AUTORELEASED([[LutraStepTime alloc] initWithStep:&step])];
  }
  return times;
}

- (NSArray<LutraNodePlacement*>*)placementWithError:(NSError**)error {
  const TryLock lock(*_state, error);
  const lutra_node_placement* nodes = nullptr;
  size_t count = 0;
  if (!lock || !succeeds(lutra_executor_placement(_state->handle, &nodes, &count), error))
    return nil;
  NSMutableArray<LutraNodePlacement*>* places = [NSMutableArray array];
  for (const lutra_node_placement& node : std::span(nodes, count)) {
    [places addObject:LUTRA_AUTORELEASED([[LutraNodePlacement alloc] initWithPlacement:&node])];
  }
  return places;
}

- (CGAffineTransform)toPictureOfInput:(NSUInteger)input error:(NSError**)error {
  const TryLock lock(*_state, error);
  lutra_transform transform{};
  if (lock) succeeds(lutra_executor_to_picture(_state->handle, input, &transform), error);
  return lutra::apple::to_affine(transform);
}

- (LutraMemoryUse)memoryUseWithError:(NSError**)error {
  const TryLock lock(*_state, error);
  lutra_memory_use use{};
  if (lock) succeeds(lutra_executor_memory_use(_state->handle, &use), error);
  return {use.arena_bytes, use.working_bytes, use.work};
}

- (BOOL)releaseMemoryWithError:(NSError**)error {
  const TryLock lock(*_state, error);
  return lock && succeeds(lutra_executor_release_memory(_state->handle), error) ? YES : NO;
}

- (BOOL)resetStateWithError:(NSError**)error {
  const TryLock lock(*_state, error);
  return lock && succeeds(lutra_executor_reset_state(_state->handle), error) ? YES : NO;
}

- (void)cancel {
  lutra_executor_cancel(_state->handle);
}

- (NSInteger)threads {
  return lutra_executor_threads(_state->handle);
}

+ (NSString*)benchmarkProgram:(LutraProgram*)program
                      options:(LutraExecutorOptions*)options
                       inputs:(NSArray<id<LutraInput>>*)inputs
                      seconds:(NSTimeInterval)seconds
                         json:(BOOL)json
                        error:(NSError**)error {
  Arguments given;
  if (!given.read(inputs, nil, error)) return nil;
  const lutra_benchmark_options work{sizeof work, given.inputs.data(), given.inputs.size(), seconds,
                                     0,           json != NO};
  char* text = nullptr;
  const auto measure = [&](const lutra_executor_options& described) {
    return lutra_benchmark([program handle], &described, &work, &text);
  };
  if (!succeeds(with_options(options, measure), error)) return nil;
  NSString* report = lutra::apple::to_string(text);
  lutra_text_free(text);
  return report;
}

@end
