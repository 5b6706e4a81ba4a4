// Reading VGF files. tests/cli/test_arm_device.py runs those of Arm's converter.
#include <flatbuffers/flatbuffers.h>

#include "backends/arm/vgf/file.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using arm::VgfFile;

/// Writes a FlatBuffer whose tables are given by field number.
class Section {
 public:
  using Reference = flatbuffers::Offset<void>;

  Reference table(const std::map<int, uint32_t>& numbers,
                  const std::map<int, Reference>& references = {}) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& [field, number] : numbers) builder_.AddElement(4 + 2 * field, number, 0U);
    for (const auto& [field, target] : references) builder_.AddOffset(4 + 2 * field, target);
    return builder_.EndTable(start);
  }

  template <class T = Reference>
  Reference list(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }

  std::string finish(Reference root) {
    builder_.Finish(root);
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  flatbuffers::FlatBufferBuilder builder_;
};

/// A graph from six bytes to four, with a constant of two int32.
struct SampleVgf {
  uint8_t minor = 5;
  uint32_t kind = 1;
  uint32_t output_binding = 1;
  uint32_t constant_id = 7;
  std::vector<int64_t> constant_shape = {2};
  std::vector<uint32_t> code = {
      0x07230203,     0x10500, 0,   99, 0,  // The header.
      4 << 16 | 71,   1,       33,  0,      // Two variables' bindings.
      4 << 16 | 71,   2,       33,  1,      //
      4 << 16 | 4181, 3,       4,   7,      // A constant.
      3 << 16 | 4182, 5,       'g',         // The entry point.
  };

  std::string modules() const {
    Section s;
    const auto module = s.table({{0, 1}, {3, 1}},
                                {{2, s.list<char>({'g'})}, {4, s.table({}, {{0, s.list(code)}})}});
    return s.finish(s.table({}, {{0, s.list({module})}}));
  }

  std::string sequence() const {
    Section s;
    const auto input = s.table({{1, 1}});
    const auto output = s.table({{0, output_binding}, {1, 2}});
    const auto segment =
        s.table({{0, kind}}, {{3, s.list({s.table({}, {{0, s.list({output, input})}})})},
                              {6, s.list<uint32_t>({0})},
                              {minor < 5 ? 8 : 9, s.list({s.table({{0, constant_id}})})}});
    return s.finish(
        s.table({}, {{0, s.list({segment})}, {1, s.list({input})}, {2, s.list({output})}}));
  }

  std::string resources() const {
    Section s;
    const auto tensor = [&](uint32_t format, const std::vector<int64_t>& shape) {
      return s.table({{1, format}}, {{3, s.table({}, {{0, s.list(shape)}})}});
    };
    const auto all = s.list({tensor(99, constant_shape), tensor(14, {2, 3}), tensor(14, {4})});
    return s.finish(s.table({}, {{0, all}}));
  }

