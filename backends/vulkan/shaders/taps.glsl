// Weighted sums over two tables of taps. The shader defines `sample_at(row, col)` first.

layout(binding = 2) readonly buffer RowTable { int row_table[]; };
layout(binding = 3) readonly buffer ColTable { int col_table[]; };

bool is_padding(ResampleParameters geometry, int row, int col) {
  return row_table[row * geometry.rows.pitch + 1] == 0 || col_table[col * geometry.cols.pitch + 1] == 0;
}

vec4 resample(ResampleParameters geometry, int row, int col) {
  int rows = row * geometry.rows.pitch;
  int cols = col * geometry.cols.pitch;
  ivec2 first = ivec2(row_table[rows], col_table[cols]);
  ivec2 count = ivec2(row_table[rows + 1], col_table[cols + 1]);
  if (is_padding(geometry, row, col)) return vec4(geometry.fill);
  vec4 total = vec4(0);
  for (int y = 0; y < count.x; ++y) {
    vec4 line = vec4(0);
    for (int x = 0; x < count.y; ++x) {
      line += intBitsToFloat(col_table[cols + 2 + x]) * sample_at(first.x + y, first.y + x);
    }
    total += intBitsToFloat(row_table[rows + 2 + y]) * line;
  }
  return total;
}
