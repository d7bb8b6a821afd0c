// The NVML sampler, against real processes on the stand-in's cards.

#include <doctest/doctest.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include <gpuvitals/detail/judge/footprints.hpp>
#include <gpuvitals/detail/judge/judge.hpp>
#include <gpuvitals/detail/judge/rule.hpp>
#include <gpuvitals/detail/record/collector.hpp>
#include <gpuvitals/detail/scenario/cards.hpp>
#include <gpuvitals/detail/trace/merge.hpp>
#include <gpuvitals/host_device.hpp>

#include "machine.hpp"
#include "setting.hpp"

using namespace gpuvitals;
using namespace gpuvitals::detail;
using testing::quirk;
using testing::setting;

namespace {

/// A process with a context and `mib` more on a card.
class process {
 public:
  process(int card, std::size_t mib, const char* name = "tests-nvml") {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    answers_ = descriptor{ends[0]};
    const descriptor answering{ends[1]};
    pid = ::fork();
    if (pid == 0) {
      ::prctl(PR_SET_NAME, name);
      live(card, mib, answering.get());
    }
    await();
  }
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process() { kill(); }

  /// It forks and exits; `pid` is the child's from here on.
  void leave_orphan() {
    const int parent = pid;
    ::kill(parent, SIGUSR1);
    await();
    ::waitpid(parent, nullptr, 0);
  }

  void kill() {
    if (pid <= 0) return;
    ::kill(pid, SIGKILL);
    ::waitpid(std::exchange(pid, 0), nullptr, 0);
  }

  int pid = 0;

 private:
  [[noreturn]] static void live(int card, std::size_t mib, int answers) {
    sigset_t order;
    sigemptyset(&order);
    sigaddset(&order, SIGUSR1);
    sigprocmask(SIG_BLOCK, &order, nullptr);
    stand_in::claim held{card};
    held.take(stand_in::context_size + mib * stand_in::mebibyte);
    for (int received = 0;;) {
      const int self = ::getpid();
      ::alarm(60);
      if (::write(answers, &self, sizeof self) < 0) ::_exit(1);
      sigwait(&order, &received);
      if (::fork() != 0) ::_exit(0);
    }
  }

  void await() { REQUIRE(::read(answers_.get(), &pid, sizeof pid) == sizeof pid); }

  descriptor answers_;
};

struct watcher {
  std::unique_ptr<sampler> cards = watch_cards(choose_cards());
  trace run{};

  watcher() { look({}); }

  void look(const std::vector<int>& job) {
    trace part;
    cards->settle(part, job);
    merge(run, part);
  }

  [[nodiscard]] double job_mib(int device) const {
    return run.find(gauge::job_memory, device)->points.back().last / mebi;
  }
};

}  // namespace

TEST_CASE("the job's memory is told from a tenant's, on every kind of runner") {
  for (const auto& [machine, source] : named_values{{"", "nvml"},
                                                    {"mig", "nvml"},
                                                    {"host-pids", "nvml-device-wide"},
                                                    {"no-process-list", "nvml-device-wide"},
                                                    {"pid-1", "nvml-device-wide"},
                                                    {"wsl", "nvml-device-wide"}}) {
    CAPTURE(machine);
    const auto pretend = quirk(machine);
    const process tenant{0, 1000};
    watcher watch;
    const process job{0, 200};
    watch.look({job.pid});
    CHECK(watch.job_mib(0) == 700);
    CHECK(name_of(watch.run.facts.memory_from) == source);
    CHECK(*peak_of(watch.run, gauge::device_memory, 0) == 2200 * mebi);
  }
}

TEST_CASE("where the system manages the GPU's memory, the job's is what NVML lists") {
  for (const std::string machine : {"shared-memory", "numa"}) {
    for (const std::string pids : {"", ",host-pids"}) {
      INFO(machine, pids);
      const auto pretend = quirk(machine + pids);
      const process tenant{0, 1000};
      watcher watch;
      CHECK(watch.run.find(gauge::job_memory, 0) == nullptr);
      CHECK(watch.run.facts.why_no_memory.starts_with("the system manages"));
      const auto later = quirk(machine + pids + ",full-page-cache");
      const process job{0, 200};
      for (int i = 0; i < 3; ++i) watch.look({job.pid});
      CHECK(watch.job_mib(0) == 700);
      // Only under a PID of the host is the tenant not known as our own child.
      CHECK(watch.run.disturbances.size() == (pids.empty() ? 0 : 1));
    }
  }
}

