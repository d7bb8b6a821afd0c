#pragma once

// libgpuvitals.so: recorders that a process opens for itself, for the Python package.
//
// Each hears all the marks of inside.h while it is open, whether or not `watch` runs the process.
// Any thread may call any function. One that fails returns null or -1, and gpuvitals_error() says
// why. Text that is returned lasts until the same thread's next call of a function in this header.

#ifdef __cplusplus
extern "C" {
#endif

struct gpuvitals_recorder;
struct gpuvitals_result;

const char* gpuvitals_error(void);

/// Starts recording. Unless `use_cupti` is 0, it holds CUPTI until it stops, if there is a GPU.
struct gpuvitals_recorder* gpuvitals_open_recorder(int use_cupti);

/// Waits for the devices, and ends the recording, which can still be judged.
int gpuvitals_stop_recorder(struct gpuvitals_recorder* recorder);

void gpuvitals_free_recorder(struct gpuvitals_recorder* recorder);

/// Fails unless `limit` is one such as "input_wait <= 10%".
int gpuvitals_validate_limit(const char* limit);

/// Waits for the devices, measures what has been recorded so far, and tries the limits on it.
struct gpuvitals_result* gpuvitals_judge(struct gpuvitals_recorder* recorder,
                                         const char* const* limits, int count);

/// The result as the terminal shows it.
const char* gpuvitals_result_text(const struct gpuvitals_result* result);

/// Why it did not pass, in one line.
const char* gpuvitals_result_summary(const struct gpuvitals_result* result);

/// The result as one of the "runs" of a stored file.
const char* gpuvitals_result_json(const struct gpuvitals_result* result);

/// Says that the test around the recording did not get to its end: it failed, or was `skipped`.
int gpuvitals_overrule_result(struct gpuvitals_result* result, int skipped, const char* reason);

/// Writes a new file in `folder`. Its commit is that of the checkout that holds the folder
/// `source`.
int gpuvitals_store_result(const struct gpuvitals_result* result, const char* name,
                           const char* folder, const char* source);

void gpuvitals_free_result(struct gpuvitals_result* result);

#ifdef __cplusplus
}
#endif
