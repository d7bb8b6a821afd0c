#pragma once

#include <string_view>

#include <gpuvitals/trace/result.hpp>

namespace gpuvitals::cli {

/// The rules word their fixes for C++. This adds what each is called in "pytorch", "tensorflow",
/// "jax" or "keras". Any other framework changes nothing.
void add_framework_fixes(result& run, std::string_view framework);

}  // namespace gpuvitals::cli
