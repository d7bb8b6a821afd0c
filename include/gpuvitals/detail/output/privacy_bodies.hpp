#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "../text/text.hpp"
#include "privacy.hpp"

namespace gpuvitals::detail {

/// The values of the environment's variables that are named like a secret.
inline std::vector<std::string> secrets_in_environment() {
  constexpr std::size_t shortest = 8;  // a shorter value is a setting, such as "false"
  std::vector<std::string> secrets;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view value = *entry;
    const std::string_view name = take_until(value, '=');
    for (const char* pattern : {"*TOKEN", "*SECRET*", "*PASSW*", "*API_KEY", "*ACCESS_KEY*",
                                "*PRIVATE_KEY", "*CREDENTIAL*"}) {
      if (value.size() >= shortest && matches(pattern, name)) secrets.emplace_back(value);
    }
  }
  return secrets;
}

/// What follows a URL's "://", without the user and the password.
inline std::string_view without_user(std::string_view address) {
  // The last "@", since a password may hold a "/" or an "@" that nobody escaped.
  const auto at = address.rfind('@');
  const auto first_mark = address.find_first_of("/:@");
  if (at != std::string_view::npos && address[first_mark] != '/') address.remove_prefix(at + 1);
  return address;
}

/// "…/train.h5" for "/home/ada/train.h5". What is the same on every machine stays.
inline std::string without_folders(std::string_view path) {
  std::string_view name = path.substr(0, path.find_last_not_of('/') + 1);
  const std::size_t slash = name.rfind('/');
  const bool is_public = slash == 0 || slash == std::string_view::npos ||
                         name.substr(0, slash) == "/dev" || path.starts_with("/proc/") ||
                         path.starts_with("/sys/") || path.starts_with("/..");
  // In h5repack's command, this is a name within an HDF5 file.
  const bool is_dataset = path.find(":CHUNK=") != std::string_view::npos;
  return is_public || is_dataset ? std::string(path) : "…" + std::string(path.substr(slash));
}

/// Where the path that begins `text` ends. It holds spaces if it is in quotes, or leads through a
/// folder of such a name.
inline std::size_t end_of_path(std::string_view text, char previous) {
  constexpr std::string_view quotes = "\"'`", ends = " \t\n\"'`<>,;";
  constexpr auto none = std::string_view::npos;
  text = text.substr(0, 4096);  // no path is longer
  text = text.substr(0, text.find('\n'));
  if (quotes.find(previous) != none && text.find(previous) != none) return text.find(previous);
  std::size_t end = text.find_first_of(ends);
  for (std::size_t slash = 0; end != none && (slash = text.find('/', end)) != none;) {
    if (::access(std::string(text.substr(0, slash)).c_str(), F_OK) != 0) break;
    end = text.find_first_of(ends, slash);
  }
  return std::min(end, text.size());
}

/// Whether a slash that follows `text` begins a path. One may be joined to a flag, as in "-I/usr".
inline bool leads_to_path(std::string_view text) {
  constexpr std::string_view marks = " \t\n\"'`=:,;([{<>|@/";
  text.remove_prefix(text.size() - std::min<std::size_t>(text.size(), 3));
  const std::string_view word = text.substr(text.find_last_of(marks) + 1);
  return word.empty() || word == "~" ||
         (word.size() == 2 && word[0] == '-' && word[1] >= 'A' && word[1] <= 'z');
}

/// Takes the login off the "ada:secret@host:" with which `text` ends, as scp and git write it.
inline void remove_login(std::string& text) {
  const std::size_t word = text.find_last_of(" \t\n\"'`=(<") + 1;
  const std::size_t at = std::string_view{text}.substr(word).rfind('@');
  if (at != std::string::npos && text.find(':', word) < word + at) text.erase(word, at + 1);
}

