// `bench` samples a second copy of the CPU back end, in which FG_PHASE is switched on. This header comes
// first in that copy's sources, and gives all that contains the mathematics other names, so that the two
// never mix.
#pragma once

#define FG_PROFILE
#define falcon profiled_falcon
#define host profiled_host
#define cpu profiled_cpu
#define SignStages ProfiledSignStages
#define VerifyStages ProfiledVerifyStages
#define KeygenStages ProfiledKeygenStages
#define make_cpu_backend make_profiled_cpu_backend
#define make_scalar_backend make_profiled_scalar_backend
