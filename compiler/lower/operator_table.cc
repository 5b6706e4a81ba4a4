#include "compiler/lower/operator_table.h"

#include <map>

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

/// The families are in the order of the manual's table.
constexpr Lowerings (*kFamilies[])() = {convolution_lowerings,
                                        deform_lowerings,
                                        pool_lowerings,
                                        matmul_lowerings,
                                        einsum_lowerings,
                                        algebra_lowerings,
                                        attention_lowerings,
                                        recurrent_lowerings,
                                        norm_lowerings,
                                        activation_lowerings,
                                        arithmetic_lowerings,
                                        logic_lowerings,
                                        reduce_lowerings,
                                        search_lowerings,
                                        resize_lowerings,
                                        warp_lowerings,
                                        shape_lowerings,
                                        movement_lowerings,
                                        indexing_lowerings,
                                        cast_lowerings,
                                        qlinear_lowerings,
                                        quantize_lowerings,
                                        integer_product_lowerings,
                                        fused_lowerings,
                                        loss_lowerings,
                                        noise_lowerings,
                                        sequence_lowerings,
                                        control_lowerings,
                                        lut_lowerings,
                                        tile_lowerings};

}  // namespace

const Lowering* find_lowering(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, Lowering> all;
    for (const auto family : kFamilies) {
      for (const Lowering& lowering : family()) all.emplace(lowering.name, lowering);
    }
    return all;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? &found->second : nullptr;
}

std::string operator_table() { return table_of_operators(kFamilies); }

}  // namespace lutra::compiler
