// A host on each line: its address, then any `key=value` settings.
#include <fmt/core.h>

#include <faust/error.hpp>
#include <set>

#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/address.hpp"
#include "hostfiles/host_file.hpp"
#include "hostfiles/reading.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;

std::string_view without_comment(std::string_view line) {
  char quote = 0;
  for (std::size_t n = 0; n < line.size(); ++n) {
    const char c = line[n];
    if (c == '\\' && quote != '\'') {
      ++n;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#' && (n == 0 || line[n - 1] == ' ' || line[n - 1] == '\t')) {
      return line.substr(0, n);
    }
  }
  return line;
}

// Open MPI takes `slots = 4` too.
std::vector<std::string> settings_in(std::string_view text) {
  std::vector<std::string> settings;
  for (auto& word : formats::split_words(text)) {
    const bool continues =
        !settings.empty() && (word.starts_with('=') || (settings.back().ends_with('=') &&
                                                        word.find('=') == std::string::npos));
    (continues ? settings.back() : settings.emplace_back()) += word;
  }
  return settings;
}

class list_reader {
 public:
  explicit list_reader(reading& into) : into_(into) {}

  void read(std::string_view line) {
    const auto word = line.substr(0, line.find_first_of(" \t"));
    const auto where = parse_address(word);
    host_draft draft;
    draft.settings.url = where;
    read_settings(line.substr(word.size()), draft);
    if (draft.settings.name.empty()) draft.settings.name = name_for(where);
    // In MPICH's lists, the number after a colon counts processes.
    if (where.port && *where.port <= 128 && *where.port != 22 && *where.port != 80 &&
        word.find("://") == std::string_view::npos) {
      into_.note(
          fmt::format("{0} is taken as a port; for that many cores, write slots={0}", *where.port));
    }
    into_.add(std::move(draft));
  }

 private:
  void read_settings(std::string_view text, host_draft& draft) {
    std::set<std::string> seen;
    for (const auto& setting : settings_in(text)) {
      const auto equals = setting.find('=');
      if (equals == std::string::npos) {
        throw invalid_input(
            "what follows the address is not key=value; write one host on each line, like "
            "me@node1 cores=8");
      }
      auto key = plain_key(setting.substr(0, equals));
      if (key == "slot") refuse_unknown("attribute", key, {"slots"});
      if (key == "slots") key = "cores";
      if (key == "url") throw invalid_input("the first word is the url; take out \"url=\"");
      if (!seen.insert(key).second)
        throw invalid_input("the attribute " + in_quotes(key) + " is given twice; keep one");
      if (key == "max_slots") {
        into_.note("max_slots is ignored; a host runs no more than its cores");
      } else {
        set(draft, key, setting.substr(equals + 1));
      }
    }
  }

  // The first keeps the machine's name, so that adding a line renames nothing.
  std::string name_for(const address& where) {
    const auto machine = name_of_machine(where);
    if (const auto [first, is_new] = lines_.emplace(to_url(where), into_.line()); !is_new) {
      throw invalid_input(
          fmt::format("{} is on line {} already; list it once, with slots=N for its cores, or give "
                      "each a name=",
                      in_quotes(machine), first->second));
    }
    std::string name = machine;
    if (!into_.has_host(name)) return name;
    if (!where.user.empty()) name += "-" + where.user;
    if (where.port) name += fmt::format("-{}", *where.port);
    if (is_name(name) && !into_.has_host(name)) return name;
    const auto stem = machine.substr(0, longest_name - 8);
    for (auto& count = counts_[stem];;) {
      name = fmt::format("{}-{}", stem, ++count + 1);
      if (!into_.has_host(name)) return name;
    }
  }

  reading& into_;
  std::map<std::string, std::size_t> lines_;
  std::map<std::string, int> counts_;
};

}  // namespace

void read_list(std::string_view text, reading& into) {
  list_reader reader(into);
  bool is_empty = true;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto line = formats::trimmed(without_comment(take_line(text)));
    if (line.empty()) continue;
    is_empty = false;
    into.move_to(number);
    check_blanks(line);
    reader.read(line);
  }
  if (is_empty)
    throw invalid_input("the file names no hosts; write one on each line, like me@node1");
}

}  // namespace faust::hostfiles
