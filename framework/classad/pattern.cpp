#include "framework/classad/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <charconv>

#include "framework/classad/letters.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

template <class Object>
auto owned(Object* made, void (*release)(Object*)) {
  if (made == nullptr) throw abandoned{"there is no memory for a regular expression"};
  return std::unique_ptr<Object, void (*)(Object*)>(made, release);
}

PCRE2_SPTR units_of(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::string message_of(int code) {
  std::array<PCRE2_UCHAR, 128> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2's own limit starts afresh at every position of the subject, and does not see how much an
/// item reads. This is called before every item, and counts for the whole search.
struct meter {
  std::string_view source;
  std::size_t position;
  std::size_t groups;
  std::size_t steps = 0;

  /// A counted repeat or a back reference can read far and then fail, without having moved.
  [[nodiscard]] std::size_t unseen_reading(const pcre2_callout_block& at) const {
    const auto item = source.substr(at.pattern_position, at.next_item_length);
    if (item.size() < 2) return 0;
    const auto remaining = at.subject_length - at.current_position;
    if (item.starts_with("(?P=") ||
        (item[0] == '\\' && (is_digit(item[1]) || item[1] == 'g' || item[1] == 'k')))
      return remaining;
    std::size_t repeats = 0;
    if (const auto brace = item.rfind('{'); brace != std::string_view::npos)
      std::from_chars(item.data() + brace + 1, item.data() + item.size(), repeats);
    return std::min(repeats, remaining) + item.size();
  }

  static int tick(pcre2_callout_block* at, void* self) {
    auto& used = *static_cast<meter*>(self);
    const auto moved = at->current_position - std::min(used.position, at->current_position);
    used.position = at->current_position;
    used.steps += 1 + (moved + used.unseen_reading(*at) + used.groups) / limits::bytes_per_step;
    return used.steps > limits::pattern_steps ? PCRE2_ERROR_MATCHLIMIT : 0;
  }
};

}  // namespace

bool has_option(std::string_view options, char lower_case_letter) {
  return std::ranges::any_of(options, [&](char c) { return lower(c) == lower_case_letter; });
}

pattern::pattern(budget& work, std::string_view source, std::string_view options)
    : work_(work),
      source_(source),
      code_(nullptr, pcre2_code_free),
      match_(nullptr, pcre2_match_data_free) {
  work.spend(50 + 4 * source.size());
  std::uint32_t flags = PCRE2_AUTO_CALLOUT | PCRE2_NEVER_UTF;
  if (has_option(options, 'i')) flags |= PCRE2_CASELESS;
  if (has_option(options, 'm')) flags |= PCRE2_MULTILINE;
  if (has_option(options, 's')) flags |= PCRE2_DOTALL;
  if (has_option(options, 'x')) flags |= PCRE2_EXTENDED;
  const auto context = owned(pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
  pcre2_set_parens_nest_limit(context.get(), limits::pattern_nesting);
  int code = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(units_of(source), source.size(), flags, &code, &offset, context.get()));
  if (code_) {
    std::size_t compiled_bytes = 0;
    pcre2_pattern_info(code_.get(), PCRE2_INFO_SIZE, &compiled_bytes);
    work.spend(compiled_bytes / 4);
    match_ =
        owned(pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
  } else {
    problem_ = value::error(fmt::format("the regular expression {} is invalid at offset {}: {}",
                                        formats::in_quotes(source), offset, message_of(code)));
  }
}

value pattern::search(std::string_view subject, std::size_t from) {
  if (!code_) return problem_;
  subject_ = subject;
  meter used{source_, from, pcre2_get_ovector_count(match_.get())};
  const auto context = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_callout(context.get(), meter::tick, &used);
  pcre2_set_match_limit(context.get(), limits::pattern_steps);
  pcre2_set_depth_limit(context.get(), limits::pattern_depth);
  pcre2_set_heap_limit(context.get(), limits::pattern_heap_kib);
  const int found = pcre2_match(code_.get(), units_of(subject), subject.size(), from, 0,
                                match_.get(), context.get());
  if (found < PCRE2_ERROR_NOMATCH) {
    throw abandoned{fmt::format("the regular expression {} was stopped: {}; simplify it",
                                formats::in_quotes(source_), message_of(found))};
  }
  // The meter does not see the quick scan for a place to start.
  work_.spend(4 + used.steps / 2 + (subject.size() - from) / 4096);
  group_count_ = static_cast<std::size_t>(std::max(found, 0));
  return value::boolean(found > 0);
}

std::string_view pattern::group(std::size_t number) const {
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match_.get()) + 2 * number;
  if (bounds[0] == PCRE2_UNSET) return {};
  return subject_.substr(bounds[0], bounds[1] - bounds[0]);
}

}  // namespace faust::classad
