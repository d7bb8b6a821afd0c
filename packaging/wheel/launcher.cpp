// The `gpuvitals` that pip puts on PATH. It turns into the program in the package's folder.
//
// A script would not do: Python and the shells change variables and signals that a job inherits.
// Only the C library is used, as loading the C++ one would take longer than all the rest.

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>

#include <gpuvitals/detail/exit_codes.hpp>

namespace {

using path_buffer = std::array<char, 2 * PATH_MAX + 64>;

/// From the folder above this file's: an environment or --user, --home, --target, and an unpacked
/// wheel, into which uv can link.
constexpr std::array package_places{"lib*/py*/*-packages", "lib*/python", ".", ".."};

/// The folder above this file's, as a pattern that matches only itself.
path_buffer own_prefix() {
  std::array<char, PATH_MAX> own{};
  path_buffer pattern{};
  if (::readlink("/proc/self/exe", own.data(), own.size() - 1) < 0) return pattern;
  for (int i = 0; i < 2; ++i) {
    if (char* slash = std::strrchr(own.data(), '/')) *slash = '\0';
  }
  char* out = pattern.data();
  for (const char letter : std::string_view{own.data()}) {
    if (std::strchr("*?[\\", letter) != nullptr) *out++ = '\\';
    *out++ = letter;
  }
  return pattern;
}

/// Several Pythons may share a prefix. This file then came with the package installed last.
const char* last_installed(const glob_t& found) {
  const char* last = found.gl_pathv[0];
  std::pair<time_t, long> latest{};
  for (std::size_t i = 0; i < found.gl_pathc; ++i) {
    struct stat state{};
    if (::stat(found.gl_pathv[i], &state) != 0) continue;
    const std::pair<time_t, long> changed{state.st_ctim.tv_sec, state.st_ctim.tv_nsec};
    if (changed > latest) {
      latest = changed;
      last = found.gl_pathv[i];
    }
  }
  return last;
}

}  // namespace

int main(int, char** argv) {
  const path_buffer prefix = own_prefix();
  for (const char* place : package_places) {
    // The package is known by a module, as an environment that is named gpuvitals has this file.
    path_buffer path{};
    glob_t found{};
    std::snprintf(path.data(), path.size(), "%.*s/%s/gpuvitals/_files.py", 2 * PATH_MAX,
                  prefix.data(), place);
    if (::glob(path.data(), 0, nullptr, &found) != 0) continue;
    const char* module = last_installed(found);
    std::snprintf(path.data(), path.size(), "%.*s/bin/gpuvitals",
                  static_cast<int>(std::strrchr(module, '/') - module), module);
    ::execv(path.data(), argv);
    std::fprintf(stderr, "gpuvitals: cannot run %s: %s\n", path.data(), std::strerror(errno));
    return gpuvitals::detail::exit_error;
  }
  std::fprintf(stderr,
               "gpuvitals: the Python package of this command is not under %s/; install it again, "
               "or run `python -m gpuvitals`\n",
               prefix.data());
  return gpuvitals::detail::exit_error;
}
