#pragma once

// libgpuvitals.so: the recorder for a job that `gpuvitals watch` has started.
//
// CUDA loads it under --kernels, and so does the Python hook. The job may load it too and mark its
// loop. Any thread may call any function, and none fails: outside such a job they do nothing.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Functions are only ever added, and this rises when they are.
#define GPUVITALS_INSIDE_VERSION 1

/// What gpuvitals_mark() marks.
#define GPUVITALS_STEP 1
#define GPUVITALS_INPUT_WAIT 2

/// The library's own GPUVITALS_INSIDE_VERSION.
int gpuvitals_version(void);

/// 1 if this process reports to `watch`, and otherwise 0.
int gpuvitals_recording(void);

/// Nanoseconds on the recorder's clock, which is CLOCK_MONOTONIC.
int64_t gpuvitals_now(void);

/// Says that the calling thread has been in a step, or waited for input, from `begin` until now.
/// `samples` is a step's batch size, or 0. Nothing is left open, so an exception cannot unbalance
/// it. A kind that the library does not know is ignored, as is a time that makes no sense.
void gpuvitals_mark(int kind, int64_t begin, int64_t samples);

/// The steps that are marked from now on are of the next epoch.
void gpuvitals_begin_epoch(void);

/// What the job's own allocator has handed out on a CUDA device, and what it holds, in bytes.
/// `reserved` is negative if it is not known.
void gpuvitals_report_memory(int device, int64_t used, int64_t reserved);

/// Sends the last report, as exit() does. It is for a process that leaves by _exit() or exec().
void gpuvitals_finish(void);

/// Gives CUPTI up for good, to a profiler that the job is about to start.
void gpuvitals_release_cupti(void);

#ifdef __cplusplus
}
#endif
