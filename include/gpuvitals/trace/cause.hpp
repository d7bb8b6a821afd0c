#pragma once

#include <string_view>

namespace gpuvitals {

/// Names a cause, as `finding::cause` does. Each file of judge/causes/ adds one to `cause`.
struct cause_name {
  std::string_view name{};
};

}  // namespace gpuvitals
