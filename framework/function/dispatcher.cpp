#include "framework/function/dispatcher.hpp"

#include <algorithm>
#include <filesystem>

#include "advert/bytes.hpp"
#include "advert/reader.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/running_task.hpp"

namespace faust::function {
namespace {

using detail::call_form;
using detail::call_request;

// With so much waiting, a call waits for the store.
constexpr std::size_t most_waiting_bytes = std::size_t{128} << 20U;
constexpr std::size_t cost_of_a_call = 256;
constexpr std::size_t cost_of_a_job = 16384;
constexpr int most_drafts_searched = 16;

stored_call& stored(const std::shared_ptr<detail::call_state>& state) {
  return static_cast<stored_call&>(*state);
}

std::vector<stored_call*> sources_of(const std::vector<detail::argument>& arguments,
                                     const std::shared_ptr<detail::call_state>& after) {
  std::vector<stored_call*> sources;
  for (const auto& one : arguments) {
    if (one.source) sources.push_back(&stored(one.source));
  }
  if (after) sources.push_back(&stored(after));
  return sources;
}

// Each argument is a file of its own, so one that many calls have is sent once.
std::string cell_of(std::vector<detail::argument>& arguments, store::new_job& job) {
  std::size_t total = 0;
  for (const auto& one : arguments) total += one.value.size();
  const auto largest = total <= largest_cell ? total : largest_cell / arguments.size();
  std::vector<std::string> cells;
  cells.reserve(arguments.size());
  for (auto& one : arguments) {
    cells.push_back(one.source ? cell_for(stored(one.source).source())
                               : cell_in(job, std::move(one.value), largest));
  }
  return cell_for(cells);
}

std::size_t cost_of(const call_request& request) {
  auto bytes = cost_of_a_call + request.items.size();
  for (const auto& one : request.arguments) bytes += one.value.size();
  return bytes;
}

void add_items(const call_request& request, store::new_job& job) {
  const std::string_view items = request.items;
  for (std::size_t start = 0; const auto end : request.item_ends) {
    const auto item = items.substr(start, end - start);
    item.size() <= largest_cell ? add_task(job, item)
                                : add_task(job, cell_in(job, std::string(item), largest_cell));
    start = end;
  }
}

}  // namespace

std::shared_ptr<stored_call> dispatcher::found(std::shared_ptr<const store::job_record> row,
                                               store::position at, std::int64_t fingerprint) {
  auto group = std::make_shared<call_group>();
  group->owner = shared_from_this();
  group->row = std::move(row);
  group->is_settled = true;
  return std::make_shared<stored_call>(std::move(group), at, fingerprint);
}

std::shared_ptr<stored_call> dispatcher::find(const std::string& selector) {
  send_all();
  const bool is_id =
      formats::is_digits(selector.substr(0, 1)) || job::running_task::current() != nullptr;
  const auto tasks =
      job::by_job(job::select(session_->store(),
                              is_id ? std::nullopt : std::optional(session_->application()),
                              {selector}))
          .back();
  const auto& [row, range] = tasks[0];
  if (!row->function) {
    throw invalid_input("job " + std::to_string(row->leader) +
                        " runs a process, so it has no value; use get_job()");
  }
  const bool names_a_task =
      selector.find('.') != std::string::npos && selector != row->name && selector != row->key;
  if (tasks.size() > 1 || (names_a_task && range.hi - range.lo > 1))
    throw invalid_input(formats::in_quotes(selector) + " is several tasks; name one, or their job");
  const auto at = names_a_task ? range.lo : store::edge::whole_job;
  return found(row, at, callees::fingerprint_of({row->id, at}));
}

std::shared_ptr<stored_call> dispatcher::add_to_like(call_request& request, const settings& chosen,
                                                     const std::string& folder,
                                                     std::int64_t fingerprint) {
  auto like = drafts_.rbegin();
  for (int n = 0; like != drafts_.rend(); ++like) {
    if (like->function == request.function && like->folder == folder &&
        (like->chosen.get() == &chosen || *like->chosen == chosen))
      break;
    if (++n == most_drafts_searched) return nullptr;
  }
  if (like == drafts_.rend()) return nullptr;
  auto& job = *like->group->creation->rows[0];
  auto& members = like->group->members;
  if (members.size() == 1) add_task(job, std::exchange(job.function->arguments, {}));
  add_task(job, cell_of(request.arguments, job));
  job.is_array = true;
  auto call = std::make_shared<stored_call>(like->group, job.positions[0].hi++, fingerprint);
  members.push_back(call);
  if (fingerprint != 0) job.fingerprints.push_back(fingerprint);
  return call;
}

dispatcher::draft dispatcher::begin(const call_request& request,
                                    const std::shared_ptr<const settings>& chosen) {
  std::vector<store::new_job> rows;
  add_items(request, rows.emplace_back(draft_call(request, *chosen)));
  auto group = std::make_shared<call_group>();
  group->owner = shared_from_this();
  group->creation =
      session_->prepare(std::move(rows), {chosen->attributes}, {}, store::edge_kind::done);
  group->row = group->creation->rows[0];
  for (const auto* source : sources_of(request.arguments, request.after)) {
    if (source->group().owner.get() != this) source->group().commit();
    if (!source->group().is_settled)
      group->level = std::max(group->level, source->group().level + 1);
  }
  return {std::move(group), chosen, request.function, {}, {}, request.after};
}

std::shared_ptr<stored_call> dispatcher::start(call_request request,
                                               const std::shared_ptr<const settings>& chosen) {
  std::unique_lock lock(mutex_);
  const auto fingerprint = callees_.fingerprint_of(request, *chosen);
  const bool is_whole = request.form != call_form::call;
  if (const auto earlier = callees_.find(session_->store(), fingerprint)) {
    auto row = std::make_shared<store::job_record>();
    row->id = row->leader = earlier->job;
    row->positions = {{0, earlier->size}};
    return found(std::move(row), is_whole ? store::edge::whole_job : earlier->at, fingerprint);
  }
  if ((waiting_bytes_ += cost_of(request)) > most_waiting_bytes) {
    lock.unlock();
    send_all();
    lock.lock();
  }
  const bool stands_alone = !is_whole && sources_of(request.arguments, request.after).empty();
  std::error_code left_to_draft;
  std::string folder = stands_alone ? std::filesystem::current_path(left_to_draft).native() : "";
  if (auto call = folder.empty() ? nullptr : add_to_like(request, *chosen, folder, fingerprint))
    return call;

  lock.unlock();
  auto next = begin(request, chosen);
  auto& job = *next.group->creation->rows[0];
  auto call =
      std::make_shared<stored_call>(next.group, is_whole ? store::edge::whole_job : 0, fingerprint);
  if (fingerprint != 0) job.fingerprints = {fingerprint};
  if (stands_alone) {
    job.function->arguments = cell_of(request.arguments, job);
    next.group->members = {call};
    if (chosen->allow_sharing()) next.folder = std::move(folder);
  } else {
    next.arguments = std::move(request.arguments);
  }
  lock.lock();
  waiting_bytes_ += cost_of_a_job;
  drafts_.push_back(std::move(next));
  has_drafts_.notify_one();
  return call;
}

// Only now do the calls that it waits for have their ids.
void dispatcher::complete(draft& one) {
  auto& creation = *one.group->creation;
  auto& job = *creation.rows[0];
  if (!one.group->members.empty()) return;
  const bool is_choice = job.function->shape == store::form::first;
  for (const auto* source : sources_of(one.arguments, one.after)) {
    if (source->group().refusal) std::rethrow_exception(source->group().refusal);
    creation.parents.push_back({nullptr,
                                {source->selection()},
                                is_choice ? store::edge_kind::choice : store::edge_kind::done});
  }
  if (!is_choice) job.function->arguments = cell_of(one.arguments, job);
}

void dispatcher::refuse(call_group& group) {
  group.refusal = std::current_exception();
  const std::lock_guard lock(mutex_);
  if (!first_refusal_) first_refusal_ = group.refusal;
}

void dispatcher::send(const std::vector<draft*>& level) {
  std::vector<std::shared_ptr<job::creation>> jobs;
  jobs.reserve(level.size());
  for (const auto* one : level) jobs.push_back(one->group->creation);
  try {
    session_->submit(jobs);
  } catch (const invalid_input&) {
    // One call's mistake is not the others'.
    if (level.size() == 1) return refuse(*level[0]->group);
    for (auto* one : level) send({one});
  } catch (const std::exception&) {
    for (const auto* one : level) refuse(*one->group);
  }
}

void dispatcher::send_all() {
  const std::lock_guard sending(sending_);
  std::unique_lock lock(mutex_);
  auto all = std::exchange(drafts_, {});
  waiting_bytes_ = 0;
  lock.unlock();
  std::map<int, std::vector<draft*>> levels;
  for (auto& one : all) levels[one.group->level].push_back(&one);
  for (const auto& [number, level] : levels) {
    std::vector<draft*> sound;
    for (auto* one : level) {
      try {
        complete(*one);
        sound.push_back(one);
      } catch (const std::exception&) {
        refuse(*one->group);
      }
    }
    send(sound);
    for (const auto* one : level) one->group->is_settled = true;
  }
}

void dispatcher::commit_all() {
  send_all();
  const std::lock_guard lock(mutex_);
  if (first_refusal_) std::rethrow_exception(std::exchange(first_refusal_, nullptr));
}

void dispatcher::serve() {
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      has_drafts_.wait(lock, [this] { return is_stopping_ || !drafts_.empty(); });
      if (std::exchange(is_stopping_, false)) return;
    }
    send_all();
  }
}

void dispatcher::stop() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  has_drafts_.notify_one();
}

void dispatcher::forget_callees() {
  const std::lock_guard lock(mutex_);
  callees_ = {};
}

}  // namespace faust::function
