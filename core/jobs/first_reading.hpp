// What a job reads before its flow begins.
#pragma once

#include "core/entries/worklist.hpp"
#include "core/jobs/job.hpp"

namespace falcongpu {

// Has all the threads, and a GPU if that pays, hash the large files that need only a tree hash. Then it uses
// any wait for CUDA to read others, taking `guess` for the hash of the small ones.
void read_before_flow(Worklist& files, HashKind guess, const HashesFor& needed, Job& job);

}  // namespace falcongpu
