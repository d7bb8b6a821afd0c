#include "checkup.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include <gpuvitals/detail/os/container.hpp>
#include <gpuvitals/detail/record/card_names.hpp>
#include <gpuvitals/detail/record/nvml_reading.hpp>
#include <gpuvitals/detail/text/process_text.hpp>
#include <gpuvitals/detail/trace/clock_reasons.hpp>
#include <gpuvitals/detail/trace/driver_remedy.hpp>

namespace gpuvitals::detail::tool::doctor {
namespace {

/// Looks again if one look cannot tell a slowdown from a change of clocks.
card_reading read_steadily(const card& which) {
  card_reading first = read_card(which);
  if (confirmed_reasons(first.clock_reasons, 0) == first.clock_reasons) return first;
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  return read_card(which);
}

/// The control daemon starts a server only when a client comes, so its pipe may be all there is.
bool mps_is_on(const card_reading& seen) {
  const std::string folder = environment("CUDA_MPS_PIPE_DIRECTORY");
  const std::string pipe = (folder.empty() ? "/tmp/nvidia-mps" : folder) + "/control";
  return seen.mps_server || ::access(pipe.c_str(), F_OK) == 0;
}

class machine_check {
 public:
  checkup run() {
    const card_inventory found = find_cards();
    const std::vector<card> visible = visible_cards(found.cards);
    check_driver(found, visible);
    if (!visible.empty()) find_cuda_users();
    for (const card& which : visible) check_card(which);
    check_container();
    list_abilities();
    return std::move(out_);
  }

 private:
  void check_driver(const card_inventory& found, const std::vector<card>& visible) {
    if (std::string text; nvml::read_text(text, nvml::driver_version) == nvml::success) {
      out_.software.emplace_back("driver", text);
    }
    // Having no GPU is no fault, unless one is required.
    auto& absences = gpu_is_required() ? out_.problems : out_.remarks;
    if (nvml::library() == nullptr) {
      absences.push_back({"no_gpu", found.problem, driver_remedy(found.kind)});
    } else if (!found.problem.empty()) {
      out_.problems.push_back({"driver_fault", found.problem, driver_remedy(found.kind)});
    } else if (visible.empty()) {
      absences.push_back(
          {"no_gpu", none_visible(), "unset it, or name a card that `nvidia-smi -L` lists."});
    }

    for (const int index : found.cards.empty() ? std::vector<int>{} : found.forbidden) {
      const std::string text = "this user has no permission to open card " + std::to_string(index);
      out_.remarks.push_back(
          {"no_permission", text,
           "to measure on it too, " + std::string(driver_remedy(driver_problem::no_permission))});
    }

    if (int version = 0; nvml::cuda_version(&version) == nvml::success) {
      out_.software.emplace_back("cuda", cuda_version_text(version));
      if (version < oldest_cuda) {
        out_.problems.push_back({"old_driver", driver_too_old(version, oldest_cuda),
                                 driver_remedy(driver_problem::too_old)});
      } else if (version < 13000) {
        out_.remarks.push_back({"old_driver", "programs built with CUDA 13 cannot use this driver",
                                "build with CUDA 12, or update the driver to 580 or later."});
      }
    }
    if (!cuda_order_is_known(found.cards)) {
      out_.remarks.push_back(
          {"mixed_cards",
           "the cards differ, so CUDA may number them differently from nvidia-smi "
           "and `--device cuda:N` do",
           "set CUDA_DEVICE_ORDER=PCI_BUS_ID, or name cards by UUID."});
    }
  }

  /// The processes that have initialized CUDA, or were forked from one that had.
  void find_cuda_users() {
    for (const int pid : all_processes()) {
      const auto files = open_device_files(pid);
      const auto state = read_process(pid);
      if (pid == ::getpid() || !state || state->ended || is_mps_process(state->name)) continue;
      if (!files) {
        ++unreadable_;
      } else if (has_initialized_cuda(*files)) {
        users_.emplace_back(holder{.pid = pid, .name = state->name}, *files);
      }
    }
  }

