#pragma once

#include <string>

#include <gpuvitals/judge/judge.hpp>

#include "framework_fixes.hpp"
#include "scan.hpp"

namespace gpuvitals::cli {

/// The judge's reasons speak to someone who records a run. A file just does not hold the figure.
inline result judge_file(const detail::trace& run, const std::string& kind) {
  result judged = detail::judge_trace(run, {});
  if (const std::string* framework = run.find_note(detail::note::framework)) {
    add_framework_fixes(judged, *framework);
  }
  for (measurement& m : judged.metrics) {
    const bool apt = has_any(m.reason, {"log ", "profile ", "too few", "samples are"});
    if (!m.value && !apt) m.reason = kind + " does not show it";
  }
  return judged;
}

}  // namespace gpuvitals::cli
