#include "bindings/apple/bridge.h"

NSErrorDomain const LutraErrorDomain = @"ai.lutra";

namespace lutra::apple {

NSString* to_string(const char* text) {
  NSString* string = [NSString stringWithUTF8String:text];
  return string != nil ? string
                       : [NSString stringWithCString:text encoding:NSISOLatin1StringEncoding];
}

CGAffineTransform to_affine(const lutra_transform& transform) {
  const auto& [x_axis, y_axis, origin] = transform;
  return {x_axis[0], x_axis[1], y_axis[0], y_axis[1], origin[0], origin[1]};
}

bool succeeds(lutra_status status, NSError** error) {
  return status == LUTRA_OK || fail(static_cast<LutraErrorCode>(status), lutra_last_error(), error);
}

bool fail(LutraErrorCode code, const std::string& cause, NSError** error) {
  if (error == nullptr) return false;
  NSDictionary* details = [NSDictionary dictionaryWithObject:to_string(cause.c_str())
                                                      forKey:NSLocalizedDescriptionKey];
  *error = [NSError errorWithDomain:LutraErrorDomain code:code userInfo:details];
  return false;
}

}  // namespace lutra::apple
