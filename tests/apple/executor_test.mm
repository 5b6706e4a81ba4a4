// Programs, tensors and executors.
#include <algorithm>
#include <cmath>
#include <thread>

#include "tests/apple/support.h"

@interface Observer : NSObject <LutraProgressObserver> {
 @public
  int calls;
  float last;
}
@end

@implementation Observer
- (void)runDidProgress:(float)done {
  ++calls;
  last = done;
}
@end

/// Cancels in the middle of a run.
@interface Canceller : NSObject <LutraProgressObserver> {
 @public
  LutraCancellation* cancellation;
}
@end

@implementation Canceller
- (void)runDidProgress:(float)done {
  if (done < 1) [cancellation cancel];
}
@end

namespace lutra::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Executors : public Wrapper {
 protected:
  /// The file has the rank, the sizes, and then floats.
  static LutraTensor* read_tensor(const std::filesystem::path& file) {
    NSData* all = [NSData dataWithContentsOfURL:url(file)];
    const auto* header = static_cast<const int64_t*>([all bytes]);
    const NSUInteger start = sizeof(int64_t) * (1 + header[0]);
    return tensor([all subdataWithRange:NSMakeRange(start, [all length] - start)],
                  numbers({header + 1, static_cast<size_t>(header[0])}));
  }

  static LutraTensor* vector_of(const std::vector<float>& values) {
    return tensor([NSData dataWithBytes:values.data() length:values.size() * sizeof(float)],
                  @[ [NSNumber numberWithUnsignedLong:values.size()] ]);
  }

  static LutraTensor* picture(int64_t side) {
    std::vector<float> values(3 * side * side);
    for (size_t at = 0; at < values.size(); ++at) values[at] = static_cast<float>(at % 251) / 251;
    return tensor([NSData dataWithBytes:values.data() length:values.size() * sizeof(float)],
                  numbers({{1, 3, side, side}}));
  }
};

