#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <utility>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/formats/xml.hpp"
#include "hostfiles/reading.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;

class xml_reader : formats::xml_walker {
 public:
  xml_reader(std::string text, reading& into)
      : xml_walker(std::move(text), [&into](std::size_t line) { into.move_to(line); }),
        into_(into) {}

  void read() {
    bool has_root = false;
    each_child(document(), {"hosts", "host"}, [&](const std::string& tag, pugi::xml_node root) {
      if (std::exchange(has_root, true))
        throw invalid_input("this is a second outermost element; put all hosts in one <hosts>");
      if (tag == "host") return read_host(root);
      read_hosts(root);
    });
    if (!has_root) throw invalid_input("there is no <hosts> element; add one, with a <host> in it");
  }

 private:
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
    const auto text = text_in(probe);
    if (!text) throw invalid_input("a probe holds only a shell command; write \"<\" in it as &lt;");
    const auto& command = *text;
    check_text(command);
    if (formats::trimmed(command).empty())
      throw invalid_input("the probe is empty; put a shell command that prints a number in it");
    return std::string(formats::trimmed(command));
  }

  reading& into_;
  std::map<std::pair<std::string_view, std::string>, std::size_t> claimed_;
};

}  // namespace

void read_xml(std::string text, reading& into) { xml_reader(std::move(text), into).read(); }

}  // namespace faust::hostfiles
