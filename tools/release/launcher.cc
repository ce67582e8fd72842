// `bin/opblame` in the tarball and the wheel. It becomes the real binary, on the newer of two C
// libraries: the host's, or the one that the package carries. The host's NSS modules and preloaded
// libraries run on the host's glibc or a newer one, but not on an older one.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <gnu/libc-version.h>
#include <linux/limits.h>

namespace {

[[noreturn]] void Fail(const char* action, const char* path, const char* advice) {
  dprintf(STDERR_FILENO, "error: cannot %s %s: %s; %s\n", action, path, strerror(errno), advice);
  exit(2);
}

char* Below(const char* prefix, const char* name) {
  char* path = nullptr;
  if (asprintf(&path, "%s/lib/opblame/%s", prefix, name) < 0) abort();
  return path;
}

bool HostIsOlder() {
  char* end = nullptr;
  const long major = strtol(gnu_get_libc_version(), &end, 10);
  return major == __GLIBC__ && strtol(end + 1, nullptr, 10) < __GLIBC_MINOR__;
}

// The loader takes its settings as arguments, so the programs that opblame runs inherit none.
char** WithLoaderArguments(char* binary, int argc, char** argv) {
  // A path in its place would be split at any colon.
  const char* const first[] = {argv[0], "--library-path", "$ORIGIN/glibc", binary};
  auto* words = static_cast<char*>(malloc(sizeof first + argc * sizeof *argv));
  if (words == nullptr) abort();
  memcpy(mempcpy(words, first, sizeof first), argv + 1, argc * sizeof *argv);
  return reinterpret_cast<char**>(words);
}

}  // namespace

int main(int argc, char** argv) {
  char path[PATH_MAX] = {};
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    Fail("read", "/proc/self/exe", "mount /proc");
  // Under the loader, the binary cannot learn from /proc how to be run again.
  setenv("OPBLAME_BINARY", path, 1);
  for (int level = 0; level < 2; ++level) {
    if (char* slash = strrchr(path, '/')) *slash = '\0';
  }

  char* program = Below(path, "opblame");
  if (HostIsOlder()) {
    argv = WithLoaderArguments(program, argc, argv);
    program = Below(path, "glibc/opblame");
  }
  execv(program, argv);
  Fail("run", program, "keep the package whole, and link to its bin/opblame");
}

// In place of glibc's own, which would tie this program to glibc 2.34. The loader has already set
// the C library up, and there is nothing here to construct.
extern "C" int __libc_start_main(int (*run)(int, char**), int argc, char** argv) {
  exit(run(argc, argv));
}
