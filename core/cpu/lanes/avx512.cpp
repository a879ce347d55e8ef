#include "core/cpu/lanes/groups.hpp"

namespace falcongpu::cpu {

constinit const VectorUnit kAvx512 = lanes::make_unit<8>("AVX-512");

}  // namespace falcongpu::cpu
