#include "framework/modules/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <faust/error.hpp>
#include <faust/hosting.hpp>
#include <filesystem>
#include <utility>

#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/formats/units.hpp"
#include "framework/formats/xml.hpp"

namespace faust::modules {
namespace {

using formats::in_quotes;

constexpr std::size_t largest_file = std::size_t{16} << 20U;
// Each module is told of all others, and of its own rights, in one environment variable.
constexpr std::size_t most_modules = 500;
constexpr std::size_t most_rights = 1000;
constexpr std::size_t longest_name = 64;

const std::map<std::string_view, const char*> job_attributes{
    {"program", attribute::executable}, {"cores", attribute::cores},
    {"memory", attribute::memory},      {"gpus", attribute::gpus},
    {"on", attribute::hosts},           {"requirements", attribute::requirements},
    {"setup", attribute::setup},        {"output", attribute::output},
    {"error", attribute::error_output}};
const std::map<std::string_view, const char*> list_elements{
    {"argument", attribute::arguments},
    {"env", attribute::environment},
    {"in", attribute::input_files},
    {"out", attribute::output_files},
    {"resource", attribute::named_resources}};

std::string checked_name(std::string_view written) {
  const auto name = formats::trimmed(written);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || name.size() > longest_name || !std::ranges::all_of(name, is_plain)) {
    throw invalid_input(
        fmt::format(R"({} will not do as a name; use up to {} of a-z, A-Z, 0-9, "_", "-" and ".")",
                    in_quotes(name), longest_name));
  }
  return std::string(name);
}

formats::xml_walker::names with_keys_of(const auto& map, formats::xml_walker::names others) {
  for (const auto& entry : map) others.push_back(entry.first);
  return others;
}

class reader : formats::xml_walker {
 public:
  reader(std::string text, std::size_t& line, const attribute_check& check)
      : xml_walker(std::move(text), [&line](std::size_t at) { line = at; }),
        line_(line),
        check_(check) {}

  simulation read() && {
    each_child(document(), {"simulation"}, [&](const std::string&, pugi::xml_node root) {
      if (!read_.jobs.empty())
        throw invalid_input(
            "this is a second outermost element; put all modules in one <simulation>");
      read_root(root);
    });
    if (read_.jobs.empty())
      throw invalid_input("there is no <simulation>; add one, with a <module> in it");
    for (const auto& [name, use] : boundaries_) {
      if (use.is_read && !use.is_written)
        read_.notes.push_back(
            fmt::format("note: the boundary {} of line {} is read, but no module writes it",
                        in_quotes(name), use.line));
    }
    return std::move(read_);
  }

 private:
  struct boundary_use {
    std::size_t line = 0;
    bool is_read = false;
    bool is_written = false;
  };

  void each_of(pugi::xml_node element, const names& known,
               const std::function<void(const std::string&, std::string_view)>& visit) const {
    each_attribute(element, [&](const std::string& key, const char* value) {
      if (std::ranges::count(known, key) == 0) formats::refuse_unknown("attribute", key, known);
      try {
        visit(key, formats::trimmed(value));
      } catch (const invalid_input& problem) {
        throw invalid_input(key + ": " + problem.what());
      }
    });
  }

  [[nodiscard]] std::string name_in(pugi::xml_node element, std::string_view key) const {
    std::string name;
    each_of(element, {key},
            [&](const std::string&, std::string_view value) { name = checked_name(value); });
    if (name.empty()) refuse_missing(element, key);
    expect_no_children(element);
    return name;
  }

  void read_root(pugi::xml_node root) {
    each_of(root, {"name"}, [&](const std::string&, std::string_view value) {
      check_(attribute::name, {read_.name = value});
    });
    const names parts{"boundary", "module", "space"};
    // A boundary may stand after the modules that use it.
    each_child(root, parts, [&](const std::string& tag, pugi::xml_node child) {
      if (tag == "boundary") read_boundary(child);
      if (tag == "space") read_space(child);
    });
    each_child(root, parts, [&](const std::string& tag, pugi::xml_node child) {
      if (tag == "module") read_module(child);
    });
    move_to(root);
    if (read_.jobs.empty()) throw invalid_input("the simulation has no <module>; add one");
  }

  void read_boundary(pugi::xml_node element) {
    const auto [first, is_new] = boundaries_.emplace(name_in(element, "name"), boundary_use{});
    if (!is_new)
      throw invalid_input(fmt::format("there is a boundary {} on line {} already; keep one",
                                      in_quotes(first->first), first->second.line));
    first->second.line = line_;
  }

