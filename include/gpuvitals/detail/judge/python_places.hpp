#pragma once

// Which function took the time, and which variable took the memory, in a Python job.

#include <cstdlib>
#include <initializer_list>
#include <map>
#include <vector>

#include "analysis.hpp"

namespace gpuvitals::detail {

/// Finds the functions in which some stretches spent more time than a reference did.
class function_finder {
 public:
  using activities = std::initializer_list<stack_activity>;

  explicit function_finder(const stack_profile& profile)
      : profile_(profile), stacks_(profile.stacks.size()) {}

  /// `weight` scales the time, as to that of one step.
  void count(const slice& part, activities wanted, double weight) {
    add(part, wanted, weight, &sampled::after);
  }
  void compare_with(const slice& part, activities wanted, double weight) {
    add(part, wanted, weight, &sampled::before);
  }

  /// Each is charged with what it calls, and is then left out for the next. `unit` is that of the
  /// weighted times.
  [[nodiscard]] std::vector<location> find(const char* unit) {
    const std::vector<const std::string*> texts = profile_.by_number();
    double whole = 0;
    for (std::size_t i = 0; i < stacks_.size(); ++i) {
      whole += stacks_[i].gain();
      if (stacks_[i].after > 0 || stacks_[i].before > 0) stacks_[i].frames = frames_of(*texts[i]);
    }
    std::vector<location> found;
    while (whole > 0 && found.size() < 5) {
      const function best = most_to_blame();
      if (best.gain() < whole / (found.empty() ? 10 : 5)) break;
      location& place = found.emplace_back(take(best));
      place.amount = best.gain();
      place.share = std::min(best.gain() / whole, 1.0);
      place.unit = unit;
    }
    for (std::size_t i = 1; i < found.size(); ++i) {
      for (std::size_t j = i; j > 0 && found[j].share > found[j - 1].share; --j)
        std::swap(found[j], found[j - 1]);
    }
    return found;
  }

 private:
  struct times {
    double before = 0, after = 0;

    [[nodiscard]] double gain() const { return after - before; }
    [[nodiscard]] double novelty() const { return gain() / after; }
  };
  struct sampled : times {
    std::vector<source_line> frames;
  };
  struct function : times {
    std::string key;
    std::size_t depth = 0;
  };

  static std::string key_of(const source_line& frame) { return frame.function + '\t' + frame.file; }

  static std::vector<source_line> frames_of(std::string_view text) {
    std::vector<source_line> frames;
    while (!text.empty()) {
      std::string_view row = take_until(text, '\n');
      source_line& frame = frames.emplace_back();
      frame.function = take_until(row, '\t');
      frame.file = take_until(row, '\t');
      frame.line = static_cast<int>(std::strtol(std::string(row).c_str(), nullptr, 10));
    }
    return frames;
  }

  void add(const slice& part, activities wanted, double weight, double times::* side) {
    const timestamp grain = profile_.grain;
    for (auto cell = profile_.cells.lower_bound(part.begin / grain);
         cell != profile_.cells.end() && cell->first * grain < part.end; ++cell) {
      const timestamp begin = cell->first * grain;
      const double overlap =
          to_seconds(std::min(part.end, begin + grain) - std::max(part.begin, begin)) /
          to_seconds(grain);
      for (const stack_profile::entry& one : cell->second) {
        if (std::count(wanted.begin(), wanted.end(), one.activity) > 0)
          stacks_.at(one.stack).*side += to_seconds(one.time) * overlap * weight;
      }
    }
  }

  /// The callers of a function that grew have grown as much, and so may what it calls. Of those
  /// that hold most of the gain, it is the innermost that is about as new as any.
  [[nodiscard]] function most_to_blame() const {
    std::map<std::string, function> all;
    for (const sampled& stack : stacks_) {
      std::map<std::string, std::size_t> depths;  // a recursive function counts once
      for (std::size_t i = 0; i < stack.frames.size(); ++i) depths[key_of(stack.frames[i])] = i;
      for (const auto& [key, depth] : depths) {
        function& own = all[key];
        own.key = key;
        own.before += stack.before;
        own.after += stack.after;
        own.depth = std::max(own.depth, depth + 1);
      }
    }
    double most = 0, newest = 0;
    for (const auto& [key, own] : all) most = std::max(most, own.gain());
    std::erase_if(all, [&](const auto& each) { return each.second.gain() <= 0.4 * most; });
    for (const auto& [key, own] : all) newest = std::max(newest, own.novelty());
    function best;
    for (const auto& [key, own] : all) {
      const bool better =
          own.depth > best.depth || (own.depth == best.depth && own.gain() > best.gain());
      if (better && own.novelty() >= newest - 0.12) best = own;
    }
    return best;
  }

