#pragma once

namespace gpuvitals {

inline constexpr const char* version = "0.2.0";

}  // namespace gpuvitals
