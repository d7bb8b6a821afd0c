#pragma once

// A small convolutional network that trains on either device. Link gpuvitals::workload.

#include "engine.hpp"
#include "network.hpp"
#include "self_test.hpp"
#include "training.hpp"
