// Most nodes die young, once they are copied into their parent. Each thread keeps a few of the
// blocks that they leave, which is much cheaper than a trip to the allocator.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace opblame::printer::internal {

class BlockCache {
 public:
  // Zero for a block that is too large to keep.
  static uint8_t ClassOf(size_t size) {
    const size_t size_class = (size + kGrain - 1) / kGrain;
    return size_class < kClassCount ? static_cast<uint8_t>(size_class) : 0;
  }

  void* Allocate(size_t size) {
    const uint8_t size_class = ClassOf(size);
    if (size_class == 0) return ::operator new(size);
    Shelf& shelf = shelves_[size_class];
    if (shelf.count > 0) return shelf.blocks[--shelf.count];
    if (!started_) Start();
    return ::operator new(size_class * kGrain);
  }

  // The block may come from any thread.
  void Free(void* block, uint8_t size_class) {
    Shelf& shelf = shelves_[size_class];
    if (size_class == 0 || shelf.count >= shelf_size_) return ::operator delete(block);
    shelf.blocks[shelf.count++] = block;
  }

 private:
  static constexpr size_t kGrain = 16;
  static constexpr size_t kClassCount = 24;
  static constexpr size_t kShelfSize = 7;

  struct Shelf {
    size_t count = 0;
    std::array<void*, kShelfSize> blocks = {};
  };

  // The cache has no destructor, since static documents die after it. This one empties it instead.
  struct Closer {
    ~Closer() {
      cache.shelf_size_ = 0;
      for (Shelf& shelf : cache.shelves_) {
        while (shelf.count > 0) ::operator delete(shelf.blocks[--shelf.count]);
      }
    }
    BlockCache& cache;
  };

  [[gnu::noinline]] void Start() {
    started_ = true;
#ifndef __SANITIZE_ADDRESS__  // Reuse would hide a use after free.
    thread_local const Closer closer = {*this};
    shelf_size_ = kShelfSize;
#endif
  }

  std::array<Shelf, kClassCount> shelves_ = {};
  size_t shelf_size_ = 0;
  bool started_ = false;
};

}  // namespace opblame::printer::internal
