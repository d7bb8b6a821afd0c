#pragma once

#include <string>

#include "../../location.hpp"
#include "text.hpp"

namespace gpuvitals::detail {

inline bool is_known(const source_line& place) { return !place.function.empty() || place.line > 0; }

/// "read_loss() at metrics.cu:41", or as much of it as is known.
inline std::string place_text(const source_line& place) {
  std::string text =
      place.function.empty() || place.function == "<module>" ? "" : place.function + "()";
  if (place.line > 0) append_item(text, place.file + ":" + std::to_string(place.line), " at ");
  return text;
}

/// ", in read_loss() at metrics.cu:41, from train() at train.cpp:88", or nothing.
inline std::string place_text(const source_line& place, const source_line& caller) {
  std::string text;
  if (const std::string at = place_text(place); !at.empty()) text += ", in " + at;
  if (const std::string from = place_text(caller); !from.empty()) text += ", from " + from;
  return text;
}

/// A kernel's name can fill a page.
inline std::string shortened(std::string name, std::size_t most) {
  if (name.size() <= most) return name;
  for (most -= 3; (static_cast<unsigned char>(name[most]) & 0xC0U) == 0x80U;) --most;
  return name.replace(most, std::string::npos, "...");
}

/// "cudaMemcpy, 2 a step, in read_loss() at metrics.cu:41, from train() at train.cpp:88"
inline std::string location_text(const location& found) {
  const std::string name = found.name.substr(found.name.starts_with("void ") ? 5 : 0);
  source_line own = found;
  if (own.function == found.name) own.function.clear();
  return shortened(name, 88) + ", " + value_text(found.amount, found.unit) +
         place_text(own, found.caller);
}

}  // namespace gpuvitals::detail
