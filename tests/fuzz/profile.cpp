// The JSON stream and the three kinds of trace, through to the rules.

#include <cstdint>

#include <gpuvitals/trace/error.hpp>

#include "read/profile_result.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace cli = gpuvitals::cli;
  try {
    cli::source input{cli::source::memory({reinterpret_cast<const char*>(data), size})};
    (void)cli::result_of_profile(input);
  } catch (const gpuvitals::error&) {
    return 0;  // a refusal is an answer
  }
  return 0;
}
