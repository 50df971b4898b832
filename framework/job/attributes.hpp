#pragma once

#include <faust/job/description.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "advert/submission.hpp"

namespace faust::job {

inline constexpr int largest_gang = 10'000;

/// All that is known of one attribute, for the API and for the command line.
struct attribute_rule {
  using values = std::vector<std::string>;
  enum class shape { text, list, flag, duration, size };

  const char* name;
  shape form;
  /// Checks the values, and puts them into the job. Files and parents are left to draft().
  void (*apply)(const values& given, store::new_job& job);
  /// The other way. Empty if the job has the default.
  values (*recover)(const store::new_job& job);
};

std::span<const attribute_rule> attribute_rules();
/// Throws invalid_input, with a spelling hint.
const attribute_rule& rule_for(std::string_view name);

/// Throws invalid_input, which does not name the attribute.
void check_values(const attribute_rule& rule, const std::vector<std::string>& list);

/// The description of a job that came from the store.
description describe(const store::new_job& job);

void check_name(std::string_view what, std::string_view name);

}  // namespace faust::job
