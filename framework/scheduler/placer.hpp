#pragma once

#include <memory>

#include "framework/scheduler/graph.hpp"
#include "framework/scheduler/planner.hpp"
#include "framework/scheduler/timeline.hpp"

namespace faust::scheduler {

/// How to make a plan: take the ready task with the highest key, and put it in the first gap of the
/// host on which it ends soonest. Every method in the portfolio, and every step of the search, is
/// one.
struct recipe {
  std::string method;
  std::vector<double> keys;
  std::vector<int> pins = {};      // a task's host, if it is not to be chosen
  std::vector<int> clusters = {};  // tasks with one number follow the first of them that is placed
  /// By task and host: what that choice is expected to cost the tasks after it.
  std::shared_ptr<const std::vector<float>> outlook = {};
  double outlook_weight = 1;
  bool looks_ahead = false;  // to where its children could then run, given their other parents
};

/// Carries out recipes.
class placer {
 public:
  struct manner {
    bool by_core = false;  // each is a processor that keeps its tasks, as in the literature's HEFT
    double caution = 0;    // a task's host is chosen as if it overran by this share
  };

  placer(const graph& tasks, manner of);
  explicit placer(const graph& tasks) : placer(tasks, {false, 0}) {}

  plan place(const recipe& how);
  /// A measure of the work done so far, which is the same on every machine.
  [[nodiscard]] double steps() const { return steps_; }

 private:
  struct delivery {
    int host;
    double at;
  };
  struct parcel {
    int payload;
    int from;
    std::int64_t bytes;
    double ready;
  };

  struct window {
    double from;
    double to;
  };

  void book_arriving_stocks();
  void begin();
  void gather_parcels(int t);
  double ready_on(int t, int host, bool commits);
  double send(const parcel& files, int host, bool commits);
  [[nodiscard]] double cost_to_children(int t, int host, double finish) const;
  [[nodiscard]] double earliest_on(int host, int processor, int t, window within, double duration,
                                   const capacity& needs) const;
  void place_one(int t, const recipe& how);
  void place_gang(const std::vector<int>& members);
  void settle(int t, slot chosen, const recipe& how);

  const graph& tasks_;
  bool is_contended_;
  double caution_;
  std::vector<timeline> processors_;
  std::vector<int> first_processor_;  // of each host, and then the end
  std::vector<timeline> lines_;
  std::vector<double> line_ends_;                  // while one host is being weighed
  std::vector<std::vector<delivery>> deliveries_;  // by payload
  std::vector<parcel> parcels_;
  std::vector<int> cluster_hosts_;
  std::vector<double> known_ready_;  // by task and host, from the parents placed so far
  plan made_;
  double steps_ = 0;
};

}  // namespace faust::scheduler
