// One program for every public name, since each would spend its time on the same headers.
// Its first argument chooses the framework; without one it is a scenario program.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <gpuvitals/adapters/benchmark.hpp>
#include <gpuvitals/gpuvitals.hpp>
#include <string_view>

namespace plain_scenarios {
GPUVITALS_MAIN()
}
namespace benchmarks {
GPUVITALS_BENCHMARK_MAIN()
}

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (first == "doctest") return doctest::Context(argc - 1, argv + 1).run();
  if (first == "benchmark") return benchmarks::main(argc - 1, argv + 1);
  if (first != "--self-test") return plain_scenarios::main(argc, argv);

  const gpuvitals::program_traits traits{
      .built_with_cuda = false,
      .check_data = [](const std::string& path) { throw gpuvitals::error(path + " is no use"); },
      .self_test =
          [](std::string_view device) {
            return std::vector<gpuvitals::result>{{.name = "own test on " + std::string(device)}};
          }};
  return gpuvitals::run_scenarios(argc, argv, traits);
}
