#include <doctest/doctest.h>

#include <gpuvitals/gpuvitals.hpp>

namespace gv = gpuvitals;
using namespace gv::literals;

static_assert(gv::device<gv::host::device>);

TEST_CASE("the host device") {
  CHECK(gv::host::device_count() == 2);
  gv::recorder run;
  gv::host::device device{run, 1, 4};
  CHECK(device.index() == 1);

  void* const block = device.allocate((1_MiB).count());
  const gv::memory_state state = device.memory();
  CHECK(state.total - state.free == 1_MiB);
  device.deallocate(block);

  int done = 0;
  const gv::host::device::ticket first = device.launch([&] { ++done; });
  device.wait(first);
  CHECK(done == 1);
  device.launch([&] { ++done; });
  device.synchronize();
  CHECK(done == 2);
}

TEST_CASE("the memory pool") {
  gv::recorder run;
  gv::host::device device{run};
  const auto at_start = [&](gv::reserve takes) {
    return gv::memory_pool{device, run, {.takes = takes, .share = 25_pct}}.reserved();
  };
  CHECK(at_start(gv::reserve::on_demand) == 0_B);
  CHECK(at_start(gv::reserve::uncached) == 0_B);
  CHECK(at_start(gv::reserve::fraction) == 128_MiB);
  CHECK(at_start(gv::reserve::nearly_all) > 480_MiB);

  const gv::pool_policy policy{.takes = gv::reserve::fixed, .limit = 2_MiB, .keep_on_close = false};
  gv::memory_pool pool{device, run, policy};
  const gv::memory_pool::buffer taken = pool.allocate(1024);
  CHECK(taken.size() == 1024);
  CHECK(taken.data<float>() == taken.data());
  CHECK(pool.used() == 1_KiB);
  CHECK(!pool.try_allocate((2_MiB).count()));
  CHECK_THROWS_AS(pool.allocate((2_MiB).count()), gv::out_of_memory);
}
