#pragma once

#include <vector>

#include <gpuvitals/trace/result.hpp>

#include "command.hpp"

namespace gpuvitals::cli {

/// The judged runs in the files and folders that diagnose was given; at least one.
std::vector<result> diagnose_files(const arguments& given);

}  // namespace gpuvitals::cli
