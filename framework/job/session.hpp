#pragma once

#include <atomic>
#include <faust/job/job.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "advert/hosts.hpp"
#include "advert/submission.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/job/selector.hpp"

namespace faust::job {

/// What one create_job or create_job_group made. Until it is scheduled, its rows' ids are negative,
/// and it is guarded by its session's lock.
struct creation {
  struct parent {
    std::shared_ptr<creation> origin;  // null if it was in the store already
    selection tasks;
    store::edge_kind kind;
    std::optional<std::int64_t> bytes = {};  // from each task, if not all that it makes
  };
  enum class stage { created, scheduled, withdrawn };

  std::atomic<stage> reached = stage::created;
  std::vector<std::shared_ptr<store::new_job>> rows;
  std::vector<description> descriptions;  // one for each row
  std::vector<parent> parents;
  std::vector<store::accepted_job> accepted;
  std::uint64_t number = 0;
};

struct handle::contents {
  std::shared_ptr<session> owner;
  std::shared_ptr<creation> origin;  // null if it was found in the store
  selection tasks;
  bool whole = true;                         // all the tasks of its job
  std::vector<std::int64_t> members_before;  // for each of `tasks`, and then the total
};

/// What a service and its handles share.
class session : public std::enable_shared_from_this<session> {
 public:
  /// A lazy one does not connect until the store is needed. In a worker, any is.
  explicit session(std::string application, bool is_lazy = false);
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  session(session&&) = delete;
  session& operator=(session&&) = delete;
  ~session();

  store::client& store();
  [[nodiscard]] const std::string& application() const { return application_; }
  void start_agent();
  /// Jobs that name no hosts run on these, if there are any.
  std::vector<std::string> confined_to();
  void confine_to(std::vector<std::string> hosts) { default_hosts_ = std::move(hosts); }
  /// If new jobs are confined to some hosts, they may use that pool too.
  void include(const std::string& pool);

  /// Keeps the job until it is scheduled. Its descriptions may name more parents.
  std::shared_ptr<creation> create(std::vector<store::new_job> rows,
                                   std::vector<description> descriptions,
                                   const std::vector<handle>& parents, store::edge_kind kind);
  /// The same, but it is left to the caller to submit().
  std::shared_ptr<creation> prepare(std::vector<store::new_job> rows,
                                    std::vector<description> descriptions,
                                    const std::vector<handle>& parents, store::edge_kind kind);
  /// Their parents must be in the store.
  void submit(const std::vector<std::shared_ptr<creation>>& jobs);
  /// Everything new, or only one creation and its ancestors.
  void schedule(const std::shared_ptr<creation>& only = nullptr);
  void withdraw_all();
  /// Returns whether the job was still new.
  bool withdraw(creation& job);

  /// A program that submits one job and waits, again and again, is saved a call each time.
  std::optional<store::listener::mark> begin_wait(const selection& tasks);
  void forget_watch();

  template <class Handle>
  Handle handle_to(std::shared_ptr<creation> origin, selection tasks, bool whole) {
    std::vector<std::int64_t> before{0};
    for (const auto& some : tasks) before.push_back(before.back() + some.size());
    Handle made;
    made.contents_ = std::make_shared<const handle::contents>(handle::contents{
        shared_from_this(), std::move(origin), std::move(tasks), whole, std::move(before)});
    return made;
  }

 private:
  /// These two need the lock.
  [[nodiscard]] const std::vector<std::string>& default_hosts() const;
  const std::vector<store::host_record>& recent_hosts();
  std::vector<std::shared_ptr<creation>> due(const std::shared_ptr<creation>& only);
  void send(const std::vector<std::shared_ptr<creation>>& jobs);
  void plan_files(class batch& next);

  std::string application_;
  store::client store_;
  std::mutex preparing_;
  std::atomic<bool> is_prepared_ = false;
  deploy::local_agent agent_;
  store::submitter submitter_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<creation>> waiting_;
  std::vector<std::string> default_hosts_;
  std::vector<store::host_record> hosts_;
  store::clock::time_point hosts_expire_at_;
  std::uint64_t created_ = 0;
  store::job_id last_placeholder_ = 0;
  bool has_sent_program_ = false;
  bool waited_last_ = false;
  std::optional<std::pair<store::job_id, store::listener::mark>> watched_;
};

/// Throws not_found, with a spelling hint, for a name that is no host's, site's or pool's.
void check_hosts(const std::vector<std::string>& names,
                 const std::vector<store::host_record>& known);

selection whole_of(const creation& job);

}  // namespace faust::job
