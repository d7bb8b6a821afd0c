#pragma once

// The words by which logs name their counters, their times and what they are doing.

#include <array>
#include <cstdint>
#include <string_view>

namespace gpuvitals::detail::tool {

/// A set of the bits in `word`.
using meanings = std::uint32_t;

constexpr bool any(meanings set, meanings of) { return (set & of) != 0; }

namespace word {
inline constexpr meanings epoch = 1U << 0U, step = 1U << 1U, sample = 1U << 2U, rank = 1U << 3U,
                          time = 1U << 4U, total = 1U << 5U, left = 1U << 6U, data = 1U << 7U,
                          input = 1U << 8U, part = 1U << 9U, rate = 1U << 10U, per = 1U << 11U,
                          us = 1U << 12U, ms = 1U << 13U, second = 1U << 14U, minute = 1U << 15U,
                          hour = 1U << 16U, day = 1U << 17U, training = 1U << 18U,
                          evaluation = 1U << 19U, chore = 1U << 20U, chore_noun = 1U << 21U,
                          figure = 1U << 22U, setting = 1U << 23U, logger = 1U << 24U,
                          span = 1U << 25U;
inline constexpr meanings unit = us | ms | second | minute | hour | day;
inline constexpr meanings role = training | evaluation | chore | chore_noun;
}  // namespace word

struct synonyms {
  meanings meaning;
  std::string_view words;
};

/// Whole words, since a generator does not generate and ScanNet is not scanned.
inline constexpr synonyms vocabulary[]{
    {word::epoch, "epoch ep"},
    {word::step,
     "step steps iter iters iteration iterations itr it its batch batches minibatch update updates "
     "round tick episode frame request"},
    {word::sample,
     "sample samples image images img imgs im example examples token tokens tok toks words seq "
     "seqs sequences frames instances items"},
    {word::rank, "rank default"},  // torchrun writes "[default3]:"
    {word::time,
     "time times timing cost took taken duration dur elapsed dt wall walltime latency runtime"},
    {word::time, "timer seconds"},
    {word::span, "took taken elapsed"},
    {word::total, "total cumulative elapsed wall walltime runtime"},
    {word::left, "eta etc remaining remain left estimated est timeout"},
    {word::data, "data"},
    {word::input, "data reader loader dataloader dataloading load loading input io fetch"},
    {word::input | word::time, "datatime"},
    {word::part,
     "forward backward fwd bwd optim optimizer comm communication allreduce sync save saving "
     "checkpoint ckpt compile"},
    {word::rate, "speed throughput ips tps wps fps sps"},
    {word::per, "per"},
    {word::us, "us"},
    {word::ms, "ms msec msecs millisecond milliseconds"},
    {word::second, "s sec secs second seconds"},
    {word::minute, "m min mins minute minutes"},
    {word::hour, "h hr hrs hour hours"},
    {word::day, "day days"},
    {word::training,
     "train training trainer pretrain pretraining finetune finetuning fit fitting retrain "
     "retraining"},
    {word::evaluation,
     "val valid validate validating validation eval evaluate evaluating evaluation evaluator dev "
     "test tests testing testset sanity predict predicting prediction predictions infer inferring "
     "inference inferencing"},
    {word::chore,
     "download downloading downloaded uploading preprocess preprocessing preparing loading "
     "fetching extracting unpacking tokenizing tokenising scanning caching saving saved generating "
     "resolving filtering capturing compiling building converting reading writing indexing packing "
     "quantizing warming installing copying retrying"},
    // Beside an epoch, these are the name of a model or of its part.
    {word::chore_noun,
     "map filter load fetch extract extraction scan cache save generate generation resolve "
     "tokenize tokenizer tokenization shards warmup"},
    {word::figure, "loss losses acc accuracy lr ppl perplexity reward"},
    {word::setting, "max best warmup accumulation every"},
    {word::logger, "info debug warning pid"},
};

/// Of a word in any case, a letter at a time.
constexpr std::uint64_t with_letter(std::uint64_t hash, char letter) {
  return (hash + (static_cast<unsigned char>(letter) | 0x20U)) * 0x9E3779B97F4A7C15U;
}

class word_index {
 public:
  constexpr word_index() {
    for (const auto& [meaning, words] : vocabulary) {
      std::uint64_t hash = 0;
      for (std::size_t i = 0; i <= words.size(); ++i) {
        if (i < words.size() && words[i] != ' ') {
          hash = with_letter(hash, words[i]);
          continue;
        }
        const std::size_t place = place_of(hash);
        hashes_[place] = hash;
        meanings_[place] |= meaning;
        hash = 0;
      }
    }
  }

  [[nodiscard]] constexpr meanings of(std::uint64_t hash) const {
    return meanings_[place_of(hash)];
  }

 private:
  [[nodiscard]] constexpr std::size_t place_of(std::uint64_t hash) const {
    std::size_t place = hash >> 53U;
    while (meanings_[place] != 0 && hashes_[place] != hash) place = (place + 1) % hashes_.size();
    return place;
  }

  // Apart, since most words are unknown and need only the small one to be in the cache.
  std::array<meanings, 2048> meanings_{};
  std::array<std::uint64_t, 2048> hashes_{};
};

inline constexpr word_index known_words;

}  // namespace gpuvitals::detail::tool
