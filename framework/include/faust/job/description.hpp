#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace faust {

/// For attributes that are sizes.
struct byte_size {
  std::int64_t bytes = 0;
};

namespace job {

/// What to run, as attributes from <faust/attribute.hpp>. Setters check the name and the value at
/// once, and throw invalid_input.
class description {
 public:
  /// A bare duration is seconds and a bare size is bytes. `arguments` is split as a shell would,
  /// with nothing expanded; for any other list this is its only element.
  description& set_attribute(std::string_view name, std::string_view value);
  description& set_attribute(std::string_view name, const std::vector<std::string>& list);
  description& set_attribute(std::string_view name, std::initializer_list<std::string_view> list);
  description& set_attribute(std::string_view name, std::chrono::duration<double> duration);
  description& set_attribute(std::string_view name, byte_size size);
  description& set_attribute(std::string_view name, double number);
  description& set_attribute(std::string_view name, std::integral auto number) {
    if constexpr (std::same_as<decltype(number), bool>) {
      return set_attribute(name, std::string_view(number ? "true" : "false"));
    } else {
      return set_attribute(name, std::to_string(number));
    }
  }
  description& remove_attribute(std::string_view name);

  [[nodiscard]] bool has_attribute(std::string_view name) const;
  /// Empty if unset. A list comes as one line, quoted as for a shell.
  [[nodiscard]] std::string get_attribute(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> get_vector_attribute(std::string_view name) const;
  /// The names of those that are set.
  [[nodiscard]] std::vector<std::string> list_attributes() const;

  bool operator==(const description&) const = default;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> attributes_;
};

}  // namespace job
}  // namespace faust
