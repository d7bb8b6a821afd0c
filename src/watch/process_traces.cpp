#include "process_traces.hpp"

#include <gpuvitals/detail/trace/fold.hpp>

namespace gpuvitals::detail::tool {

process_trace* process_traces::find(std::uint32_t process) {
  const auto known = all_.find(process);
  return known != all_.end() ? &known->second : nullptr;
}

void process_traces::begin(std::uint32_t process, int pid, const std::string& name) {
  left_some_out_ = all_.size() == most;
  if (!left_some_out_) all_[process] = {.pid = pid, .name = name};
}

void process_traces::add(std::uint32_t process, std::span<const span> own,
                         std::span<const span> more_steps) {
  constexpr std::size_t smaller_by = 16;
  process_trace* const its = find(process);
  if (its == nullptr) return;
  std::vector<span>& spans = its->run.spans;
  interval working{forever, long_ago};
  for (const span& s : own) {
    spans.push_back(s);
    its->has_steps = its->has_steps || s.kind == span_kind::step;
    if (s.kind == span_kind::kernel)
      working = {std::min(working.begin, queued_at(s)), std::max(working.end, queued_at(s))};
  }
  for (const span& step : more_steps) {
    if (step.end < working.begin || step.begin > working.end) continue;
    spans.push_back(step);
    its->has_steps = true;
  }
  fold(its->run, smaller_by);
  spans.shrink_to_fit();
}

bool process_traces::all_have_steps() const {
  return !left_some_out_ &&
         std::ranges::all_of(all_, [](const auto& each) { return each.second.has_steps; });
}

std::vector<process_trace> process_traces::take_stepped() {
  std::vector<process_trace> stepped;
  for (auto& [process, its] : std::exchange(all_, {})) {
    if (its.has_steps) stepped.push_back(std::move(its));
  }
  return stepped;
}

}  // namespace gpuvitals::detail::tool
