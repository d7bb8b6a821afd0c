#pragma once

#include <cstdint>
#include <optional>

#include "progress.hpp"
#include "vocabulary.hpp"

namespace gpuvitals::detail::tool {

/// The words that say what a loop does. A figure's name, as in "val_f1=0.3", is none of them, so a
/// word counts only once it is known what follows it.
class loop_label {
 public:
  void add(meanings words, std::uint64_t hash, bool is_compound) {
    if (any(words, word::figure)) {
      waiting_ |= words;
      return name_figure();
    }
    keep();
    if (any(words, word::logger)) return forget();
    waiting_ = words;
    waiting_hash_ = any(words, word::epoch) && !is_compound ? 0 : hash;
  }

  void keep() {
    if (waiting_ == 0 && waiting_hash_ == 0) return;
    words_ |= waiting_;
    const std::uint64_t own = any(waiting_, word::training | word::evaluation) ? 0 : waiting_hash_;
    const bool is_epoch = any(waiting_, word::epoch);
    if (is_epoch) subject_ += before_;
    if (is_epoch || after_epoch_) subject_ += own;
    after_epoch_ = is_epoch;
    before_ = own;
    waiting_ = 0;
    waiting_hash_ = 0;
  }

  void name_figure() {
    if (!opening_) opening_ = words_;
    figures_ |= waiting_;
    waiting_ = 0;
    waiting_hash_ = 0;
  }

  /// All so far was a logger's prefix, whose words say nothing of the loop.
  void forget() { *this = {}; }

  /// A bar's label is all that stands before it. A line's ends at its first figure.
  void describe(progress& found) {
    keep();
    const bool is_line = found.form == progress_form::line;
    const meanings words = is_line ? opening_.value_or(words_) : words_;
    if (is_line) {
      found.with_figures = any(figures_, word::figure);
      found.with_validation = any(figures_, word::evaluation);
    }
    if (subject_ != 0) found.subject = static_cast<std::uint32_t>(subject_ >> 32U) | 1U;
    if (found.role != loop_role::unknown) return;
    const bool trains = found.epoch || any(words, word::training | word::epoch);
    // A line is told by its loss, whatever chore it mentions.
    const bool chore = !found.with_figures &&
                       (any(words, word::chore) || (!trains && any(words, word::chore_noun)));
    found.role = any(words, word::evaluation) ? loop_role::evaluation
                 : chore                      ? loop_role::preparation
                 : trains                     ? loop_role::training
                                              : loop_role::unknown;
  }

 private:
  meanings words_ = 0, waiting_ = 0, figures_ = 0;
  std::optional<meanings> opening_;
  std::uint64_t waiting_hash_ = 0, before_ = 0, subject_ = 0;
  bool after_epoch_ = false;
};

}  // namespace gpuvitals::detail::tool
