#pragma once

// The whole core: header-only C++20 for Linux, with no dependency.

#include "device/host_device.hpp"
#include "device/memory_pool.hpp"
#include "export.hpp"
#include "memory_mark.hpp"
#include "scenario/main.hpp"
#include "scenario/neighbour.hpp"
#include "scenario/registry.hpp"
#include "vitals.hpp"
