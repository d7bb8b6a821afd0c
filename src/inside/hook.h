#pragma once

// What libgpuvitals.so offers the Python hook, beyond inside.h. The two are installed together, so
// this may change in any release. Times are those of gpuvitals_now().

#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

#ifdef __cplusplus
extern "C" {
#endif

/// What gpuvitals_hook_mark() marks, beside GPUVITALS_STEP and GPUVITALS_INPUT_WAIT.
#define GPUVITALS_HOOK_SAMPLED_WAIT 3
#define GPUVITALS_HOOK_EPOCH 4  ///< begins at `begin`
#define GPUVITALS_HOOK_LOOP 5   ///< begins at `begin`; `amount` is how far its steps are trusted
#define GPUVITALS_HOOK_CHECKPOINT 6
#define GPUVITALS_HOOK_COMPILATION 7
#define GPUVITALS_HOOK_EVALUATION 8

void gpuvitals_hook_mark(int kind, int64_t begin, int64_t end, int64_t amount);

/// For `gc.callbacks`. Python code in its place would swallow a Ctrl-C during a collection.
void gpuvitals_hook_collection(const wchar_t* phase, const void* details);

/// Nanoseconds spent in the collections that were long enough to be reported.
int64_t gpuvitals_hook_collection_time(void);

/// Charges the time to a stack. `stack_profile` has the format, and `stack_activity` the numbers.
void gpuvitals_hook_stack(const char* stack, int activity, int64_t begin, int64_t end);

/// A `memory_gain`.
void gpuvitals_hook_gain(const char* name, const char* function, const char* file, int line,
                         int64_t begin, int64_t end, int64_t host_bytes, int64_t device_bytes,
                         int keeps_graph);

/// The job uses this package.
void gpuvitals_hook_software(const char* name, const char* version);

/// A remark for the result, on what could not be followed.
void gpuvitals_hook_unseen(const char* remark);

/// The bytes of this process's anonymous memory.
int64_t gpuvitals_hook_host_memory(void);

/// The bytes that malloc had handed out at the end of a recent step, or 0.
int64_t gpuvitals_hook_kept_heap(void);

/// Called around a look at the job's variables, so that its memory is not taken for the job's.
void gpuvitals_hook_looking(int under_way);

/// 1 once `watch` has found a leak, and no variable that holds it.
int gpuvitals_hook_leak_is_unexplained(void);

/// Writes a path as results may store it, cut to `size` with its final zero.
void gpuvitals_hook_stored_path(const char* path, char* stored, size_t size);

#ifdef __cplusplus
}
#endif