  void read_space(pugi::xml_node element) {
    if (std::exchange(has_space_, true))
      throw invalid_input("there is a <space> already; keep one");
    std::string kind;
    hosting how;
    bool has_shard_settings = false;
    each_of(
        element, {"kind", "shards", "replicas", "memory"},
        [&](const std::string& key, std::string_view value) {
          has_shard_settings = has_shard_settings || key != "kind";
          if (key == "shards")
            how.shards = static_cast<int>(formats::parse_integer(value, 1, hosting::most_shards));
          if (key == "replicas")
            how.replicas =
                static_cast<int>(formats::parse_integer(value, 1, hosting::most_replicas));
          if (key == "memory")
            how.memory = std::max<std::int64_t>(
                formats::parse_size(value, formats::bare_number::refused), 1);
          if (key == "kind" && (kind = formats::lower_case(value)) != "durable" && kind != "hosted")
            formats::refuse_unknown("kind", value, {"durable", "hosted"});
        });
    if (kind != "hosted" && has_shard_settings)
      throw invalid_input(
          R"(only a hosted space has shards, replicas and memory; write kind="hosted")");
    expect_no_children(element);
    if (kind != "hosted") return;
    read_.whole.shards = how.shards;
    read_.whole.replicas = how.replicas;
    read_.whole.memory = how.memory;
  }

  void read_right(pugi::xml_node element, bool writes, module& one) {
    const auto name = name_in(element, "boundary");
    const auto known = boundaries_.find(name);
    if (known == boundaries_.end()) {
      const auto hint = formats::spelling_hint(name, with_keys_of(boundaries_, {}));
      throw invalid_input(
          "there is no boundary " + in_quotes(name) +
          (hint.empty() ? fmt::format(R"(; declare it with <boundary name="{}"/>)", name) : hint));
    }
    (writes ? known->second.is_written : known->second.is_read) = true;
    (writes ? one.writes : one.reads).push_back(name);
    if (one.reads.size() + one.writes.size() > most_rights)
      throw invalid_input(fmt::format(
          "a module may have {} rights; let one boundary have many keys instead", most_rights));
  }

  void read_list_item(pugi::xml_node element, const char* attribute, attributes& job) const {
    each_of(element, {}, [](const std::string&, std::string_view) {});
    const auto text = text_in(element);
    if (!text)
      throw invalid_input(
          fmt::format(R"(<{}> holds only text; write "<" in it as &lt;)", element.name()));
    check_(attribute, {job[attribute].emplace_back(formats::trimmed(*text))});
  }

  void read_module(pugi::xml_node element) {
    if (read_.jobs.size() == most_modules)
      throw invalid_input(fmt::format(
          "a simulation may have {} modules; use copies for those that are alike", most_modules));
    module one;
    attributes job;
    each_of(element, with_keys_of(job_attributes, {"name", "copies"}),
            [&](const std::string& key, std::string_view value) {
              if (key == "name") {
                one.name = checked_name(value);
              } else if (key == "copies") {
                one.copies =
                    static_cast<int>(formats::parse_integer(value, 1, INT32_MAX / most_modules));
              } else {
                if (key == "memory") formats::parse_size(value, formats::bare_number::refused);
                check_(job_attributes.at(key), job[job_attributes.at(key)] = {std::string(value)});
              }
            });
    if (one.name.empty()) refuse_missing(element, "name");
    if (!job.contains(attribute::executable) || job[attribute::executable][0].empty())
      refuse_missing(element, "program");
    if (std::ranges::count(read_.whole.modules, one.name, &module::name) > 0)
      throw invalid_input("there is a module " + in_quotes(one.name) +
                          " already; give this one another name");
    each_child(element, with_keys_of(list_elements, {"reads", "writes"}),
               [&](const std::string& tag, pugi::xml_node child) {
                 list_elements.contains(tag) ? read_list_item(child, list_elements.at(tag), job)
                                             : read_right(child, tag == "writes", one);
               });
    read_.whole.modules.push_back(std::move(one));
    read_.jobs.push_back(std::move(job));
  }

  const std::size_t& line_;
  const attribute_check& check_;
  simulation read_;
  std::map<std::string, boundary_use> boundaries_;
  bool has_space_ = false;
};

}  // namespace

simulation parse_simulation(std::string text, const std::string& file,
                            const attribute_check& check) {
  std::size_t line = 1;
  try {
    return reader(std::move(text), line, check).read();
  } catch (const invalid_input& problem) {
    throw invalid_input(fmt::format("{}:{}: {}", formats::printable(file), line, problem.what()));
  }
}

simulation read_simulation(const std::string& path, const attribute_check& check) {
  std::error_code not_regular;
  if (const auto size = std::filesystem::file_size(path, not_regular);
      !not_regular && size > largest_file) {
    throw invalid_input(
        fmt::format("{}: the file is larger than the limit of {} MiB; pass data with <in>",
                    formats::printable(path), largest_file >> 20U));
  }
  return parse_simulation(formats::read_text_file(path), path, check);
}

}  // namespace faust::modules
