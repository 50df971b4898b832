#pragma once

#include "advert/hosts.hpp"
#include "advert/plans.hpp"
#include "framework/classad/classad.hpp"
#include "framework/planning/prospects.hpp"
#include "framework/scheduler/problem.hpp"

namespace faust::planning {

/// From the host's description; empty if it has none such.
std::string fact_of(const store::host_record& host, const std::string& name);
/// From its description, or else from its latest measurements.
std::optional<double> number_of(const store::host_record& host, const std::string& name);
double speed_of(const store::host_record& host);
/// As far as the store can tell. Only the host's agent knows.
bool seems_to_see(const store::host_record& host, const store::wanted_folder& folder);
/// Its owner may stop or freeze its tasks at any time.
bool may_vacate(const store::host_record& host);
scheduler::capacity capacity_of(const store::amounts& amounts);

/// The store's hosts as the scheduler knows them. One that is not up has no cores, but may hold
/// files.
class fleet {
 public:
  enum class scope { present, with_prospects };

  /// The pools' prospects come after the hosts.
  fleet(std::vector<store::host_record> hosts, std::vector<store::link_record> links,
        const std::vector<store::pool_record>& pools = {});
  explicit fleet(store::client& store, scope wanted = scope::present,
                 store::whose_hosts which = store::whose_hosts::usable);

  [[nodiscard]] const std::vector<store::host_record>& hosts() const { return hosts_; }
  /// scheduler::none if there is no such host.
  [[nodiscard]] int place_of(const std::string& name) const;
  [[nodiscard]] int working_hosts() const;
  /// The most time that a node has now, or would have in a new allocation.
  [[nodiscard]] double longest_allocation() const { return longest_allocation_; }
  /// Above 0 for a node that is yet to come.
  [[nodiscard]] double opens_at(int place) const { return machines_[place].opens_at; }
  /// Changes when a plan for the hosts no longer holds.
  [[nodiscard]] std::string basis() const;

  /// Declared links go before measured ones. Hosts that both see `folder` move no files.
  [[nodiscard]] scheduler::platform platform(const store::workload::folder& folder = {}) const;

  struct verdict {
    std::vector<int> hosts;           // that are up, and that it may run on
    std::vector<double> preferences;  // for each of them
  };
  /// With a job, not the nodes that are another job's own.
  [[nodiscard]] verdict hosts_for(const store::task_class& tasks, store::job_id job_id = 0) const;

 private:
  void route_through_heads(scheduler::platform& machines) const;
  [[nodiscard]] bool is_declared(const store::host_record& a, const store::host_record& b) const;

  std::vector<store::host_record> hosts_;
  std::vector<store::link_record> links_;
  std::vector<scheduler::host> machines_;
  std::vector<classad::ad> ads_;
  std::map<std::string, int> places_;
  double longest_allocation_ = 0;
};

}  // namespace faust::planning
