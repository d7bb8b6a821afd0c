#pragma once

// Where an answer goes: to standard output, and to the files that the user named.

#include <string>
#include <string_view>

#include "../command.hpp"

namespace gpuvitals::cli {

/// Prints `for_people` or `json`, and writes `markdown` where --markdown says.
void deliver(const arguments& given, std::string_view for_people, std::string_view json,
             std::string_view markdown);

/// Writes a file that the user named, which may also be a pipe or a device.
void write_output(const std::string& path, std::string_view content);

inline option markdown_option() {
  return {"--markdown", takes::one,
          "Also write Markdown, for a comment or a job summary; - prints only that", "FILE"};
}

}  // namespace gpuvitals::cli
