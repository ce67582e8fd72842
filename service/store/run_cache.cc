#include "service/store/run_cache.h"

#include <algorithm>
#include <utility>

namespace opblame::store {
namespace {

constexpr size_t kMaxRunCount = 1000;

// Roughly: the graph does not say what its tables take.
uint64_t BytesOf(const ingest::Run& run) {
  uint64_t bytes =
      run.graph.node_count() * 160 + run.graph.step_count() * 32 + run.memory.capacity() * 48 +
      run.fusion_records.capacity() * sizeof(trace::FusionRecord) + run.stacks.stack_count() * 32;
  for (const trace::Rank& rank : run.ranks)
    bytes += 512 + rank.samples.capacity() * sizeof(trace::Sample) +
             rank.step_ns.capacity() * sizeof(int64_t);
  for (trace::FrameId id = 0; id < run.stacks.frame_count(); ++id) {
    const trace::Frame& frame = run.stacks.frame(id);
    bytes += 160 + frame.name.size() + frame.detail.size();
  }
  for (trace::NodeId id = 0; id < run.graph.node_count(); ++id) {
    const trace::Node node = run.graph.node(id);
    bytes += node.text.size() + node.match_key.size();
  }
  return bytes;
}

}  // namespace

std::shared_ptr<const StoredRun> RunCache::Find(std::string_view name, int64_t version) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second.run->version != version) return nullptr;
  found->second.last_use = ++use_count_;
  return found->second.run;
}

void RunCache::Keep(std::shared_ptr<const StoredRun> run) {
  if (max_bytes_ == 0) return;
  const uint64_t bytes = BytesOf(run->run);
  const std::string& name = run->info.name;
  const std::lock_guard lock(mutex_);
  Erase(entries_.find(name));
  if (bytes > max_bytes_) return;
  while (bytes_ + bytes > max_bytes_ || entries_.size() >= kMaxRunCount) {
    Erase(std::ranges::min_element(entries_, {},
                                   [](const auto& entry) { return entry.second.last_use; }));
  }
  bytes_ += bytes;
  Entry& entry = entries_[name];
  entry = {std::move(run), bytes, ++use_count_};
}

void RunCache::Forget(std::string_view name) {
  const std::lock_guard lock(mutex_);
  Erase(entries_.find(name));
}

void RunCache::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
  bytes_ = 0;
}

void RunCache::Erase(Entries::iterator entry) {
  if (entry == entries_.end()) return;
  bytes_ -= entry->second.bytes;
  entries_.erase(entry);
}

}  // namespace opblame::store
