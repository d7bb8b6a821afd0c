#pragma once

#include "detail/mode.hpp"
#include "result.hpp"

namespace gpuvitals::cause {
inline constexpr cause_name allocator_churn{"allocator_churn"};
inline constexpr cause_name checkpoint_stall{"checkpoint_stall"};
inline constexpr cause_name chunk_mismatch{"chunk_mismatch"};
inline constexpr cause_name cpu_quota{"cpu_quota"};
inline constexpr cause_name driver_fault{"driver_fault"};
inline constexpr cause_name epoch_slowdown{"epoch_slowdown"};
inline constexpr cause_name fragmentation{"fragmentation"};
inline constexpr cause_name gc_pause{"gc_pause"};
inline constexpr cause_name hang{"hang"};
inline constexpr cause_name host_fallback{"host_fallback"};
inline constexpr cause_name host_memory_leak{"host_memory_leak"};
inline constexpr cause_name idle_gpu{"idle_gpu"};
inline constexpr cause_name memory_held{"memory_held"};
inline constexpr cause_name memory_leak{"memory_leak"};
inline constexpr cause_name out_of_memory{"out_of_memory"};
inline constexpr cause_name pageable_copy{"pageable_copy"};
inline constexpr cause_name preallocation{"preallocation"};
inline constexpr cause_name recompilation{"recompilation"};
inline constexpr cause_name shared_memory_full{"shared_memory_full"};
inline constexpr cause_name slow_storage{"slow_storage"};
inline constexpr cause_name small_batch{"small_batch"};
inline constexpr cause_name starved_input{"starved_input"};
inline constexpr cause_name straggler{"straggler"};
inline constexpr cause_name sync_stall{"sync_stall"};
inline constexpr cause_name throttled{"throttled"};
inline constexpr cause_name uneven_pace{"uneven_pace"};
inline constexpr cause_name worker_restart{"worker_restart"};
}  // namespace gpuvitals::cause

#ifdef GPUVITALS_DETAIL_BODIES
#include "detail/judge/causes/allocator_churn.hpp"
#include "detail/judge/causes/checkpoint_stall.hpp"
#include "detail/judge/causes/chunk_mismatch.hpp"
#include "detail/judge/causes/cpu_quota.hpp"
#include "detail/judge/causes/driver_fault.hpp"
#include "detail/judge/causes/epoch_slowdown.hpp"
#include "detail/judge/causes/fragmentation.hpp"
#include "detail/judge/causes/gc_pause.hpp"
#include "detail/judge/causes/hang.hpp"
#include "detail/judge/causes/host_fallback.hpp"
#include "detail/judge/causes/host_memory_leak.hpp"
#include "detail/judge/causes/idle_gpu.hpp"
#include "detail/judge/causes/memory_held.hpp"
#include "detail/judge/causes/memory_leak.hpp"
#include "detail/judge/causes/out_of_memory.hpp"
#include "detail/judge/causes/pageable_copy.hpp"
#include "detail/judge/causes/preallocation.hpp"
#include "detail/judge/causes/recompilation.hpp"
#include "detail/judge/causes/shared_memory_full.hpp"
#include "detail/judge/causes/slow_storage.hpp"
#include "detail/judge/causes/small_batch.hpp"
#include "detail/judge/causes/starved_input.hpp"
#include "detail/judge/causes/straggler.hpp"
#include "detail/judge/causes/sync_stall.hpp"
#include "detail/judge/causes/throttled.hpp"
#include "detail/judge/causes/uneven_pace.hpp"
#include "detail/judge/causes/worker_restart.hpp"
#include "detail/judge/rule.hpp"

/// Findings that rank alike come in this order, so a symptom goes before its causes.
GPUVITALS_DETAIL_INLINE std::span<gpuvitals::detail::cause_entry> gpuvitals::detail::cause_list() {
  static constinit cause_entry all[]{
      {cause::driver_fault.name, driver_fault_rule},
      {cause::out_of_memory.name, out_of_memory_rule},
      {cause::fragmentation.name, fragmentation_rule},
      {cause::shared_memory_full.name, shared_memory_full_rule},
      {cause::hang.name, hang_rule},
      {cause::epoch_slowdown.name, epoch_slowdown_rule},
      {cause::uneven_pace.name, {find_uneven_pace}},
      {cause::straggler.name, {find_straggler}},
      {cause::cpu_quota.name, {find_cpu_quota}},
      {cause::checkpoint_stall.name, {find_checkpoint_stall}},
      {cause::host_fallback.name, {find_host_fallback}},
      {cause::starved_input.name, {find_starved_input}},
      {cause::recompilation.name, {find_recompilation}},
      {cause::gc_pause.name, {find_gc_pause}},
      {cause::chunk_mismatch.name, {find_chunk_mismatch}},
      {cause::slow_storage.name, {find_slow_storage}},
      {cause::worker_restart.name, {find_worker_restart}},
      {cause::sync_stall.name, {find_sync_stall}},
      {cause::allocator_churn.name, {find_allocator_churn}},
      {cause::small_batch.name, {find_small_batch}},
      {cause::pageable_copy.name, {find_pageable_copy}},
      {cause::memory_held.name, {find_memory_held}},
      {cause::preallocation.name, {find_preallocation}},
      {cause::memory_leak.name, {find_memory_leak}},
      {cause::host_memory_leak.name, {find_host_memory_leak}},
      {cause::throttled.name, throttled_rule},
      {cause::idle_gpu.name, idle_gpu_rule},
  };
  return all;
}
#endif
