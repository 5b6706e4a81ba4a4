/* Lutra from C. It mirrors the C++ headers beside it, which say more about each call.
 *
 * Its layouts and symbols are stable. A struct that starts with `size` may grow: set that to its
 * sizeof, and zero the rest for the defaults. A null pointer to one also means the defaults.
 */
#ifndef LUTRA_C_API_H_
#define LUTRA_C_API_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, performance-enum-size): C has its own style. */

typedef enum lutra_status {
  LUTRA_OK = 0,
  LUTRA_INVALID_ARGUMENT = 1,
  LUTRA_INVALID_PROGRAM = 2,
  LUTRA_UNSUPPORTED = 3,
  LUTRA_IO = 4,
  LUTRA_OUT_OF_MEMORY = 5,
  LUTRA_CANCELLED = 6,
  LUTRA_BUSY = 7 /* Another thread is using the executor. */
} lutra_status;

/* The cause of this thread's latest failure. It lasts until the next one. */
const char* lutra_last_error(void);
const char* lutra_version(void);

/* Frees text that a call gave as `char**`. Every `free` function here takes null. */
void lutra_text_free(char* text);

/* Tensors and images */

enum {
  LUTRA_FLOAT32 = 0,
  LUTRA_FLOAT16 = 1,
  LUTRA_INT8 = 2,
  LUTRA_UINT8 = 3,
  LUTRA_INT32 = 4,
  LUTRA_INT64 = 5,
  LUTRA_BOOL = 6,
  LUTRA_IMAGE = 7
};

enum { LUTRA_MAX_RANK = 8 };

/* A dense, row-major array of `bytes` bytes. An input of dtype LUTRA_IMAGE has a lutra_image as its
 * data, and needs nothing else. Such an output has a height and a width, and no data. */
typedef struct lutra_tensor {
  int32_t dtype;
  int32_t rank;
  int64_t shape[LUTRA_MAX_RANK];
  const void* data;
  size_t bytes;
} lutra_tensor;

enum {
  LUTRA_RGB = 0,
  LUTRA_RGBA = 1,
  LUTRA_BGRA = 2,
  LUTRA_GREY = 3,
  LUTRA_YUV420 = 4,
  LUTRA_RGB16 = 5,
  LUTRA_RGBA16 = 6,
  LUTRA_GREY16 = 7,
  LUTRA_RGBA_HALF = 8,
  LUTRA_RGBA_1010102 = 9,
  LUTRA_BGRA_1010102 = 10,
  LUTRA_YUV420_HIGH10 = 11,
  LUTRA_YUV420_LOW10 = 12,
  LUTRA_ALPHA = 13,
  /* Only for lutra_image_in_buffer, which describes their planes. */
  LUTRA_NV12 = 100,
  LUTRA_NV21 = 101,
  LUTRA_I420 = 102,
  LUTRA_P010 = 103,
  LUTRA_I010 = 104,
  /* Only lutra_hardware_buffer_image gives it. */
  LUTRA_PLATFORM_BUFFER = 200
};

/* An image's `encoding` is at most one of each group, joined with `|`. Zero means full-range
 * BT.601, sRGB, straight alpha, and chroma that is not interpolated. */
enum {
  LUTRA_BT601_FULL = 0,
  LUTRA_BT601_LIMITED = 1,
  LUTRA_BT709_FULL = 2,
  LUTRA_BT709_LIMITED = 3,
  LUTRA_BT2020_FULL = 4,
  LUTRA_BT2020_LIMITED = 5,

  LUTRA_PRIMARIES_DISPLAY_P3 = 1 << 8,
  LUTRA_PRIMARIES_BT2020 = 2 << 8,

  LUTRA_TRANSFER_LINEAR = 1 << 12,
  LUTRA_TRANSFER_BT709 = 2 << 12,
  LUTRA_TRANSFER_HLG = 3 << 12,
  LUTRA_TRANSFER_PQ = 4 << 12,

  LUTRA_ALPHA_PREMULTIPLIED = 1 << 16,
  LUTRA_ALPHA_OPAQUE = 2 << 16,

  LUTRA_CHROMA_CENTER = 1 << 20,
  LUTRA_CHROMA_LEFT = 2 << 20,
  LUTRA_CHROMA_TOP_LEFT = 3 << 20,

