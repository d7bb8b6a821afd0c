#pragma once

// The flags that compare, ab and baseline share. report takes two of them.

#include "command.hpp"
#include "gate/gate.hpp"

namespace gpuvitals::detail::tool {

inline const option config_flag{
    "--config", takes::one, "Tolerances and accepted changes (default: the nearest gpuvitals.toml)",
    "FILE"};
inline const option markdown_flag{
    "--markdown", takes::one,
    "Also write Markdown, for a comment or a job summary; - prints only that", "FILE"};

inline std::vector<option> with_gate_flags(std::vector<option> own) {
  own.insert(
      own.end(),
      {{"--strict", takes::nothing, "Fail on inconclusive comparisons too"},
       {"--all", takes::nothing, "List every comparison, including the unchanged ones"},
       config_flag,
       markdown_flag,
       {"--junit", takes::one, "Also write JUnit XML", "FILE"},
       {"--annotate", takes::nothing, "Also print annotations for GitHub, on the culprits' lines"},
       {"--code-quality", takes::one, "Also write the culprits as a Code Quality report for GitLab",
        "FILE"}});
  return own;
}

inline gate_options gate_options_of(const arguments& given) {
  return {.config = given.find("--config"),
          .strict = given.has("--strict"),
          .all = given.has("--all"),
          .output = {.json = given.has("--json"),
                     .markdown = given.text("--markdown"),
                     .junit = given.find("--junit"),
                     .code_quality = given.find("--code-quality"),
                     .annotate = given.has("--annotate")}};
}

}  // namespace gpuvitals::detail::tool
