// A CUDA program that knows nothing of gpuvitals. Its first argument says what it does.

#include <cuda_runtime.h>
#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

__global__ void advect(float* field) { field[threadIdx.x] += 1; }
__global__ void diffuse(float* field) { field[threadIdx.x] *= 0.5F; }
__global__ void project(float* field) { field[threadIdx.x] -= field[0]; }
__global__ void bound(float* field) { field[threadIdx.x] = fminf(field[threadIdx.x], 1); }
__global__ void reduce(float* field) { atomicAdd(field, field[threadIdx.x]); }
__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) continue;
}

namespace {

constexpr std::size_t field_size = 1024;
float* field = nullptr;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(9);
}

void read_back() {
  float sum = 0;
  check(cudaMemcpy(&sum, field, sizeof sum, cudaMemcpyDeviceToHost));  // the sync
}

void* leak(std::size_t size = 1 << 20) {
  void* scratch = nullptr;
  check(cudaMalloc(&scratch, size));  // the leak
  return scratch;
}

void launch(cudaStream_t stream = nullptr) {
  advect<<<8, 256, 0, stream>>>(field);
  diffuse<<<8, 256, 0, stream>>>(field);
  project<<<8, 256, 0, stream>>>(field);
  bound<<<8, 256, 0, stream>>>(field);
  reduce<<<8, 256, 0, stream>>>(field);
}

void solve(int rounds, bool leaks = false) {
  for (int round = 0; round < rounds; ++round) {
    if (leaks) leak();
    launch();
    read_back();
  }
}

/// Prints the seconds that a round takes. On a GPU at 1.6 GHz that is 5 ms, in 100 kernels.
void time_rounds(int rounds) {
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 99; ++i) spin<<<8, 256>>>(80'000);
    reduce<<<8, 256>>>(field);
    read_back();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  std::printf("%g\n", times[times.size() / 2]);
}

/// Its counter comes in three lumps. The first two lag behind the work, as through a slow pipe.
void count_in_lumps(int rounds) {
  int done = 0, printed = 0;
  for (const auto& [work, lines] : {std::pair{6, 4}, {8, 5}, {10, 10}}) {
    solve(rounds * work / 10 - done);
    done = rounds * work / 10;
    std::string lump;
    while (printed < rounds * lines / 10) lump += "step " + std::to_string(++printed) + "\n";
    std::fputs(lump.c_str(), stdout);
    std::fflush(stdout);
  }
}

/// A second loop allocates at each turn. It may launch the first one's kernels too.
void solve_and_refine(int rounds, int turns, bool same_kernels) {
  solve(rounds);
  for (int turn = 0; turn < turns; ++turn) {
    void* scratch = nullptr;
    check(cudaMalloc(&scratch, 1024));  // the churn
    if (same_kernels) launch();
    for (int i = 0; i < 3; ++i) spin<<<8, 256>>>(1);
    read_back();
    check(cudaFree(scratch));
  }
}

/// Keeps a MiB of the host's memory at each round.
void keep_on_host(int rounds, bool pinned) {
  constexpr std::size_t size = 1 << 20;
  std::vector<std::string> kept;
  for (int round = 0; round < rounds; ++round) {
    void* block = nullptr;
    if (pinned) check(cudaMallocHost(&block, size));  // the pinned leak
    if (!pinned) kept.emplace_back(size, 'x');
    solve(1);
    std::this_thread::sleep_for(std::chrono::milliseconds{pinned ? 0 : 10});  // for the samples
  }
}

void replay(int rounds) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&runnable, graph, 0));
  for (int round = 0; round < rounds; ++round) {
    check(cudaGraphLaunch(runnable, stream));
    check(cudaStreamSynchronize(stream));
  }
}

/// Forks while another thread is in CUDA's calls, and so in the recorder's.
void fork_children() {
  std::thread worker{[] { solve(200); }};
  for (int i = 0; i < 30; ++i) {
    const int child = ::fork();
    if (child == 0) std::exit(0);
    int status = 0;
    if (::waitpid(child, &status, 0) != child || status != 0) std::exit(8);
  }
  worker.join();
}

