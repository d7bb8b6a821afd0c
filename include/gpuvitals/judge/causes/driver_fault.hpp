#pragma once

#include "../../trace/driver_remedy.hpp"
#include "../rule.hpp"

namespace gpuvitals::cause {
inline constexpr cause_name driver_fault{"driver_fault"};
}

namespace gpuvitals::detail {

inline std::optional<finding> find_driver_fault(const course& went) {
  const std::string* said = went.run.find_note(note::driver_fault);
  if (said == nullptr) return std::nullopt;
  return finding{.certainty = certainty::certain,
                 .evidence = "The driver failed: " + *said + (said->ends_with('.') ? "" : "."),
                 .fix = driver_remedy(*said)};
}

template <>
inline constexpr rule rule_at<0>{cause::driver_fault, find_driver_fault, blame::machine};

}  // namespace gpuvitals::detail
