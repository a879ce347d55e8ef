// What a job says about its files as a whole, once it has been through them.
#pragma once

#include "core/jobs/job.hpp"

namespace falcongpu {

// Says where a missing file is there after all, under a name that differs only in Unicode form or case.
void explain_look_alikes(Job& job);

void warn_of_unused_patterns(const Selection& selection, Job& job);

}  // namespace falcongpu