TEST_CASE("with no memory figure, the sampler does not grow") {
  const auto pretend = quirk("shared-memory,host-pids");
  const process tenant{0, 0};
  const watcher watch;
  const std::size_t before = ::mallinfo2().uordblks;
  for (int i = 0; i < 300; ++i) {
    trace part;
    watch.cards->settle(part, {});
  }
  CHECK(::mallinfo2().uordblks < before + 300 * sizeof(holder) / 2);
}

TEST_CASE("memory with no owner is no tenant on a card that is a NUMA node") {
  const auto pretend = quirk("numa");
  CHECK(other_tenants(choose_cards()).empty());
  const process tenant{1, 0};
  CHECK(other_tenants(choose_cards()).starts_with("card 1 is in use by PID"));
}

TEST_CASE("under MPS the clients are the processes, and the server is no tenant") {
  const auto pretend = quirk("mps");
  const process server{0, 0, stand_in::mps_server_name};
  CHECK(other_tenants(choose_cards()).empty());
  watcher watch;
  const process job{0, 200}, tenant{0, 524};
  watch.look({job.pid});
  CHECK(watch.job_mib(0) == 700);
  CHECK(watch.run.facts.memory_from == memory_source::nvml);
  const std::string tenants = other_tenants(choose_cards());
  CHECK(tenants.find(std::to_string(tenant.pid) + " (tests-nvml) with 1 GiB") != std::string::npos);
  CHECK(tenants.find("mps") == std::string::npos);
}

TEST_CASE("in a container, a tenant that leaves does not hide the job's memory") {
  const auto pretend = quirk("host-pids");
  process tenant{0, 1000};
  watcher watch;
  const process job{0, 200};
  tenant.kill();
  watch.look({job.pid});
  CHECK(watch.job_mib(0) == 700);
}

TEST_CASE("in a container, a job that was on the card before the sampler is no tenant") {
  const auto pretend = quirk("host-pids");
  stand_in::claim own{0};
  own.take(stand_in::context_size);
  watcher watch{};
  watch.cards = watch_cards(choose_cards());
  watch.look({::getpid()});
  own.take(300 * stand_in::mebibyte);
  watch.look({::getpid()});
  CHECK(watch.job_mib(0) == 300);
}

TEST_CASE("an orphan is named as the holder of its dead parent's memory, until it is killed") {
  for (const char* machine : {"", "no-dead-rows", "host-pids", "pid-1", "no-process-list"}) {
    CAPTURE(machine);
    const auto pretend = quirk(machine);
    watcher watch;
    process job{1, 100};
    watch.look({job.pid});
    job.leave_orphan();

    // This process survives too, but holds no card.
    const aftermath left = *watch.cards->held_by({job.pid, ::getpid()});
    CHECK(left.memory == 600 * mebi);
    REQUIRE(left.holders.size() == 1);
    CHECK(left.holders[0].pid == job.pid);
    CHECK(left.holders[0].device == 1);

    job.kill();
    CHECK(watch.cards->held_by({::getpid()})->memory == 0);
    CHECK(stand_in::memory_used(1) == 0);
  }
}

TEST_CASE("a job that lives on holds its own memory, and not a tenant's") {
  watcher watch;
  const process job{0, 100}, tenant{0, 2000};
  watch.look({job.pid});
  const aftermath left = *watch.cards->held_by({job.pid});
  CHECK(left.memory == 600 * mebi);
  REQUIRE(left.holders.size() == 1);
  CHECK(left.holders[0].pid == job.pid);
}

TEST_CASE("only what happens on the job's card disturbs it") {
  const auto pretend = quirk("host-pids");  // or the tenant would be known as our own child
  const process tenant{1, 0};
  for (const int card : {0, 1}) {
    watcher watch;
    const process job{card, 0};
    watch.look({job.pid});
    std::vector<std::string> expected;
    if (card == 1)
      expected = {"PID " + std::to_string(tenant.pid + 5'000'000) + " was also on card 1"};
    CHECK(watch.run.disturbances == expected);
  }
}