  LUTRA_DITHER = 1 << 24
};

typedef struct lutra_plane {
  void* data; /* An input's pixels are only read. */
  size_t bytes;
  int32_t row_stride;
  int32_t pixel_stride;
} lutra_plane;

/* A view of pixels that the caller owns. Each call that uses them checks the view first. */
typedef struct lutra_image {
  int32_t format;
  int32_t width;
  int32_t height;
  int32_t encoding;
  lutra_plane planes[3];
  int32_t crop[4];     /* Left, top, width and height, in stored pixels. All zeros mean no crop. */
  int32_t orientation; /* EXIF's number. Zero is upright too. */
} lutra_image;

/* An affine map from (x, y) to origin + x * x_axis + y * y_axis. */
typedef struct lutra_transform {
  float x_axis[2];
  float y_axis[2];
  float origin[2];
} lutra_transform;

/* A picture in one buffer. A `row_stride` of zero means that rows have no padding. */
lutra_image lutra_image_in_buffer(int32_t format, void* data, size_t bytes, int32_t width,
                                  int32_t height, int32_t row_stride);
/* Turns the picture further, clockwise, by a multiple of 90 degrees. */
lutra_image lutra_image_rotated(lutra_image image, int32_t degrees);
lutra_image lutra_image_mirrored(lutra_image image);
/* The transform from the upright, cropped picture to stored pixels. */
lutra_transform lutra_image_to_stored(lutra_image image);

/* Android's AHardwareBuffer, whose pixels the Vulkan backend uses in place. */

struct AHardwareBuffer;
typedef struct lutra_hardware_buffer lutra_hardware_buffer;

lutra_status lutra_hardware_buffer_wrap(struct AHardwareBuffer* given,
                                        lutra_hardware_buffer** buffer);
void lutra_hardware_buffer_free(lutra_hardware_buffer* buffer);
/* A view of all of it, for an executor. Its crop, orientation and encoding may be changed. */
lutra_image lutra_hardware_buffer_image(lutra_hardware_buffer* buffer);
/* The next run waits for this sync file, and closes it. */
void lutra_hardware_buffer_wait_for(lutra_hardware_buffer* buffer, int fence);
/* Lets the next run return while the GPU still works. Taking the fence afterwards gives a sync file
 * that the caller closes, or -1 if the work is done. */
void lutra_hardware_buffer_request_fence(lutra_hardware_buffer* buffer);
int lutra_hardware_buffer_take_fence(lutra_hardware_buffer* buffer);

/* Programs. Any number of threads may use one, and it may be freed before its executors. */

typedef struct lutra_program lutra_program;

typedef struct lutra_load_options {
  size_t size;
  const char* weights_path;
  const void* weights;
  size_t weights_bytes;
  bool trusts_weights;      /* The weights' SHA-256 is not checked. */
  const char* cache_folder; /* Keeps packed weights for later starts. It may be null. */
} lutra_load_options;

lutra_status lutra_program_load_file(const char* path, const lutra_load_options* options,
                                     lutra_program** program);
/* Memory that is 64-byte aligned is used in place, and must outlive the program's executors. */
lutra_status lutra_program_load_memory(const void* data, size_t bytes,
                                       const lutra_load_options* options, lutra_program** program);
/* Loads part of an open file, at any alignment. The caller may close the descriptor. */
lutra_status lutra_program_load_descriptor(int descriptor, uint64_t offset, uint64_t bytes,
                                           const lutra_load_options* options,
                                           lutra_program** program);
void lutra_program_free(lutra_program* program);

/* Every shape from `min` to `max`. INT64_MAX is no bound. */
typedef struct lutra_shape_range {
  int32_t rank;
  int64_t min[LUTRA_MAX_RANK];
  int64_t max[LUTRA_MAX_RANK];
} lutra_shape_range;

/* These queries give null, or false, for what does not exist. Their text lasts as long as the
 * program. */
const char* lutra_program_method_name(const lutra_program* program, size_t method);
const char* lutra_program_input_name(const lutra_program* program, size_t method, size_t input);
const char* lutra_program_output_name(const lutra_program* program, size_t method, size_t output);
/* One of the ranges that an input accepts, and its dtype. The first is the default. */
bool lutra_program_input_shapes(const lutra_program* program, size_t method, size_t input,
                                size_t index, int32_t* dtype, lutra_shape_range* range);
