// A user's scenario program. Like many, it takes its locale from the environment.

#include <clocale>
#include <fstream>
#include <locale>

#include <gpuvitals/gpuvitals.hpp>

namespace gv = gpuvitals;
using namespace gv::literals;

namespace {

constexpr gv::metric<> level{"level"};

struct stepping {
  int steps = 20;
  double scale = 1;

  void operator()(gv::run_context& context) const {
    gv::recorder& run = context.recorder();
    gv::host::device device{run};
    gv::memory_pool pool{device, run};
    const auto weights = pool.allocate((8_MiB).count());
    for (int s = 0; s < steps; ++s) {
      const auto step = run.step(1);
      device.wait(device.launch([] {}));
    }
    run.record(level, 1234.5 * scale);
  }
};

/// Writes "JOB WORKER" into the file `pids`, and waits to be killed.
struct waiting {
  void operator()(gv::run_context& context) const {
    context.in_child([](gv::run_context& child) {
      stepping{}(child);
      std::ofstream{"pids"} << std::to_string(getppid()) + " " + std::to_string(getpid()) + "\n";
      sleep(100);
    });
  }
};

}  // namespace

GPUVITALS_SCENARIO(gv::scenario<stepping>{
    .name = "steps",
    .expect = level <= 2000.5,
    .axes = {{"steps", &stepping::steps}, {"scale", &stepping::scale}},
});
GPUVITALS_SCENARIO(gv::scenario<waiting>{.name = "waits", .expect = level <= 2000.5});

int main(int argc, char** argv) {
  if (std::setlocale(LC_ALL, "") != nullptr) std::locale::global(std::locale(""));
  return gv::run_scenarios(argc, argv);
}
