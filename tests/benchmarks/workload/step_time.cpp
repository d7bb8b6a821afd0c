// Times the network's step, for pytorch_step.py.
//
//   benchmark-step-time host|cuda|auto FILTERS FILE
//
// FILTERS 0 takes the ladder's first size with a step of 2 ms or more. FILE receives the images,
// the labels and the initial weights, so that the other side can train the very same net.
// It prints the device, the filters and the learning rate, and then a line for each variant of the
// step: its name, and either its seconds and first losses, or "skipped" or "error" and the reason.

#include <array>
#include <cstdio>
#include <gpuvitals/detail/record/collector.hpp>
#include <gpuvitals/recorder.hpp>
#include <gpuvitals/workload/workload.hpp>

#include "../../workload/batch.hpp"

namespace {

using gv::detail::now;

constexpr int compared_steps = 10;

struct variant {
  const char* name;
  workload::step_tuning tuning;
};

constexpr std::array tuned_variants{
    variant{"graph", {.graph = true}}, variant{"fusion", {.fusion = true}},
    variant{"channels_last", {.channels_last = true}},
    variant{"graph+channels_last", {.graph = true, .channels_last = true}},
    variant{"graph+fusion+channels_last", {.graph = true, .fusion = true, .channels_last = true}}};

struct timing {
  double step_seconds;
  std::vector<float> first_losses;
  std::vector<float> initial_weights;
};

timing time_steps(workload::engine& engine, const batch& data, int filters,
                  workload::step_tuning tuning = {}) {
  workload::network net{engine, {.filters = filters, .tuning = tuning}};
  if (net.tuning() != tuning) throw gv::skipped("this device cannot run the step that way");
  timing found{0, {}, gv::detail::internals_of(net).weights()};
  for (int step = 0; step < compared_steps; ++step) data.train(net);
  found.first_losses = net.take_losses();

  constexpr int steps = 100;
  const auto begin = now();
  for (int step = 0; step < steps; ++step) data.train(net);
  engine.synchronize();
  found.step_seconds = gv::detail::to_seconds(now() - begin) / steps;
  return found;
}

void print(const char* name, const timing& found) {
  std::printf("%s %g", name, found.step_seconds);
  for (const float loss : found.first_losses) std::printf(" %.9g", loss);
  std::puts("");
}

void save(const char* path, std::initializer_list<std::span<const std::byte>> arrays) {
  std::FILE* const file = std::fopen(path, "wb");
  if (file == nullptr) gv::detail::throw_system_error("cannot create " + std::string(path));
  bool whole = true;
  for (const auto array : arrays) whole &= std::fwrite(array.data(), array.size(), 1, file) == 1;
  if (std::fclose(file) != 0 || !whole) throw gv::error("cannot write " + std::string(path));
}

}  // namespace

int main(int count, char** arguments) try {
  const auto pinned = count == 4 ? gv::detail::parse_number<int>(arguments[2]) : std::nullopt;
  if (!pinned) throw gv::error("usage: benchmark-step-time host|cuda|auto FILTERS FILE");
  std::string device = arguments[1];
  if (device == "auto") device = workload::device_count("cuda") > 0 ? "cuda" : "host";

  const rig on{device.c_str()};
  batch data{*on.engine, {}};
  data.fill(1);
  timing found{};
  int filters = 0;
  for (const int size : *pinned != 0 ? std::vector{*pinned} : workload::filter_ladder(device)) {
    filters = size;
    found = time_steps(*on.engine, data, filters);
    if (found.step_seconds >= 2e-3) break;
  }
  save(arguments[3], {std::as_bytes(data.images()), std::as_bytes(data.labels()),
                      std::as_bytes(std::span{found.initial_weights})});

  const gv::detail::trace recorded = gv::detail::internals_of(on.run).snapshot();
  std::printf("%s %d %g\n", recorded.facts.device.c_str(), filters,
              workload::network_options{}.learning_rate);
  print("plain", found);
  if (device == "host") return 0;
  for (const auto& [name, tuning] : tuned_variants) {
    try {
      print(name, time_steps(*on.engine, data, filters, tuning));
    } catch (const gv::skipped& reason) {
      std::printf("%s skipped %s\n", name, reason.what());
    } catch (const gv::error& problem) {
      // One line, though cuDNN's account of a failure may have several.
      std::string said = problem.what();
      std::ranges::replace(said, '\n', ' ');
      std::printf("%s error %s\n", name, said.c_str());
    }
  }
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return gv::detail::exit_error;
}
