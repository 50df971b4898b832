#pragma once

#include "framework/classad/budget.hpp"

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;

namespace faust::classad {

/// A Perl-compatible regular expression, whose work is charged to an evaluation.
class pattern {
 public:
  /// Of the options, i, m, s and x count, in either case.
  pattern(budget& work, std::string_view source, std::string_view options);

  /// True, false, or an error if the pattern is invalid. Throws `abandoned` if it runs away.
  value search(std::string_view subject, std::size_t from = 0);

  /// Of the last match, which is group 0. Groups after the last that took part do not count.
  [[nodiscard]] std::size_t group_count() const { return group_count_; }
  [[nodiscard]] std::string_view group(std::size_t number) const;

 private:
  budget& work_;
  std::string_view source_;
  std::string_view subject_;
  value problem_;
  std::size_t group_count_ = 0;
  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
  std::unique_ptr<pcre2_real_match_data_8, void (*)(pcre2_real_match_data_8*)> match_;
};

bool has_option(std::string_view options, char lower_case_letter);

}  // namespace faust::classad
