#include "kernels/common/pieces.h"

#include <gmock/gmock.h>

#include <vector>

namespace lutra::test {
namespace {

using kernels::Pieces;
using testing::ElementsAre;

/// Also checks that the pieces follow one another, and cover the whole.
std::vector<int64_t> lengths_of(const Pieces& pieces, Range whole) {
  std::vector<int64_t> lengths;
  int64_t next = whole.begin;
  for (int64_t index = 0; index < pieces.count(); ++index) {
    EXPECT_EQ(std::exchange(next, pieces[index].end), pieces[index].begin);
    lengths.push_back(pieces[index].size());
  }
  EXPECT_EQ(next, whole.end);
  return lengths;
}

TEST(Pieces, OfOneLength) {
  EXPECT_THAT(lengths_of(Pieces({3, 14}, 4), {3, 14}), ElementsAre(4, 4, 3));
}

TEST(Pieces, TwoThreadsGetEqualHalves) {
  EXPECT_THAT(lengths_of(Pieces::about(8, {0, 14}), {0, 14}), ElementsAre(2, 2, 2, 1, 2, 2, 2, 1));
}

TEST(Pieces, AreNeverEmptyNorLongerThanTheySay) {
  for (int64_t size = 0; size <= 40; ++size) {
    for (int64_t count = 1; count <= 9; ++count) {
      for (const int64_t unit : {1, 6}) {
        const Range whole{5, 5 + size};
        const Pieces pieces = Pieces::about(count, whole, unit);
        EXPECT_EQ(pieces.count(), std::min(count, ceil_div(size, unit)));
        EXPECT_THAT(lengths_of(pieces, whole),
                    testing::Each(testing::AllOf(testing::Gt(0), testing::Le(pieces.length()))));
      }
    }
  }
}

}  // namespace
}  // namespace lutra::test
