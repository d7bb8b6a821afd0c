#pragma once

#include <initializer_list>
#include <utility>

#include "../limits.hpp"

namespace gpuvitals {

GPUVITALS_DETAIL_INLINE limits::limits(check one) { checks_.push_back(std::move(one)); }

GPUVITALS_DETAIL_INLINE limits::limits(std::initializer_list<limits> parts) {
  for (const limits& part : parts) {
    for (const check& one : part.checks_) checks_.push_back(one);
  }
}

}  // namespace gpuvitals
