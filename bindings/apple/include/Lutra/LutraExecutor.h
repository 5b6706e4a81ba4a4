#import <Lutra/LutraBackend.h>
#import <Lutra/LutraCancellation.h>
#import <Lutra/LutraImage.h>
#import <Lutra/LutraProgram.h>
#import <Lutra/LutraReports.h>

NS_ASSUME_NONNULL_BEGIN

@protocol LutraProgressObserver <NSObject>
/// The running thread calls this with a fraction that rises to 1. The observer may cancel.
- (void)runDidProgress:(float)done NS_SWIFT_NAME(runDidProgress(_:));
@end

typedef struct LutraMemoryUse {
  /// Outputs, other tensors and scratch.
  NSUInteger arenaBytes;
  /// The arena less the outputs, which is what a budget counts.
  NSUInteger workingBytes;
  /// The estimated arithmetic, relative to a run with no tiles.
  float work;
} LutraMemoryUse;

@interface LutraExecutorOptions : NSObject {
 @private
  NSString* _method;
  NSArray<LutraBackend*>* _backends;
  NSInteger _threads;
  NSUInteger _memoryBudget;
  NSMutableData* _arena;
  id<LutraProgressObserver> _progressObserver;
  BOOL _fp16;
  BOOL _strict;
  BOOL _checked;
  BOOL _economy;
}

/// The method to run, which is the first by default.
@property(copy, nullable) NSString* method;
/// The backends to try, best first. Nodes that they decline run on the CPU.
@property(copy, nullable) NSArray<LutraBackend*>* backends;
/// The default is one thread for each performance core. The count never changes a result.
@property NSInteger threads;
/// Saves power rather than time, with few threads that never spin, at the utility class or below.
@property BOOL economy;
/// The most bytes to take beyond inputs, outputs and weights. A picture that needs more runs in
/// tiles. Zero means no limit.
@property NSUInteger memoryBudget;
/// The app's own memory, for one executor. Nothing else may touch or resize it while that lives.
@property(retain, nullable) NSMutableData* arena;
/// The executor retains the observer.
@property(retain, nullable) id<LutraProgressObserver> progressObserver;
/// Lets the CPU compute in half precision, and lets a checked backend differ by as much.
@property BOOL fp16;
/// Fails, rather than falling back to the CPU.
@property BOOL strict;
/// Answers on the CPU until a backend has loaded, and has proved to agree and to be faster.
@property BOOL checked;

@end

/// Runs one method of a program. A call that overlaps another fails with LutraErrorBusy; for
/// concurrent runs, make several.
NS_SWIFT_SENDABLE
@interface LutraExecutor : NSObject {
 @private
  struct LutraExecutorState* _state;
}

/// Unless `checked` is set, creation waits for Core ML to compile, so keep it off the main thread.
- (nullable instancetype)initWithProgram:(LutraProgram*)program
                                 options:(nullable LutraExecutorOptions*)options
                                   error:(NSError**)error NS_DESIGNATED_INITIALIZER;
- (instancetype)init NS_UNAVAILABLE;

/// Inputs are read in place. The outputs are copies, which outlast later runs.
- (nullable NSArray<LutraTensor*>*)runWithInputs:(NSArray<id<LutraInput>>*)inputs
                                           error:(NSError**)error NS_SWIFT_NAME(run(_:));

/// Outputs that are images are drawn straight into `frames`, in order.
- (nullable NSArray<LutraTensor*>*)runWithInputs:(NSArray<id<LutraInput>>*)inputs
                                          frames:(NSArray<LutraImage*>*)frames
                                           error:(NSError**)error NS_SWIFT_NAME(run(_:into:));

/// The run fails with LutraErrorCancelled soon after `cancellation` is cancelled.
- (nullable NSArray<LutraTensor*>*)runWithInputs:(NSArray<id<LutraInput>>*)inputs
                                          frames:(NSArray<LutraImage*>*)frames
                                    cancellation:(nullable LutraCancellation*)cancellation
                                           error:(NSError**)error
    NS_SWIFT_NAME(run(_:into:cancellation:));

/// Plans ahead of the first run, and gives the outputs' shapes.
- (nullable NSArray<LutraTensor*>*)prepareWithInputs:(NSArray<id<LutraInput>>*)inputs
                                               error:(NSError**)error NS_SWIFT_NAME(prepare(_:));

/// Runs once, and times each step.
- (nullable NSArray<LutraStepTime*>*)profileWithInputs:(NSArray<id<LutraInput>>*)inputs
                                                frames:(NSArray<LutraImage*>*)frames
                                                 error:(NSError**)error
    NS_SWIFT_NAME(profile(_:into:));

/// Where each node runs now. A backend's failure or a new input size can change that.
- (nullable NSArray<LutraNodePlacement*>*)placementWithError:(NSError**)error
    NS_SWIFT_NAME(placement());

/// The transform from the pixels that the model last saw to the picture of an image input.
- (CGAffineTransform)toPictureOfInput:(NSUInteger)input
                                error:(NSError**)error NS_SWIFT_NAME(toPicture(input:))
                                          __attribute__((swift_error(nonnull_error)));

/// The memory of the current plan. Preparing makes a plan without touching its memory.
- (LutraMemoryUse)memoryUseWithError:(NSError**)error NS_SWIFT_NAME(memoryUse())
                                         __attribute__((swift_error(nonnull_error)));

/// Frees the arena. The next run plans again.
- (BOOL)releaseMemoryWithError:(NSError**)error NS_SWIFT_NAME(releaseMemory());

/// Returns what the model carries from run to run to its first values.
- (BOOL)resetStateWithError:(NSError**)error NS_SWIFT_NAME(resetState());

/// Any thread may cancel. A run in progress soon fails with LutraErrorCancelled. Later ones work.
- (void)cancel;

@property(readonly) NSInteger threads;

/// The report of lutra-bench, as a table or as JSON. Missing inputs, and tensors with no data, are
/// noise. For over two seconds, the report shows how the speed changed.
+ (nullable NSString*)benchmarkProgram:(LutraProgram*)program
                               options:(nullable LutraExecutorOptions*)options
                                inputs:(NSArray<id<LutraInput>>*)inputs
                               seconds:(NSTimeInterval)seconds
                                  json:(BOOL)json
                                 error:(NSError**)error
    NS_SWIFT_NAME(benchmark(_:options:inputs:seconds:json:));

@end

NS_ASSUME_NONNULL_END