TEST_CASE("heat is a disturbance and a finding; a power cap at full clock is neither") {
  watcher watch;
  const process job{0, 0};
  const auto judged = [&](const char* machine) {
    const auto pretend = quirk(machine);
    for (int i = 0; i < 5; ++i) watch.look({job.pid});
    return judge_trace(watch.run, {});
  };
  const result capped = judged("power-cap");
  CHECK(capped.disturbances.empty());
  CHECK(capped.findings.empty());
  CHECK(capped.internals.gpus[0].throttle_reasons == std::vector<std::string>{"power_cap"});
  CHECK(capped.internals.gpus[0].power == 70);

  const result hot = judged("hot");
  CHECK(hot.disturbances == std::vector<std::string>{"card 0 was throttled: software thermal"});
  REQUIRE(hot.findings.size() == 1);
  CHECK(hot.findings[0].cause == "throttled");
  CHECK(hot.findings[0].evidence.find("from 1500 to 600 MHz") != std::string::npos);
  CHECK(hot.internals.gpus[0].temperature == 91);
  CHECK_FALSE(blames_job(hot.findings[0]));
}

TEST_CASE("a hardware slowdown counts if it lasts, or if its cause is given") {
  const auto throttled = [](const char* machine, int looks) {
    watcher watch;
    const process job{0, 0};
    const auto pretend = quirk(machine);
    for (int i = 0; i < looks; ++i) watch.look({job.pid});
    const result judged = judge_trace(watch.run, {});
    CHECK(judged.findings.empty() == judged.disturbances.empty());
    CHECK(judged.internals.gpus[0].throttle_reasons.empty() == judged.disturbances.empty());
    return !judged.disturbances.empty();
  };
  CHECK_FALSE(throttled("changing-clocks", 6));
  CHECK_FALSE(throttled("slowdown", 1));
  CHECK(throttled("slowdown", 2));
  CHECK(throttled("power-brake", 1));
}

TEST_CASE("what the driver said of a fault decides the fix") {
  const auto fix_for = [](int status) {
    trace run;
    run.facts.driver_fault = nvml::explain(status);
    run.facts.driver_fault_kind = nvml::problem_of(status);
    const result judged = judge_trace(run, {});
    REQUIRE(judged.findings.size() == 1);
    CHECK(judged.findings[0].cause == "driver_fault");
    return judged.findings[0].fix;
  };
  CHECK(fix_for(nvml::version_mismatch).find("reboot") != std::string::npos);
  CHECK(fix_for(nvml::gpu_is_lost).find("power") != std::string::npos);
  CHECK(judge_trace({}, {}).findings.empty());
}

TEST_CASE("MIG has no utilization, and says why") {
  const auto pretend = quirk("mig");
  const watcher watch;
  CHECK(watch.run.all(gauge::device_utilization).empty());
  CHECK(watch.run.facts.why_no_busy == "NVML gives no utilization for a MIG instance");
}

TEST_CASE("tenants are found on the chosen cards, listed or not") {
  CHECK(other_tenants(choose_cards()).empty());
  const process tenant{1, 524};
  CHECK(other_tenants(choose_cards()) ==
        "card 1 is in use by PID " + std::to_string(tenant.pid) + " (tests-nvml) with 1 GiB");
  const auto pretend = quirk("no-process-list");
  CHECK(other_tenants(choose_cards()) ==
        "card 1 is in use by a process that is not listed, with 1 GiB");
  const setting visible{"CUDA_VISIBLE_DEVICES", "0"};
  CHECK(other_tenants(choose_cards()).empty());
}

TEST_CASE("a plain recorder samples the cards, but not for a run on the host device") {
  recorder run;
  stand_in::claim own{1};
  own.take(stand_in::context_size);
  const result on_card = judge_trace(detail::internals_of(run).snapshot(), {});
  CHECK(on_card.device == "stand-in");
  CHECK(on_card.find("peak_memory")->value == 500 * mebi);
  CHECK(on_card.find("peak_memory")->source == "nvml");

  const host::device device{run};
  const result on_host = judge_trace(detail::internals_of(run).snapshot(), {});
  CHECK(on_host.device == "host");
  CHECK(on_host.find("peak_memory")->value == 0);
  CHECK(on_host.software.empty());
  for (const gpu_summary& gpu : on_host.internals.gpus) CHECK_FALSE(gpu.power.has_value());
}
