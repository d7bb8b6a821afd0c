#pragma once

// Values as bytes, between two processes of the same program. This is no stored format.

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "../../error.hpp"
#include "../trace/trace.hpp"

namespace gpuvitals::detail {

/// Hands the members of a value to `io`, which writes or reads them.
template <class Io, class Value>
void each_member(Io& io, Value& v) {
  using type = std::remove_const_t<Value>;
  if constexpr (std::is_same_v<type, trace>) {
    io(v.spans, v.names, v.sites, v.gauges, v.devices, v.opened_devices, v.holders, v.own_metrics,
       v.disturbances, v.facts, v.software, v.ranks, v.python);
  } else if constexpr (std::is_same_v<type, python_record>) {
    io(v.loops, v.profile.stacks, v.profile.cells, v.profile.grain, v.gains, v.unseen);
  } else if constexpr (std::is_same_v<type, memory_gain>) {
    io(v.pid, v.name, v.place.function, v.place.file, v.place.line, v.during, v.host_bytes,
       v.device_bytes, v.keeps_graph);
  } else if constexpr (std::is_same_v<type, run_facts>) {
    run_facts::each_member([&](auto member) { io(v.*member); });
  } else if constexpr (std::is_same_v<type, call_site>) {
    io(v.stack);
  } else if constexpr (std::is_same_v<type, code_address>) {
    io(v.module, v.offset);
  } else if constexpr (std::is_same_v<type, series>) {
    io(v.what, v.subject, v.points);
  } else if constexpr (std::is_same_v<type, own_metric>) {
    io(v.name, v.unit, v.better, v.readings);
  } else if constexpr (std::is_same_v<type, device_facts>) {
    io(v.index, v.name, v.memory_total, v.throttle_reasons, v.throttled_samples, v.multiprocessors);
  } else if constexpr (std::is_same_v<type, holder>) {
    io(v.device, v.pid, v.name, v.memory, v.of_job, v.graphics, v.orphan);
  } else {
    io(v.first, v.second);
  }
}

class wire_writer {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  std::string bytes;

 private:
  template <class Value>
  void put(const Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (requires { value.size(); }) {
      put(value.size());
      for (const auto& item : value) put(item);
    } else {
      each_member(*this, value);
    }
  }
};

class wire_reader {
 public:
  explicit wire_reader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  template <class Value>
  Value next() {
    Value value{};
    get(value);
    return value;
  }

 private:
  void need(std::size_t size) const {
    if (size > rest_.size()) throw error("the job's report is damaged");
  }

  template <class Value>
  void get(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      need(sizeof value);
      std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
      rest_.remove_prefix(sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      if (next<bool>()) get(value.emplace());
    } else if constexpr (requires { typename Value::key_type; }) {
      for (auto count = next<std::size_t>(); count > 0; --count) {
        get(value[next<typename Value::key_type>()]);
      }
    } else if constexpr (requires { value.size(); }) {
      const auto count = next<std::size_t>();
      need(count);
      value.resize(count);
      for (auto& item : value) get(item);
    } else {
      each_member(*this, value);
    }
  }

  std::string_view rest_;
};

}  // namespace gpuvitals::detail
