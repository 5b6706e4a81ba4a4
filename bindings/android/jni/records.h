// Results with several parts, as the one array that Records.java reads.
#pragma once

#include "bindings/android/jni/java.h"

namespace lutra::jni {

class Records {
 public:
  Records& integer(int64_t number) { return raw(number); }
  Records& real(double number) { return raw(number); }
  Records& text(std::string_view text) {
    integer(std::ssize(text));
    bytes_ += text;
    return *this;
  }
  Records& item() { return integer(1); }
  Records& end_list() { return integer(0); }

  Records& transform(const lutra_transform& map) {
    for (const float* point : {map.x_axis, map.y_axis, map.origin}) real(point[0]).real(point[1]);
    return *this;
  }

  jbyteArray finish(JNIEnv* env) const { return to_java(env, bytes_); }

 private:
  template <class Number>
  Records& raw(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
    return *this;
  }

  std::string bytes_;
};

}  // namespace lutra::jni
