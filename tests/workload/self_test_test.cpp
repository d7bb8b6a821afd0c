#include <doctest/doctest.h>

#include <gpuvitals/workload/workload.hpp>

TEST_CASE("the self-test passes on the host device, with duty cycles within 3 points") {
  const std::vector<gpuvitals::result> results = gpuvitals::workload::self_test("host");
  CHECK(results.size() == 19);
  int duty_cycles = 0;
  for (const gpuvitals::result& found : results) {
    INFO(found.name, ": ", found.reason);
    CHECK(found.passed());
    CHECK(found.device == "host");
    CHECK(!found.checks.empty());
    if (const auto* load = found.find("duty_cycle")) {
      CHECK(std::abs(*found.find("utilization")->value - *load->value) <= 3);
      ++duty_cycles;
    }
  }
  CHECK(duty_cycles == 3);
}

TEST_CASE("the self-test refuses an unknown device") {
  CHECK_THROWS_WITH(gpuvitals::workload::self_test("tpu"), doctest::Contains("'tpu'"));
}
