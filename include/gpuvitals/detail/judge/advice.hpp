#pragma once

#include <string>

#include "../text/text.hpp"
#include "analysis.hpp"

namespace gpuvitals::detail {

/// Rules word their fixes for C++. This is what one is called in each framework, if anything.
struct framework_advice {
  const char* pytorch = nullptr;
  const char* tensorflow = nullptr;
  const char* jax = nullptr;
  const char* keras = nullptr;         ///< if null, TensorFlow's words serve
  const char* lightning = nullptr;     ///< if null, PyTorch's serve
  const char* transformers = nullptr;  ///< the same
};

/// `fix`, followed by the words for the job's framework.
inline std::string advise(const analysis& job, std::string_view fix,
                          const framework_advice& words) {
  std::string text{fix};
  if (words.lightning != nullptr && find_value(job.run.software, "lightning") != nullptr)
    return text + " In Lightning: " + words.lightning;
  if (words.transformers != nullptr && find_value(job.run.software, "transformers") != nullptr)
    return text + " In a transformers Trainer: " + words.transformers;
  const auto add = [&](framework which, const char* opening, const char* said) {
    if (job.run.facts.written_in == which && said != nullptr) text.append(opening).append(said);
  };
  add(framework::pytorch, " In PyTorch: ", words.pytorch);
  add(framework::tensorflow, " In TensorFlow: ", words.tensorflow);
  add(framework::jax, " In JAX: ", words.jax);
  add(framework::keras, " In Keras: ", words.keras);
  if (words.keras == nullptr) add(framework::keras, " In Keras on TensorFlow: ", words.tensorflow);
  return text;
}

/// The last sentence of a fix: what it is worth.
inline std::string estimate_text(double cured, double as_is) {
  return " A step would take about " + seconds_text(cured) + ", not " + seconds_text(as_is) + ".";
}

/// The same for pauses, which the typical step does not show.
inline std::string saving_text(double percent) {
  return " That would save up to " + percent_text(percent) + " of the run.";
}

}  // namespace gpuvitals::detail
