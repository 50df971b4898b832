#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>

namespace faust::workflow {

/// An object in one of a file's lists. Its complaints name it by its id, or else by its place.
/// A field that is null counts as missing.
class record {
 public:
  /// `noun` is "task" or "file", and `place` counts from 1.
  record(const nlohmann::json& value, const std::string& source, const char* noun,
         std::size_t place);

  /// The text of a field that must be there, and that names the record from now on.
  const std::string& identify_by(const char* key);
  [[nodiscard]] std::optional<std::string> text(const char* key) const;
  [[nodiscard]] std::optional<double> number(const char* key, double most) const;
  [[nodiscard]] std::span<const nlohmann::json> list(const char* key) const;
  /// An id that is the field, or an element of it.
  [[nodiscard]] std::string id_in(const nlohmann::json& value, const char* key) const;
  /// Refuses a field that differs from one of these only by a slip, where that one is missing.
  void check_spelling(std::initializer_list<const char*> keys) const;

  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  [[nodiscard]] const nlohmann::json* find(const char* key) const;

  const nlohmann::json& value_;
  const std::string& source_;
  const char* noun_;
  std::size_t place_;
  std::string id_;
};

}  // namespace faust::workflow