  /// It ends at an unreadable page.
  TestTensor bytes() const {
    const std::array<uint64_t, 5> entry = {1, 0xFFFFFFFF00000000, 8, 0, 0x2'00000001};
    const std::string constants =
        std::string("CONST00", 8) + std::string(reinterpret_cast<const char*>(entry.data()), 40);
    std::string file = "VGF1";
    file.resize(128);
    file[9] = static_cast<char>(minor);
    size_t at = 16;
    for (const std::string& section : {modules(), sequence(), resources(), constants}) {
      const std::array<uint64_t, 2> extent = {file.size(), section.size()};
      std::memcpy(&file[std::exchange(at, at + 16)], extent.data(), 16);
      file += section;
      file.resize(round_up(std::ssize(file), 8));
    }
    return TestTensor::copy_of(Tensor{DType::kUint8, {std::ssize(file)}, file.data()});
  }
};

Result<VgfFile> read_vgf(std::span<const uint8_t> bytes) {
  return VgfFile::read(std::as_bytes(bytes), {{6}, {4}});
}

TEST(Vgf, GivesItsCodePortsAndConstants) {
  const SampleVgf sample;
  const TestTensor bytes = sample.bytes();
  const VgfFile file = or_refuse(read_vgf(bytes.bytes()));
  EXPECT_EQ(file.code, sample.code);
  EXPECT_EQ(file.entry_point, "g");
  EXPECT_EQ(file.inputs.at(0).tensor.shape, (Shape{2, 3}));
  EXPECT_EQ(file.outputs.at(0).binding, 1);
  EXPECT_EQ(file.constants.at(0).id, 7);
  EXPECT_EQ(file.constants.at(0).data[4], std::byte{2});
}

TEST(Vgf, AnOlderFileNumbersConstantsByTheirPlace) {
  SampleVgf sample{.minor = 4};
  sample.code[16] = 0;
  EXPECT_EQ(or_refuse(read_vgf(sample.bytes().bytes())).constants.at(0).id, 0);
}

TEST(Vgf, EachFaultIsNamed) {
  using testing::HasSubstr;
  const auto fault = [](const SampleVgf& sample) {
    return error_of(read_vgf(sample.bytes().bytes()));
  };
  const auto fault_in_code = [&](size_t at, uint32_t word) {
    SampleVgf sample;
    sample.code[at] = word;
    return fault(sample);
  };
  EXPECT_THAT(fault({.minor = 6}), HasSubstr("is VGF 0.6"));
  EXPECT_THAT(fault({.kind = 0}), HasSubstr("not one graph"));
  EXPECT_THAT(fault({.output_binding = 0}), HasSubstr("binding 0 is repeated"));
  EXPECT_THAT(fault({.output_binding = 2}), HasSubstr("has other bindings"));
  EXPECT_THAT(fault({.constant_id = 8}), HasSubstr("lacks constant 7"));
  EXPECT_THAT(fault({.constant_shape = {3}}), HasSubstr("constant 0 has the wrong size"));
  EXPECT_THAT(fault({.constant_shape = {-1}}), HasSubstr("not a dense tensor"));
  EXPECT_THAT(fault({.constant_shape = {INT64_MAX, 2}}), HasSubstr("not a dense tensor"));
  EXPECT_THAT(fault_in_code(0, 0), HasSubstr("not SPIR-V"));
  EXPECT_THAT(fault_in_code(5, 71), HasSubstr("cut short"));
  EXPECT_THAT(fault_in_code(17, 4 << 16), HasSubstr("cut short"));
  EXPECT_THAT(fault_in_code(19, 'h'), HasSubstr("lacks the entry point"));
  EXPECT_THAT(error_of(VgfFile::read(std::as_bytes(SampleVgf().bytes().bytes()), {{6}, {5}})),
              HasSubstr("not those of its region"));
}

TEST(Vgf, NoDamageLeadsOutsideTheFile) {
  const TestTensor whole = SampleVgf().bytes();
  for (size_t size = 0; size < whole.bytes().size(); ++size) {
    EXPECT_FALSE(read_vgf(whole.bytes().first(size))) << size;
  }
  const TestTensor copy = SampleVgf().bytes();
  const std::span<uint8_t> bytes = copy.bytes();
  for (int trial = 0; trial < 20'000; ++trial) {
    std::ranges::copy(whole.bytes(), bytes.begin());
    for (int64_t left = random_between(1, 3); left > 0; --left) {
      bytes[random_between(0, std::ssize(bytes) - 1)] =
          random_choice<int64_t>({0, 1, 0x80, 0xFF, random_between(0, 255)});
    }
    const Result<VgfFile> file = read_vgf(bytes);
    if (!file) continue;
    for (const auto& [tensor, id, data] : file->constants) {
      ASSERT_GE(data, std::as_bytes(bytes).data());
      ASSERT_LE(data + tensor.size, std::as_bytes(bytes).data() + bytes.size());
    }
  }
}

}  // namespace
}  // namespace lutra::test
