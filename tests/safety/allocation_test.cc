// Each allocation fails in turn, under the C API and so under all of the runtime.

#include <gmock/gmock.h>

#include "bindings/c/handles.h"
#include "bindings/c/values.h"
#include "host/error.h"
#include "runtime/program/program_data.h"
#include "tests/backends/built_in.h"
#include "tests/frozen/frozen.h"
#include "tests/safety/faults.h"

namespace lutra::test {

namespace {

template <auto kFree>
struct Freeing {
  void operator()(auto* handle) const { kFree(handle); }
};
template <class T, auto kFree>
using Owned = std::unique_ptr<T, Freeing<kFree>>;

/// `--gtest_output=xml` then has the count for docs/safety.md.
void record_faults(int64_t count) {
  static int64_t total = 0;
  testing::Test::RecordProperty("faults so far", to_text(total += count));
}

/// Runs `attempt()` with the first allocation failing, then the second, until none does. After
/// each, `recover()` has memory again, and must free all.
void fail_each(const auto& attempt, const auto& recover, bool spares_libraries = false) {
  const auto count_live = [] {
    // The thread's last error is then always the same.
    lutra_program_load_file(nullptr, nullptr, nullptr);
    return live_allocations();
  };
  ASSERT_EQ(attempt(), LUTRA_OK) << lutra_last_error();
  recover();
  const int64_t usual = count_live();
  int64_t faults = 0;
  for (const bool lasts : {false, true}) {
    for (int64_t after = 0; after == 0 || FailingAllocations::has_struck(); ++after, ++faults) {
      const lutra_status status = [&] {
        const FailingAllocations failing({after, lasts, spares_libraries});
        return attempt();
      }();
      ASSERT_THAT(status, testing::AnyOf(LUTRA_OK, LUTRA_OUT_OF_MEMORY))
          << after << lutra_last_error();
      recover();
      if (spares_libraries) continue;
      ASSERT_EQ(count_live(), usual) << "allocation " << after << (lasts ? " on" : "");
    }
  }
  EXPECT_GT(faults, 2);
  record_faults(faults - 2);
}

lutra_image to_c_image(Value& value) {
  return lutra_image_in_buffer(LUTRA_RGBA, value.bytes.data(), value.bytes.size(),
                               static_cast<int32_t>(value.shape[1]),
                               static_cast<int32_t>(value.shape[0]), 0);
}

/// An app's use of one method. Only Lutra allocates during `attempt`.
class App {
 public:
  App(const Frozen& frozen, size_t method, const lutra_executor_options& options)
      : path_(frozen.path),
        answer_(frozen.answers[method]),
        results_(answer_.outputs),
        options_(options) {
    options_.size = sizeof options_;
    options_.method = frozen.program.methods()[method].name.c_str();
    images_.reserve(answer_.inputs.size());
    for (Value& input : answer_.inputs) {
      lutra_tensor& tensor = inputs_.emplace_back(c::to_c(input.tensor()));
      if (input.dtype == DType::kImage) tensor.data = &images_.emplace_back(to_c_image(input));
    }
    for (Value& output : results_) {
      if (output.dtype == DType::kImage) frames_.push_back(to_c_image(output));
    }
  }

  lutra_status attempt(lutra_backend* (*make_backend)() = nullptr) {
    lutra_program* loaded = nullptr;
    lutra_status status = lutra_program_load_file(path_.c_str(), nullptr, &loaded);
    const Owned<lutra_program, lutra_program_free> program(loaded);
    if (status != LUTRA_OK) return status;
    lutra_backend* const made = make_backend != nullptr ? make_backend() : nullptr;
    const Owned<lutra_backend, lutra_backend_free> backend(made);
    lutra_executor_options options = options_;
    if (made != nullptr) std::tie(options.backends, options.backend_count) = std::pair(&made, 1);
    lutra_executor* created = nullptr;
    status = lutra_executor_create(loaded, &options, &created);
    executor_.reset(created);
    if (status == LUTRA_OK) status = run();
    const lutra_step_time* steps = nullptr;
    const lutra_node_placement* nodes = nullptr;
    size_t count = 0;
    if (status == LUTRA_OK) {
      status = lutra_executor_profile(created, inputs_.data(), inputs_.size(), frames_.data(),
                                      frames_.size(), &steps, &count);
    }
    return status == LUTRA_OK ? lutra_executor_placement(created, &nodes, &count) : status;
  }

