#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <faust/advert.hpp>
#include <set>

#include "advert/tree.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/surroundings.hpp"

namespace faust {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_path = 1024;
constexpr std::size_t largest_entry = std::size_t{1} << 20U;

bool is_text(std::string_view text) {
  return formats::is_utf8(text) && text.find('\0') == std::string_view::npos;
}

std::string checked_path(const std::string& path) {
  std::string normal;
  for (const auto name : formats::split(path, '/')) {
    if (name == "." || name == "..")
      throw invalid_input(formats::in_quotes(path) + " has . or .. in it; write the path in full");
    if (!name.empty()) normal.append("/").append(name);
  }
  if (!path.starts_with('/') || formats::printable(path) != path || normal.size() > longest_path) {
    throw invalid_input(
        fmt::format("{} is not an advert path; it must start with / and be up to {} bytes of plain "
                    "text, like /apps/demo/progress",
                    formats::in_quotes(path), longest_path));
  }
  return normal.empty() ? "/" : normal;
}

std::int64_t checked_set(store::client& store, const std::string& path,
                         const advert::attributes& content, const advert::options& how,
                         std::optional<std::int64_t> if_version) {
  const auto normal = checked_path(path);
  if (normal == "/")
    throw invalid_input("the root holds no attributes; name an entry, like /apps/demo/progress");
  std::size_t size = 0;
  for (const auto& [name, value] : content) {
    if (name.empty() || !is_text(name) || !is_text(value)) {
      throw invalid_input(
          fmt::format("{}: the attribute {} needs a name, and must be UTF-8 text with no NUL",
                      normal, formats::in_quotes(name)));
    }
    size += name.size() + value.size();
  }
  if (size > largest_entry)
    throw invalid_input(
        normal +
        ": the attributes take more than the limit of 1 MiB; put a file's name there instead");
  if (how.lifetime && !(*how.lifetime > 0s && *how.lifetime < std::chrono::years(100))) {
    throw invalid_input(normal + ": a lifetime must be above 0, and below 100 years");
  }
  return store::set_advert(store, normal, content, how, if_version);
}

bool matches(const std::vector<std::string_view>& patterns, const std::string& path) {
  const auto names = formats::split(path, '/');
  // reached[n]: the patterns so far can match exactly the first n names.
  std::vector<bool> reached(names.size() + 1, false);
  reached[0] = true;
  for (const auto pattern : patterns) {
    std::vector<bool> next(reached.size(), false);
    for (std::size_t n = 0; n < reached.size(); ++n) {
      next[n] = pattern == "**" ? reached[n] || (n > 0 && next[n - 1])
                                : n > 0 && reached[n - 1] &&
                                      ::fnmatch(std::string(pattern).c_str(),
                                                std::string(names[n - 1]).c_str(), 0) == 0;
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace

advert::advert()
    : store_(job::is_in_task()
                 ? job::shared_store()
                 : std::make_shared<store::client>(store::location::from_environment())) {}

std::optional<advert::entry> advert::get(const std::string& path) const {
  return store::read_advert(*store_, checked_path(path));
}

std::int64_t advert::set(const std::string& path, const attributes& content, const options& how) {
  return checked_set(*store_, path, content, how, std::nullopt);
}

std::optional<std::int64_t> advert::compare_and_set(const std::string& path, std::int64_t version,
                                                    const attributes& content, const options& how) {
  const auto new_version = checked_set(*store_, path, content, how, version);
  return new_version == 0 ? std::nullopt : std::optional(new_version);
}

bool advert::remove(const std::string& path) {
  return store::remove_adverts(*store_, checked_path(path), false) > 0;
}

std::int64_t advert::remove_all(const std::string& path) {
  return store::remove_adverts(*store_, checked_path(path), true);
}

std::vector<std::string> advert::list(const std::string& path) const {
  const auto folder = checked_path(path);
  std::set<std::string> children;
  for (const auto& below : store::read_adverts(*store_, folder)) {
    if (below.path != folder)
      children.insert(below.path.substr(0, below.path.find('/', folder.size() + 1)));
  }
  return {children.begin(), children.end()};
}

std::vector<advert::entry> advert::find(const std::string& pattern, const attributes& where) const {
  const auto normal = checked_path(pattern);
  const auto wild = normal.find_first_of("*?[\\");
  const auto fixed = wild == std::string::npos
                         ? normal
                         : normal.substr(0, std::max<std::size_t>(normal.rfind('/', wild), 1));
  const auto patterns = formats::split(normal, '/');
  auto entries = store::read_adverts(*store_, fixed);
  std::erase_if(entries, [&](const entry& candidate) {
    return !matches(patterns, candidate.path) ||
           std::any_of(where.begin(), where.end(), [&](const auto& wanted) {
             const auto found = candidate.attributes.find(wanted.first);
             return found == candidate.attributes.end() ||
                    ::fnmatch(wanted.second.c_str(), found->second.c_str(), 0) != 0;
           });
  });
  return entries;
}

advert::watcher advert::watch(const std::string& path) const {
  return {store_, checked_path(path)};
}

advert::watcher::watcher(std::shared_ptr<store::client> store, std::string path)
    : store_(std::move(store)), path_(std::move(path)) {
  store::read_advert_changes(*store_, path_, cursor_, store::clock::time_point::max());
}

std::vector<advert::entry> advert::watcher::next(
    std::optional<std::chrono::duration<double>> timeout) {
  std::vector<entry> changes;
  store_->wait_until(store::deadline_after(timeout),
                     [&](store::clock::time_point answer_by, store::listener::mark) {
                       changes = store::read_advert_changes(*store_, path_, cursor_, answer_by);
                       return !changes.empty();
                     });
  return changes;
}

}  // namespace faust
