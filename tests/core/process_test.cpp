// The launcher, the signal queue, and sampling a process.

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <gpuvitals/detail/os/process_tree.hpp>
#include <gpuvitals/detail/os/spool.hpp>
#include <gpuvitals/detail/record/process_sampler.hpp>
#include <thread>

using namespace gpuvitals;

TEST_CASE("a spawned program gets its environment, files and group") {
  detail::spool output{"output"};
  const int child = detail::spawn(
      {"sh", "-c", "cat; echo $WORD; kill -0 -$$"},
      {.environment = {{"WORD", "given"}},
       .redirections = {{.stream = STDIN_FILENO}, {.stream = STDOUT_FILENO, .file = output.file()}},
       .own_group = true});
  CHECK(detail::wait_for(child) == 0);
  std::string text;
  output.read_into(text);
  CHECK(text == "given\n");
}

TEST_CASE("a program that cannot be run is reported, and leaves no child") {
  const auto before = detail::children_of(getpid());
  const char* const said = "cannot run ./absent: No such file or directory";
  CHECK_THROWS_WITH(detail::spawn({"./absent"}, {}), said);
  CHECK_THROWS_WITH(detail::spawn({"./absent"}, {.before_start = [] {}}), said);
  CHECK(detail::children_of(getpid()) == before);
}

TEST_CASE("an interruption is queued whichever thread it reaches, and a child is not shielded") {
  detail::pipe_ends gate;
  std::thread earlier{[&] {
    if (char go = 0; read(gate.reading.get(), &go, 1) == 0) raise(SIGTERM);
  }};
  detail::signal_queue signals{detail::queued_signals::interruptions};
  const int child = detail::spawn({"sleep", "60"}, {.signals = &signals});
  kill(child, SIGTERM);
  CHECK(WIFSIGNALED(detail::wait_for(child)));
  CHECK(signals.interruption() == 0);
  gate.writing = {};
  earlier.join();
  CHECK(signals.interruption() == SIGTERM);
}

TEST_CASE("a forked child has a thread id of its own") {
  REQUIRE(detail::this_thread_id() == static_cast<std::uint32_t>(getpid()));
  const int child = detail::fork_child(
      [] { return detail::this_thread_id() == static_cast<std::uint32_t>(getpid()) ? 0 : 1; });
  CHECK(detail::wait_for(child) == 0);
}

TEST_CASE("the next sample shows what a thread of an idle process did, and the process's end") {
  constexpr std::size_t size = 4 << 20;
  const detail::pipe_ends go, done;
  const int child = detail::fork_child([&] {
    std::thread{[&] {
      char letter = 0;
      while (write(done.writing.get(), "x", 1) == 1 && read(go.reading.get(), &letter, 1) == 1) {
        constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
        if (mmap(nullptr, size, PROT_WRITE, flags, -1, 0) == MAP_FAILED) _exit(1);
      }
    }}.join();
    return 0;
  });
  detail::process_sampler sampler;
  detail::trace run;
  detail::timestamp time = detail::second;
  const auto memory = [&] {
    sampler.sample_at(time += 50 * detail::millisecond, run, {child});
    return run.series_of(detail::gauge::anonymous_memory, child).points.back().last;
  };
  char letter = 0;
  REQUIRE(read(done.reading.get(), &letter, 1) == 1);
  double before = 0;
  for (int i = 0; i < 5; ++i) before = memory();
  CHECK(run.series_of(detail::gauge::cpu_time, child).points.back().time == time);
  REQUIRE(write(go.writing.get(), "x", 1) == 1);
  REQUIRE(read(done.reading.get(), &letter, 1) == 1);
  CHECK(memory() > before + size / 2.0);
  for (int i = 0; i < 5; ++i) memory();
  kill(child, SIGKILL);
  detail::wait_for(child);
  memory();
  CHECK(!sampler.follows(child));
}
