// The file format, and what the loader refuses.
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "compiler/emit/writer.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/program/file_header.h"
#include "runtime/program/payload_nodes.h"
#include "runtime/program/sha256_rounds.h"
#include "schema/program_generated.h"
#include "tests/support/models.h"

namespace lutra::test {
namespace {

using testing::HasSubstr;
using Bytes = std::vector<std::byte>;

Model small_model() {
  Model m;
  const ValueId x = m.input("x", {1, kUnknown, 5, 2});
  m.name_nodes("stem");
  m.output("y", m.add(ops::LeakyRelu{{}, 0.25F}, {m.conv(x, 3, 3, 2)}));
  return m;
}

FileHeader header_of(const Bytes& file) {
  FileHeader header;
  std::memcpy(&header, file.data(), sizeof header);
  return header;
}

/// Makes the digest fit a changed graph, so that the checks behind it are reached.
void reseal(Bytes& file) {
  FileHeader header = header_of(file);
  header.graph_sha256 = sha256(std::span(file).subspan(sizeof header, header.graph_bytes));
  std::memcpy(file.data(), &header, sizeof header);
}

TEST(Sha256, MatchesThePublishedVectors) {
  const auto digest = [](std::string_view text) {
    return to_hex(sha256(std::as_bytes(std::span(text))));
  };
  EXPECT_EQ(digest(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(digest("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(digest(std::string(1000000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(Sha256, InstructionsAgreeWithPlainCode) {
  const TestTensor data = TestTensor::random(DType::kUint8, {5 * sha256_rounds::kBlockBytes});
  const auto state_after = [&](sha256_rounds::Absorb absorb) {
    sha256_rounds::State state{1, 2, 3, 4, 5, 6, 7, 8};
    (*absorb)(state, std::as_bytes(data.bytes()));
    return state;
  };
  EXPECT_EQ(state_after(sha256_rounds::fastest()), state_after(sha256_rounds::absorb_plainly));
}

TEST(Program, SeparateWeightsComeFromTheCallerWhenThereIsNoPath) {
  const compiler::Graph graph = varied_network().finish();
  compiler::WeightFile weights("shared.weights", {});
  const Bytes file = compiler::write_program({&graph, 1}, {}, &weights);
  EXPECT_EQ(error_of(load_copy(file)),
            "weights 'shared.weights': it is a separate file, which LoadOptions must supply");
  const std::vector inputs{TestTensor::random({1, 3, 8, 8})};
  EXPECT_TRUE(all_match(run(or_refuse(load_copy(file, {.weights = weights.bytes()})), inputs),
                        run(to_program(graph), inputs), 0));
}

TEST(Program, SeparateWeightsMustLieBesideIt) {
  const compiler::Graph graph = varied_network().finish();
  compiler::WeightFile weights("../private", {});
  const Bytes file = compiler::write_program({&graph, 1}, {}, &weights);
  const std::string path = testing::TempDir() + "escaping.lutra";
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(file.data()), std::ssize(file));
  EXPECT_THAT(error_of(Program::load(path)), testing::HasSubstr("it is not beside the program"));
  std::remove(path.c_str());
}

TEST(Program, HoldsNamedMethodsThatShareWeights) {
  const TestTensor weights = TestTensor::random({4096});
  std::vector<compiler::Graph> graphs;
  for (const auto& [name, op] :
       {std::pair<std::string, Op>{"plus", ops::Add{}}, {"times", ops::Mul{}}}) {
    Model m(name);
    m.output("y", m.add(op, {m.input("x", {1}), m.constant(weights.operand())}));
    graphs.push_back(m.finish());
  }
  const Bytes file = compiler::write_program(graphs, {{"author", "tests"}});
  EXPECT_LT(file.size(), 2 * weights.values().size_bytes());

  const Program program = or_refuse(load_copy(file));
  EXPECT_EQ(join_list(program.methods(), ", ", &MethodInfo::name), "plus, times");
  EXPECT_EQ(program.metadata("author"), "tests");
  EXPECT_EQ(program.metadata("other"), std::nullopt);
  const std::vector two{TestTensor::floats({2})};
  EXPECT_EQ(run(program, two)[0].values()[7], weights.values()[7] + 2);
  EXPECT_EQ(run(program, two, {.method = "times"})[0].values()[7], weights.values()[7] * 2);
}

TEST(Program, UsesAlignedMemoryInPlace) {
  Model m;
  m.output("y", m.weight({16}));
  const Bytes file = m.bytes();
  const Buffer memory = or_refuse(Buffer::allocate(file.size()));
  std::ranges::copy(file, memory.data());
  Executor executor =
      or_refuse(Executor::create(or_refuse(Program::load({memory.data(), file.size()}))));
  EXPECT_EQ(or_refuse(executor.run({}))[0].data, memory.data() + header_of(file).segments_start());
}

TEST(Program, LoadsFromPartOfAFile) {
  const Model model = small_model();
  const Bytes bytes = model.bytes();
  const std::vector inputs{TestTensor::random({1, 3, 5, 2})};
  for (const off_t offset : {0, 64, 4100}) {
    std::FILE* file = std::tmpfile();
    ASSERT_NE(file, nullptr);
    EXPECT_EQ(pwrite(fileno(file), bytes.data(), bytes.size(), offset), std::ssize(bytes));
    const Result<Program> program = Program::load(fileno(file), offset, bytes.size());
    EXPECT_FALSE(Program::load(fileno(file), offset, bytes.size() + 1));
    std::fclose(file);
    EXPECT_TRUE(all_match(run(or_refuse(program), inputs), run(model.program(), inputs), 0));
  }
}

TEST(Program, RefusesEveryTruncation) {
  const Bytes file = small_model().bytes();
  EXPECT_EQ(error_of(load_copy({})), "the file is empty");
  for (size_t size = 1; size < file.size(); ++size) {
    ASSERT_THAT(error_of(load_copy(std::span(file).first(size))), HasSubstr("truncated"));
  }
}

TEST(Program, RefusesAChangeToAnyByteThatMatters) {
  const Bytes file = small_model().bytes();
  const FileHeader header = header_of(file);
  for (size_t index = 0; index < file.size(); ++index) {
    if (index >= sizeof header + header.graph_bytes && index < header.segments_start()) continue;
    Bytes changed = file;
    changed[index] ^= std::byte{0x10};
    ASSERT_FALSE(load_copy(changed)) << "byte " << index;
  }
}

TEST(Program, CanSkipOnlyTheWeightsDigest) {
  Bytes file = small_model().bytes();
  file.back() ^= std::byte{1};
  EXPECT_THAT(error_of(load_copy(file)), HasSubstr("weights are damaged"));
  EXPECT_TRUE(load_copy(file, {.verify_weights = false}));
  file[sizeof(FileHeader)] ^= std::byte{1};
  EXPECT_THAT(error_of(load_copy(file, {.verify_weights = false})), HasSubstr("graph is damaged"));
}

TEST(Program, ACraftedGraphIsRefusedOrRunsSafely) {
  const Bytes file = small_model().bytes();
  const TestTensor input = TestTensor::random({1, 3, 5, 2});
  int refused = 0;
  int ran = 0;
  for (size_t index = 0; index < header_of(file).graph_bytes; ++index) {
    for (const std::byte change : {std::byte{0x01}, std::byte{0x04}, std::byte{0xFF}}) {
      Bytes changed = file;
      changed[sizeof(FileHeader) + index] ^= change;
      reseal(changed);
      const Result<Program> program = load_copy(changed);
      refused += program ? 0 : 1;
      if (!program) continue;
      Result<Executor> executor =
          Executor::create(*program, {.threads = 1, .memory_budget = 1 << 20});
      ran += executor && executor->run({input.operand()}) ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_GT(ran, 0);
}

TEST(Program, ChecksMeaningAsWellAsStructure) {
  compiler::Graph graph = small_model().finish();
  graph.method.nodes[0].op = ops::Conv2d{.groups = 3};
  EXPECT_EQ(error_of(load_copy(compiler::write_program({&graph, 1}))),
            "method 'forward': conv2d 'stem': input has 2 channels, weight expects 6");
}

/// Its first and third nodes have one payload, and its fourth has another.
Bytes file_with_payloads() {
  Model m;
  ValueId x = m.input("x", {4});
  for (int i = 0; i < 4; ++i) x = m.add(ops::Relu{}, {x});
  m.output("y", x);
  compiler::Graph graph = m.finish();
  const Bytes first(70, std::byte{1});
  const Bytes second(3, std::byte{2});
  std::vector<Node>& nodes = graph.method.nodes;
  nodes[0].payload = std::make_shared<Payload>(Payload{"one", "chip", 2, first, {{"by", "us"}}});
  nodes[2].payload = nodes[0].payload;
  nodes[3].payload = std::make_shared<Payload>(Payload{"two", "", 1, second, {}});
  return to_bytes(graph);
}

TEST(Program, KeepsPayloadsWithTheirNodes) {
  const Program program = or_refuse(load_copy(file_with_payloads()));
  const std::vector<PayloadNodes> found = list_payloads(ProgramData::of(program).methods[0]);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(join_list(found[0].nodes), "0, 2");
  EXPECT_EQ(join_list(found[1].nodes), "3");
  const Payload& first = *found[0].payload;
  EXPECT_EQ(join_text(first.format, " ", first.target, " ", first.node_count), "one chip 2");
  EXPECT_EQ(first.details.at("by"), "us");
  EXPECT_TRUE(std::ranges::equal(first.bytes, Bytes(70, std::byte{1})));
  const std::span second = found[1].payload->bytes;
  EXPECT_TRUE(std::ranges::equal(second, Bytes(3, std::byte{2})));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(second.data()) % kAlignment, 0U);
}

TEST(Program, ChecksAPayloadsPlace) {
  const auto error_with = [](const auto& find_number, uint8_t value) {
    Bytes file = file_with_payloads();
    const fb::Payload& stored = *fb::GetProgram(&file[sizeof(FileHeader)])->payloads()->Get(0);
    file[reinterpret_cast<const std::byte*>(find_number(stored)) - file.data()] = std::byte{value};
    reseal(file);
    return error_of(load_copy(file));
  };
  const auto first_node = [](const fb::Payload& stored) { return stored.nodes()->data(); };
  const auto last_node = [](const fb::Payload& stored) { return stored.nodes()->data() + 1; };
  const auto node_count = [](const fb::Payload& stored) { return stored.nodes(); };
  const auto segment = [](const fb::Payload& stored) {
    return reinterpret_cast<const flatbuffers::Table&>(stored).GetAddressOf(
        fb::Payload::VT_SEGMENT);
  };
  EXPECT_EQ(error_with(first_node, 3), "payload 0: its nodes are out of order");
  EXPECT_EQ(error_with(last_node, 4), "payload 0: node 4 is missing");
  EXPECT_THAT(error_with(last_node, 3), HasSubstr("already has a payload"));
  EXPECT_THAT(error_with(last_node, 0), HasSubstr("already has a payload"));
  EXPECT_EQ(error_with(node_count, 0), "payload 0: it has no node");
  EXPECT_EQ(error_with(segment, 3), "payload 0: its segment is missing");
}

struct FutureOp : ops::Relu {
  static constexpr std::string_view kName = "warp";
};

struct FutureRelu : ops::Relu {
  bool novel = false;
  static void fields(auto& self, auto& visit) { visit(9, "novel", self.novel); }
};

TEST(Program, RefusesOnlyWhatIsNewInANewerFile) {
  const auto load_with = [](const Op& op) {
    Model m;
    m.name_nodes("n");
    m.output("y", m.add(op, {m.input("x", {1})}));
    return load_copy(m.bytes());
  };
  EXPECT_EQ(error_of(load_with(FutureOp{})), "operators unknown to this runtime: warp");
  EXPECT_THAT(error_of(load_with(FutureRelu{{}, true})),
              HasSubstr("relu 'n': attribute 9 is unknown"));
  EXPECT_EQ(load_with(FutureRelu{{}, true}).error().code(), ErrorCode::kUnsupported);
  EXPECT_TRUE(load_with(FutureRelu{}));
}

}  // namespace
}  // namespace lutra::test
