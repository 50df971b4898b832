#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <pugixml.hpp>
#include <set>
#include <utility>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/reading.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;
using names = std::vector<std::string_view>;

bool is_text(pugi::xml_node node) {
  return node.type() == pugi::node_pcdata || node.type() == pugi::node_cdata;
}

class xml_reader {
 public:
  xml_reader(std::string text, reading& into) : text_(std::move(text)), into_(into) {
    // In place, the parser gives up the buffer's last byte for a terminator.
    text_ += '\n';
    for (std::size_t at = 0; (at = text_.find('\n', at)) != std::string::npos; ++at)
      line_ends_.push_back(static_cast<std::uint32_t>(at));
  }

  void read() {
    // In place, so that a name's address tells its line. As a fragment, to see stray text.
    pugi::xml_document document;
    const auto outcome = document.load_buffer_inplace(
        text_.data(), text_.size(),
        pugi::parse_default | pugi::parse_fragment | pugi::parse_doctype, pugi::encoding_utf8);
    if (!outcome) refuse_syntax(outcome);
    bool has_root = false;
    each_child(document, {"hosts", "host"}, [&](const std::string& tag, pugi::xml_node root) {
      if (std::exchange(has_root, true))
        throw invalid_input("this is a second outermost element; put all hosts in one <hosts>");
      if (tag == "host") return read_host(root);
      read_hosts(root);
    });
    if (!has_root) throw invalid_input("there is no <hosts> element; add one, with a <host> in it");
  }

 private:
  void move_to(std::ptrdiff_t offset) {
    const auto end = std::lower_bound(line_ends_.begin(), line_ends_.end() - 1, offset);
    into_.move_to(static_cast<std::size_t>(end - line_ends_.begin()) + 1);
  }
  void move_to(pugi::xml_node node) { move_to(node.offset_debug()); }

  [[noreturn]] void refuse_syntax(const pugi::xml_parse_result& outcome) {
    move_to(outcome.offset);
    const char* way_out = "check the brackets and quotes here, and write \"<\" in text as &lt;";
    if (outcome.status == pugi::status_bad_attribute)
      way_out = "write each attribute like cores=\"8\", with straight quotes";
    if (outcome.status == pugi::status_end_element_mismatch)
      way_out = "end each element with \"/>\", or with a closing tag that is spelled the same";
    throw invalid_input(fmt::format("this is not well-formed XML ({}); {}",
                                    formats::lower_case(outcome.description()), way_out));
  }

  template <class Visitor>
  void each_child(pugi::xml_node parent, const names& allowed, Visitor visit) {
    for (const auto child : parent.children()) {
      const std::string_view value = child.value();
      move_to(child);
      if (is_text(child)) {
        move_to(child.offset_debug() +
                static_cast<std::ptrdiff_t>(value.find_first_not_of(" \t\n")));
        throw invalid_input(
            "text has no meaning here; write values like cores=\"8\", and comments like <!-- this "
            "-->");
      }
      if (child.type() == pugi::node_doctype) {
        if (value.find("<!ENTITY") == std::string_view::npos) continue;
        throw invalid_input("entities are not expanded; share settings with \"like\" instead");
      }
      const auto tag = formats::lower_case(child.name());
      if (std::ranges::count(allowed, tag) == 0) refuse_unknown("element", child.name(), allowed);
      visit(tag, child);
    }
  }

