#pragma once

#include <functional>
#include <optional>
#include <pugixml.hpp>
#include <string>
#include <vector>

namespace faust::formats {

/// Walks a document strictly, and tells which line it is at. It throws invalid_input, and leaves
/// the place to its caller. Names are the same in any case, and attributes' with "-" for "_".
class xml_walker {
 public:
  using names = std::vector<std::string_view>;

  /// Takes normalised text.
  xml_walker(std::string text, std::function<void(std::size_t line)> on_move);
  xml_walker(const xml_walker&) = delete;
  xml_walker& operator=(const xml_walker&) = delete;

  [[nodiscard]] pugi::xml_node document() const { return document_; }
  void move_to(pugi::xml_node node) const { move_to(node.offset_debug()); }

  void each_child(pugi::xml_node parent, const names& allowed,
                  const std::function<void(const std::string& tag, pugi::xml_node)>& visit) const;
  void each_attribute(
      pugi::xml_node element,
      const std::function<void(const std::string& key, const char* value)>& visit) const;
  void expect_no_children(pugi::xml_node element) const;
  /// Nothing if it has an element in it.
  static std::optional<std::string> text_in(pugi::xml_node element);
  [[noreturn]] static void refuse_missing(pugi::xml_node element, std::string_view key);

 private:
  void move_to(std::ptrdiff_t offset) const;

  std::string text_;
  std::function<void(std::size_t)> on_move_;
  std::vector<std::uint32_t> line_ends_;
  pugi::xml_document document_;
};

}  // namespace faust::formats
