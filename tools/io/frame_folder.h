// A video as a folder of files, one for each frame.
#pragma once

#include <filesystem>
#include <vector>

namespace lutra::tools {

/// The folder's pictures and .npy files in playing order, in which frame_2 comes before frame_10.
/// It refuses a folder with none, or with two of the same stem.
std::vector<std::filesystem::path> list_frames(const std::filesystem::path& folder);

}  // namespace lutra::tools
