#pragma once

#include <condition_variable>
#include <list>

#include "framework/function/callees.hpp"
#include "framework/function/settings.hpp"
#include "framework/function/stored_call.hpp"

namespace faust::function {

/// Takes a session's calls to the store. Like calls that come while a submission is under way
/// become the tasks of one job.
class dispatcher : public std::enable_shared_from_this<dispatcher> {
 public:
  explicit dispatcher(std::shared_ptr<job::session> session) : session_(std::move(session)) {}

  [[nodiscard]] job::session& session() const { return *session_; }
  [[nodiscard]] const std::shared_ptr<job::session>& shared_session() const { return session_; }

  /// The futures in the request must be stored ones. Throws invalid_input.
  std::shared_ptr<stored_call> start(detail::call_request request,
                                     const std::shared_ptr<const settings>& chosen);
  /// Throws not_found.
  std::shared_ptr<stored_call> find(const std::string& selector);

  /// On return, each call so far has been committed or refused.
  void send_all();
  /// The same, and throws the first refusal since the last call of this.
  void commit_all();
  /// Sends calls as they come, until stop().
  void serve();
  void stop();
  /// In a worker, between tasks.
  void forget_callees();

 private:
  struct draft {
    std::shared_ptr<call_group> group;
    std::shared_ptr<const settings> chosen;
    int function = -1;
    std::string folder;                       // set if more calls may join it
    std::vector<detail::argument> arguments;  // that its tasks share
    std::shared_ptr<detail::call_state> after;
  };

  std::shared_ptr<stored_call> found(std::shared_ptr<const store::job_record> row,
                                     store::position at, std::int64_t fingerprint);
  std::shared_ptr<stored_call> add_to_like(detail::call_request& request, const settings& chosen,
                                           const std::string& folder, std::int64_t fingerprint);
  draft begin(const detail::call_request& request, const std::shared_ptr<const settings>& chosen);
  void complete(draft& one);
  void send(const std::vector<draft*>& level);
  void refuse(call_group& group);

  std::shared_ptr<job::session> session_;
  std::mutex sending_;
  std::mutex mutex_;
  std::condition_variable has_drafts_;
  std::list<draft> drafts_;
  std::size_t waiting_bytes_ = 0;
  std::exception_ptr first_refusal_;
  bool is_stopping_ = false;
  callees callees_;
};

}  // namespace faust::function
