#pragma once

// Commits and lines of code, as links where the repository has a web address.

#include "markup.hpp"
#include "report/commits.hpp"

namespace gpuvitals::detail::tool {

/// The paths are GitHub's, which GitLab redirects to its own.
class code_links {
 public:
  code_links() = default;
  explicit code_links(const std::string& repository);

  /// The same, for the lines of one commit.
  [[nodiscard]] code_links at(const std::string& commit) const;

  [[nodiscard]] markup commit(const std::string& id) const;
  [[nodiscard]] markup range(const std::string& from, const std::string& to,
                             const std::string& text) const;
  [[nodiscard]] markup place(const source_line& line) const;
  /// `words` and the place, if that is known.
  [[nodiscard]] markup phrase(const char* words, const source_line& line) const;

  // A line for each. Nothing, if there are none.
  [[nodiscard]] markup list(const suspected_commits& commits) const;
  [[nodiscard]] markup list(const std::vector<location>& where) const;
  [[nodiscard]] markup list(const std::vector<culprit>& culprits) const;

 private:
  [[nodiscard]] markup link(const markup& path, const markup& shown) const;

  std::string repository_, commit_;
};

}  // namespace gpuvitals::detail::tool
