// app PROGRAM SIDE: runs it on a grey square, and prints its first output's size and mean.
#include <lutra/lutra.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>

namespace {

int complain(const lutra::Status& error) {
  std::fprintf(stderr, "%s\n", error.message().c_str());
  return 1;
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const auto program = lutra::Program::load(words[1]);
  if (!program) return complain(program.error());
  auto executor = lutra::Executor::create(*program, {.threads = 2});
  if (!executor) return complain(executor.error());

  const int64_t side = std::strtol(words[2], nullptr, 10);
  const std::vector<float> grey(3 * side * side, 0.5F);
  const auto outputs = executor->run({{lutra::DType::kFloat32, {1, 3, side, side}, grey.data()}});
  if (!outputs) return complain(outputs.error());
  const auto* first = static_cast<const float*>((*outputs)[0].data);
  const auto size = static_cast<int>((*outputs)[0].shape.element_count());
  std::printf("%d %.7f\n", size, std::accumulate(first, first + size, 0.0) / size);
}