  /// Gives its line that gained most, and empties its stacks. A library's function has no file.
  location take(const function& chosen) {
    std::map<int, double> gains;
    std::map<int, location> places;
    for (sampled& stack : stacks_) {
      std::vector<source_line>& frames = stack.frames;
      std::size_t count = frames.size();
      while (count > 0 && key_of(frames[count - 1]) != chosen.key) --count;
      if (count == 0) continue;
      location place{{}, location_kind::function, frames[count - 1].function};
      if (frames[count - 1].file.empty()) --count;
      if (count > 0) static_cast<source_line&>(place) = frames[count - 1];
      if (count > 1) place.caller = frames[count - 2];
      place.amount = stack.gain();
      gains[place.line] += place.amount;
      location& known = places.try_emplace(place.line, place).first->second;
      if (place.amount > known.amount) known = place;
      frames.clear();
    }
    int line = gains.begin()->first;
    for (const auto& [other, gain] : gains) line = gain > gains[line] ? other : line;
    return places[line];
  }

  const stack_profile& profile_;
  std::vector<sampled> stacks_;
};

/// The functions that were at that activity in `window`, with their time in a step.
inline std::vector<location> functions_in(const analysis& job, const slice& window,
                                          stack_activity activity) {
  function_finder finder{job.run.python.profile};
  finder.count(window, {activity},
               1 / static_cast<double>(std::max<std::int64_t>(window.steps, 1)));
  return finder.find(window.steps > 0 ? "s/step" : "s");
}

/// The functions that take longer in a step of the `slow` stretches than in one of the `usual`.
inline std::vector<location> grown_functions(const analysis& job, const std::vector<slice>& usual,
                                             const std::vector<slice>& slow) {
  const function_finder::activities of_loop{stack_activity::loop, stack_activity::input,
                                            stack_activity::collection};
  const auto per_step = [](const std::vector<slice>& parts) {
    double steps = 0;
    for (const slice& part : parts) steps += static_cast<double>(part.steps);
    return 1 / std::max(steps, 1.0);
  };
  const double of_usual = per_step(usual), of_slow = per_step(slow);
  function_finder finder{job.run.python.profile};
  for (const slice& part : usual) finder.compare_with(part, of_loop, of_usual);
  for (const slice& part : slow) finder.count(part, of_loop, of_slow);
  return finder.find("s/step");
}

/// The variables that took in a lasting growth of memory, or else the lines that allocated it.
inline std::vector<location> holders_of(const analysis& job, const growth& grew, bool on_device) {
  struct holding {
    const memory_gain* latest = nullptr;
    double bytes = 0, seconds = 0, largest_loss = 0;
  };
  std::map<std::string, holding> all;
  const slice& steady = job.steady;
  for (const memory_gain& gain : job.run.python.gains) {
    const timestamp middle = gain.during.begin + (gain.during.end - gain.during.begin) / 2;
    const bool meanwhile = gain.during.end > grew.begin && middle < steady.end;
    if (!meanwhile || (!on_device && gain.pid != grew.subject)) continue;
    holding& own = all[gain.name + '\t' + gain.place.file + std::to_string(gain.place.line)];
    own.latest = &gain;
    const auto bytes = static_cast<double>(on_device ? gain.device_bytes : gain.host_bytes);
    own.bytes += bytes;
    own.largest_loss = std::max(own.largest_loss, -bytes);
    own.seconds += to_seconds(std::min(gain.during.end, steady.end) -
                              std::min(std::max(gain.during.begin, grew.begin), middle));
  }

  const double rate = grew.per_step * static_cast<double>(job.steps - grew.steps_before) /
                      to_seconds(std::max<timestamp>(steady.end - grew.begin, 1));
  const auto times_the_leak = [&](const holding& own) {
    return own.bytes / std::max(own.seconds, 0.1) / rate;
  };
  // A temporary whose size varies by more than the leak has gained only by chance. If it was not
  // seen to shrink, it still gives way to a variable that gained about as much as leaked.
  std::erase_if(all, [&](const auto& each) {
    return each.second.largest_loss > grew.total && !each.second.latest->keeps_graph;
  });
  const auto gained_too_much = [&](const auto& each) {
    return times_the_leak(each.second) > 4 && !each.second.latest->keeps_graph;
  };
  if (std::ranges::any_of(all, [&](const auto& each) {
        const memory_gain& gain = *each.second.latest;
        return !gain.name.empty() && !gained_too_much(each) &&
               (gain.keeps_graph || times_the_leak(each.second) >= 0.5);
      })) {
    std::erase_if(all, gained_too_much);
  }
  const auto share_of = [&](const holding& own) {
    return std::clamp(times_the_leak(own), 0.0, 1.0);
  };
  double unexplained = 1, graphs = 0;
  for (const auto& [key, own] : all) {
    if (!own.latest->name.empty()) unexplained -= share_of(own);
    if (own.latest->keeps_graph) ++graphs;
  }
  std::vector<location> variables, lines;
  for (const auto& [key, own] : all) {
    const memory_gain& gain = *own.latest;
    const double share =
        share_of(own) + (gain.keeps_graph ? std::max(unexplained, 0.0) / graphs : 0);
    if (share < 0.15) continue;
    const bool named = !gain.name.empty();
    std::vector<location>& into = named ? variables : lines;
    auto after = into.begin();
    while (after != into.end() && after->share >= share) ++after;
    into.insert(after, {gain.place, named ? location_kind::variable : location_kind::allocation,
                        named ? gain.name : "allocation", share, share * grew.per_step, "B/step"});
    if (into.size() > 5) into.pop_back();
  }
  return variables.empty() ? lines : variables;
}

}  // namespace gpuvitals::detail
