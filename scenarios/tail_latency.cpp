#include <cmath>
#include <deque>
#include <gpuvitals/data/data.hpp>
#include <string>

#include "least_seconds.hpp"
#include "training.hpp"

namespace catalogue {
namespace {

/// Answers `epochs` times `steps` requests with the net's forward pass, and writes out its
/// statistics once in `steps` requests.
struct server : training_job<server> {
  static constexpr std::size_t clients = 4;
  bool reports_bit_by_bit = true;
  /// Sized, so that writing them all out takes 300 ms. A shared machine may later run twice as
  /// fast as it did then.
  int counters = 0;

  static std::vector<gv::axis<server>> sized() {
    auto all = training_job::sized();
    all.emplace_back("counters", &server::counters);
    return all;
  }

  void size(gv::run_context& context) {
    training::size(context);
    if (counters != 0) return;
    constexpr int trial = 4000;
    const double seconds = least_seconds(CLOCK_THREAD_CPUTIME_ID, 8, [] { report(trial); });
    counters = static_cast<int>(std::ceil(trial * 0.3 / seconds));
  }

  void operator()(gv::run_context& context) const {
    const auto on = open(context);
    const gv::data::dataset source{data_file(context)};
    const gv::data::loader_options arriving{
        .batch = loader.batch, .workers = 1, .prefetch = 8 * clients, .drop_last = true};
    gv::data::loader requests{
        source, arriving, nullptr,
        on->staging(gv::data::loader::storage_size(source, arriving).count())};
    // Declared before the network, which waits for the device: the requests must outlast that.
    std::deque<std::pair<gv::workload::network::ticket, gv::data::batch>> queued;
    auto shape = gv::workload::network_for(source, {.filters = filters, .loader = arriving});
    shape.trains = false;
    gv::workload::network net{*on, shape};

    for (int served = 1; served <= epochs * steps; ++served) {
      if (queued.size() == clients) {
        net.wait_for_inputs(queued.front().first);
        queued.pop_front();
      }
      gv::data::batch request = requests.next();
      const gv::scope answering = context.recorder().step(request.size());
      const auto ticket = net.step(request.images().data(), request.labels().data());
      queued.emplace_back(ticket, std::move(request));
      if (reports_bit_by_bit) {
        report(counters / steps);
      } else if (served % steps == 0) {
        report(counters);
      }
    }
  }

  /// The length of a page with a line for each counter.
  static std::size_t report(int count) {
    std::size_t length = 0;
    for (int i = 0; i < count; ++i)
      length += ("route_" + std::to_string(i) + " " + std::to_string(std::log1p(i))).size();
    return length;
  }
};

}  // namespace

GPUVITALS_SCENARIO(gv::scenario<server>{
    .name = "tail_latency",
    .about = "A server writes out all its statistics at once, while a request waits.",
    .job = with<server>([](training& job) { job.epochs = 5; }),
    .expect = gv::latency_p99 <= 100_ms,
    .fault = [](server& job) { job.reports_bit_by_bit = false; },
    .symptom = gv::latency <= 100_ms,
    .cause = gv::cause::uneven_pace,
});

}  // namespace catalogue
