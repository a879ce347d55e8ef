#include "core/jobs/first_reading.hpp"

namespace falcongpu {

void read_before_flow(Worklist& files, HashKind guess, const HashesFor& needed, Job& job) {
  std::vector<SharedTree> trees;
  std::vector<std::size_t> places;
  Workload work;
  for (const LargeFile& file : files.large()) {
    const std::optional<HashKind> tree =
        files.was_read(file.index) ? std::nullopt : needed(file.index).lone_tree();
    if (!tree) continue;
    trees.push_back({files[file.index], *tree});
    places.push_back(file.index);
    work.tree_bytes += file.size;
  }
  if (!trees.empty()) {
    job.engine.expect(work);
    files.begin("reading", job.progress);
    hash_together(trees, job, [&job](HashKind tree) { return job.engine.leaf_hasher(tree); });
    for (std::size_t at = 0; at < trees.size(); ++at) {  // one that failed is tried again in its turn
      if (trees[at].content) files.keep(places[at], *trees[at].content);
    }
    files.end(job.progress);
  }
  files.read_ahead(guess, needed, job, [&job] { return job.engine.is_starting(); });
}

}  // namespace falcongpu
