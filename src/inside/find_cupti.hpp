#pragma once

#include <optional>
#include <string>

namespace gpuvitals::detail::inside {

/// Makes CUPTI's functions callable, from the job's own libcupti if it has one. Throws if there is
/// none to be had.
void load_cupti();

/// As NVML writes it, without its prefix.
std::optional<std::string> uuid_of_device(int ordinal);

/// Waits for the work in a device's primary context, which the CUDA runtime uses. It creates no
/// context, and leaves the thread's current one as it is. Throws if the work has failed.
void wait_for_device(int ordinal);

}  // namespace gpuvitals::detail::inside