  template <class Visitor>
  void each_attribute(pugi::xml_node element, Visitor visit) {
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

  template <class Subject>
  Subject settings_of(pugi::xml_node element) {
    Subject subject;
    each_attribute(element,
                   [&](const std::string& key, const char* value) { set(subject, key, value); });
    return subject;
  }

  // The values of attributes that are all required, in the order of their keys.
  std::vector<std::string> values_of(pugi::xml_node element, const names& keys) {
    std::map<std::string, std::string, std::less<>> given;
    each_attribute(element, [&](const std::string& key, const char* value) {
      if (std::ranges::count(keys, key) == 0) refuse_unknown("attribute", key, keys);
      check_text(value);
      given[key] = value;
    });
    std::vector<std::string> values;
    for (const auto key : keys) {
      const auto found = given.find(key);
      if (found == given.end()) refuse_missing(element, key);
      values.push_back(found->second);
    }
    return values;
  }

  [[noreturn]] static void refuse_missing(pugi::xml_node element, std::string_view key) {
    throw invalid_input(fmt::format("<{0}> has no \"{1}\"; add {1}=\"...\"", element.name(), key));
  }

  void expect_no_children(pugi::xml_node element) {
    each_child(element, {}, [](const std::string&, pugi::xml_node) {});
  }

  // Names are unique within their kind, in one host.
  void claim(std::string_view kind, const std::string& name) {
    const auto [first, is_new] = claimed_.emplace(std::pair(kind, name), into_.line());
    if (is_new) return;
    throw invalid_input(fmt::format("this host has the {} {} on line {} already; keep one", kind,
                                    in_quotes(name), first->second));
  }

  void read_hosts(pugi::xml_node root) {
    values_of(root, {});
    if (root.first_child().empty()) into_.note("the file names no hosts");
    each_child(root, {"host", "link"}, [&](const std::string& tag, pugi::xml_node child) {
      if (tag == "host") return read_host(child);
      into_.add(settings_of<link>(child));
      expect_no_children(child);
    });
  }

  void read_host(pugi::xml_node element) {
    auto draft = settings_of<host_draft>(element);
    host& whom = draft.settings;
    if (whom.name.empty()) refuse_missing(element, "name");
    claimed_.clear();
    each_child(element, {"directory", "queue", "attribute", "resource"},
               [&](const std::string& tag, pugi::xml_node child) {
                 if (tag == "directory") {
                   whom.directories.push_back(read_probed<directory>(child, "directory"));
                 } else if (tag == "queue") {
                   whom.queues.push_back(read_probed<queue>(child, "queue"));
                 } else if (tag == "attribute") {
                   read_attribute(child, whom);
                 } else {
                   read_resource(child, whom);
                 }
               });
    move_to(element);
    into_.add(std::move(draft));
  }

  void read_attribute(pugi::xml_node element, host& whom) {
    const auto values = values_of(element, {"name", "value"});
    const std::string name(formats::trimmed(values[0]));
    if (!formats::is_identifier(name)) {
      throw invalid_input(in_quotes(name) +
                          " will not do as an attribute's name; use letters, digits and \"_\", "
                          "like HasMatlab");
    }
    claim("attribute", formats::lower_case(name));
    whom.attributes[name] = values[1];
    expect_no_children(element);
  }

  void read_resource(pugi::xml_node element, host& whom) {
    const auto values = values_of(element, {"name", "amount"});
    const auto [name, amount] = formats::parse_resource(values[0] + "=" + values[1]);
    claim("resource", name);
    whom.resources[name] = amount;
    expect_no_children(element);
  }

  template <class Part>
  Part read_probed(pugi::xml_node element, std::string_view kind) {
    auto part = settings_of<Part>(element);
    if (part.name.empty()) refuse_missing(element, "name");
    claim(kind, part.name);
    each_child(element, {"probe"}, [&](const std::string&, pugi::xml_node probe) {
      const auto measure = plain_key(values_of(probe, {"measures"})[0]);
      if (std::ranges::count(measures_of(part), measure) == 0)
        refuse_unknown("measure", measure, measures_of(part));
      if (!part.commands.emplace(measure, command_in(probe)).second)
        throw invalid_input("there is a probe for " + measure + " already; keep one");
    });
    return part;
  }

  static std::string command_in(pugi::xml_node probe) {
    std::string command;
    for (const auto piece : probe.children()) {
      if (!is_text(piece))
        throw invalid_input("a probe holds only a shell command; write \"<\" in it as &lt;");
      command += piece.value();
    }
    check_text(command);
    if (formats::trimmed(command).empty())
      throw invalid_input("the probe is empty; put a shell command that prints a number in it");
    return std::string(formats::trimmed(command));
  }

  std::string text_;
  reading& into_;
  std::vector<std::uint32_t> line_ends_;
  std::map<std::pair<std::string_view, std::string>, std::size_t> claimed_;
};

}  // namespace

void read_xml(std::string text, reading& into) { xml_reader(std::move(text), into).read(); }

}  // namespace faust::hostfiles
