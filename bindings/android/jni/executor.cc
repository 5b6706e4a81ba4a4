// The native methods for executors and benchmarks.
#include <algorithm>
#include <utility>

#include "bindings/android/jni/arguments.h"
#include "bindings/android/jni/records.h"

namespace lutra::jni {

namespace {

/// While it lives, its thread's progress goes to a Java listener. An exception from that cancels
/// the run, and is left pending.
class Listening {
 public:
  Listening(JNIEnv* env, jobject listener, lutra_executor* executor)
      : env_(env),
        listener_(listener),
        executor_(executor),
        outer_(std::exchange(current(), this)) {
    if (listener != nullptr)
      method_ = env->GetMethodID(env->GetObjectClass(listener), "onProgress", "(F)V");
  }
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
  ~Listening() { current() = outer_; }

  static void tell(void* /*context*/, float done) {
    Listening* self = current();
    if (self == nullptr || self->method_ == nullptr) return;
    jvalue argument{};
    argument.f = done;
    self->env_->CallVoidMethodA(self->listener_, self->method_, &argument);
    if (self->env_->ExceptionCheck() == JNI_FALSE) return;
    self->method_ = nullptr;
    lutra_executor_cancel(self->executor_);
  }

 private:
  static Listening*& current() {
    static thread_local Listening* innermost = nullptr;
    return innermost;
  }

  JNIEnv* env_;
  jobject listener_;
  jmethodID method_ = nullptr;
  lutra_executor* executor_;
  Listening* outer_;
};

/// From Executor.Builder.
class Options {
 public:
  Options(JNIEnv* env, jbyteArray method, jlongArray numbers)
      : method_(env, method), numbers_(read_longs(env, numbers)) {
    for (const jlong backend : std::span(numbers_).subspan(kBackends))
      backends_.push_back(from_handle<lutra_backend>(backend));
  }

  lutra_executor_options get() const {
    return {sizeof(lutra_executor_options),
            method_.c_str(),
            nullptr,
            backends_.data(),
            backends_.size(),
            static_cast<size_t>(std::min<uint64_t>(numbers_[kBudget], SIZE_MAX)),
            static_cast<int32_t>(numbers_[kThreads]),
            numbers_[kFp16] != 0,
            numbers_[kStrict] != 0,
            numbers_[kChecked] != 0,
            numbers_[kApproximates] != 0,
            nullptr,
            0,
            nullptr,
            nullptr};
  }

 private:
  enum Place : uint8_t { kThreads, kBudget, kFp16, kStrict, kChecked, kApproximates, kBackends };

