// Core ML, as the backend sees it. Unless a test gives another model, it adds 100 to its first
// input, which no test's graph does, so a result shows which of the two ran.
#pragma once

#include <filesystem>
#include <fstream>

#include "backends/coreml/framework.h"
#include "backends/coreml/offline/package_writer.h"
#include "compiler/emit/writer.h"
#include "runtime/ops/elementwise.h"
#include "runtime/program/payload.h"
#include "tests/backends/fake_backend.h"

namespace lutra::test {

/// Its rows have gaps, as an IOSurface's do.
struct FakeSurface final : coreml::Surface {
  explicit FakeSurface(const Shape& shape) : halves(DType::kFloat16, shape, /*gaps=*/true) {}

  Result<TensorView> lock() override {
    EXPECT_FALSE(std::exchange(is_locked, true));
    return halves.view();
  }
  void unlock() override { EXPECT_TRUE(std::exchange(is_locked, false)); }

  TestTensor halves;
  bool is_locked = false;
};

class FakeCoreMl final : public coreml::Framework {
 public:
  enum class Output : uint8_t {
    kInPlace,
    kPadded,
    kTransposed,
    kWrongShape,
    kInPlaceTransposed,
    kException
  };

  std::string system_version() const override { return version; }
  coreml::DeploymentTarget newest_target() const override {
    return coreml::DeploymentTarget::kIos17;
  }
  std::string cache_folder() const override { return folder; }
  uint64_t activations() const override { return activation_count; }
  std::unique_ptr<coreml::Surface> make_surface(const Shape& shape) override {
    return has_surfaces ? std::make_unique<FakeSurface>(shape) : nullptr;
  }

  void come_to_foreground() {
    is_in_background = false;
    ++activation_count;
  }

  Status compile(const std::string& package, const std::string& compiled) override {
    ++compiles;
    for (const std::string_view file : coreml::kPackageFiles) {
      EXPECT_TRUE(std::filesystem::is_regular_file(std::filesystem::path(package) / file)) << file;
    }
    std::filesystem::copy(package + "/Data", compiled, std::filesystem::copy_options::recursive);
    std::ofstream(compiled + "/coremldata.bin") << std::string(kCompiledBytes, 'c');
    if (while_compiling) while_compiling();
    return refuses_compiling ? unsupported("error -7") : Status();
  }

  Result<std::unique_ptr<coreml::CompiledModel>> load(const std::string& compiled,
                                                      const coreml::Settings& given) override {
    if (while_loading) while_loading();
    std::error_code is_gone;
    const uintmax_t bytes = std::filesystem::file_size(compiled + "/coremldata.bin", is_gone);
    if (is_gone) return invalid("no such model");
    EXPECT_EQ(bytes, kCompiledBytes);
    settings = given;
    if (is_in_background || refused_loads-- > 0) return Status(ErrorCode::kBusy, "error -14");
    return std::make_unique<Loaded>(*this);
  }

  static constexpr size_t kCompiledBytes = 100'000;

  std::string version = "17.1";
  std::string folder;
  bool refuses_compiling = false;
  std::function<void()> while_compiling;
  std::function<void()> while_loading;
  int refused_loads = 0;
  Output output = Output::kInPlace;
  bool has_surfaces = true;
  bool is_in_background = false;
  uint64_t activation_count = 0;
  /// Another model. It is given the inputs and then the outputs.
  std::function<void(std::span<const TensorView>)> model;
  int compiles = 0;
  coreml::Settings settings;
  /// Those of the last prediction: the inputs, then the outputs.
  std::vector<std::pair<std::string, const void*>> features;

 private:
  struct Loaded final : coreml::CompiledModel {
    explicit Loaded(FakeCoreMl& owner) : fake(owner) {}

    Status predict(std::span<const coreml::Feature> inputs,
                   std::span<const coreml::Feature> outputs, const Receiver& receive) override {
      fake.features.clear();
      std::vector<TensorView> arrays;
      for (const auto& all : {inputs, outputs}) {
        for (const auto& [name, view, surface, pixel_buffer] : all) {
          fake.features.emplace_back(name, pixel_buffer != nullptr ? pixel_buffer : view.buffer);
          const auto* own = static_cast<const FakeSurface*>(surface);
          EXPECT_FALSE(own != nullptr && own->is_locked);
          arrays.push_back(own != nullptr ? own->halves.view() : view);
        }
      }
      if (fake.is_in_background) return {ErrorCode::kBusy, "insufficient permission"};
      if (fake.output == Output::kException) return invalid("it raised an exception");
      if (!fake.model) return add_100(inputs, outputs, receive);
      fake.model(arrays);
      for (size_t at = 0; at < outputs.size(); ++at) {
        if (outputs[at].pixel_buffer == nullptr) LUTRA_TRY(receive(at, arrays[inputs.size() + at]));
      }
      return {};
    }

