// The native methods for executors and benchmarks.
#include <algorithm>
#include <utility>

#include "bindings/android/jni/arguments.h"
#include "bindings/android/jni/records.h"
#include "bindings/c/handles.h"
#include "bindings/common/options.h"

namespace lutra::jni {

namespace {

/// A scope in which this thread's progress goes to a Java listener. The listener's exception
/// cancels the run, and is left pending.
class ProgressScope {
 public:
  ProgressScope(JNIEnv* env, jobject listener, lutra_executor* executor)
      : env_(env),
        listener_(listener),
        executor_(executor),
        outer_(std::exchange(current(), this)) {
    if (listener != nullptr)
      method_ = env->GetMethodID(env->GetObjectClass(listener), "onProgress", "(F)V");
  }
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;
  ~ProgressScope() { current() = outer_; }

  static void tell(float done) {
    ProgressScope* self = current();
    if (self == nullptr || self->method_ == nullptr) return;
    jvalue argument{};
    argument.f = done;
    self->env_->CallVoidMethodA(self->listener_, self->method_, &argument);
    if (self->env_->ExceptionCheck() == JNI_FALSE) return;
    self->method_ = nullptr;
    lutra_executor_cancel(self->executor_);
  }

 private:
  static ProgressScope*& current() {
    static thread_local ProgressScope* innermost = nullptr;
    return innermost;
  }

