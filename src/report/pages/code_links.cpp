#include "code_links.hpp"

#include <gpuvitals/detail/output/privacy.hpp>
#include <gpuvitals/detail/text/location_text.hpp>

#include "readers/scan.hpp"

namespace gpuvitals::detail::tool {
namespace {

markup url_part(const std::string& text) {
  markup out;
  for (const char c : publishable(text)) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_letter(c) || is_digit(c) || has("-._/", {&c, 1})) {
      out.html += c;
    } else {
      out.html += {'%', "0123456789ABCDEF"[byte >> 4U], "0123456789ABCDEF"[byte & 15U]};
    }
  }
  return out;
}

markup plain_list(const markup& items) {
  return items.empty() ? items : fill(R"(<ul class="where">{}</ul>)", {items});
}

}  // namespace

code_links::code_links(const std::string& repository) : repository_(publishable(repository)) {
  if (repository_.ends_with('/')) repository_.pop_back();
}

code_links code_links::at(const std::string& commit) const {
  code_links there = *this;
  there.commit_ = commit;
  return there;
}

markup code_links::link(const markup& path, const markup& shown) const {
  // A browser would follow "/../" out of the repository.
  if (repository_.empty() || has(path.html, "/../")) return shown;
  return fill(R"(<a href="{}{}">{}</a>)", {repository_, path, shown});
}

markup code_links::commit(const std::string& id) const {
  if (id.empty()) return {};
  return link(markup{"/commit/"} + url_part(id), fill("<code>{}</code>", {short_commit(id)}));
}

markup code_links::range(const std::string& from, const std::string& to,
                         const std::string& text) const {
  return link(fill("/compare/{}...{}", {url_part(from), url_part(to)}),
              fill("<code>{}</code>", {text}));
}

markup code_links::place(const source_line& line) const {
  markup shown = fill("{}", {place_text(line)});
  if (line.line <= 0 || line.file.empty() || commit_.empty()) return shown;
  return link(
      fill("/blob/{}/{}#L{}", {url_part(commit_), url_part(line.file), std::to_string(line.line)}),
      shown);
}

markup code_links::phrase(const char* words, const source_line& line) const {
  const markup shown = place(line);
  return shown.empty() ? shown : markup{words} + shown;
}

markup code_links::list(const suspected_commits& commits) const {
  std::vector<markup> lines;
  lines.reserve(commits.listed.size());
  for (const named_commit& each : commits.listed) {
    lines.push_back(fill(R"(<p class="commit">{} <b>{}</b></p>)",
                         {commit(each.commit), shortened(publishable(each.subject), 200)}));
  }
  markup out = folded(lines, 3, "commit");
  if (!commits.complete) out += faint("The range may hold commits that no run names.");
  return out;
}

markup code_links::list(const std::vector<location>& where) const {
  markup items;
  for (const location& each : where) {
    location bare = each;
    static_cast<source_line&>(bare) = bare.caller = {};
    items += fill("<li>{}{}{}</li>",
                  {location_text(bare), phrase(", in ", each), phrase(", from ", each.caller)});
  }
  return plain_list(items);
}

markup code_links::list(const std::vector<culprit>& culprits) const {
  markup items;
  for (culprit each : culprits) {
    const source_line line = std::exchange(each.place, {}), caller = std::exchange(each.caller, {});
    // A line that is gone is not in this commit.
    const code_links code = each.after >= each.before ? *this : code_links{};
    items += fill("<li>{}{}{}</li>",
                  {culprit_text(each), code.phrase(", in ", line), code.phrase(", from ", caller)});
  }
  return plain_list(items);
}

}  // namespace gpuvitals::detail::tool
