#include "../backend.hpp"

#include <cstring>
#include <gpuvitals/host_device.hpp>
#include <list>

#include "twin.hpp"

namespace gpuvitals::workload::detail {
namespace {

/// Hands the device all the work between two marks as one task, to spare the threads' wake-ups.
class host_backend final : public backend {
 public:
  host_backend(recorder& run, int index, const pool_policy& policy)
      : backend(run), device_(run, index, 1024), pool_(device_, run, policy) {}

  memory_pool& pool() override { return pool_; }
  [[nodiscard]] memory_state memory() const override { return device_.memory(); }
  void synchronize() override { device_.wait(mark()); }
  std::span<std::byte> staging(std::size_t size) override { return staging_.emplace_back(size); }

  bool can_convolve(pass computes, const convolution_shape& shape) override {
    return computes != pass::fused && !shape.channels_last;
  }

  std::size_t workspace_size(pass computes, const convolution_shape& shape) override {
    if (!can_convolve(computes, shape)) throw error("the host device has no such convolution");
    return host_twin::workspace_size(shape);
  }

  void convolve(const convolution& job, void* workspace) override {
    unsent_.emplace_back([=, this] { twin_.convolve(job, static_cast<float*>(workspace)); });
  }

  void launch(const kernel& work) override {
    unsent_.emplace_back([=, this] { twin_.run(work); });
  }

  [[nodiscard]] bool has_graphs() const override { return false; }
  std::function<void()> capture(const std::function<void()>& /*queue*/) override {
    throw error("the host device has no graphs");
  }

  void upload(transfer copy) override {
    unsent_.emplace_back([copy] { std::memcpy(copy.to, copy.from, copy.size); });
  }

  void download(transfer copy) override { upload(copy); }

  marker upload_ahead(std::span<const transfer> copies, marker /*after*/) override {
    for (const transfer& copy : copies) upload(copy);
    return last_sent_ + 1;
  }

  marker mark() override {
    if (unsent_.empty()) return last_sent_;
    last_sent_ = device_.launch("conv net", [tasks = std::exchange(unsent_, {})] {
      for (const auto& task : tasks) task();
    });
    return last_sent_;
  }

  void wait(marker reached) override { device_.wait(reached); }

 private:
  // Queued tasks use these two, so they outlive the device.
  host_twin twin_ = usable_twins().front();
  std::list<std::vector<std::byte>> staging_;

  host::device device_;
  memory_pool pool_;
  std::vector<std::function<void()>> unsent_;
  marker last_sent_ = 0;
};

}  // namespace

std::unique_ptr<backend> open_host(recorder& run, int index, const pool_policy& policy) {
  return std::make_unique<host_backend>(run, index, policy);
}

}  // namespace gpuvitals::workload::detail