TEST_F(Executors, GiveTrainedModelsReferenceAnswers) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("cases")) {
    const std::filesystem::path& folder = entry.path();
    SCOPED_TRACE(folder);
    NSArray* outputs =
        [executor_for(load(folder / "model.lutra")) runWithInputs:@[ read_tensor(folder / "input") ]
                                                            error:&error];
    ASSERT_TRUE(outputs != nil) << text([error localizedDescription]);
    int index = 0;
    for (LutraTensor* output in outputs) {
      LutraTensor* stored = read_tensor(folder / ("output_" + std::to_string(index++)));
      EXPECT_TRUE([[output shape] isEqual:[stored shape]]);
      const std::vector<float> expected = floats(stored);
      const auto [low, high] = std::ranges::minmax(expected);
      EXPECT_THAT(
          floats(output),
          testing::Pointwise(testing::FloatNear(1e-4F * std::max({-low, high, 1.0F})), expected));
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

TEST_F(Executors, ReadInputsInPlaceAndGiveLastingOutputs) {
  float values[] = {1, 2};
  NSArray* inputs = @[ tensor(
      [NSData dataWithBytesNoCopy:values length:sizeof values freeWhenDone:NO], @[ @2 ]) ];
  LutraExecutor* executor = executor_for(load("twice.lutra"));
  LutraTensor* first = [[executor runWithInputs:inputs error:&error] firstObject];
  values[1] = 5;
  EXPECT_THAT(floats([[executor runWithInputs:inputs error:&error] firstObject]),
              ElementsAre(2, 10));
  EXPECT_THAT(floats(first), ElementsAre(2, 4));
}

TEST_F(Executors, KeepStateUntilItIsReset) {
  float values[] = {1, 2};
  NSArray* step = @[ tensor([NSData dataWithBytes:values length:sizeof values], @[ @2 ]) ];
  LutraExecutor* total = executor_for(load("total.lutra"));
  [total runWithInputs:step error:&error];
  EXPECT_THAT(floats([[total runWithInputs:step error:&error] firstObject]), ElementsAre(2, 4));
  EXPECT_TRUE([total resetStateWithError:&error]);
  EXPECT_THAT(floats([[total runWithInputs:step error:&error] firstObject]), ElementsAre(1, 2));
}

TEST_F(Executors, KeepTheirProgramAndItsData) {
  LutraExecutor* executor = nil;
  @autoreleasepool {
    NSData* mapped = [NSData dataWithContentsOfMappedFile:@"cases/upscale/model.lutra"];
    executor = [executor_for([[[LutraProgram alloc] initWithData:mapped
                                                           error:&error] autorelease]) retain];
  }
  EXPECT_EQ(GSDebugAllocationCount([LutraProgram class]), 1);
  EXPECT_TRUE([executor runWithInputs:@[ picture(8) ] error:&error] != nil);
  [executor release];
}

TEST_F(Executors, DescribeAProgramAndItsPlan) {
  LutraProgram* program = load("twice.lutra");
  EXPECT_TRUE([[program methodNames] isEqual:@[ @"forward" ]]);
  EXPECT_TRUE([[program inputNamesOfMethod:nil] isEqual:@[ @"x" ]]);
  EXPECT_TRUE([[program outputNamesOfMethod:@"forward"] isEqual:@[ @"y" ]]);
  EXPECT_EQ([[program inputNamesOfMethod:@"other"] count], 0U);
  EXPECT_EQ([[program sha256] length], 64U);
  EXPECT_EQ(text([program metadataForKey:[NSString stringWithUTF8String:"näme"]]), "otter 🦦");
  EXPECT_TRUE([program metadataForKey:@"other"] == nil);

  LutraExecutorOptions* options = [[LutraExecutorOptions new] autorelease];
  options.threads = 3;
  options.backends = @[ [LutraBackend coreML] ];
  LutraExecutor* executor = executor_for(program, options);
  EXPECT_EQ([executor threads], 3);
  LutraTensor* planned = [[executor prepareWithInputs:@[ tensor(nil, @[ @7 ]) ]
                                                error:&error] firstObject];
  EXPECT_TRUE([[planned shape] isEqual:@[ @7 ]] && [planned data] == nil);
  LutraNodePlacement* node = [[executor placementWithError:&error] firstObject];
  EXPECT_EQ(text(node.backend), "cpu");
  EXPECT_THAT(text(node.reason), HasSubstr("no coreml backend"));
  EXPECT_TRUE(node.settled);
  LutraStepTime* step = [[executor profileWithInputs:@[ vector_of({1}) ] frames:@[]
                                               error:&error] firstObject];
  EXPECT_EQ(text(step.ops), text(node.op));
  EXPECT_GT(step.milliseconds, 0);

  options.strict = YES;
  expect_error(executor_for(program, options), LutraErrorUnsupported, "strict mode");
}

TEST_F(Executors, TakeAtMostHalfTheCoresForEconomy) {
  LutraExecutorOptions* options = [[LutraExecutorOptions new] autorelease];
  options.economy = YES;
  const NSInteger half = std::thread::hardware_concurrency() / 2;
  const NSInteger threads = [executor_for(load("twice.lutra"), options) threads];
  EXPECT_GE(threads, 1);
  EXPECT_LE(threads, std::clamp<NSInteger>(half, 1, 4));
}

TEST_F(Executors, TileInTheAppsArena) {
  LutraProgram* program = load("cases/upscale/model.lutra");
  Observer* observer = [[Observer new] autorelease];
  LutraExecutorOptions* options = [[LutraExecutorOptions new] autorelease];
  options.threads = 2;
  options.memoryBudget = 4 << 20;
  options.arena = [NSMutableData dataWithLength:8 << 20];
  options.progressObserver = observer;
  LutraExecutor* tiled = executor_for(program, options);
  NSArray* inputs = @[ picture(250) ];
  EXPECT_EQ(floats([[tiled runWithInputs:inputs error:&error] firstObject]),
            floats([[executor_for(program) runWithInputs:inputs error:&error] firstObject]));
  EXPECT_LE([tiled memoryUseWithError:&error].workingBytes, options.memoryBudget);
  EXPECT_TRUE(observer->calls > 5 && observer->last == 1);
  EXPECT_FALSE([options.arena isEqual:[NSMutableData dataWithLength:8 << 20]]);
  EXPECT_TRUE([tiled releaseMemoryWithError:&error]);
  EXPECT_EQ([tiled memoryUseWithError:&error].arenaBytes, 0U);
}

TEST_F(Executors, Benchmark) {
  const auto measure = [&](NSArray* inputs, BOOL json) {
    return [LutraExecutor benchmarkProgram:load("twice.lutra")
                                   options:nil
                                    inputs:inputs
                                   seconds:0.01
                                      json:json
                                     error:&error];
  };
  NSData* report = [measure(@[ tensor(nil, @[ @9 ]) ], YES) dataUsingEncoding:NSUTF8StringEncoding];
  EXPECT_GT([[[NSJSONSerialization JSONObjectWithData:report options:0
                                                error:&error] objectForKey:@"runs"] intValue],
            0);
  EXPECT_THAT(text(measure(@[ vector_of({1}) ], NO)), HasSubstr("warm, ms"));
  expect_error(measure(@[], NO), LutraErrorInvalidArgument, "its size is open");
}

TEST_F(Executors, KeepACacheInTheFolderThatTheyAreGiven) {
  EXPECT_TRUE([[[LutraProgram alloc] initWithContentsOfURL:[NSURL fileURLWithPath:@"twice.lutra"]
                                                weightsURL:nil
                                             verifyWeights:YES
                                                  cacheURL:[NSURL fileURLWithPath:@"cache"]
                                                     error:&error] autorelease] != nil);
  EXPECT_EQ([[[NSFileManager defaultManager] contentsOfDirectoryAtPath:@"cache"
                                                                 error:nullptr] count],
            1U);
}

TEST_F(Executors, RefuseBadPrograms) {
  const auto from_data = [&](NSData* data) {
    return [[LutraProgram alloc] initWithData:data error:&error];
  };
  expect_error(load("missing.lutra"), LutraErrorIO, "missing.lutra");
  expect_error([[LutraProgram alloc] initWithContentsOfURL:[NSURL URLWithString:@"data:,a"]
                                                     error:&error],
               LutraErrorInvalidArgument, "names no file");
  NSMutableData* damaged = [NSMutableData dataWithContentsOfFile:@"twice.lutra"];
  static_cast<uint8_t*>([damaged mutableBytes])[80] ^= 1;
  expect_error(from_data(damaged), LutraErrorInvalidProgram, "damaged");
  expect_error(from_data([NSData data]), LutraErrorInvalidProgram, "");
  NSData* cube = [@"LUT_3D_SIZE 2\n0 0 x\n" dataUsingEncoding:NSUTF8StringEncoding];
  expect_error([[LutraProgram alloc] initWithCubeData:cube tetrahedral:NO error:&error],
               LutraErrorInvalidArgument, "line 2");
  EXPECT_TRUE([[LutraProgram alloc] initWithData:damaged error:nullptr] == nil);

  expect_error(executor_for(nil), LutraErrorInvalidArgument, "null");
  LutraExecutorOptions* options = [[LutraExecutorOptions new] autorelease];
  options.method = @"other";
  expect_error(executor_for(load("twice.lutra"), options), LutraErrorInvalidArgument, "'other'");
}

TEST_F(Executors, RefuseBadInputsAndStayUsable) {
  LutraExecutor* executor = executor_for(load("twice.lutra"));
  NSData* eight = [NSMutableData dataWithLength:8];
  const std::pair<id, const char*> inputs[] = {
      {tensor(eight, @[ @3 ]), "it has 8 bytes"},
      {tensor(eight, @[ @2 ], LutraDataTypeInt32), "int32"},
      {tensor(eight, @[ @-2 ]), "negative"},
      {tensor(eight, @[ @"2" ]), "numbers"},
      {tensor(eight, numbers(std::vector<int64_t>(9, 1))), "at most 8"},
      {tensor(eight, @[ @1, @1 ], LutraDataTypeImage), "not an array"},
      {tensor(nil, @[ @2 ]), "no data"},
      {@"text", "neither"}};
  for (const auto& [input, cause] : inputs) {
    expect_error([executor runWithInputs:@[ input ] error:&error], LutraErrorInvalidArgument,
                 cause);
  }
  expect_error([executor runWithInputs:@[] error:&error], LutraErrorInvalidArgument,
               "takes 1 input");
  EXPECT_THAT(floats([[executor runWithInputs:@[ vector_of({4}) ] error:&error] firstObject]),
              ElementsAre(8));
}

TEST_F(Executors, AreBusyDuringARunThatCanBeCancelled) {
  LutraExecutor* executor = executor_for(load("cases/upscale/model.lutra"));
  NSArray* large = @[ picture(512) ];
  std::atomic<NSInteger> code = 0;
  std::atomic<bool> was_busy = false;
  std::thread worker([&] {
    GSRegisterCurrentThread();
    while (code != LutraErrorCancelled) {
      @autoreleasepool {
        NSError* failure = nil;
        if ([executor runWithInputs:large error:&failure] == nil) code = [failure code];
      }
    }
    GSUnregisterCurrentThread();
  });
  while (code != LutraErrorCancelled) {
    was_busy =
        was_busy || ([executor placementWithError:&error] == nil && [error code] == LutraErrorBusy);
    if (was_busy) [executor cancel];
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  worker.join();
  EXPECT_TRUE([executor runWithInputs:@[ picture(8) ] error:&error] != nil);
}

TEST_F(Executors, StopOnlyTheRunsThatACancellationIsGivenTo) {
  Canceller* observer = [[Canceller new] autorelease];
  LutraExecutorOptions* options = [[LutraExecutorOptions new] autorelease];
  [options setProgressObserver:observer];
  LutraExecutor* executor = executor_for(load("cases/upscale/model.lutra"), options);
  const auto run = [&](LutraCancellation* cancellation) {
    return [executor runWithInputs:@[ picture(64) ]
                            frames:@[]
                      cancellation:cancellation
                             error:&error];
  };
  LutraCancellation* during = [[LutraCancellation new] autorelease];
  observer->cancellation = during;
  expect_error(run(during), LutraErrorCancelled, "cancelled");
  expect_error(run(during), LutraErrorCancelled, "cancelled");

  LutraCancellation* late = [[LutraCancellation new] autorelease];
  EXPECT_TRUE(run(late) != nil);
  observer->cancellation = late;
  EXPECT_TRUE(run(nil) != nil);
  EXPECT_TRUE([late isCancelled]);
}

TEST_F(Executors, TestThemselves) {
  LutraSelfTest* test = [[[LutraSelfTest alloc] initWithTimeLimit:1 error:&error] autorelease];
  EXPECT_TRUE([test passed]);
  EXPECT_THAT(text([test report]), testing::HasSubstr(" passed, 0 failed"));
  expect_error([[LutraSelfTest alloc] initWithTimeLimit:-1 error:&error], LutraErrorInvalidArgument,
               "seconds");
}

}  // namespace
}  // namespace lutra::test
