// The native methods for colour tables.
#include "bindings/android/jni/arguments.h"
#include "bindings/android/jni/records.h"

namespace lutra::jni {

namespace {

jlong load_cube(JNIEnv* env, jbyteArray path) {
  lutra_color_table* table = nullptr;
  succeeds(env, lutra_color_table_load_cube(Text(env, path).c_str(), &table));
  return to_handle(table);
}

jlong parse_cube(JNIEnv* env, jbyteArray bytes) {
  const Text contents(env, bytes);
  lutra_color_table* table = nullptr;
  succeeds(env, lutra_color_table_parse_cube(contents.c_str(), contents.size(), &table));
  return to_handle(table);
}

jlong table_from_entries(JNIEnv* env, jfloatArray given, jint size) {
  std::vector<float> entries(env->GetArrayLength(given));
  env->GetFloatArrayRegion(given, 0, static_cast<jsize>(entries.size()), entries.data());
  lutra_color_table* table = nullptr;
  succeeds(env, lutra_color_table_from_entries(entries.data(), entries.size(), size, &table));
  return to_handle(table);
}

jlong table_from_picture(JNIEnv* env, jlongArray values, jobjectArray buffers, jint layout) {
  const Arguments arguments(env, values, buffers);
  lutra_color_table* table = nullptr;
  succeeds(env, lutra_color_table_from_picture(arguments.images()[0], layout, &table));
  return to_handle(table);
}

jlong table_from_images(JNIEnv* env, jlongArray values, jobjectArray buffers, jint size,
                        jfloat smoothness, jboolean adaptive) {
  const Arguments arguments(env, values, buffers);
  const std::span images = arguments.images();
  const lutra_fit_options options{sizeof options, size, smoothness, 0, adaptive == JNI_TRUE};
  lutra_color_table* table = nullptr;
  succeeds(env, images.size() == 1 ? lutra_color_table_from_hald(images[0], &table)
                                   : lutra_color_table_fit(images[0], images[1], &options, &table));
  return to_handle(table);
}

jbyteArray describe_table(JNIEnv* env, const lutra_color_table* table) {
  return Records()
      .integer(lutra_color_table_points(table))
      .text(lutra_color_table_title(table))
      .finish(env);
}

jbyteArray to_cube(JNIEnv* env, const lutra_color_table* table) {
  char* text = nullptr;
  if (!succeeds(env, lutra_color_table_to_cube(table, &text))) return nullptr;
  jbyteArray array = to_java(env, text);
  lutra_text_free(text);
  return array;
}

/// A negative space means each picture's own.
jlong to_program(JNIEnv* env, const lutra_color_table* table, jboolean tetrahedral, jint space) {
  lutra_program* program = nullptr;
  succeeds(env, space < 0 ? lutra_color_table_to_program(table, tetrahedral == JNI_TRUE, &program)
                          : lutra_color_table_to_program_in(table, tetrahedral == JNI_TRUE, space,
                                                            &program));
  return to_handle(program);
}

}  // namespace

Natives color_table_natives() {
  return {native<load_cube>("loadCube", "([B)J"),
          native<parse_cube>("parseCube", "([B)J"),
          native<table_from_entries>("tableFromEntries", "([FI)J"),
          native<table_from_picture>("tableFromPicture", "([J[Ljava/nio/ByteBuffer;I)J"),
          native<table_from_images>("tableFromImages", "([J[Ljava/nio/ByteBuffer;IFZ)J"),
          native<lutra_color_table_free>("freeTable", "(J)V"),
          native<describe_table>("describeTable", "(J)[B"),
          native<to_cube>("toCube", "(J)[B"),
          native<to_program>("toProgram", "(JZI)J")};
}

}  // namespace lutra::jni
