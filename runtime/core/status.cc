#include "lutra/status.h"

namespace lutra {

struct Status::Error {
  ErrorCode code;
  std::string message;
};

Status::Status(ErrorCode code, std::string message)
    : error_(code == ErrorCode::kOk ? nullptr : new Error{code, std::move(message)}) {}

Status::Status(const Status& other) : error_(other ? nullptr : new Error(*other.error_)) {}

Status& Status::operator=(const Status& other) {
  if (this != &other) *this = Status(other);
  return *this;
}

ErrorCode Status::code() const { return error_ ? error_->code : ErrorCode::kOk; }

const std::string& Status::message() const {
  // Never destroyed, so that a thread still running at exit finds it whole.
  alignas(std::string) static std::byte storage[sizeof(std::string)];
  static const std::string* const none = new (storage) std::string;
  return error_ ? error_->message : *none;
}

void Status::Free::operator()(Error* error) const { delete error; }

}  // namespace lutra
