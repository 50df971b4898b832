#pragma once

#include <cstdint>
#include <faust/error.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// HTCondor's ClassAd language, as docs/classads.md describes it.
namespace faust::classad {

struct collection;
struct node;

/// Text that is no expression, or no ad. The message gives the place.
class syntax_error : public invalid_input {
 public:
  using invalid_input::invalid_input;
};

enum class value_kind : std::uint8_t {
  undefined,
  error,
  boolean,
  integer,
  real,
  string,
  list,
  ad,
  absolute_time,
  relative_time
};

/// "integer", "classad", "abstime" and so on.
std::string_view name_of(value_kind kind);

/// What an expression comes to. Immutable and cheap to copy; `undefined` by default.
class value {
 public:
  static value error(std::string reason = {});
  static value boolean(bool truth);
  static value integer(std::int64_t number);
  static value real(double number);
  static value string(std::string bytes);
  static value list(std::vector<value> items);
  /// Seconds since 1970, and the time zone in seconds east of Greenwich.
  static value absolute_time(std::int64_t seconds, std::int32_t zone);
  static value relative_time(double seconds);
  static value of(value_kind list_or_ad, std::shared_ptr<const collection> contents);

  [[nodiscard]] value_kind kind() const { return kind_; }
  [[nodiscard]] bool is(value_kind wanted) const { return kind_ == wanted; }
  /// True, or a number other than zero: what satisfies a requirement.
  [[nodiscard]] bool is_true() const;
  /// Booleans count as 0 and 1.
  [[nodiscard]] std::optional<double> as_number() const;
  /// As the language writes it.
  [[nodiscard]] std::string text() const;
  /// Why this is an error. Empty for the literal `error`, and for other kinds.
  [[nodiscard]] std::string_view reason() const;

  /// Of a boolean, an integer or an absolute time.
  [[nodiscard]] std::int64_t whole() const { return whole_; }
  /// Of a real or a relative time.
  [[nodiscard]] double fractional() const;
  /// Of an absolute time.
  [[nodiscard]] std::int32_t zone() const { return zone_; }
  /// Of a string.
  [[nodiscard]] const std::string& bytes() const;
  /// The elements of a list, or the values of an ad's attributes.
  [[nodiscard]] const std::vector<value>& items() const;
  /// Of an ad, in the order of items().
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] const collection& contents() const;

 private:
  value_kind kind_ = value_kind::undefined;
  std::int32_t zone_ = 0;
  std::int64_t whole_ = 0;
  std::shared_ptr<const void> shared_;
};

/// Immutable, cheap to copy, and safe to share between threads.
class expression {
 public:
  /// Throws syntax_error.
  static expression parse(std::string_view text);
  static expression literal(bool truth);
  static expression literal(std::int64_t number);
  static expression literal(double number);
  /// Without any zero bytes, which the language cannot write.
  static expression literal(std::string bytes);
  static expression literal(int number) { return literal(std::int64_t{number}); }
  static expression literal(const char* bytes) { return literal(std::string(bytes)); }
  static expression list(std::vector<expression> items);
  explicit expression(node&& root);

  /// Parses back to the same expression.
  [[nodiscard]] std::string text() const;
  /// The operands of a top-level `&&`, through parentheses; itself if there is none.
  [[nodiscard]] std::vector<expression> clauses() const;
  /// The attribute names it mentions, as first written, without `MY.` or `TARGET.`, each once.
  [[nodiscard]] std::vector<std::string> references() const;
  /// Whether it reads the clock or draws random numbers, or may through eval().
  [[nodiscard]] bool varies() const;

  [[nodiscard]] const node& root() const { return *root_; }

 private:
  std::shared_ptr<const node> root_;
};

/// Named expressions. Case does not matter in names.
class ad {
 public:
  struct attribute {
    std::string name;
    expression definition;
  };

  /// Takes `[a = 1; b = 2]`, or a `name = expression` on each line. Throws syntax_error.
  static ad parse(std::string_view text);
  ad() = default;
  /// Of two with one name, the later counts.
  explicit ad(std::vector<attribute> attributes);

  void set(std::string_view name, expression definition);
  /// Null if there is none. Valid until the next set().
  [[nodiscard]] const expression* find(std::string_view name) const;
  /// In alphabetical order, as are attributes() and text().
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] const std::vector<attribute>& attributes() const { return attributes_; }
  /// In brackets, on one line. Parses back to the same ad.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<attribute> attributes_;
};

/// A name without a scope is sought in `my`, then in `target`. Whatever goes wrong, a limit
/// included, gives the value `error`. The result does not refer to the arguments.
value evaluate(const expression& what, const ad& my, const ad& target);

}  // namespace faust::classad
