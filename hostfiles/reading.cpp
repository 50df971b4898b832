#include "hostfiles/reading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <faust/error.hpp>
#include <filesystem>
#include <set>

#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"
#include "hostfiles/ready_made.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;

void make_absolute(std::string& path, const std::filesystem::path& file) {
  if (path.empty() || path.starts_with('/')) return;
  if (path.starts_with("~/")) {
    const char* home = std::getenv("HOME");
    if (home == nullptr || *home != '/')
      throw invalid_input("HOME is not set, so " + in_quotes(path) + " needs its whole path");
    path = std::filesystem::path(home + path.substr(1)).lexically_normal();
    return;
  }
  std::error_code problem;
  const auto whole = std::filesystem::absolute(file.parent_path() / path, problem);
  if (problem)
    throw invalid_input("the working folder is gone, so " + in_quotes(path) +
                        " needs its whole path");
  path = whole.lexically_normal();
}

void check_limit(std::size_t count, std::size_t most, std::string_view what) {
  if (count > most)
    throw invalid_input(
        fmt::format("there are more than the limit of {} {}; split the file", most, what));
}

}  // namespace

std::string reading::place() const {
  return fmt::format("{}:{}", formats::printable(file_), line_);
}

void reading::note(std::string_view what) {
  content_.notes.push_back(fmt::format("{}: {}", place(), what));
}

void set_attribute(host& whom, std::string_view key, std::string_view value) {
  host_draft draft{whom, ""};
  set(draft, plain_key(key), value);
  make_absolute(draft.settings.identity, "");
  make_absolute(draft.settings.known_hosts, "");
  if (!draft.like.empty()) inherit(draft.settings, draft.like);
  whom = std::move(draft.settings);
}

void reading::add(host_draft draft) {
  host& added = draft.settings;
  check_limit(content_.hosts.size() + 1, most_hosts, "hosts");
  if (const auto [first, is_new] = host_lines_.emplace(added.name, line_); !is_new) {
    throw invalid_input(
        fmt::format("there is a host {} on line {} already; give this one another name",
                    in_quotes(added.name), first->second));
  }
  make_absolute(added.identity, file_);
  make_absolute(added.known_hosts, file_);
  if (!draft.like.empty()) {
    if (!ready_made_.contains(draft.like))
      ready_made_.emplace(draft.like, ready_made_host(draft.like, within_));
    fill_in(added, ready_made_.at(draft.like));
  }
  for (const auto& folder : added.directories) {
    if (folder.path.empty())
      throw invalid_input("the directory " + in_quotes(folder.name) +
                          " has no path; add one, like path=\"/scratch/me\"");
  }
  parts_ += added.directories.size() + added.queues.size() + added.attributes.size() +
            added.resources.size();
  check_limit(parts_, most_parts, "directories, queues, attributes and resources");
  content_.places[added.name] = place();
  content_.hosts.push_back(std::move(added));
}

void reading::add(link joint) {
  check_limit(content_.links.size() + 1, most_links, "links");
  if (joint.from.empty() || joint.to.empty())
    throw invalid_input("a link needs both \"from\" and \"to\"; name a host or a site in each");
  if (const auto [first, is_new] = link_lines_.emplace(std::minmax(joint.from, joint.to), line_);
      !is_new) {
    throw invalid_input(
        fmt::format("{} and {} are linked on line {} already; a link holds both ways, so keep one",
                    in_quotes(joint.from), in_quotes(joint.to), first->second));
  }
  content_.links.push_back(std::move(joint));
}

void reading::note_loose_links() {
  std::set<std::string_view> known;
  for (const auto& each : content_.hosts) known.insert({each.name, each.site});
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  std::size_t comparisons = 0;  // bounded, or hints would cost hosts times links
  for (const auto& joint : content_.links) {
    move_to(link_lines_.at(std::minmax(joint.from, joint.to)));
    for (const auto& end : std::set{joint.from, joint.to}) {
      if (known.contains(end)) continue;
      comparisons += candidates.size();
      const auto hint = comparisons < 20'000 ? formats::spelling_hint(end, candidates) : "";
      note(fmt::format("no host or site in this file is called {}{}", in_quotes(end),
                       hint.empty() ? "; the link holds once there is one" : hint));
    }
  }
}

host_file reading::finish() && {
  note_loose_links();
  return std::move(content_);
}

}  // namespace faust::hostfiles
