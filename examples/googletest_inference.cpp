// links: GTest::gtest_main
#include <gtest/gtest.h>

#include <gpuvitals/gpuvitals.hpp>

#include "toy_job.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

constexpr gv::metric<> queue_depth{"queue_depth", gv::better::lower, "requests"};

TEST(Server, AnswersInTime) {
  gv::recorder run;
  gv::host::device device{run};
  for (int request = 0; request < 200; ++request) {
    auto step = run.step(1);
    device.launch([] { train(load_batch(1)); });
    device.synchronize();
    run.record(queue_depth, request % 3);
  }
  gv::result verdict = gv::judge(run, gv::step_time_p99 <= 2_s, queue_depth <= 2);
  EXPECT_TRUE(verdict) << verdict;

  verdict.name = "server";
  gv::save_results({verdict}, "results");
  gv::save_chrome_trace(run, "server.trace.json");
}
