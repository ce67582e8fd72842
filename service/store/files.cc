#include "service/store/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include <linux/magic.h>

namespace opblame::store {

void CreatePrivately(const std::filesystem::path& path) {
  // Closing a file drops all of the process's locks on it, so no other thread may have it yet.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (access(path.c_str(), F_OK) == 0) return;
  std::filesystem::path folder;
  for (const std::filesystem::path& part : path.parent_path())
    mkdir((folder /= part).c_str(), 0700);
  if (const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600); file >= 0)
    close(file);
}

void MakePrivate(const std::filesystem::path& path) {
  const std::string file = path.string();
  for (const std::string& name :
       {path.parent_path().string(), file, file + "-wal", file + "-shm"}) {
    if (struct stat info = {}; stat(name.c_str(), &info) == 0 && (info.st_mode & 0077) != 0)
      chmod(name.c_str(), info.st_mode & 0700);
  }
}

bool IsOnNetwork(const std::filesystem::path& path) {
  constexpr std::array<uint32_t, 14> kKinds = {
      AFS_FS_MAGIC,    AFS_SUPER_MAGIC,   CEPH_SUPER_MAGIC, CIFS_SUPER_MAGIC, FUSE_SUPER_MAGIC,
      NFS_SUPER_MAGIC, OCFS2_SUPER_MAGIC, SMB2_SUPER_MAGIC, V9FS_MAGIC,
      0x01161970,  // GFS2
      0x0BD00BD0,  // Lustre
      0x18031977,  // WekaFS
      0x19830326,  // BeeGFS
      0x47504653,  // GPFS
  };
  struct statfs disk = {};
  return statfs(path.c_str(), &disk) == 0 &&
         std::ranges::count(kKinds, static_cast<uint32_t>(disk.f_type)) > 0;
}

bool CanGrowTo(const std::filesystem::path& path, uint64_t bytes) {
  struct stat file = {};
  struct statfs disk = {};
  if (stat(path.c_str(), &file) != 0 || statfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0)
    return true;
  const uint64_t free_blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  return bytes <= file.st_size + free_blocks * disk.f_frsize;
}

}  // namespace opblame::store
