#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "../trace/cause.hpp"
#include "../trace/process_text.hpp"
#include "../trace/text.hpp"
#include "course.hpp"

namespace gpuvitals::detail {

/// A healthy job may meet a cause that is the machine's doing.
enum class blame { job, machine };

/// Looks for the evidence of one cause. The judge fills in the finding's cause.
struct rule {
  cause_name cause;
  std::optional<finding> (*find)(const course& went);
  blame blames = blame::job;
};

/// A cause's file puts its rule in a free place below `rule_places`. Findings that rank alike come
/// in this order, so a symptom goes before its causes.
template <int Place>
inline constexpr rule rule_at{};
inline constexpr int rule_places = 64;

}  // namespace gpuvitals::detail
