// Which of the stand-in's cards a scenario gets.

#include <doctest/doctest.h>

#include <gpuvitals/detail/scenario/cards.hpp>

#include "machine.hpp"
#include "setting.hpp"

using namespace gpuvitals;
using namespace gpuvitals::detail;
using testing::quirk;
using testing::setting;

namespace {

std::string uuid(int card) { return stand_in::card_uuid(card, false); }

std::string given(const card_choice& choice) {
  return *find_value(choice.environment, "CUDA_VISIBLE_DEVICES");
}

}  // namespace

TEST_CASE("the chosen card comes first, by UUID") {
  CHECK(given(choose_cards()) == uuid(0) + "," + uuid(1));
  const card_choice second_card = choose_cards(1);
  CHECK(given(second_card) == uuid(1) + "," + uuid(0));
  CHECK(second_card.device == "stand-in");
  CHECK(second_card.count == 2);
  CHECK(device_label("NVIDIA L4", 1) == "cuda:1");
  CHECK_THROWS_WITH(choose_cards(2), "there is no cuda:2: 2 GPUs are visible");
  CHECK_THROWS_AS(choose_cards(-1), error);
}

TEST_CASE("CUDA_VISIBLE_DEVICES is read as CUDA reads it") {
  for (const auto& [list, cards] : named_values{{"1", uuid(1)},
                                                {"1,0", uuid(1) + "," + uuid(0)},
                                                {"1,-1,0", uuid(1)},
                                                {"0,7,1", uuid(0)},
                                                {uuid(1), uuid(1)},
                                                {"GPU-f1,GPU-f0", uuid(1) + "," + uuid(0)}}) {
    const setting visible{"CUDA_VISIBLE_DEVICES", list};
    CHECK(given(choose_cards()) == cards);
  }
  for (const std::string list : {"", "-1", "GPU-f", "NoDevFiles"}) {
    const setting visible{"CUDA_VISIBLE_DEVICES", list};
    CHECK(choose_cards().unavailable == "CUDA_VISIBLE_DEVICES=" + list + " leaves no GPU visible");
  }
}

TEST_CASE("a test gets only the cards that CTest reserved") {
  const setting groups{"CTEST_RESOURCE_GROUP_COUNT", "1"};
  const setting reserved{"CTEST_RESOURCE_GROUP_0_GPUS", "id:1,slots:1"};
  CHECK(given(choose_cards()) == uuid(1));
  CHECK_THROWS_WITH(choose_cards(0), "CTest has not reserved cuda:0 for this test");
  const setting fewer{"CUDA_VISIBLE_DEVICES", "0"};
  CHECK_THROWS_WITH(choose_cards(), doctest::Contains("write CTest's resource file again"));
}

TEST_CASE("a machine without a usable card says why") {
  {
    const auto pretend = quirk("old-driver");
    CHECK(choose_cards(0).unavailable.starts_with(
        "the NVIDIA driver is too old: it supports CUDA 11.8"));
  }
  const setting none{"GPUVITALS_STAND_IN_CARDS", "0"};
  CHECK(choose_cards(3).unavailable == "the NVIDIA driver finds no GPU");
}

TEST_CASE("a card that may not be opened is not counted, as in CUDA") {
  const auto pretend = quirk("forbidden-card");
  CHECK(find_cards().problem.empty());
  CHECK(given(choose_cards()) == uuid(1));
  const setting visible{"CUDA_VISIBLE_DEVICES", "0"};
  CHECK(choose_cards().unavailable.empty());
}

TEST_CASE("a MIG instance is chosen by its own UUID") {
  const auto pretend = quirk("mig");
  CHECK(given(choose_cards(1)) == stand_in::card_uuid(1, true));
}