  Text method_;
  std::vector<jlong> numbers_;
  std::vector<lutra_backend*> backends_;
};

lutra_executor* executor_at(jlong handle) { return from_handle<lutra_executor>(handle); }

jlong create_executor(JNIEnv* env, jclass /*owner*/, jlong program, jbyteArray method,
                      jlongArray numbers, jobject arena) {
  const Options given(env, method, numbers);
  lutra_executor_options options = given.get();
  const std::span lent = bytes_of(env, arena);
  options.arena = lent.data();
  options.arena_bytes = lent.size();
  options.on_progress = Listening::tell;
  lutra_executor* executor = nullptr;
  succeeds(env, lutra_executor_create(from_handle<lutra_program>(program), &options, &executor));
  return to_handle(executor);
}

jbyteArray benchmark(JNIEnv* env, jclass /*owner*/, jlong program, jbyteArray method,
                     jlongArray numbers, jlongArray values, jobjectArray buffers, jdouble seconds,
                     jint runs, jboolean json) {
  const Options given(env, method, numbers);
  const lutra_executor_options chosen = given.get();
  const Arguments inputs(env, values, buffers);
  const lutra_benchmark_options options{
      sizeof options, inputs.tensors().data(), inputs.tensors().size(), seconds,
      runs,           json == JNI_TRUE};
  char* report = nullptr;
  if (!succeeds(env,
                lutra_benchmark(from_handle<lutra_program>(program), &chosen, &options, &report)))
    return nullptr;
  return take_text(env, report);
}

void free_executor(JNIEnv* /*env*/, jclass /*owner*/, jlong executor) {
  lutra_executor_free(executor_at(executor));
}

void run(JNIEnv* env, jclass /*owner*/, jlong executor, jboolean only_prepares, jint input_count,
         jlongArray values, jobjectArray buffers, jlongArray described, jobject listener) {
  const Arguments arguments(env, values, buffers);
  const Listening listening(env, listener, executor_at(executor));
  const lutra_tensor* inputs = arguments.tensors().data();
  const std::span frames = arguments.images().subspan(input_count);
  const lutra_tensor* outputs = nullptr;
  size_t count = 0;
  const lutra_status status =
      only_prepares == JNI_TRUE
          ? lutra_executor_prepare(executor_at(executor), inputs, input_count, &outputs, &count)
          : lutra_executor_run(executor_at(executor), inputs, input_count, frames.data(),
                               frames.size(), &outputs, &count);
  if (env->ExceptionCheck() == JNI_TRUE) return;
  if (succeeds(env, status)) describe_outputs(env, {outputs, count}, described);
}

void copy_output(JNIEnv* env, jclass /*owner*/, jlong address, jobject target) {
  const std::span bytes = bytes_of(env, target);
  std::copy_n(from_handle<const std::byte>(address), bytes.size(), bytes.begin());
}

jbyteArray profile(JNIEnv* env, jclass /*owner*/, jlong executor, jint input_count,
                   jlongArray values, jobjectArray buffers) {
  const Arguments arguments(env, values, buffers);
  const Listening nobody(env, nullptr, nullptr);
  const std::span frames = arguments.images().subspan(input_count);
  const lutra_step_time* steps = nullptr;
  size_t count = 0;
  if (!succeeds(env,
                lutra_executor_profile(executor_at(executor), arguments.tensors().data(),
                                       input_count, frames.data(), frames.size(), &steps, &count)))
    return nullptr;
  Records records;
  for (const lutra_step_time& step : std::span(steps, count)) {
    records.item().text(step.ops).text(step.node).text(step.kernel).real(step.milliseconds);
  }
  return records.end_list().finish(env);
}

jbyteArray placement(JNIEnv* env, jclass /*owner*/, jlong executor) {
  const lutra_node_placement* nodes = nullptr;
  size_t count = 0;
  if (!succeeds(env, lutra_executor_placement(executor_at(executor), &nodes, &count)))
    return nullptr;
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

jbyteArray memory_use(JNIEnv* env, jclass /*owner*/, jlong executor) {
  lutra_memory_use use;
  if (!succeeds(env, lutra_executor_memory_use(executor_at(executor), &use))) return nullptr;
  return Records()
      .integer(static_cast<int64_t>(use.arena_bytes))
      .integer(static_cast<int64_t>(use.working_bytes))
      .real(use.work)
      .finish(env);
}

void release_memory(JNIEnv* env, jclass /*owner*/, jlong executor) {
  succeeds(env, lutra_executor_release_memory(executor_at(executor)));
}

jbyteArray to_picture(JNIEnv* env, jclass /*owner*/, jlong executor, jint input) {
  lutra_transform transform;
  if (!succeeds(env, lutra_executor_to_picture(executor_at(executor), input, &transform)))
    return nullptr;
  return Records().transform(transform).finish(env);
}

void cancel(JNIEnv* /*env*/, jclass /*owner*/, jlong executor) {
  lutra_executor_cancel(executor_at(executor));
}

jint threads(JNIEnv* /*env*/, jclass /*owner*/, jlong executor) {
  return lutra_executor_threads(executor_at(executor));
}

}  // namespace

Natives executor_natives() {
  return {native<create_executor>("createExecutor", "(J[B[JLjava/nio/ByteBuffer;)J"),
          native<benchmark>("benchmark", "(J[B[J[J[Ljava/nio/ByteBuffer;DIZ)[B"),
          native<free_executor>("freeExecutor", "(J)V"),
          native<run>("run", "(JZI[J[Ljava/nio/ByteBuffer;[JLjava/lang/Object;)V"),
          native<copy_output>("copyOutput", "(JLjava/nio/ByteBuffer;)V"),
          native<profile>("profile", "(JI[J[Ljava/nio/ByteBuffer;)[B"),
          native<placement>("placement", "(J)[B"),
          native<memory_use>("memoryUse", "(J)[B"),
          native<release_memory>("releaseMemory", "(J)V"),
          native<to_picture>("toPicture", "(JI)[B"),
          native<cancel>("cancel", "(J)V"),
          native<threads>("threads", "(J)I")};
}

}  // namespace lutra::jni
