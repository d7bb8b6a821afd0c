#pragma once

#include <sys/resource.h>

#include <gpuvitals/detail/os/files.hpp>

#include "hook_view.hpp"
#include "inside_reports.hpp"
#include "inside_view.hpp"

namespace gpuvitals::detail::tool {

/// Has Python load the hook into the job, or CUDA load libgpuvitals.so, and listens to them.
/// Whatever fails here leaves the job as it is, and what they would have seen unmeasured.
class injection {
 public:
  void add_hook() {
    attempt([&] {
      const std::string folder = beside_program("gpuvitals/python");
      if (folder.find(':') != std::string::npos)
        throw error("PYTHONPATH cannot name a folder with a colon");
      const std::string own = environment("PYTHONPATH");
      listen();
      variables_.emplace_back("PYTHONPATH", own.empty() ? folder : folder + ':' + own);
    });
  }

  void add_kernels(inside_view::output_steps printed) {
    kernels_.emplace(std::move(printed));
    try {
      const std::string library = library_for_cuda();
      listen();
      variables_.emplace_back(inside::injection_variable, library);
    } catch (const std::exception& problem) {
      kernels_->give_up(problem.what());
    }
  }

  /// For the job's environment.
  [[nodiscard]] const named_values& variables() const { return variables_; }

  void receive(bool last = false) {
    if (!reports_) return;
    attempt([&] {
      reports_->receive(last, [&](const inside::process_status& status, const trace& part) {
        hook_.take(status, part);
        if (kernels_) kernels_->take(status, part);
      });
    });
  }

  /// Lets the hook trace allocations for a moment, which slows the job.
  void ask_who_allocates() {
    if (reports_) reports_->say_leak_is_unexplained();
  }

  [[nodiscard]] const hook_view& hook() const { return hook_; }

  /// For a Python job, why the hook has seen nothing or only a part. Empty if all is well.
  [[nodiscard]] std::string why_unhooked() const {
    if (!trouble_.empty() || hook_.was_heard()) return trouble_;
    return "it was not loaded, as with `python -I`, `-E` or `-S`, a frozen program, a Python "
           "before 3.9, or a script that sets PYTHONPATH anew";
  }

  [[nodiscard]] bool traces_kernels() const { return kernels_.has_value(); }
  [[nodiscard]] bool may_have_used_cuda() const {
    return kernels_ && kernels_->may_have_used_cuda();
  }

  /// Empty without --kernels. `why_no_gpu` is empty on a machine that has one.
  [[nodiscard]] std::optional<inside_record> record(bool job_ended, bool opened_gpu,
                                                    const std::string& why_no_gpu,
                                                    bool with_lines) const {
    if (!kernels_) return std::nullopt;
    rlimit files{};
    const bool limited = ::getrlimit(RLIMIT_FSIZE, &files) == 0 && files.rlim_cur != RLIM_INFINITY;
    return kernels_->record(
        job_ended, with_lines,
        !why_no_gpu.empty() ? why_no_gpu
        : limited    ? "the job did not use CUDA, or `ulimit -f` left no room for its reports"
        : opened_gpu ? "the job used a GPU but sent no report, as when it clears its "
                       "environment or changes its user"
                     : "the job did not use CUDA");
  }

 private:
  static std::string beside_program(const std::string& name) {
    std::string path = folder_of(folder_of(link_target("/proc/self/exe"))) + "/lib/" + name;
    if (::access(path.c_str(), R_OK) != 0)
      throw error(name + " is not in the lib folder beside gpuvitals' bin folder");
    return path;
  }

  static std::string library_for_cuda() {
#ifdef GPUVITALS_WITHOUT_CUPTI
    throw error("this gpuvitals was built without the CUDA toolkit");
#else
    // That of a `watch` around this one gives way.
    const std::string taken = environment(inside::injection_variable);
    if (!taken.empty() && !taken.ends_with("/libgpuvitals.so"))
      throw error("another profiler has set " + std::string(inside::injection_variable));
    return beside_program("libgpuvitals.so");
#endif
  }

  void listen() {
    if (!reports_) variables_.emplace_back(inside::report_variable, reports_.emplace().address());
  }

  /// With the file closed, the job's processes switch themselves off.
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const std::exception& problem) {
      trouble_ = problem.what();
      if (kernels_) kernels_->give_up(trouble_);
      reports_.reset();
    }
  }

  hook_view hook_;
  std::optional<inside_view> kernels_;
  std::optional<inside_reports> reports_;
  named_values variables_;
  std::string trouble_;
};

}  // namespace gpuvitals::detail::tool