  void check_card(const card& which) {
    const auto index = static_cast<int>(out_.gpus.size());
    const std::string name = "GPU " + std::to_string(index);
    const card_reading seen = read_steadily(which);
    const gpu_summary now{.index = index,
                          .name = which.name,
                          .memory_total = seen.total,
                          .memory_used = seen.used,
                          .utilization = seen.utilization,
                          .sm_clock = seen.sm_clock,
                          .power = seen.power,
                          .temperature = seen.temperature,
                          .throttle_reasons = clock_reasons_in(seen.clock_reasons)};
    out_.gpus.push_back({.now = now, .uuid = which.uuid, .memory_free = seen.free});
    if (!seen.used && !seen.shares_system_memory())
      why_no_memory_ = nvml::explain(seen.memory_status);
    if (!seen.lists_processes && !has_memory_of_its_own(which, seen)) {
      why_no_memory_ = "the system manages this GPU's memory, and NVML lists no processes here";
    }
    if (!seen.utilization) why_no_utilization_ = why_no_utilization(which, seen);
    if (!seen.lists_processes) why_device_wide_ = "NVML lists no processes here";
    if (seen.fault != nvml::success) {
      const std::string said = nvml::explain(seen.fault);
      out_.problems.push_back({"driver_fault", name + " does not answer: " + said,
                               driver_remedy(nvml::problem_of(seen.fault))});
    }
    if (const std::uint64_t reasons = seen.clock_reasons & slowing_reasons) {
      (reasons == power_cap_reason ? out_.remarks : out_.problems)
          .push_back({"throttled", name + " is throttled: " + clock_reasons_text(reasons),
                      throttling_remedy(reasons)});
    }
    check_model(which, seen, name);
    check_sharing(which, seen, name);
    check_holders(which, seen, index);
  }

  void check_model(const card& which, const card_reading& seen, const std::string& name) {
    if (needs_cuda_12(which.capability)) {
      out_.remarks.push_back({"old_card", name + " " + too_old_for_cuda_13(which.capability),
                              "build with CUDA 12, and with a cuDNN 9 that supports this card."});
    }
    if (seen.shares_system_memory()) {
      out_.remarks.push_back(
          {"shared_memory",
           name + " shares the system's memory, and to fill it could freeze the machine",
           "scenarios that need a card to themselves are skipped here; run "
           "those on a card with memory of its own."});
    }
  }

  void check_sharing(const card& which, const card_reading& seen, const std::string& name) {
    const bool mps = mps_is_on(seen);
    if (mps) {
      out_.remarks.push_back(
          {"mps",
           name + " is shared through MPS, so other clients can start work on it during a run",
           "for steady timings, start no other client meanwhile."});
    }
    // Exclusive mode admits one MPS server, which admits many clients.
    if (int mode = 0; nvml::compute_mode(which.board, &mode) == nvml::success &&
                      mode != nvml::shared_compute_mode &&
                      !(mps && mode == nvml::exclusive_compute_mode)) {
      out_.problems.push_back(
          {"compute_mode", name + " does not take two processes at once, which some scenarios need",
           "run `nvidia-smi -i " + std::to_string(which.board_index) + " -c DEFAULT` as root."});
    }
  }

  void check_holders(const card& which, const card_reading& seen, int index) {
    const std::string name = "GPU " + std::to_string(index);
    double ownerless = has_memory_of_its_own(which, seen) ? memory_beside_mps(seen) : 0;
    std::string unseen;
    for (holder row : seen.processes) {
      row.device = index;
      out_.processes.push_back(row);
      if (!row.memory) why_device_wide_ = "NVML gives no memory for each process here";
      if (row.name.empty() && !row.graphics) {
        append_item(unseen, process_text(row));
        continue;
      }
      ownerless -= row.memory.value_or(ownerless);
      const std::string who =
          process_text(row) + (row.memory ? " with " + bytes_text(*row.memory) : "");
      if (row.graphics) {
        out_.remarks.push_back({"desktop", name + " draws for " + who,
                                "for steady timings, measure on a card without a display."});
      } else {
        out_.problems.push_back({"other_tenant", name + " is in use by " + who,
                                 "wait for it, or set CUDA_VISIBLE_DEVICES to another card. If it "
                                 "is left over, `kill " +
                                     std::to_string(row.pid) + "`."});
      }
    }
    if (unseen.empty() && ownerless < least_tenant) return;

    const std::string held = name + " has " + (ownerless > 0 ? bytes_text(ownerless) : "memory") +
                             (unseen.empty() ? " in use that NVML lists under no process"
                                             : " in use under " + unseen +
                                                   ", which has ended or is in another container");
    report_unlisted_holders(which, seen, index, held);
  }

