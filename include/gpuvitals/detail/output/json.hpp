#pragma once

// The stored format. Keys may be added; none may change its meaning or go away.

#include "../../result.hpp"
#include "../mode.hpp"
#include "../text/json_writer.hpp"

namespace gpuvitals::detail {

inline constexpr int result_format_version = 1;

/// When, of what and where a file's runs were made. Empty text is unknown.
struct result_context {
  std::string time{};  ///< ISO 8601, in UTC
  std::string commit{};
  std::string machine{};
};

inline std::optional<std::string_view> unless_empty(const std::string& text) {
  if (text.empty()) return std::nullopt;
  return text;
}

/// Each adds members to an object that is open.
void write_run(json_writer& out, const result& run);
void write_finding(json_writer& out, const finding& f);
void write_place(json_writer& out, const source_line& place);
void write_caller(json_writer& out, const source_line& caller);
void write_gpu(json_writer& out, const gpu_summary& gpu);
void write_process(json_writer& out, const holder& process);

/// A whole result file.
std::string to_json(const result_context& context, const std::vector<result>& runs);

}  // namespace gpuvitals::detail

#ifdef GPUVITALS_DETAIL_BODIES
#include "json_bodies.hpp"
#endif
