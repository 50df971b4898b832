// The original FAUST's format: each line is `S|V  index  key  value`, a scalar or one element of
// a vector.
#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/address.hpp"
#include "hostfiles/reading.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;

const std::vector<std::string_view>& keys() {
  static const auto all = formats::split(
      "identifier faust_agent_submit_url faust_agent_binary_path saga_root_path dir_id dir_path "
      "dir_update_interval dir_dev_space_total_cmd dir_dev_space_used_cmd dir_quota_total_cmd "
      "dir_quota_used_cmd queue_id queue_name queue_update_interval queue_nodes_total_cmd "
      "queue_nodes_busy_cmd queue_nodes_down_cmd queue_nodes_queued_cmd",
      ' ');
  return all;
}

struct entry {
  std::string_view index;
  std::string_view key;
  std::string_view value;
};

// Editors turn tabs into blanks, and only the value can have blanks of its own.
std::string_view take_field(std::string_view& line) {
  const auto field = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t", field.size())));
  return field;
}

std::optional<entry> entry_in(std::string_view line) {
  const auto kind = take_field(line);
  const auto index = take_field(line);
  const auto key = take_field(line);
  if (kind.size() != 1 || kind.find_first_of("SVsv") != 0 || !formats::is_digits(index) ||
      key.empty())
    return std::nullopt;
  return entry{index, key, line};
}

template <class Part>
struct element {
  Part part;
  std::size_t line = 0;  // of its first entry
};

class original_reader {
 public:
  explicit original_reader(reading& into) : into_(into) {}

  void read(const entry& given) {
    const auto key = plain_key(given.key);
    if (std::ranges::count(keys(), key) == 0) refuse_unknown("key", given.key, keys());
    if (given.value.empty()) return;
    const bool is_vector = key.starts_with("dir_") || key.starts_with("queue_");
    const auto index = is_vector ? formats::parse_integer(given.index, 0, 9999) : 0;
    if (const auto [first, is_new] = lines_.emplace(std::pair(key, index), into_.line()); !is_new) {
      throw invalid_input(
          fmt::format("{} is given on line {} already; {}", key, first->second,
                      is_vector ? "give this one another index" : "write a file for each host"));
    }
    if (key.starts_with("dir_")) {
      read_element(directories_[index], key.substr(key.starts_with("dir_dev_") ? 8 : 4),
                   given.value);
    } else if (key.starts_with("queue_")) {
      read_element(queues_[index], key.substr(6), given.value);
    } else if (key == "identifier") {
      set(draft_, "name", given.value);
      host_line_ = into_.line();
    } else if (key == "faust_agent_submit_url") {
      set(draft_, "url", given.value);
    } else {
      into_.note(key + " is ignored, since FAUST brings its own agent and needs no SAGA");
    }
  }

  void finish() {
    host& whom = draft_.settings;
    std::map<std::string, std::size_t> directory_lines;
    for (auto& [index, folder] : directories_) {
      into_.move_to(folder.line);
      if (folder.part.path.empty() || folder.part.name.empty()) {
        throw invalid_input(fmt::format("directory {0} has no {1}; add a line \"V {0} {1} ...\"",
                                        index, folder.part.path.empty() ? "dir_path" : "dir_id"));
      }
      claim(directory_lines, "dir_id", index, folder.part.name);
      whom.directories.push_back(std::move(folder.part));
    }
    std::map<std::string, std::size_t> queue_lines;
    for (auto& [index, line] : queues_) {
      into_.move_to(line.line);
      if (line.part.name.empty() && !line.part.partition.empty())
        set(line.part, "name", line.part.partition);
      if (!line.part.name.empty()) {
        claim(queue_lines, "queue_id", index, line.part.name);
        whom.queues.push_back(std::move(line.part));
      } else if (!line.part.commands.empty()) {
        into_.note(fmt::format("queue {} is ignored, since it has no queue_id", index));
      }
    }
    into_.move_to(host_line_);
    if (whom.name.empty() && whom.url) whom.name = name_of_machine(*whom.url);
    if (whom.name.empty())
      throw invalid_input("the host has no name; add a line \"S 0 identifier NAME\"");
    into_.add(std::move(draft_));
  }

 private:
  template <class Part>
  void read_element(element<Part>& into, const std::string& key, std::string_view value) {
    if (into.line == 0) into.line = into_.line();
    if (key.ends_with("_cmd")) {
      check_text(value);
      into.part.commands[key.substr(0, key.size() - 4)] = value;
    } else if (key == "update_interval") {
      set(into.part, "interval",
          fmt::format("{}s", formats::parse_duration(value, formats::bare_number::accepted)));
    } else {
      set(into.part, key == "id" ? "name" : key == "name" ? "partition" : key, value);
    }
  }

  void claim(std::map<std::string, std::size_t>& claimed, const std::string& key,
             std::int64_t index, const std::string& name) {
    if (const auto named = lines_.find({key, index}); named != lines_.end())
      into_.move_to(named->second);
    if (const auto [first, is_new] = claimed.emplace(name, into_.line()); !is_new) {
      throw invalid_input(fmt::format("the {} {} is on line {} already; give this one another", key,
                                      in_quotes(name), first->second));
    }
  }

  reading& into_;
  host_draft draft_;
  std::size_t host_line_ = 1;
  std::map<std::int64_t, element<directory>> directories_;
  std::map<std::int64_t, element<queue>> queues_;
  std::map<std::pair<std::string, std::int64_t>, std::size_t> lines_;
};

}  // namespace

bool is_original_entry(std::string_view line) { return entry_in(line).has_value(); }

void read_original(std::string_view text, reading& into) {
  constexpr std::size_t most_noted = 20;
  original_reader reader(into);
  for (std::size_t number = 1, skipped = 0; !text.empty(); ++number) {
    into.move_to(number);
    const auto line = formats::trimmed(take_line(text));
    if (line.empty() || line.starts_with('#')) continue;
    const auto given = entry_in(line);
    check_blanks(given ? given->key : line);
    if (given) {
      reader.read(*given);
    } else if (++skipped <= most_noted) {
      into.note(fmt::format("this line is skipped, since it is not \"S|V index key value\"{}",
                            skipped == most_noted ? ", as are any more like it" : ""));
    }
  }
  reader.finish();
}

}  // namespace faust::hostfiles
