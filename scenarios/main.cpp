#include <gpuvitals/gpuvitals.hpp>
#include <gpuvitals/workload/workload.hpp>

#include "training.hpp"

int main(int argc, char** argv) {
  return gpuvitals::run_scenarios(argc, argv,
                                  {.built_with_cuda = gpuvitals::workload::built_with_cuda(),
                                   .check_data = catalogue::check_data,
                                   .self_test = gpuvitals::workload::self_test});
}
