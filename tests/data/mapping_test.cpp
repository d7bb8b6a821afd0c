// Reading from a mapped file must be as safe as reading from the file.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <csignal>
#include <future>

#include <gpuvitals/detail/os/proc.hpp>

#include "files.hpp"

using namespace testing;

namespace {

const h5::contents& contents_of(const data::dataset& source) {
  return gpuvitals::detail::internals_of(source);
}

/// A figure of this process, such as "RssAnon:" in "status".
double own_figure(const std::string& file, const char* name) {
  const std::string text = gpuvitals::detail::read_file("/proc/self/" + file).value();
  return gpuvitals::detail::proc_field(text, name).value();
}

/// 400 samples of 1,000 bytes, which start all over a page.
struct mapped_file {
  scratch_folder folder;
  std::string path = folder / "data.h5";
  extents sizes{400, 1000};
  std::vector<float> values = as_floats(pattern(sizes));

  [[nodiscard]] bool has_its_values(const data::batch& batch) const {
    for (std::size_t i = 0; i < batch.indices().size(); ++i) {
      if (!std::ranges::equal(batch.images().subspan(i * 1000, 1000),
                              std::span{values}.subspan(batch.indices()[i] * 1000, 1000))) {
        return false;
      }
    }
    return batch.size() > 0;
  }
};

/// For the calling thread alone.
bool refuse_gathering() {
  std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_process_vm_writev},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{rules.size(), rules.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

bool can_gather() {
  char from = 1, to = 0;
  const iovec local{&from, 1}, remote{&to, 1};
  return ::process_vm_writev(::getpid(), &local, 1, &remote, 1, 0) == 1;
}

}  // namespace

TEST_CASE_FIXTURE(mapped_file, "small samples in the page cache do not take a read each") {
  for (const storage& how : {storage{}, storage{.chunk = {1, 1000}, .gzip = true}}) {
    labelled_file(path, sizes, how);
    const auto reads_with = [&](gpuvitals::bytes mapped) {
      data::loader batches{data::dataset{path, {.mapped = mapped}}, {.workers = 0, .cache = 0_B}};
      for (int b = 0; b < 13; ++b) batches.next();
      const double before = own_figure("io", "syscr:");
      for (int b = 0; b < 130; ++b) CHECK(has_its_values(batches.next()));
      return own_figure("io", "syscr:") - before;
    };
    CHECK(reads_with(0_B) >= 4000);
    CHECK((reads_with(1_MiB) < 1000) == can_gather());
  }
}

TEST_CASE_FIXTURE(mapped_file, "a file cut anywhere gives errors for what is lost, and no zeros") {
  for (const storage& how : {storage{}, storage{.chunk = {1, 1000}}}) {
    // Of the second cut, the page is still there; the last one leaves every page of the file.
    for (const std::size_t first_lost : {0U, 201U, 399U}) {
      const data::dataset source{labelled_file(path, sizes, how)};
      REQUIRE(contents_of(source).maps.size() == 1);
      data::loader batches{source, {.batch = 1, .workers = 0, .order = data::sample_order::stored}};
      for (int b = 0; b < 400; ++b) batches.next();
      const auto cut = contents_of(source).parts[0].array.place_of(first_lost).address + 990;
      REQUIRE(::truncate(path.c_str(), static_cast<off_t>(cut)) == 0);
      for (std::size_t b = 0; b < first_lost; ++b) CHECK(has_its_values(batches.next()));
      for (std::size_t b = first_lost; b < 400; ++b) {
        check_error([&] { batches.next(); }, {path, "/images", "truncated"});
      }
    }
  }
}

TEST_CASE_FIXTURE(mapped_file, "a file cut under running workers gives an error, with no handler") {
  const auto handler = [] {
    struct sigaction action{};
    ::sigaction(SIGBUS, nullptr, &action);
    return action.sa_handler;
  };
  const auto before = handler();
  for (const hsize_t width : {1000U, 20000U}) {
    const data::dataset source{labelled_file(path, {64, width})};
    data::loader batches{source, {.batch = 8, .prefetch = 64}};
    for (int b = 0; b < 100; ++b) batches.next();
    CHECK(bool{handler() == before});
    REQUIRE(::truncate(path.c_str(), 0) == 0);
    check_error(
        [&] {
          for (int b = 0; b <= 64; ++b) batches.next();
        },
        {path, "truncated"});
  }
}

TEST_CASE_FIXTURE(mapped_file, "a sandbox that refuses the gathering changes no value") {
  const data::dataset source{labelled_file(path, sizes)};
  const auto load = [&] {
    if (!refuse_gathering()) MESSAGE("no filter can be set here");
    return loaded{source}.images;
  };
  CHECK(std::async(std::launch::async, load).get() == values);
}

TEST_CASE_FIXTURE(mapped_file, "a file that is not in the page cache has the same values") {
  const data::dataset source{labelled_file(path, sizes, {.chunk = {3, 1000}})};
  const gpuvitals::detail::descriptor file = h5::open_to_look(path);
  REQUIRE(::fsync(file.get()) == 0);
  REQUIRE(::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED) == 0);
  CHECK(loaded{source}.images == values);
}

TEST_CASE_FIXTURE(mapped_file, "files are mapped while they fit, and a batch may span them all") {
  const std::vector paths{labelled_file(path, sizes), labelled_file(folder / "b.h5", sizes),
                          labelled_file(folder / "c.h5", sizes)};
  const data::dataset source{paths, {.mapped = 1_MiB}};
  CHECK(contents_of(source).maps.size() == 2);
  std::vector<float> all;
  for (int i = 0; i < 3; ++i) all.insert(all.end(), values.begin(), values.end());
  CHECK(loaded{source, {.batch = 200, .workers = 0}}.images == all);
}

TEST_CASE_FIXTURE(mapped_file,
                  "mapped pages are not anonymous memory, which the leak rules judge") {
  {
    const new_file file{path};
    const std::vector<char> bytes(16U << 20U, 1);
    checked(H5Dwrite(file.create("images", {16384, 1024}), H5T_STD_U8LE, H5S_ALL, H5S_ALL,
                     H5P_DEFAULT, bytes.data()));
  }
  data::loader batches{data::dataset{path, {.needs_labels = false}},
                       {.workers = 0, .order = data::sample_order::stored}};
  const auto anonymous = [] { return own_figure("status", "RssAnon:"); };  // in KiB
  const auto of_files = [&] { return own_figure("status", "VmRSS:") - anonymous(); };
  for (int b = 0; b < 4; ++b) batches.next();
  const double anonymous_before = anonymous(), of_files_before = of_files();
  for (int b = 0; b < 512; ++b) batches.next();
  CHECK(of_files() - of_files_before > 8192);
  CHECK(anonymous() - anonymous_before < 4096);
}
