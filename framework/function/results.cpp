#include "framework/function/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/remote_error.hpp>

#include "advert/copies.hpp"
#include "advert/digest.hpp"
#include "framework/formats/text.hpp"
#include "framework/function/exceptions.hpp"
#include "framework/job/causes.hpp"
#include "framework/job/running_task.hpp"

namespace faust::function {
namespace {

constexpr std::int64_t bytes_per_page = std::int64_t{8} << 20U;
constexpr std::int64_t bytes_ahead = std::int64_t{64} << 10U;

[[noreturn]] void throw_absent(store::job_id job) {
  throw task_failed(fmt::format("a result of job {} is not there; it may be running again", job));
}

}  // namespace

void resolver::spend(std::int64_t bytes) {
  if ((bytes_left_ -= bytes) < 0) throw too_large{};
}

std::string resolver::content_of(const store::file_entry& file) {
  spend(file.size);
  if (auto* const task = job::running_task::current()) return task->read_file(file);
  std::string content;
  content.reserve(static_cast<std::size_t>(file.size));
  while (std::ssize(content) < file.size) {
    const auto piece = store::read_piece(store_, file.digest, std::ssize(content));
    if (piece.empty()) break;
    content += piece;
  }
  if (store::digest_of(content) != file.digest)
    throw error(
        "a large value is missing from the store, or damaged there; call its function again");
  return content;
}

std::string resolver::value_of(std::string_view cell) {
  spend(std::ssize(cell));
  if (is_plain(cell)) return std::string(cell);
  const auto meaning = meaning_of(cell);
  if (const auto* file = std::get_if<store::file_entry>(&meaning)) return content_of(*file);
  if (const auto* source = std::get_if<reference>(&meaning)) return value_of(*source);
  array_builder all;
  for (const auto element : std::get<std::vector<std::string_view>>(meaning))
    all.add(value_of(element));
  return std::move(all).finish();
}

std::string resolver::value_of(const reference& source) {
  if (source.at == store::edge::whole_job) return whole(source.job);
  const std::pair key(source.job, source.at);
  if (!cells_.contains(key)) {
    store::read_values(store_, {source.job, source.at, INT64_MAX}, bytes_ahead,
                       [&](store::position at, std::string_view cell) {
                         cells_.try_emplace({source.job, at}, cell);
                       });
  }
  if (!cells_.contains(key)) throw_absent(source.job);
  return value_of(cells_[key]);
}

std::string resolver::whole(store::job_id job) {
  array_builder all;
  std::vector<std::string> cells;
  for (store::position next = 0;; cells.clear()) {
    const auto page = store::read_values(store_, {job, next, INT64_MAX},
                                         std::clamp<std::int64_t>(bytes_left_, 1, bytes_per_page),
                                         [&](store::position at, std::string_view cell) {
                                           if (at > next) throw_absent(job);
                                           if (at == next) cells.emplace_back(cell), ++next;
                                         });
    if (cells.empty()) throw_absent(job);
    const bool is_loop = page.shape == store::form::loop;
    if (page.size == 1 && !is_loop && page.shape != store::form::map) return value_of(cells[0]);
    for (auto& cell : cells) {
      is_plain(cell) ? spend(std::ssize(cell)) : void(cell = value_of(cell));
      is_loop ? all.add_elements_of(cell) : all.add(cell);
    }
    if (next == page.size) return std::move(all).finish();
  }
}

void throw_failure_of(store::client& store, const store::task_range& tasks) {
  using store::cause;
  const auto found = store::read_culprit(store, tasks);
  if (!found) return;
  if (found->why == cause::exception) raise_saved(resolver(store).value_of(found->exception));
  const auto task = fmt::format("task {} ({})", found->task, formats::printable(found->function));
  const auto reason = job::cause_text(found->why, found->exit_code, found->message, std::nullopt);
  if (found->host.empty()) throw task_canceled(fmt::format("{} did not end: {}", task, reason));
  const auto last_words = job::last_line_of(found->stderr_end);
  throw task_failed(fmt::format("{} failed on {}: {}{}", task, found->host, reason,
                                last_words.empty() ? "" : "; its last words: " + last_words));
}

}  // namespace faust::function