const char* lutra_program_metadata(const lutra_program* program, const char* key);
const char* lutra_program_sha256(const lutra_program* program);

/* Backends. Executors may share one, and it may be freed before them. A factory gives null only
 * when memory runs out. */

typedef struct lutra_backend lutra_backend;

lutra_backend* lutra_xnnpack_backend(void);
/* `cache_folder` keeps compiled shaders, and may be null. */
lutra_backend* lutra_vulkan_backend(const char* cache_folder);
lutra_backend* lutra_arm_backend(void);
/* A null folder means the app's Caches folder, and zero bytes mean 1 GiB. */
lutra_backend* lutra_coreml_backend(const char* cache_folder, uint64_t cache_bytes);
void lutra_backend_free(lutra_backend* backend);

/* Executors. A call that overlaps another on the same one gives LUTRA_BUSY. */

typedef struct lutra_executor lutra_executor;

typedef struct lutra_executor_options {
  size_t size;
  const char* method;
  const char* isa;
  lutra_backend* const* backends; /* The backends to try, best first. */
  size_t backend_count;
  size_t memory_budget;
  int32_t threads;
  bool fp16;
  bool strict;
  bool checked;
  bool reserved; /* This field is ignored. */
  void* arena;   /* The app's own memory, which must outlive the executor. */
  size_t arena_bytes;
  /* This callback gets the fraction of a run that is done, on the running thread. It may cancel. */
  void (*on_progress)(void* context, float done);
  void* progress_context;
  bool economy;       /* Saves power rather than time. */
  uint8_t padding[7]; /* Leave it zero, so that it can hold later options. */
} lutra_executor_options;

typedef struct lutra_memory_use {
  size_t arena_bytes;   /* Outputs, other tensors and scratch. */
  size_t working_bytes; /* The arena less the outputs, which is what a budget counts. */
  float work;           /* The estimated arithmetic, relative to a run with no tiles. */
} lutra_memory_use;

typedef struct lutra_node_placement {
  const char* op;
  const char* node;
  const char* backend;
  const char* reason;
  bool settled;
} lutra_node_placement;

typedef struct lutra_step_time {
  const char* ops;
  const char* node;
  const char* kernel;
  double milliseconds;
} lutra_step_time;

lutra_status lutra_executor_create(const lutra_program* program,
                                   const lutra_executor_options* options,
                                   lutra_executor** executor);
/* Freeing cancels a run that another thread has begun, and waits for that run to end. */
void lutra_executor_free(lutra_executor* executor);

/* Outputs belong to the executor, and last until it next prepares, runs or profiles. Each other
 * list lasts until it is asked for again. */
lutra_status lutra_executor_prepare(lutra_executor* executor, const lutra_tensor* inputs,
                                    size_t input_count, const lutra_tensor** outputs,
                                    size_t* output_count);
/* Outputs that are images are drawn into `frames`, in order. The run refuses a frame that overlaps
 * an input or another frame, and anything that overlaps the executor's outputs or arena. Only a
 * colour table's program may draw over its input, described alike. */
lutra_status lutra_executor_run(lutra_executor* executor, const lutra_tensor* inputs,
                                size_t input_count, const lutra_image* frames, size_t frame_count,
                                const lutra_tensor** outputs, size_t* output_count);
/* Waits for work that runs have left queued, and fails once if that has spoiled a frame. */
lutra_status lutra_executor_wait(lutra_executor* executor);
lutra_status lutra_executor_profile(lutra_executor* executor, const lutra_tensor* inputs,
                                    size_t input_count, const lutra_image* frames,
                                    size_t frame_count, const lutra_step_time** steps,
                                    size_t* step_count);
lutra_status lutra_executor_placement(lutra_executor* executor, const lutra_node_placement** nodes,
                                      size_t* node_count);
/* The memory of the current plan. Preparing makes a plan without touching its memory. */
lutra_status lutra_executor_memory_use(lutra_executor* executor, lutra_memory_use* use);
/* Frees the working memory, and so the outputs. The next run plans again. */
lutra_status lutra_executor_release_memory(lutra_executor* executor);
/* Returns what the model carries from run to run to its first values. */
lutra_status lutra_executor_reset_state(lutra_executor* executor);
/* The transform from the pixels that the model saw to the picture of an image input. */
lutra_status lutra_executor_to_picture(lutra_executor* executor, size_t input,
                                       lutra_transform* transform);

