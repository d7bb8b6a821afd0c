#pragma once

// What the hook sees inside a Python job, beside its steps and pauses.

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "../../location.hpp"
#include "intervals.hpp"

namespace gpuvitals::detail {

/// What a thread was doing when its stack was taken.
enum class stack_activity : std::uint8_t {
  loop,
  input,    ///< the loop was getting its next batch
  loading,  ///< a worker's process or thread was making one
  collection,
  checkpoint,
  compilation,
};

/// Time by stack over the run, in cells that widen so that memory stays bounded.
struct stack_profile {
  static constexpr std::size_t most_cells = 1024, most_in_cell = 48, most_stacks = 4096;

  struct entry {
    std::uint32_t stack = 0;
    stack_activity activity = stack_activity::loop;
    timestamp time = 0;
  };

  /// Each has a line for each frame, outermost first: its function, file and line, with tabs.
  std::map<std::string, std::uint32_t> stacks{};
  std::map<std::int64_t, std::vector<entry>> cells{};  ///< by their beginning over `grain`
  timestamp grain = 32 * millisecond;

  void add(const std::string& stack, stack_activity activity, timestamp at, timestamp time) {
    if (stacks.size() >= most_stacks && !stacks.contains(stack)) forget_rare_stacks();
    const std::uint32_t next = static_cast<std::uint32_t>(stacks.size());
    add_to(cells[at / grain], {stacks.try_emplace(stack, next).first->second, activity, time});
    while (cells.size() > most_cells) widen_cells();
  }

  void add(const stack_profile& more) {
    const std::vector<const std::string*> texts = more.by_number();
    for (const auto& [index, cell] : more.cells) {
      for (const entry& one : cell)
        add(*texts.at(one.stack), one.activity, index * more.grain + more.grain / 2, one.time);
    }
  }

  [[nodiscard]] std::vector<const std::string*> by_number() const {
    std::vector<const std::string*> texts(stacks.size());
    for (const auto& [text, number] : stacks) texts.at(number) = &text;
    return texts;
  }

 private:
  static void add_to(std::vector<entry>& cell, const entry& more) {
    entry* least = cell.data();
    for (entry& known : cell) {
      if (known.stack == more.stack && known.activity == more.activity) {
        known.time += more.time;
        return;
      }
      if (known.time < least->time) least = &known;
    }
    if (cell.size() < most_in_cell) {
      cell.push_back(more);
    } else if (more.time >= least->time) {
      *least = more;
    }
  }

  void widen_cells() {
    grain *= 2;
    std::map<std::int64_t, std::vector<entry>> wider;
    for (const auto& [index, cell] : cells) {
      for (const entry& one : cell) add_to(wider[index / 2], one);
    }
    cells.swap(wider);
  }

  /// Keeps the half that took most time, so that a function that comes late still finds room.
  void forget_rare_stacks() {
    std::vector<std::pair<timestamp, std::uint32_t>> ranked(stacks.size());
    for (std::uint32_t i = 0; i < ranked.size(); ++i) ranked[i].second = i;
    for (const auto& [index, cell] : cells) {
      for (const entry& one : cell) ranked[one.stack].first -= one.time;
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::uint32_t> rank(ranked.size());
    for (std::uint32_t i = 0; i < ranked.size(); ++i) rank[ranked[i].second] = i;
    for (auto& [text, number] : stacks) number = rank[number];
    std::erase_if(stacks, [](const auto& each) { return each.second >= most_stacks / 2; });
    for (auto& [index, cell] : cells) {
      for (entry& one : cell) one.stack = rank[one.stack];
      std::erase_if(cell, [](const entry& one) { return one.stack >= most_stacks / 2; });
    }
  }
};

/// What a variable gained between two looks, or else what a line allocated and did not free.
struct memory_gain {
  int pid = 0;
  std::string name{};  ///< empty for a line
  source_line place{};
  interval during{};
  std::int64_t host_bytes = 0;
  std::int64_t device_bytes = 0;
  bool keeps_graph = false;  ///< of autograd, whose size is not known
};

/// From here on the steps are those of another loop. It replaces loops that are trusted less.
struct loop_start {
  static constexpr int calls = 2;  ///< the trust of steps that are calls of a model
  static constexpr int by_hand = 5;
  static constexpr std::int64_t least_steps = 10;  ///< or it was only a trial of the next

  timestamp time = 0;
  int trust = 0;
};

struct python_record {
  static constexpr std::size_t most_gains = 1024, most_remarks = 8;

  std::vector<loop_start> loops{};
  stack_profile profile{};
  std::vector<memory_gain> gains{};
  std::vector<std::string> unseen{};  ///< what the hook could not follow, and why

  [[nodiscard]] bool empty() const {
    return loops.empty() && profile.cells.empty() && gains.empty() && unseen.empty();
  }

  void add(const python_record& more) {
    loops.insert(loops.end(), more.loops.begin(), more.loops.end());
    profile.add(more.profile);
    gains.insert(gains.end(), more.gains.begin(), more.gains.end());
    if (gains.size() > most_gains) gains.erase(gains.begin(), gains.end() - most_gains / 2);
    for (const std::string& text : more.unseen) {
      if (unseen.size() < most_remarks && std::count(unseen.begin(), unseen.end(), text) == 0)
        unseen.push_back(text);
    }
  }
};

}  // namespace gpuvitals::detail