/// The same as `without_folders`, for each "C:\Users\ada" and "\\server\ada" in a text.
inline std::string without_windows_folders(std::string_view text, std::string& hidden) {
  std::string out;
  for (std::size_t mark = 0; (mark = text.find('\\')) != std::string_view::npos;) {
    const std::size_t word = text.substr(0, mark).find_last_of(" \t\n\"'`=,;([{<") + 1;
    const bool has_drive = mark == word + 2 && text[mark - 1] == ':';
    const bool has_server = mark == word && text.substr(mark).starts_with("\\\\");
    const std::size_t end = std::min(text.find_first_of(" \t\n\"'`<>,;", mark), text.size());
    const std::size_t last = text.rfind('\\', end - 1);
    if ((has_drive || has_server) && last > mark + 1) {
      hidden += text.substr(word, end - word);
      out.append(text.substr(0, word)).append("…").append(text.substr(last, end - last));
    } else {
      out += text.substr(0, end);
    }
    text.remove_prefix(end);
  }
  return out.append(text);
}

/// Any text, without URLs' credentials and absolute paths. The paths and queries go to `hidden`.
inline std::string without_locations(std::string_view text, std::string& hidden) {
  std::string out;
  for (std::size_t slash = 0; (slash = text.find('/')) != std::string_view::npos;) {
    out += text.substr(0, slash);
    text.remove_prefix(slash);
    const char previous = out.empty() ? ' ' : out.back();
    if (previous == ':' && text.starts_with("//") && !text.starts_with("///")) {
      const std::string_view url = text.substr(0, text.find_first_of(" \t\n\"`<>"));
      const std::string_view address = without_user(url.substr(2));
      const std::size_t query = std::min(address.find('?'), address.size());
      out.append("//").append(address.substr(0, query));
      hidden += address.substr(query);
      text.remove_prefix(url.size());
    } else if (leads_to_path(out)) {
      if (previous == ':') remove_login(out);
      const std::string_view path = text.substr(0, end_of_path(text, previous));
      const std::string kept = without_folders(path);
      if (kept != path) hidden += path;
      out += kept;
      text.remove_prefix(path.size());
    } else {
      out += '/';
      text.remove_prefix(1);
    }
  }
  return without_windows_folders(out.append(text), hidden);
}

GPUVITALS_DETAIL_INLINE std::string publishable(std::string_view text) {
  std::string hidden;
  std::string out = without_locations(text, hidden);
  static const std::vector<std::string> secrets = secrets_in_environment();
  for (const std::string& secret : secrets) {
    for (auto at = out.find(secret); at != std::string::npos; at = out.find(secret, at + 3))
      out.replace(at, secret.size(), "***");
  }
  return out;
}

GPUVITALS_DETAIL_INLINE std::string public_name(std::string_view name) {
  std::string hidden;
  std::string out = without_locations(name, hidden);
  if (hidden.empty()) return out;
  std::uint32_t digest = 0x811C9DC5;  // FNV-1a: the same on every machine, for good
  for (const char c : hidden) digest = (digest ^ static_cast<unsigned char>(c)) * 0x01000193U;
  out += " #";
  for (int i = 0; i < 8; ++i, digest >>= 4U) out += "0123456789abcdef"[digest & 15U];
  return out;
}

GPUVITALS_DETAIL_INLINE std::vector<result> publishable(std::vector<result> runs) {
  const auto clean = [](auto&... texts) { ((texts = publishable(texts)), ...); };
  const auto clean_name = [](auto&... names) { ((names = public_name(names)), ...); };
  const auto clean_where = [&](std::vector<location>& where) {
    for (location& each : where) clean(each.name, each.file, each.caller.file);
  };
  for (result& run : runs) {
    clean_name(run.name, run.internals.former_name, run.device_name);
    clean(run.reason, run.internals.next);
    for (auto& [name, value] : run.parameters) clean(value);
    for (auto& [name, value] : run.software) clean(value);
    for (measurement& each : run.metrics) {
      clean_name(each.name);
      clean(each.reason);
    }
    for (check_result& each : run.checks) {
      clean_name(each.metric);
      clean_where(each.where);
      clean(each.reason);
    }
    for (finding& each : run.findings) {
      clean(each.evidence, each.fix);
      clean_where(each.where);
    }
    for (std::string& each : run.disturbances) clean(each);
    for (std::string& each : run.internals.remarks) clean(each);
    for (holder& each : run.internals.processes) clean(each.name);
    for (gpu_summary& each : run.internals.gpus) clean(each.name);
    for (activity_row& each : run.internals.activities)
      clean(each.name, each.place.file, each.caller.file);
  }
  return runs;
}

}  // namespace gpuvitals::detail
