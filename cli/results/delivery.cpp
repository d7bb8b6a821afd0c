#include "delivery.hpp"

#include <gpuvitals/record/files.hpp>

namespace gpuvitals::cli {

void write_output(const std::string& path, std::string_view content) {
  struct stat state{};
  if (::lstat(path.c_str(), &state) != 0 || S_ISREG(state.st_mode)) {
    detail::write_atomically(path, content);
    return;
  }
  const detail::descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file || !detail::write_all(file.get(), content))
    detail::throw_system_error("cannot write " + path);
}

void deliver(const arguments& given, std::string_view for_people, std::string_view json,
             std::string_view markdown) {
  const std::string path = given.text("--markdown");
  if (path == "-" && given.has("--json"))
    throw error("--json and --markdown - both want standard output");
  print(path == "-" ? markdown : given.has("--json") ? json : for_people);
  if (!path.empty() && path != "-") write_output(path, markdown);
}

}  // namespace gpuvitals::cli
