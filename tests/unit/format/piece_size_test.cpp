#include <gtest/gtest.h>

#include <string>

#include "format/byte_source.h"

namespace headrace {
namespace {

constexpr std::size_t kBatchRows = 6144;

std::size_t piece_for(std::size_t line_bytes, std::size_t batch_rows = kBatchRows) {
  std::string sample;
  for (int line = 0; line < 32; ++line) sample += std::string(line_bytes - 1, 'x') + '\n';
  return piece_bytes_for_lines(piece_bytes(batch_rows), batch_rows, sample);
}

TEST(PieceSize, ShortLinesFillTwoBatches) {
  EXPECT_EQ(piece_for(10), 2 * kBatchRows * 10);
  EXPECT_EQ(piece_for(40), 2 * kBatchRows * 40);
}

TEST(PieceSize, LongLinesTakeNoMoreMemory) {
  EXPECT_EQ(piece_for(500), piece_bytes(kBatchRows));
  EXPECT_EQ(piece_for(10, 3), piece_bytes(3));
  EXPECT_EQ(piece_bytes_for_lines(1000, kBatchRows, "no line end"), 1000);
}

TEST(PieceSize, BlankLinesDoNotMakePiecesTiny) { EXPECT_EQ(piece_for(1), 64 << 10); }

}  // namespace
}  // namespace headrace