  /// An executor that has failed must still work.
  void recover() {
    if (!executor_) return;
    for (Value& result : results_) std::ranges::fill(result.bytes, 0);
    ASSERT_EQ(lutra_executor_reset_state(executor_.get()), LUTRA_OK) << lutra_last_error();
    ASSERT_EQ(run(), LUTRA_OK) << lutra_last_error();
    EXPECT_EQ(find_difference(results_, answer_.outputs), "");
    executor_.reset();
  }

 private:
  lutra_status run() {
    const lutra_tensor* outputs = nullptr;
    size_t count = 0;
    const lutra_status status =
        lutra_executor_run(executor_.get(), inputs_.data(), inputs_.size(), frames_.data(),
                           frames_.size(), &outputs, &count);
    for (size_t index = 0; status == LUTRA_OK && index < count; ++index) {
      std::copy_n(static_cast<const uint8_t*>(outputs[index].data), outputs[index].bytes,
                  results_[index].bytes.begin());
    }
    return status;
  }

  std::string path_;
  Answer answer_;
  Values results_;
  lutra_executor_options options_;
  std::vector<lutra_image> images_;
  std::vector<lutra_image> frames_;
  std::vector<lutra_tensor> inputs_;
  Owned<lutra_executor, lutra_executor_free> executor_;
};

lutra_executor_options on_threads(int threads) {
  lutra_executor_options options{};
  options.threads = threads;
  return options;
}

void fail_each_in(const Frozen& frozen, const lutra_executor_options& options,
                  lutra_backend* (*make_backend)() = nullptr, bool spares_libraries = false) {
  SCOPED_TRACE(frozen.path);
  App app(frozen, 0, options);
  fail_each([&] { return app.attempt(make_backend); }, [&] { app.recover(); }, spares_libraries);
}

TEST(FailedAllocation, InEachKindOfProgram) {
  for (const Frozen& frozen : all_frozen()) {
    if (frozen.answers.size() <= 2) fail_each_in(frozen, on_threads(1));
  }
}

TEST(FailedAllocation, InEachOperator) {
  for (const Frozen& frozen : all_frozen()) {
    for (size_t method = 0; frozen.answers.size() > 2 && method < frozen.answers.size(); ++method) {
      const ExecutorOptions options = frozen.options(method);
      SCOPED_TRACE(options.method);
      const auto& [inputs, outputs] = frozen.answers[method];
      if (std::ranges::count(inputs, DType::kImage, &Value::dtype) > 0 ||
          outputs[0].dtype == DType::kImage)
        continue;
      std::vector<Tensor> tensors;
      for (const Value& input : inputs) tensors.push_back(input.tensor());
      // A program keeps its kernels, so each attempt has a new one.
      std::optional<Program> program;
      const auto renew = [&] {
        auto data = std::make_shared<ProgramData>();
        data->methods = {ProgramData::of(frozen.program).methods[method]};
        program = ProgramData::publish(std::move(data));
      };
      renew();
      fail_each(
          [&] {
            Result<Executor> executor = Executor::create(*program, options);
            const Status status = executor ? executor->run(tensors).error() : executor.error();
            return static_cast<lutra_status>(status.code());
          },
          renew);
    }
  }
}

TEST(FailedAllocation, WithThreadsAndTiles) {
  lutra_executor_options options = on_threads(3);
  fail_each_in(Frozen::named("open_sizes"), options);
  const Frozen large = Frozen::named("large");
  options.memory_budget = large.smallest_budget(3);
  Executor tiled = or_refuse(
      Executor::create(large.program, {.threads = 3, .memory_budget = options.memory_budget}));
  or_refuse(call(tiled, large.answers[0].inputs));
  ASSERT_GT(or_refuse(tiled.memory_use()).work, 1);
  fail_each_in(large, options);
}

TEST(FailedAllocation, WithXnnpack) {
  lutra_executor_options options = on_threads(2);
  fail_each_in(Frozen::named("open_sizes"), options, lutra_xnnpack_backend);
  options.checked = true;
  fail_each_in(Frozen::named("open_sizes"), options, lutra_xnnpack_backend);
}

TEST(FailedAllocation, WithVulkan) {
  // Starting a device each time would be slow.
  ASSERT_NE(built_in("vulkan"), nullptr);
  const auto borrow = [] { return new (std::nothrow) lutra_backend{SharedVulkan::backend}; };
  fail_each_in(Frozen::named("open_sizes"), on_threads(1), +borrow, /*spares_libraries=*/true);
}

TEST(FailedAllocation, InColourTables) {
  const std::string cube = "TITLE \"A title that needs memory\"\nLUT_1D_SIZE 2\n0 0 0\n1 1 1\n";
  std::mt19937 random(1);
  Value pixels = Value::mild(DType::kImage, {8, 8}, random);
  const lutra_image picture = to_c_image(pixels);
  const lutra_fit_options fitting{sizeof fitting, 2, 0, 1, false};
  const std::function<lutra_status(lutra_color_table**)> makers[] = {
      [&](auto table) { return lutra_color_table_parse_cube(cube.data(), cube.size(), table); },
      [&](auto table) { return lutra_color_table_from_hald(picture, table); },
      [&](auto table) { return lutra_color_table_fit(picture, picture, &fitting, table); }};
  for (const auto& make : makers) {
    const auto attempt = [&] {
      lutra_color_table* table = nullptr;
      char* text = nullptr;
      lutra_program* program = nullptr;
      lutra_status status = make(&table);
      if (status == LUTRA_OK) status = lutra_color_table_to_cube(table, &text);
      if (status == LUTRA_OK) status = lutra_color_table_to_program(table, false, &program);
      lutra_program_free(program);
      lutra_text_free(text);
      lutra_color_table_free(table);
      return status;
    };
    fail_each(attempt, [] {});
  }
}

TEST(FailedThread, LeavesTheWorkToTheOthers) {
  const Frozen frozen = Frozen::named("large");
  const auto& [inputs, outputs] = frozen.answers[0];
  const ExecutorOptions choices[] = {
      {.threads = 4},
      {.threads = 4, .backends = {xnnpack_backend()}},
      {.threads = 4, .backends = {xnnpack_backend()}, .checked = true}};
  for (const ExecutorOptions& options : choices) {
    for (int allowed = 0; allowed < 8; ++allowed) {
      allow_threads(allowed);
      Executor executor = or_refuse(Executor::create(frozen.program, options));
      EXPECT_EQ(find_difference(or_refuse(call(executor, inputs)), outputs), "") << allowed;
      if (allowed > 0 || !options.checked) continue;
      EXPECT_THAT(or_refuse(executor.placement()),
                  testing::Contains(testing::Field(&NodePlacement::reason,
                                                   testing::HasSubstr("cannot start a thread"))));
    }
  }
  allow_threads(-1);
}

TEST(LongRun, WithChangingShapesHoldsNoMoreMemory) {
  const Frozen frozen = Frozen::named("open_sizes");
  for (const bool delegates : {false, true}) {
    ExecutorOptions options{.threads = 2};
    if (delegates) options.backends = {xnnpack_backend()};
    Executor executor = or_refuse(Executor::create(frozen.program, options));
    std::mt19937 random(1);
    const auto run_at = [&](int64_t size) {
      or_refuse(call(executor, mild_inputs(frozen.program.methods()[0], size, random)));
      return std::pair(live_allocations(), or_refuse(executor.memory_use()).arena_bytes);
    };
    run_at(40);
    const auto at_first = run_at(12);
    for (int frame = 0; frame < 2000; ++frame) run_at(8 + static_cast<int64_t>(random() % 40));
    EXPECT_EQ(run_at(12), at_first);
  }
}

}  // namespace

}  // namespace lutra::test
