"""From PyTorch's graphs to the C++ compiler's operators."""
