// The CUDA device, and the drivers and cards that it can use, through the stand-in.

#include <doctest/doctest.h>

#include <gpuvitals/cuda/cuda.hpp>
#include <gpuvitals/detail/scenario/cards.hpp>
#include <gpuvitals/memory_pool.hpp>

#include "machine.hpp"
#include "setting.hpp"

namespace gv = gpuvitals;
using namespace gv::literals;

static_assert(gv::device<gv::cuda::device>);

TEST_CASE("a device's errors are typed, and leave no error behind") {
  gv::recorder run;
  CHECK_THROWS_WITH(gv::cuda::device(run, 2), "there is no CUDA device 2; CUDA sees 2");
  CHECK_THROWS_WITH(gv::cuda::work(run, nullptr).end(), doctest::Contains("needs a timeline"));
  gv::cuda::device second{run, 1};
  gv::cuda::device first{run, 0};
  CHECK_THROWS_WITH_AS(second.allocate((9_GiB).count()), doctest::Contains("9 GiB on device 1"),
                       gv::out_of_memory);
  CHECK(cudaGetLastError() == cudaSuccess);

  const gv::bytes free = second.memory().free;
  void* block = second.allocate((1_GiB).count());
  CHECK(second.memory().free == free - 1_GiB);
  int current = -1;
  CHECK(cudaGetDevice(&current) == cudaSuccess);
  CHECK(current == 0);
  second.deallocate(block);
  CHECK(second.memory().free == free);
}

TEST_CASE("the supervisor and CUDA agree on whether a driver is too old") {
  const auto pretend = testing::quirk("cuda-12-driver");
  CHECK(gv::cuda::why_unavailable().empty() == (CUDART_VERSION < 13000));
  CHECK(gv::detail::choose_cards().unavailable == gv::cuda::why_unavailable());
}

TEST_CASE("a card that CUDA 13 has dropped is not offered to a program built with it") {
  const auto pretend = testing::quirk("volta");
  CHECK(gv::detail::choose_cards().unavailable.ends_with("build with CUDA 12") ==
        (CUDART_VERSION >= 13000));
}

TEST_CASE("no pool takes the last quarter of memory that the GPU shares with the system") {
  for (const char* machine : {"shared-memory", "shared-memory,full-page-cache"}) {
    const auto pretend = testing::quirk(machine);
    gv::recorder run;
    gv::cuda::device gpu{run};
    for (const gv::reserve takes :
         {gv::reserve::nearly_all, gv::reserve::fraction, gv::reserve::on_demand}) {
      gv::memory_pool pool{gpu, run, {.takes = takes}};
      std::vector<gv::memory_pool::buffer> kept;
      while (auto more = pool.try_allocate((256_MiB).count())) kept.push_back(std::move(more));
      CHECK(pool.used() >= 4_GiB);
      CHECK(stand_in::system_memory_available() >= stand_in::card_capacity / 4);
    }
    CHECK_THROWS_WITH_AS(gv::memory_pool(gpu, run, {.takes = gv::reserve::fixed, .limit = 7_GiB}),
                         doctest::Contains("shares the system's memory"), gv::out_of_memory);
  }
}