/// As a daemon does. The descriptors that it opens then must hold only what it wrote.
void close_all() {
  for (int file = 3; file < 64; ++file) ::close(file);
  std::vector<std::FILE*> files(8);
  for (std::FILE*& file : files) file = std::tmpfile();
  solve(200);
  for (std::FILE* file : files) {
    if (::lseek(::fileno(file), 0, SEEK_END) != 0) std::exit(8);
  }
}

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

void subscribe() {
  CUpti_SubscriberHandle handle = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  if (find<decltype(cuptiSubscribe)>("cuptiSubscribe")(&handle, ignore, nullptr) != CUPTI_SUCCESS)
    std::exit(8);
}

/// As recent versions of PyTorch's profiler do, without subscribing.
void take_records() {
  find<decltype(cuptiActivityRegisterCallbacks)>("cuptiActivityRegisterCallbacks")(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* most) {
        *buffer = static_cast<std::uint8_t*>(std::calloc(*size = 1 << 16, 1));
        *most = 0;
      },
      [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
        std::free(buffer);
      });
}

// Made before CUDA starts, so it is destroyed after the exit handlers that are registered then.
std::unique_ptr<void, cudaError_t (*)(void*)> freed_last{nullptr, cudaFree};

}  // namespace

int main(int count, char** arguments) {
  const std::string what = count > 1 ? arguments[1] : "";
  const int rounds = count > 2 ? std::atoi(arguments[2]) : 200;
  if (what == "subscribes-first") subscribe();
  check(cudaMalloc(&field, field_size * sizeof *field));

  if (what == "leaks") {
    solve(rounds, true);
  } else if (what == "leaks-little") {
    for (int round = 0; round < rounds; ++round) {
      leak(4);
      solve(1);
    }
  } else if (what == "leaks-pinned" || what == "leaks-on-host") {
    keep_on_host(rounds, what == "leaks-pinned");
  } else if (what == "one-kernel") {
    for (int i = 1; i <= 5 * rounds; ++i) {
      advect<<<8, 256>>>(field);
      if (i % 5 == 0) read_back();
    }
  } else if (what == "timed") {
    time_rounds(rounds);
  } else if (what == "graph") {
    replay(rounds);
  } else if (what == "prints" || what == "prints-seldom" || what == "prints-late") {
    for (int round = 1; round <= rounds; ++round) {
      solve(what == "prints-seldom" ? 40 : 1);
      std::printf("residual after sweep #%d is small\n", round);
      if (what != "prints-late") std::fflush(stdout);
    }
  } else if (what == "counts-in-lumps") {
    count_in_lumps(rounds);
  } else if (what == "two-loops" || what == "two-like-loops") {
    solve_and_refine(200, rounds, what == "two-like-loops");
  } else if (what == "leaks-first") {
    leak();
    solve(rounds);
  } else if (what == "once" || what == "leaks-once") {
    solve(1, what == "leaks-once");
  } else if (what == "only-leaks") {
    for (int round = 0; round < rounds; ++round) leak();
  } else if (what == "killed" || what == "_exit" || what == "exec") {
    solve(rounds, true);
    if (what == "exec") ::execl("/proc/self/exe", "unedited", "healthy", nullptr);
    if (what == "killed") ::raise(SIGKILL);
    ::_exit(0);
  } else if (what == "exits-in-handler") {
    std::signal(SIGALRM, [](int) { std::exit(0); });
    ::ualarm(300'000, 0);
    solve(1 << 30);
  } else if (what == "does-not-wait") {
    solve(rounds);
    launch();
    return 0;
  } else if (what == "frees-last") {
    freed_last.reset(leak());
  } else if (what == "resets") {
    solve(rounds);
    check(cudaFree(field));
    return cudaDeviceReset();
  } else if (what == "threads") {
    std::vector<std::thread> workers;
    for (int i = 0; i < 4; ++i) workers.emplace_back([=] { solve(rounds, true); });
    for (std::thread& worker : workers) worker.join();
  } else if (what == "forks") {
    fork_children();
  } else if (what == "closes-all") {
    close_all();
  } else if (what == "takes-records") {
    solve(rounds);
    take_records();
    solve(rounds);
  } else if (what == "outlives") {
    std::puts("started");
    std::fflush(stdout);
    std::getchar();
    solve(rounds);
    std::puts("done");
  } else {
    solve(rounds);
  }
  check(cudaFree(field));
}
