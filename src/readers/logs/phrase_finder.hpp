#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace gpuvitals::detail::tool {

/// Finds any of many phrases in one pass over a line, by a hash of their first characters.
class phrase_finder {
 public:
  static constexpr std::size_t shortest = 6;

  void add(std::string_view phrase, std::size_t number) {
    for (std::size_t at = 0; at < stride; ++at) samples_[hash_of<sample>(&phrase[at])] = true;
    const entry added{hash_of<shortest>(&phrase.front()), phrase, number};
    starts_[added.hash] = true;
    entries_.insert(std::ranges::upper_bound(entries_, added.hash, {}, &entry::hash), added);
  }

  /// Calls `found` with the number of each phrase in `line`, and its place.
  template <class Found>
  void find(std::string_view line, const Found& found) const {
    for (std::size_t last = stride - 1; last + sample <= line.size(); last += stride) {
      if (!samples_[hash_of<sample>(&line[last])]) [[likely]]
        continue;
      for (std::size_t at = last + 1 - stride; at <= last && at + shortest <= line.size(); ++at) {
        const std::uint16_t hash = hash_of<shortest>(&line[at]);
        if (!starts_[hash]) continue;
        for (const entry& known : std::ranges::equal_range(entries_, hash, {}, &entry::hash)) {
          if (line.substr(at).starts_with(known.phrase)) found(known.number, at);
        }
      }
    }
  }

 private:
  /// Wherever a phrase starts, one of the samples that are so far apart lies within its start.
  static constexpr std::size_t sample = 4, stride = shortest - sample + 1;

  struct entry {
    std::uint16_t hash;
    std::string_view phrase;
    std::size_t number;
  };

  template <std::size_t Length>
  static std::uint16_t hash_of(const char* text) {
    std::uint32_t head = 0, tail = 0;
    std::memcpy(&head, text, sample);
    if constexpr (Length > sample) std::memcpy(&tail, text + Length - sample, sample);
    return static_cast<std::uint16_t>((head * 0x9E3779B1U + tail * 0x85EBCA6BU) >> 17U);
  }

  std::bitset<1U << 15U> samples_, starts_;
  std::vector<entry> entries_;
};

}  // namespace gpuvitals::detail::tool
