// Writes a region as a "coreml" payload.
#pragma once

#include <map>

#include "backends/coreml/offline/regions.h"

namespace lutra::coreml {

/// The same arguments always give the same bytes. `metadata` goes into the model, for Xcode to
/// show.
std::vector<std::byte> write_payload(const LoweredRegion& region, const Settings& settings,
                                     const std::map<std::string, std::string>& metadata);

}  // namespace lutra::coreml
