// Runs a command on a pretended machine of its own.

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>

#include "machine.hpp"

using namespace stand_in;

namespace {

constexpr const char* usage = R"(usage: with-stand-in [OPTION VALUE]... COMMAND...
  --cards N                   how many cards there are (2)
  --tenant CARD               someone else has a context on that card
  --fail CALL[:NTH[+][:CODE]] the call fails: always, the nth time, or from then on
  --kernel-time MICROSECONDS  of a kernel that it has no body for, which computes nothing (100)
  --list-calls FILE           append "CALL NTH CODE..." for the first two uses of each call
  --quirk NAME                leaks-allowed    do not fail a process that exits with live handles
                              mixed            two models, so CUDA's order is not NVML's
                              host-pids        NVML gives PIDs of another namespace
                              pid-1            NVML lists every process as PID 1
                              no-process-list  NVML lists no process
                              no-dead-rows     NVML omits a context whose creator has ended
                              changing-clocks  every other reading shows a hardware slowdown
                              clock-ahead, clock-behind   CUPTI's clock is set by an hour
                              shared-memory    an integrated GPU, which freezes if it is filled
                              numa             memory stays in use with no owner, as on GH200
                              full-page-cache  the system has filled the memory that it manages
                              mps              every process is a client of an MPS server
                              forbidden-card   this user may not open the first card
                              wide             132 multiprocessors, and not 4
                              gpm              NVML has the counters of how full the chip is
                              volta            compute capability 7.0
                              no-ptx           the driver is older than the toolkit's PTX
                              mig, wsl, old-driver, cuda-12-driver, exclusive
                              hot, power-cap, slowdown, power-brake
                              dropped-records, untimed-records, frees-do-not-wait
                              cupti-fatal      CUPTI shuts itself down at the 100th call
                              no-fusion        cuDNN has no algorithm for several operations
                              no-nhwc          nor for a gradient with the channels last
                              cudnn-for-cuda-11
--fail, --quirk and --tenant can be repeated.
)";

void prepend(const std::string& variable, const std::string& value, char separator) {
  const std::string before = environment(variable.c_str());
  ::setenv(variable.c_str(), (before.empty() ? value : value + separator + before).c_str(), 1);
}

/// Returns its PID, once it has a context on every card.
int start_mps_server() {
  std::array<int, 2> ready{};
  if (::pipe(ready.data()) != 0) fail("cannot make a pipe");
  const int server = ::fork();
  if (server == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::prctl(PR_SET_NAME, mps_server_name);
    std::list<claim> claims;
    for (int card = 0; card < card_count(); ++card) claims.emplace_back(card).take(mps_server_size);
    ::close(ready[1]);
    for (;;) ::pause();
  }
  ::close(ready[1]);
  const descriptor waiting{ready[0]};
  char nothing = 0;
  if (server < 0 || ::read(waiting.get(), &nothing, 1) != 0) fail("cannot start the MPS server");
  return server;
}

volatile std::sig_atomic_t child = 0;

int run(char** command) {
  child = ::fork();
  if (child == 0) {
    ::execvp(command[0], command);
    std::perror(command[0]);
    ::_exit(127);
  }
  for (const int passed_on : {SIGINT, SIGTERM}) {
    std::signal(passed_on, [](int number) { ::kill(child, number); });
  }
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) < 0) return 127;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, std::string> variables{{"--cards", "CARDS"},
                                                     {"--fail", "FAIL"},
                                                     {"--kernel-time", "KERNEL_TIME"},
                                                     {"--list-calls", "LIST_CALLS"},
                                                     {"--quirk", "QUIRK"}};
  std::vector<int> tenants;
  int next = 1;
  for (; next + 1 < count; next += 2) {
    const std::string flag = arguments[next];
    if (flag == "--tenant") {
      tenants.push_back(parse_number<int>(arguments[next + 1]).value_or(0));
    } else if (variables.contains(flag)) {
      prepend("GPUVITALS_STAND_IN_" + variables.at(flag), arguments[next + 1], ',');
    } else {
      break;
    }
  }
  if (next >= count || arguments[next][0] == '-') return std::fputs(usage, stderr), 2;

  // Not under $TMPDIR: /proc shows the path with its links resolved.
  std::string machine = "/tmp/gpuvitals-stand-in-XXXXXX";
  if (::mkdtemp(machine.data()) == nullptr) return std::perror(machine.c_str()), 2;
  ::setenv("GPUVITALS_STAND_IN_FOLDER", machine.c_str(), 1);
  // By name, because LD_PRELOAD cannot hold a path with a space.
  prepend("LD_LIBRARY_PATH", STAND_IN_FOLDER, ':');
  prepend("LD_PRELOAD", STAND_IN_LIBRARIES, ':');
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ':');
  // These would be about the real machine's cards.
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CTEST_RESOURCE_GROUP_COUNT"})
    ::unsetenv(name);
  ::setenv("CUDA_MPS_PIPE_DIRECTORY", machine.c_str(), 1);

  std::list<claim> claims;
  const int mps_server = quirk("mps") ? start_mps_server() : 0;
  for (const int card : tenants) claims.emplace_back(card).take(context_size);
  const int status = run(arguments + next);
  if (mps_server > 0) {
    ::kill(mps_server, SIGKILL);
    ::waitpid(mps_server, nullptr, 0);
  }

  const std::string inside = machine + "/";
  for (const auto& name :
       gpuvitals::detail::list_folder(machine).value_or(std::vector<std::string>{})) {
    ::unlink((inside + name).c_str());
  }
  ::rmdir(machine.c_str());
  return status;
}
