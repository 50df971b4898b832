#include <fmt/core.h>

#include <faust/job/service.hpp>

#include "advert/reader.hpp"
#include "framework/function/call_site.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/draft.hpp"
#include "framework/job/session.hpp"

namespace faust::job {
namespace {

store::edge_kind edge_kind_of(type dependency) {
  if (dependency == type::DATA || dependency == type::COMM) return store::edge_kind::done;
  return dependency == type::ANY ? store::edge_kind::any : store::edge_kind::each;
}

job make_job(session& owner, const description& what, const std::vector<handle>& parents,
             type dependency) {
  if (dependency == type::COMM) {
    throw invalid_input(
        "type::COMM is for jobs that start together; make them with create_job_group");
  }
  std::vector<std::string> notes;
  std::vector<store::new_job> rows;
  rows.push_back(draft(what, notes));
  const auto made = owner.create(std::move(rows), {what}, parents, edge_kind_of(dependency));
  return owner.handle_to<job>(made, whole_of(*made), true);
}

// Neighbours that are alike share a row, so a large group costs no more than one job.
group make_group(session& owner, const std::vector<description>& members,
                 const std::vector<handle>& parents, type dependency) {
  std::vector<store::new_job> rows;
  std::vector<description> distinct;
  if (dependency == type::COMM && members.size() > largest_gang)
    throw invalid_input(fmt::format("a gang may have {} members, and this has more", largest_gang));
  const int gang_size = dependency == type::COMM ? static_cast<int>(members.size()) : 0;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    while (end < members.size() && members[end] == members[first]) ++end;
    try {
      rows.push_back(draft_members(members[first], static_cast<std::int64_t>(first),
                                   static_cast<std::int64_t>(end - first), gang_size));
      if (rows.back().is_mpi != rows.front().is_mpi)
        throw invalid_input("`mpi` is set for some members only; set it for all");
    } catch (const invalid_input& problem) {
      throw invalid_input(fmt::format("member {}: {}", first, problem.what()));
    }
    distinct.push_back(members[first]);
  }
  const auto made =
      owner.create(std::move(rows), std::move(distinct), parents, edge_kind_of(dependency));
  return owner.handle_to<group>(made, whole_of(*made), true);
}

template <class Handle>
Handle look_up(session& owner, const std::string& selector) {
  const auto jobs = by_job(select(owner.store(), owner.application(), {selector}));
  const auto all_rows = select_whole(
      store::find_jobs(owner.store(), {owner.application(), jobs.back()[0].row->leader, {}, {}}));
  return owner.handle_to<Handle>(nullptr, jobs.back(), size_of(jobs.back()) == size_of(all_rows));
}

}  // namespace

service::service() : service(default_application) {}

job service::create_job(const description& what) {
  return make_job(*session_, what, {}, type::DATA);
}

job service::create_job(const description& what, const handle& parent, type dependency) {
  return make_job(*session_, what, {parent}, dependency);
}

job service::create_job(const description& what, const std::vector<job>& parents, type dependency) {
  return make_job(*session_, what, {parents.begin(), parents.end()}, dependency);
}

group service::create_job_group(const std::vector<description>& members, type kind) {
  return make_group(*session_, members, {}, kind);
}

group service::create_job_group(const std::vector<description>& members, const handle& parent,
                                type dependency) {
  return make_group(*session_, members, {parent}, dependency);
}

group service::create_job_group(const std::vector<description>& members,
                                const std::vector<job>& parents, type dependency) {
  return make_group(*session_, members, {parents.begin(), parents.end()}, dependency);
}

void service::schedule() {
  site().calls().commit_all();
  session_->schedule();
}

void service::disconnect() {
  site().calls().send_all();
  session_->store().disconnect();
}

void service::reconnect() {
  session_->store().reconnect();
  session_->start_agent();
}

job service::get_job(const std::string& selector) const {
  return look_up<job>(*session_, selector);
}

group service::get_job_group(const std::string& selector) const {
  return look_up<group>(*session_, selector);
}

std::vector<job> service::list_jobs() const {
  std::vector<job> jobs;
  for (auto& tasks : by_job(select_whole(
           store::find_jobs(session_->store(), {session_->application(), {}, {}, {}})))) {
    jobs.push_back(session_->handle_to<job>(nullptr, std::move(tasks), true));
  }
  return jobs;
}

}  // namespace faust::job