/* Any thread may call these two at any time. A run in progress soon gives LUTRA_CANCELLED. */
void lutra_executor_cancel(lutra_executor* executor);
int32_t lutra_executor_threads(const lutra_executor* executor);

/* Colour tables. They are immutable. */

typedef struct lutra_color_table lutra_color_table;

typedef struct lutra_fit_options {
  size_t size;
  int32_t points;
  float smoothness;
  int32_t threads;
  bool adaptive;
} lutra_fit_options;

enum {
  LUTRA_LAYOUT_AUTO = 0,
  LUTRA_LAYOUT_HALD = 1,
  LUTRA_LAYOUT_TILES = 2,
  LUTRA_LAYOUT_STRIP = 3,
  LUTRA_LAYOUT_FLIPPED_STRIP = 4
};

lutra_status lutra_color_table_load_cube(const char* path, lutra_color_table** table);
lutra_status lutra_color_table_parse_cube(const void* data, size_t bytes,
                                          lutra_color_table** table);
lutra_status lutra_color_table_from_picture(lutra_image image, int32_t layout,
                                            lutra_color_table** table);
lutra_status lutra_color_table_from_hald(lutra_image image, lutra_color_table** table);
/* `entries` is [3, points, points, points]: the output channel, then blue, green and red. */
lutra_status lutra_color_table_from_entries(const float* entries, size_t count, int32_t points,
                                            lutra_color_table** table);
lutra_status lutra_color_table_fit(lutra_image before, lutra_image after,
                                   const lutra_fit_options* options, lutra_color_table** table);
void lutra_color_table_free(lutra_color_table* table);

/* The number of points along each axis, or zero where there is only a 1D table. */
int32_t lutra_color_table_points(const lutra_color_table* table);
const float* lutra_color_table_entries(const lutra_color_table* table);
const char* lutra_color_table_title(const lutra_color_table* table);
lutra_status lutra_color_table_to_cube(const lutra_color_table* table, char** text);
/* A program from one image to one frame. */
lutra_status lutra_color_table_to_program(const lutra_color_table* table, bool tetrahedral,
                                          lutra_program** program);
/* The same for a table that was made for one colour space: primaries | transfer function. */
lutra_status lutra_color_table_to_program_in(const lutra_color_table* table, bool tetrahedral,
                                             int32_t color_space, lutra_program** program);

/* Benchmarks */

typedef struct lutra_benchmark_options {
  size_t size;
  /* The list has a tensor for each input, or is empty. An input with no data gets noise, and one
   * with a rank of -1 its default shape. An image with no data needs a height and a width. */
  const lutra_tensor* inputs;
  size_t input_count;
  /* The time to spend on warm runs, one second by default. For over two seconds, the report shows
   * how the speed changed. */
  double seconds;
  int32_t runs; /* A fixed number of runs, in place of `seconds`. */
  bool json;    /* The report is JSON, rather than a table. */
} lutra_benchmark_options;

/* Creates an executor, times it, and describes the result. */
lutra_status lutra_benchmark(const lutra_program* program,
                             const lutra_executor_options* executor_options,
                             const lutra_benchmark_options* options, char** report);

/* The self-test */

typedef struct lutra_self_test_options {
  size_t size;
  /* The time after which no more work starts, 100 seconds by default. The report counts what that
   * left out. */
  double seconds;
  /* Is told each step before it starts, so that a log shows where a device crashed. */
  void (*on_step)(void* context, const char* step);
  void* context;
} lutra_self_test_options;

/* Checks every kernel path, precision and backend of this device against the reference kernels, and
 * times a few networks on each. A wrong result is no error of the call: it clears `passed`, and the
 * text in `report` names it. A selective build has no self-test. */
lutra_status lutra_self_test(const lutra_self_test_options* options, bool* passed, char** report);

/* NOLINTEND(readability-identifier-naming, performance-enum-size) */

#ifdef __cplusplus
}
#endif

#endif /* LUTRA_C_API_H_ */
