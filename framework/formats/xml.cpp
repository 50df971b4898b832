#include "framework/formats/xml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <set>

#include "framework/formats/text.hpp"

namespace faust::formats {
namespace {

bool is_text(pugi::xml_node node) {
  return node.type() == pugi::node_pcdata || node.type() == pugi::node_cdata;
}

}  // namespace

xml_walker::xml_walker(std::string text, std::function<void(std::size_t)> on_move)
    : text_(std::move(text)), on_move_(std::move(on_move)) {
  // In place, the parser gives up the buffer's last byte for a terminator.
  text_ += '\n';
  for (std::size_t at = 0; (at = text_.find('\n', at)) != std::string::npos; ++at)
    line_ends_.push_back(static_cast<std::uint32_t>(at));
  // In place, so that a name's address tells its line. As a fragment, to see stray text.
  const auto outcome = document_.load_buffer_inplace(
      text_.data(), text_.size(), pugi::parse_default | pugi::parse_fragment | pugi::parse_doctype,
      pugi::encoding_utf8);
  if (outcome) return;
  move_to(outcome.offset);
  const char* way_out = "check the brackets and quotes here, and write \"<\" in text as &lt;";
  if (outcome.status == pugi::status_bad_attribute)
    way_out = "write each attribute like cores=\"8\", with straight quotes";
  if (outcome.status == pugi::status_end_element_mismatch)
    way_out = "end each element with \"/>\", or with a closing tag that is spelled the same";
  throw invalid_input(fmt::format("this is not well-formed XML ({}); {}",
                                  lower_case(outcome.description()), way_out));
}

void xml_walker::move_to(std::ptrdiff_t offset) const {
  const auto end = std::lower_bound(line_ends_.begin(), line_ends_.end() - 1, offset);
  on_move_(static_cast<std::size_t>(end - line_ends_.begin()) + 1);
}

void xml_walker::each_child(
    pugi::xml_node parent, const names& allowed,
    const std::function<void(const std::string&, pugi::xml_node)>& visit) const {
  for (const auto child : parent.children()) {
    const std::string_view value = child.value();
    move_to(child);
    if (is_text(child)) {
      move_to(child.offset_debug() + static_cast<std::ptrdiff_t>(value.find_first_not_of(" \t\n")));
      throw invalid_input(
          "text has no meaning here; write values like cores=\"8\", and comments like <!-- this "
          "-->");
    }
    if (child.type() == pugi::node_doctype) {
      if (value.find("<!ENTITY") == std::string_view::npos) continue;
      throw invalid_input("entities are not expanded; write their text out");
    }
    const auto tag = lower_case(child.name());
    if (std::ranges::count(allowed, tag) == 0) refuse_unknown("element", child.name(), allowed);
    visit(tag, child);
  }
}

void xml_walker::each_attribute(
    pugi::xml_node element,
    const std::function<void(const std::string&, const char*)>& visit) const {
  std::set<std::string> seen;
  for (const auto attribute : element.attributes()) {
    const auto key = plain_key(attribute.name());
    if (key == "xmlns" || key.starts_with("xmlns:") || key.starts_with("xsi:")) continue;
    move_to(attribute.name() - text_.data());
    if (!seen.insert(key).second)
      throw invalid_input("the attribute " + in_quotes(key) + " is given twice; keep one");
    visit(key, attribute.value());
  }
  move_to(element);
}

void xml_walker::expect_no_children(pugi::xml_node element) const {
  each_child(element, {}, [](const std::string&, pugi::xml_node) {});
}

std::optional<std::string> xml_walker::text_in(pugi::xml_node element) {
  std::string text;
  for (const auto piece : element.children()) {
    if (!is_text(piece)) return std::nullopt;
    text += piece.value();
  }
  return text;
}

void xml_walker::refuse_missing(pugi::xml_node element, std::string_view key) {
  throw invalid_input(fmt::format("<{0}> has no \"{1}\"; add {1}=\"...\"", element.name(), key));
}

}  // namespace faust::formats
