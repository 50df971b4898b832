#include <fmt/core.h>

#include <deque>

#include "advert/hosts.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/running_task.hpp"
#include "framework/job/session.hpp"
#include "framework/job/surroundings.hpp"
#include "framework/tuple/space.hpp"

namespace faust::tuples {

void check_space_name(const std::string& name) { job::check_name("a space's name", name); }

store::space_record record_for(const std::string& name, const hosting& how) {
  if (how.shards < 1 || how.shards > hosting::most_shards || how.replicas < 1 ||
      how.replicas > hosting::most_replicas || how.memory < 1) {
    throw invalid_input(
        fmt::format("a hosted space has 1 to {} shards, 1 or 2 replicas, and some memory",
                    hosting::most_shards));
  }
  for (const auto& host : how.hosts) job::check_name("a host's name", host);
  return {.name = name,
          .shards = how.shards,
          .replicas = how.replicas,
          .memory = how.memory,
          .hosts = how.hosts};
}

std::string kind_of(const store::space_record& space) {
  if (space.shards == 0) return "durable";
  return fmt::format(
      "hosted in {} of {}{}{}", formats::counted(space.shards, "shard"),
      formats::format_size(space.memory), space.replicas == 1 ? "" : " with two copies",
      space.hosts.empty() || space.is_pinned ? "" : " for " + formats::joined(space.hosts, ","));
}

void expect_alike(const store::space_record& found, const store::space_record& wanted) {
  const auto settings = [](const store::space_record& one) {
    return std::tie(one.shards, one.replicas, one.memory, one.hosts);
  };
  if (settings(found) == settings(wanted)) return;
  throw invalid_input(fmt::format(
      "the space {} is {}, not {}; open it by its name alone, or remove it with `faust tuple rm`",
      formats::in_quotes(found.name), kind_of(found), kind_of(wanted)));
}

}  // namespace faust::tuples

namespace faust::detail {
namespace {

// A worker keeps its connections from one task to the next.
constexpr std::size_t most_kept = 16;

struct open_spaces {
  std::mutex mutex;
  std::map<std::pair<const store::client*, store::space_id>, std::weak_ptr<space>> all;
  std::size_t swept_at = 0;
  std::deque<std::shared_ptr<space>> kept;
};

bool is_simulations(std::string_view name) {
  const auto start = tuples::simulation_space_name("");
  return name.starts_with(start) &&
         formats::is_digits(formats::split(name.substr(start.size()), '/')[0]);
}

void prepare_hosts(store::client& store, const store::space_record& wanted) {
  if (!job::is_in_task()) {
    const deploy::local_agent own(store.where());
    if (!own.ensure_running()) own.wait_until_registered();
  }
  if (!wanted.hosts.empty() && !wanted.is_pinned)
    job::check_hosts(wanted.hosts, store::read_hosts(store));
}

}  // namespace

tuple_space space::handle_to(store::space_id id, bool ties) {
  static auto& open = *new open_spaces;
  auto store = job::shared_store();
  std::shared_ptr<space> let_go;
  const std::lock_guard lock(open.mutex);
  if (open.all.size() > 2 * open.swept_at) {
    std::erase_if(open.all, [](const auto& one) { return one.second.expired(); });
    open.swept_at = open.all.size();
  }
  auto& known = open.all[{store.get(), id}];
  tuple_space handle;
  handle.is_tied_ = ties;
  if ((handle.space_ = known.lock())) return handle;
  known = handle.space_ = std::make_shared<space>(std::move(store), id);
  if (job::running_task::current() != nullptr) open.kept.push_back(handle.space_);
  if (open.kept.size() > most_kept) {
    let_go = std::move(open.kept.front());
    open.kept.pop_front();
  }
  return handle;
}

tuple_space space::open(store::space_record wanted) {
  tuples::check_space_name(wanted.name);
  const auto store = job::shared_store();
  const bool may_be_made = wanted.generation || !is_simulations(wanted.name);
  auto found =
      wanted.shards > 0 || !may_be_made ? store::find_space(*store, wanted.name) : std::nullopt;
  if (!found && !may_be_made) {
    throw not_found("there is no space " + formats::in_quotes(wanted.name) +
                    "; such a name is for the modules of that job, and they have not used it");
  }
  if (!found && wanted.shards > 0) prepare_hosts(*store, wanted);
  if (!found || wanted.generation) found = store::open_space(*store, std::move(wanted));
  auto handle = handle_to(found->id);
  handle.space_->know(std::move(*found));
  return handle;
}

space& space::of(const tuple_space& handle) {
  if (!handle.space_)
    throw invalid_input("this handle refers to nothing; assign one that was opened or created");
  return *handle.space_;
}

void space::know(store::space_record found) {
  const std::lock_guard lock(mutex_);
  if (is_known_) return;
  record_ = std::move(found);
  if (record_.shards > 0) shards_.emplace(*store_, record_, job::is_in_task());
  rights_ = tuples::rights_in(record_.name);
  is_known_ = true;
}

void space::dispose() {
  if (auto found = is_known_ ? std::nullopt : store::find_space(*store_, id_))
    know(std::move(*found));
  if (rights_)
    throw access_denied(
        "a module may not dispose of its simulation's space; purge the job instead");
  store::drop_space(*store_, id_);
  is_disposed_ = true;
}

const store::space_record& space::record() {
  if (is_disposed_) refuse_as_gone();
  if (is_known_) return record_;
  auto found = store::find_space(*store_, id_);
  if (!found) refuse_as_gone();
  know(std::move(*found));
  return record_;
}

void space::refuse_as_gone() const {
  const auto what =
      !is_known_ ? "the space or shared object"
                 : fmt::format("the {} {}", record_.object.empty() ? "space" : record_.object,
                               formats::in_quotes(record_.name));
  throw not_found(what + " has been disposed of or purged; make it again, or keep it for longer");
}

}  // namespace faust::detail