  void report_unlisted_holders(const card& which, const card_reading& seen, int index,
                               const std::string& held) {
    std::string holders, pids;
    for (auto [user, files] : users_) {
      const int pid = user.pid;
      const bool listed = std::ranges::count(seen.processes, pid, &holder::pid) > 0;
      if (listed || !can_hold(files, which)) continue;
      user.device = index;
      out_.processes.push_back(user);
      append_item(holders, process_text(user));
      append_item(pids, std::to_string(pid), " ");
    }
    if (!holders.empty()) {
      return out_.problems.push_back(
          {"leftover", held + ". It is kept open by " + holders,
           "a forked worker keeps its dead parent's memory. If this is such a worker, `kill " +
               pids + "`."});
    }
    const std::string hidden =
        unreadable_ == 0 ? "" : " (" + std::to_string(unreadable_) + " could not be inspected)";
    out_.problems.push_back({"other_tenant", held + ". No process here has it open" + hidden,
                             "run `fuser -v /dev/nvidia*` as root on the host, or set "
                             "CUDA_VISIBLE_DEVICES to another card."});
  }

  void check_container() {
    const int cpus = allowed_cpus_of(::getpid());
    if (const auto quota = quota_of(::getpid()); quota && quota->cpus < cpus) {
      const int threads = std::max(static_cast<int>(quota->cpus), 1);
      out_.remarks.push_back(
          {"cpu_quota",
           "this cgroup may use " + rounded_text(quota->cpus) + " of the " + std::to_string(cpus) +
               " CPUs that programs see, and stops all its threads when they have used more",
           "size threads and loader workers to the quota (OMP_NUM_THREADS=" +
               std::to_string(threads) + "), or raise it (`docker run --cpus`)."});
    }
    // Docker's default is 64 MiB, and a few batches of images take hundreds.
    if (const auto shared = shared_memory_of(::getpid());
        shared && shared->size - shared->used < 512 * mebi) {
      out_.remarks.push_back(
          {"small_shm",
           "/dev/shm has " + bytes_text(shared->size - shared->used) + " free of " +
               bytes_text(shared->size) + ", and loader workers and NCCL fail when it is full",
           "give the container more: `docker run --shm-size=8g`, or an `emptyDir` with "
           "`medium: Memory` in Kubernetes."});
    }
  }

  void list_abilities() {
    auto& all = out_.abilities;
    if (out_.gpus.empty()) {
      all.push_back({"anything on a GPU", "", "GPU tests are skipped"});
      all.push_back({"the host device", "proc", "scenarios run on the CPU, and say `host`"});
      return;
    }
    const bool profiled = !environment("CUDA_INJECTION64_PATH").empty();
    all.push_back({"busy time in a job", profiled ? "events" : "cupti",
                   profiled ? "CUDA_INJECTION64_PATH gives CUPTI to another profiler"
                            : "if the job can have it; `gpuvitals-scenarios --self-test` tries"});
    all.push_back(
        {"busy time from outside", why_no_utilization_.empty() ? "nvml" : "", why_no_utilization_});

    if (::access("/dev/dxg", F_OK) == 0) why_device_wide_ = "WSL gives no figure for each process";
    const bool contained = link_target("/proc/self/ns/pid") != "pid:[4026531836]";  // the host's
    if (!why_no_memory_.empty()) {
      all.push_back({"a job's memory", "", why_no_memory_});
    } else if (!why_device_wide_.empty()) {
      all.push_back({"a job's memory", "nvml-device-wide", why_device_wide_});
    } else {
      all.push_back(
          {"a job's memory", "nvml",
           contained ? "or device-wide, if this container is shown the host's PIDs" : ""});
    }
    const gpu_summary& first = out_.gpus.front().now;
    const bool sensed = first.sm_clock && first.temperature;
    all.push_back(
        {"clocks and temperature", sensed ? "nvml" : "", sensed ? "" : "the driver gives none"});
  }

  checkup out_;
  std::vector<std::pair<holder, std::vector<std::string>>> users_;  ///< with their device files
  int unreadable_ = 0;
  std::string why_no_memory_, why_no_utilization_, why_device_wide_;
};

}  // namespace

checkup check_machine() { return machine_check{}.run(); }

}  // namespace gpuvitals::detail::tool::doctor
