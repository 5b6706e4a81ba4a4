// The Core ML backend's cache of compiled models, on a fake framework.
#include <thread>

#include "tests/backends/fake_core_ml.h"

namespace lutra::test {
namespace {

namespace fs = std::filesystem;

class CoreMlCache : public CoreMlTest {
 protected:
  fs::path folder() const { return fs::path(fake->folder) / "lutra-coreml"; }
  std::vector<fs::path> entries() const { return {fs::directory_iterator(folder()), {}}; }

  /// Gives how many times it had to compile.
  int compiles_for(float factor) {
    const int before = fake->compiles;
    EXPECT_EQ(run_anew(factor), "coreml");
    return fake->compiles - before;
  }

  void let_time_pass(std::chrono::minutes time) const {
    for (const fs::path& entry : entries())
      fs::last_write_time(entry, fs::last_write_time(entry) - time);
  }
};

TEST_F(CoreMlCache, CompilesOnceForEachPackageAndSystem) {
  EXPECT_EQ(compiles_for(2), 1);
  EXPECT_EQ(compiles_for(3), 1);
  EXPECT_EQ(compiles_for(2), 0);
  EXPECT_EQ(entries().size(), 2U);
  fake->version = "17.2";
  EXPECT_EQ(compiles_for(2), 1);
  EXPECT_EQ(entries().size(), 1U);
}

TEST_F(CoreMlCache, RebuildsADamagedEntry) {
  using Damage = void (*)(const fs::path& entry);
  const Damage damages[] = {
      [](const fs::path& entry) { std::fstream(entry / "model.mlmodelc/coremldata.bin") << 'x'; },
      [](const fs::path& entry) { fs::resize_file(entry / "model.mlmodelc/coremldata.bin", 9); },
      [](const fs::path& entry) {
        fs::remove_all(entry / "model.mlmodelc/com.apple.CoreML/weights");
      },
      [](const fs::path& entry) { std::ofstream(entry / "model.mlmodelc/extra") << 'x'; },
      [](const fs::path& entry) { fs::remove(entry / "seal"); },
      [](const fs::path& entry) {
        fs::remove_all(entry);
        std::ofstream(entry) << 'x';
      }};
  compiles_for(2);
  for (const Damage damage : damages) {
    damage(entries().at(0));
    EXPECT_EQ(compiles_for(2), 1);
    EXPECT_EQ(compiles_for(2), 0);
  }
  fake->refused_loads = 1;
  EXPECT_EQ(compiles_for(2), 1);
  EXPECT_EQ(entries().size(), 1U);
}

TEST_F(CoreMlCache, DropsTheLongestUnusedBeyondItsCapacity) {
  options.cache_bytes = 5 * FakeCoreMl::kCompiledBytes / 2;
  for (const float factor : {2, 3, 2, 4}) {
    compiles_for(factor);
    let_time_pass(std::chrono::minutes(1));
  }
  EXPECT_EQ(entries().size(), 2U);
  EXPECT_EQ(compiles_for(2) + compiles_for(4), 0);
}

TEST_F(CoreMlCache, KeepsWhatIsInUse) {
  options.cache_bytes = 1;
  const std::shared_ptr<Backend> backend = coreml::make_backend(fake, options);
  const Executor held = executor_of(program_of(2, payload_for(2)), backend);
  for (const float factor : {3, 4}) executor_of(program_of(factor, payload_for(factor)), backend);
  EXPECT_EQ(entries().size(), 2U);
  EXPECT_EQ(compiles_for(2), 0);
}

TEST_F(CoreMlCache, ShowsNoEntryUntilItIsWholeAndYieldsToAFasterProcess) {
  fake->while_compiling = [&] {
    EXPECT_THAT(entries(), testing::ElementsAre(testing::Property(
                               &fs::path::native, testing::HasSubstr("/partial-"))));
    const auto other = std::make_shared<FakeCoreMl>();
    other->folder = fake->folder;
    executor_of(program_of(2, payload_for(2)), coreml::make_backend(other, {}));
    EXPECT_EQ(other->compiles, 1);
  };
  EXPECT_EQ(compiles_for(2), 1);
  EXPECT_EQ(entries().size(), 1U);
}

TEST_F(CoreMlCache, CompilesAgainWhatAnotherProcessEvictsDuringALoad) {
  int evictions = 1;
  fake->while_loading = [&] {
    if (evictions-- > 0) fs::remove_all(entries().at(0));
  };
  EXPECT_EQ(compiles_for(2), 2);
  evictions = 2;
  EXPECT_EQ(compiles_for(2), 2);
  evictions = 100;
  EXPECT_THAT(run_anew(), testing::HasSubstr("Core ML cannot load it: no such model"));
}

TEST_F(CoreMlCache, ClearsWhatAKilledProcessLeftButNothingOfTheApps) {
  const fs::path own = fs::path(fake->folder) / "own/file";
  fs::create_directories(own.parent_path());
  std::ofstream(own) << 'x';
  fs::create_directories(folder() / "partial-killed/model.mlpackage");
  fs::create_directory_symlink(own.parent_path(), folder() / "partial-killed/link");
  compiles_for(2);
  EXPECT_EQ(entries().size(), 2U);
  let_time_pass(std::chrono::hours(2));
  EXPECT_EQ(compiles_for(2), 0);
  EXPECT_EQ(entries().size(), 1U);
  EXPECT_TRUE(fs::exists(own));
}

TEST_F(CoreMlCache, CompilesOnceForManyThreads) {
  const Program program = program_of(2, payload_for(2));
  const std::shared_ptr<Backend> backend = coreml::make_backend(fake, options);
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      EXPECT_EQ(or_refuse(executor_of(program, backend).placement())[0].backend, "coreml");
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(fake->compiles, 1);
}

}  // namespace
}  // namespace lutra::test
