#include "core/cpu/lanes/groups.hpp"

namespace falcongpu::cpu {

constinit const VectorUnit kAvx2 = lanes::make_unit<4>("AVX2");

}  // namespace falcongpu::cpu