  JNIEnv* env_;
  jobject listener_;
  jmethodID method_ = nullptr;
  lutra_executor* executor_;
  ProgressScope* outer_;
};

/// `named` holds options' names and values by turns, each ended by a null.
Result<ExecutorOptions> read_options(JNIEnv* env, jbyteArray named, jlongArray backends) {
  ExecutorOptions options;
  const Text text(env, named);
  for (const char* next = text.c_str(); next < text.c_str() + text.size();) {
    const std::string_view name = next;
    const std::string_view value = next + name.size() + 1;
    next += name.size() + value.size() + 2;
    const auto* option = std::ranges::find(kExecutorOptions, name, &NamedOption::name);
    if (option == std::end(kExecutorOptions)) return invalid("there is no option '", name, "'");
    if (const Status status = set_option(options, *option, value); !status)
      return invalid(name, " ", status.message());
  }
  for (const jlong backend : read_longs(env, backends))
    options.backends.push_back(from_java<lutra_backend*>(backend)->backend);
  return options;
}

jlong create_executor(JNIEnv* env, const lutra_program* program, jbyteArray named,
                      jlongArray backends, jobject arena) {
  lutra_executor* executor = nullptr;
  const auto create = [&]() -> Status {
    LUTRA_ASSIGN(ExecutorOptions options, read_options(env, named, backends));
    options.arena = bytes_of(env, arena);
    options.on_progress = ProgressScope::tell;
    return c::create_executor(*program, options, &executor);
  };
  succeeds(env, c::attempt(create));
  return to_handle(executor);
}

jbyteArray benchmark(JNIEnv* env, const lutra_program* program, jbyteArray named,
                     jlongArray backends, jlongArray values, jobjectArray buffers, jdouble seconds,
                     jint runs, jboolean json) {
  const Arguments inputs(env, values, buffers);
  const lutra_benchmark_options options{
      sizeof options, inputs.tensors().data(), inputs.tensors().size(), seconds,
      runs,           json == JNI_TRUE};
  std::string report;
  const auto measure = [&]() -> Status {
    LUTRA_ASSIGN(const ExecutorOptions chosen, read_options(env, named, backends));
    LUTRA_ASSIGN(report, c::benchmark(*program, chosen, options));
    return {};
  };
  return succeeds(env, c::attempt(measure)) ? to_java(env, report) : nullptr;
}

void run(JNIEnv* env, lutra_executor* executor, jboolean only_prepares, jint input_count,
         jlongArray values, jobjectArray buffers, jlongArray described, jobject listener) {
  const Arguments arguments(env, values, buffers);
  const ProgressScope scope(env, listener, executor);
  const lutra_tensor* inputs = arguments.tensors().data();
  const std::span frames = arguments.images().subspan(input_count);
  const lutra_tensor* outputs = nullptr;
  size_t count = 0;
  const lutra_status status =
      only_prepares == JNI_TRUE
          ? lutra_executor_prepare(executor, inputs, input_count, &outputs, &count)
          : lutra_executor_run(executor, inputs, input_count, frames.data(), frames.size(),
                               &outputs, &count);
  if (env->ExceptionCheck() == JNI_TRUE) return;
  if (succeeds(env, status)) describe_outputs(env, {outputs, count}, described);
}

void copy_output(JNIEnv* env, const std::byte* output, jobject target) {
  const std::span bytes = bytes_of(env, target);
  std::copy_n(output, bytes.size(), bytes.begin());
}

jbyteArray profile(JNIEnv* env, lutra_executor* executor, jint input_count, jlongArray values,
                   jobjectArray buffers) {
  const Arguments arguments(env, values, buffers);
  const ProgressScope silence(env, nullptr, nullptr);
  const std::span frames = arguments.images().subspan(input_count);
  const lutra_step_time* steps = nullptr;
  size_t count = 0;
  const lutra_status status =
      lutra_executor_profile(executor, arguments.tensors().data(), input_count, frames.data(),
                             frames.size(), &steps, &count);
  if (!succeeds(env, status)) return nullptr;
  Records records;
  for (const lutra_step_time& step : std::span(steps, count)) {
    records.item().text(step.ops).text(step.node).text(step.kernel).real(step.milliseconds);
  }
  return records.end_list().finish(env);
}

jbyteArray placement(JNIEnv* env, lutra_executor* executor) {
  const lutra_node_placement* nodes = nullptr;
  size_t count = 0;
  if (!succeeds(env, lutra_executor_placement(executor, &nodes, &count))) return nullptr;
  Records records;
  for (const lutra_node_placement& node : std::span(nodes, count)) {
    records.item()
        .text(node.op)
        .text(node.node)
        .text(node.backend)
        .text(node.reason)
        .integer(node.settled ? 1 : 0);
  }
  return records.end_list().finish(env);
}

jbyteArray memory_use(JNIEnv* env, lutra_executor* executor) {
  lutra_memory_use use;
  if (!succeeds(env, lutra_executor_memory_use(executor, &use))) return nullptr;
  return Records()
      .integer(static_cast<int64_t>(use.arena_bytes))
      .integer(static_cast<int64_t>(use.working_bytes))
      .real(use.work)
      .finish(env);
}

void release_memory(JNIEnv* env, lutra_executor* executor) {
  succeeds(env, lutra_executor_release_memory(executor));
}

void reset_state(JNIEnv* env, lutra_executor* executor) {
  succeeds(env, lutra_executor_reset_state(executor));
}

jbyteArray to_picture(JNIEnv* env, lutra_executor* executor, jint input) {
  lutra_transform transform;
  if (!succeeds(env, lutra_executor_to_picture(executor, input, &transform))) return nullptr;
  return Records().transform(transform).finish(env);
}

}  // namespace

Natives executor_natives() {
  return {native<create_executor>("createExecutor", "(J[B[JLjava/nio/ByteBuffer;)J"),
          native<benchmark>("benchmark", "(J[B[J[J[Ljava/nio/ByteBuffer;DIZ)[B"),
          native<lutra_executor_free>("freeExecutor", "(J)V"),
          native<run>("run", "(JZI[J[Ljava/nio/ByteBuffer;[JLjava/lang/Object;)V"),
          native<copy_output>("copyOutput", "(JLjava/nio/ByteBuffer;)V"),
          native<profile>("profile", "(JI[J[Ljava/nio/ByteBuffer;)[B"),
          native<placement>("placement", "(J)[B"),
          native<memory_use>("memoryUse", "(J)[B"),
          native<release_memory>("releaseMemory", "(J)V"),
          native<reset_state>("resetState", "(J)V"),
          native<to_picture>("toPicture", "(JI)[B"),
          native<lutra_executor_cancel>("cancel", "(J)V"),
          native<lutra_executor_threads>("threads", "(J)I")};
}

}  // namespace lutra::jni
