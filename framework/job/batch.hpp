#pragma once

#include "framework/job/session.hpp"

namespace faust::job {

/// New jobs on their way to the store together. Each comes after its new parents.
class batch {
 public:
  explicit batch(std::vector<std::shared_ptr<creation>> jobs);

  [[nodiscard]] std::size_t rows() const { return rows_.size(); }
  [[nodiscard]] bool has_files() const;
  [[nodiscard]] bool has_program() const;
  /// Whether anything is known that could make one host better for a job than another.
  [[nodiscard]] bool is_worth_planning() const;
  /// `holder` is this machine's host.
  void plan_files(const std::vector<store::host_record>& hosts, std::optional<std::string> holder,
                  bool store_is_here);
  /// On return the jobs are scheduled and have their ids. If it throws, they are as they were.
  void submit(store::submitter& store, bool watched, bool awaits_plan);

 private:
  void add_rows(const creation& job);
  void add_edges(const creation& job);
  void rank();
  [[nodiscard]] store::job_id id_in_batch(store::job_id id) const;

  std::vector<std::shared_ptr<creation>> jobs_;
  std::vector<store::new_job*> rows_;
  std::vector<store::job_id> leaders_;
  std::vector<store::edge> edges_;
  std::map<store::job_id, std::size_t> places_;
  std::map<std::pair<std::string, int>, std::size_t> keyed_;
  std::optional<std::string> holder_;
  std::vector<const store::file_entry*> deposits_;
  bool deposits_libraries_ = true;
};

}  // namespace faust::job
