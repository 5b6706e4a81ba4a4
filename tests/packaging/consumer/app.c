// app PROGRAM SIDE: as app.cc, through the C API.
#include <lutra/c_api.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
  if (count != 3) return 2;
  const int64_t side = strtol(words[2], NULL, 10);
  const size_t size = (size_t)(3 * side * side);
  float* grey = malloc(size * sizeof(float));
  for (size_t at = 0; grey != NULL && at < size; ++at) grey[at] = 0.5F;

  const lutra_tensor input = {LUTRA_FLOAT32, 4, {1, 3, side, side}, grey, size * sizeof(float)};
  const lutra_executor_options options = {.size = sizeof options, .threads = 2};
  lutra_program* program = NULL;
  lutra_executor* executor = NULL;
  const lutra_tensor* outputs = NULL;
  size_t output_count = 0;
  const bool ran =
      lutra_program_load_file(words[1], NULL, &program) == LUTRA_OK &&
      lutra_executor_create(program, &options, &executor) == LUTRA_OK &&
      lutra_executor_run(executor, &input, 1, NULL, 0, &outputs, &output_count) == LUTRA_OK;
  if (ran) {
    const int results = (int)(outputs[0].bytes / sizeof(float));
    double sum = 0;
    for (int at = 0; at < results; ++at) sum += ((const float*)outputs[0].data)[at];
    printf("%d %.7f\n", results, sum / results);
  } else {
    fprintf(stderr, "%s\n", lutra_last_error());
  }
  lutra_executor_free(executor);
  lutra_program_free(program);
  free(grey);
  return ran ? 0 : 1;
}
