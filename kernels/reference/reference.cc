#include "kernels/reference/reference.h"

#include "kernels/families.h"

namespace lutra::kernels {

void add_reference_kernels(KernelRegistry& registry) {
  reference::add_cast(registry);
  reference::add_elementwise(registry);
  reference::add_images(registry);
  reference::add_indexing(registry);
  reference::add_integers(registry);
  reference::add_logic(registry);
  reference::add_lookups(registry);
  reference::add_movement(registry);
  reference::add_products(registry);
  reference::add_recurrent(registry);
  reference::add_resampling(registry);
  reference::add_search(registry);
  reference::add_sizes(registry);
  reference::add_statistics(registry);
  reference::add_warps(registry);
}

}  // namespace lutra::kernels