    Status add_100(std::span<const coreml::Feature> inputs,
                   std::span<const coreml::Feature> outputs, const Receiver& receive) const {
      for (const coreml::Feature& feature : {inputs[0], outputs[0]}) {
        if (feature.view.dtype != DType::kFloat32) return invalid("an array has the wrong type");
      }
      const auto [rows, cols] = std::pair(inputs[0].view.shape[0], inputs[0].view.shape[1]);
      const TestTensor padded(DType::kFloat32, {rows, cols}, /*gaps=*/true);
      const TestTensor turned(DType::kFloat32, {cols, rows});
      TensorView result = outputs[0].view;
      if (fake.output == Output::kPadded) result = padded.view();
      if (fake.output == Output::kTransposed)
        result = turned.view().with_layout(turned.view().permuted({1, 0}));
      if (fake.output == Output::kInPlaceTransposed) result.strides = {1, rows};
      for (int64_t at = 0; at < rows * cols; ++at) {
        result.at<float>({at / cols, at % cols}) = inputs[0].view.data<float>()[at] + 100;
      }
      return receive(0, fake.output == Output::kWrongShape ? turned.view() : result);
    }

    FakeCoreMl& fake;
  };
};

class CoreMlTest : public testing::Test {
 protected:
  CoreMlTest() {
    fake->folder = testing::TempDir() + "lutra-XXXXXX";
    EXPECT_NE(mkdtemp(fake->folder.data()), nullptr);
  }
  ~CoreMlTest() override { std::filesystem::remove_all(fake->folder); }

  /// Of x * factor, where x has 2 to 9 rows of 5.
  std::vector<std::byte> payload_for(float factor) const {
    compiler::Graph graph = graph_of(factor);
    Method& method = graph.method;
    method.inputs[0].info.shapes = {{{2, 5}, {9, 5}}};
    return coreml::write_payload(coreml::lower_method(method, settings).regions.at(0), settings,
                                 {});
  }

  static Program program_of(float factor, Bytes payload, const std::string& format = "coreml") {
    compiler::Graph graph = graph_of(factor);
    graph.method.nodes[0].payload =
        std::make_shared<const Payload>(Payload{format, "ios18", 0, payload, {}});
    return to_program(graph);
  }

  /// One payload covers all that Core ML takes of the model. `alter` may change its bytes.
  Program with_payload(const Model& source,
                       const std::function<void(std::vector<std::byte>&)>& alter = {}) const {
    const Program portable = source.program();
    std::vector<Method> methods = ProgramData::of(portable).methods;
    const coreml::LoweredRegion region = coreml::lower_method(methods[0], settings).regions.at(0);
    std::vector<std::byte> bytes = coreml::write_payload(region, settings, {});
    if (alter) alter(bytes);
    const auto payload = std::make_shared<const Payload>(Payload{"coreml", "ios16", 0, bytes, {}});
    for (const size_t node : region.nodes) methods[0].nodes[node].payload = payload;
    return or_refuse(load_copy(compiler::write_methods(methods, {}, nullptr)));
  }

  static Executor executor_of(const Program& program, const std::shared_ptr<Backend>& backend) {
    return or_refuse(Executor::create(program, {.threads = 1, .backends = {backend}}));
  }
  Executor executor_of(float factor = 2) const {
    return executor_of(program_of(factor, payload_for(factor)),
                       coreml::make_backend(fake, options));
  }

  /// Gives "coreml", or the reason for the CPU. The results must be those of that place.
  static std::string run_on(Executor& executor, float factor = 2, int64_t rows = 3) {
    const TestTensor x = TestTensor::random({rows, 5});
    const TestTensor y = TestTensor::copy_of(or_refuse(executor.run({x.operand()}))[0]);
    const NodePlacement place = or_refuse(executor.placement())[0];
    for (size_t at = 0; at < x.values().size(); ++at) {
      EXPECT_EQ(y.values()[at],
                place.backend == "coreml" ? x.values()[at] + 100 : x.values()[at] * factor);
    }
    return place.backend == "coreml" ? place.backend : place.reason;
  }
  std::string run_anew(float factor = 2) const {
    Executor executor = executor_of(factor);
    return run_on(executor, factor);
  }

  std::shared_ptr<FakeCoreMl> fake = std::make_shared<FakeCoreMl>();
  CoreMlOptions options;
  coreml::Settings settings;

 private:
  static compiler::Graph graph_of(float factor) {
    Model m;
    m.output("y", m.add(ops::Mul{}, {m.input("x", {kUnknown, 5}), m.scalar(factor)}));
    return m.finish();
  }
};

}  // namespace lutra::test
