#include <fmt/core.h>

#include <algorithm>

#include "framework/condor/rows.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

using store::job_role;
using store::submission;

constexpr std::size_t most_awaited = 64;

/// A node that is one plain task is that task. Any other is a step, which submits its jobs when
/// its turn has come.
class node_rows {
 public:
  node_rows(const row_maker& maker, store::job_id dag_id, node_plan common, notes& noted)
      : maker_(maker), dag_id_(dag_id), plan_(std::move(common)), noted_(noted) {}

  store::new_job row_of(const node& one, store::job_id id) {
    plan_.own = one;
    auto task = one.is_noop || one.is_subdag ? std::nullopt : read_early(one, id);
    if (one.is_noop) task = no_operation();
    const bool has_rules = one.pre || one.post || one.unless_exit || one.abort_on || one.is_final;
    auto row = task && !has_rules && is_plain(*task, one)
                   ? maker_.task_row(task->common, task->own)
                   : maker_.step_row(job_role::node,
                                     one.description ? one.description->start.text() : one.file);
    row.role = one.is_final ? job_role::final : job_role::node;
    row.step = pack(plan_);
    row.name = one.name;
    row.reserved_id = id;
    row.is_array = true;
    row.throttle = 0;
    if (!row.is_step()) row.retries = one.retries;
    if (const int priority = sum_of_priorities(plan_.given.priority, one.priority); priority != 0)
      row.priority = priority;
    if (!one.is_noop)
      row.walltime =
          task && task->common.estimate > 0 ? task->common.estimate : plan_.given.estimate;
    return row;
  }

 private:
  struct source {
    std::string stamp;
    submit_file file;
  };

  static proc no_operation() {
    proc task;
    task.common.kind = universe::local;
    task.common.needs = {0, 0, 0, {}};
    task.own.set(key::executable, "true");
    task.own.set(key::folder, "/");
    return task;
  }

  // MAXJOBS goes by the node's priority, and QDate is when its turn came.
  static bool is_plain(const proc& task, const node& one) {
    return !task.common.is_gang() && task.common.kind != universe::grid &&
           !task.own.has(key::transfer) && !task.own.has(key::has_periodic_policy) &&
           (one.category.empty() || task.common.priority == 0) &&
           (!task.own.has(key::has_exit_policy) ||
            (one.retries == 0 &&
             formats::lower_case(task.own[key::ad]).find("qdate") == std::string::npos));
  }

  // Nothing if it has to be read when its turn comes.
  std::optional<proc> read_early(const node& one, store::job_id id) {
    const auto path =
        one.description ? one.description->start.text() : path_in(one.folder, one.file);
    auto known = sources_.find(path);
    const auto stamp = known != sources_.end() || one.description ? "" : stamp_of_source(path);
    if (known == sources_.end() && !one.description && stamp.empty()) {
      if (one.parents.empty() && !one.pre) {
        noted_.add(one.where,
                   fmt::format("there is no {}, so its node will fail", formats::printable(path)));
      }
      return std::nullopt;
    }
    try {
      if (known == sources_.end()) {
        if (sources_.size() == 1000) sources_.clear();
        known = sources_.emplace(path, source{stamp, submit_file_of(one)}).first;
      }
      auto task = only_task(known->second.file, one, id);
      if (task && !one.description) {
        task->own.set(key::source, path);
        task->own.set(key::source_stamp, known->second.stamp);
      }
      return task;
    } catch (const invalid_input& problem) {
      // A script or a parent may yet write the file, and a script count on the failure.
      const auto* placed = dynamic_cast<const placed_error*>(&problem);
      const bool is_unsupported = placed != nullptr && placed->is_unsupported;
      if (!one.pre && !one.post && (one.parents.empty() || one.description || is_unsupported))
        throw;
      noted_.add(one.where, problem.what());
      return std::nullopt;
    }
  }

  std::optional<proc> only_task(const submit_file& file, const node& one, store::job_id id) {
    auto context = context_of(one, dag_id_, 0);
    context.provided.insert(context.provided.end(), {{"DAG_STATUS", "0"}, {"FAILED_COUNT", "0"}});
    context.next_cluster = [id] { return id; };
    context.is_early = true;
    std::optional<proc> task;
    const auto read = file.run(context, noted_, [&](proc found) { task = std::move(found); });
    if (!task || !read.is_early_enough) return std::nullopt;
    // Each retry is a new cluster, with its own random numbers.
    if (one.retries > 0 && mentions(file, one, {"cluster", "$random_"})) return std::nullopt;
    maker_.settle_transfer(*task);
    return task;
  }

  const row_maker& maker_;
  store::job_id dag_id_;
  node_plan plan_;
  notes& noted_;
  std::map<std::string, source> sources_;
};

store::edge edge_between(std::size_t parent, std::size_t child, store::edge_kind kind) {
  return {{submission::placeholder(parent), store::edge::whole_job, 1},
          submission::placeholder(child),
          kind};
}

// The FINAL node and the overseer first wait for the last nodes, and then look for any others.
void await_last_nodes(draft& job) {
  const auto last = job.rows.size() - 1;
  const auto waiter = job.rows[last].role == job_role::final ? last : 0;
  std::vector<bool> has_child(job.rows.size());
  for (const auto& link : job.edges) has_child[submission::place_of(link.parent.job)] = true;
  for (std::size_t n = last, awaited = 0; n > 0 && awaited < most_awaited; --n) {
    if (n == waiter || has_child[n]) continue;
    job.edges.push_back(edge_between(n, waiter, store::edge_kind::any));
    ++awaited;
  }
  if (waiter != 0) job.edges.push_back(edge_between(waiter, 0, store::edge_kind::any));
}

/// A limit of 0 is none.
class categories {
 public:
  categories(const dag& graph, draft& job) : graph_(graph), job_(job) {}

  // It is known by the id of its first row.
  void place(const node& one, store::new_job& row, notes& noted) {
    if (one.is_final || (one.is_noop && !one.pre && !one.post)) return;
    const auto own = graph_.limits.find(one.category);
    const bool has_own = own != graph_.limits.end() && own->second > 0;
    if (!has_own && graph_.most_jobs == 0) return;
    if (has_own && graph_.most_jobs > 0)
      noted.add(one.where, "the limit for the whole DAG counts each category with MAXJOBS apart");
    row.category = ids_.try_emplace(has_own ? one.category : "", row.reserved_id).first->second;
    job_.categories[row.category] = std::min(has_own ? own->second : INT32_MAX,
                                             graph_.most_jobs > 0 ? graph_.most_jobs : INT32_MAX);
  }

 private:
  const dag& graph_;
  draft& job_;
  std::map<std::string, std::int64_t> ids_;
};

}  // namespace

submit_context context_of(const node& one, store::job_id dag_id, int retry) {
  return {one.folder,
          one.variables,
          {{"JOB", one.name},
           {"NODE_NAME", one.name},
           {"DAG_NODE_NAME", one.name},
           {"DAGManJobId", std::to_string(dag_id)},
           {"DAG_PARENT_NAMES", one.parents},
           {"RETRY", std::to_string(retry)}}};
}

bool mentions(const submit_file& file, const node& one, std::initializer_list<const char*> words) {
  const auto has_any = [&](const std::string& text) {
    return std::ranges::any_of(words, [lower = formats::lower_case(text)](const char* word) {
      return lower.find(word) != std::string::npos;
    });
  };
  return std::ranges::any_of(one.variables, has_any, &variable::value) ||
         std::ranges::any_of(file.statements(), [&](const auto& line) {
           return line.what == submit_file::statement::kind::include || has_any(line.value);
         });
}

submit_file submit_file_of(const node& one) {
  return one.description ? submit_file(one.description->text, one.description->start, true)
                         : submit_file::read(one.folder, one.file);
}

int sum_of_priorities(std::int64_t outer, std::int64_t own) {
  return static_cast<int>(std::clamp<std::int64_t>(outer + own, -INT32_MAX, INT32_MAX));
}

draft draft_dag(const dag& graph, const std::string& folder, const std::string& dag_file,
                store::job_id id, terms given, outlook& store, notes& noted) {
  given.environment.insert(given.environment.end(), graph.environment.begin(),
                           graph.environment.end());
  set_environment(graph.environment);
  overseer_plan whole{true, dag_file};
  for (const auto& one : graph.nodes) {
    if (one.is_done) whole.done_before.push_back(one.name);
  }
  const row_maker maker(folder, given, store);
  draft job;
  job.rows.reserve(graph.nodes.size() - whole.done_before.size() + 1);
  job.rows.push_back(maker.step_row(job_role::overseer, last_name_of(dag_file)));
  job.rows[0].step = pack(whole);
  job.rows[0].reserved_id = id;

  node_rows nodes(maker, id, {{}, given, graph.always_runs_post, std::ssize(whole.done_before)},
                  noted);
  categories limits(graph, job);
  std::vector<std::size_t> places(graph.nodes.size());
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    const auto& one = graph.nodes[n];
    if (one.is_done) continue;
    places[n] = job.rows.size();
    auto& row = job.rows.emplace_back(
        nodes.row_of(one, store.next_id(job.rows.capacity() - job.rows.size() - 1)));
    row.first_index = static_cast<std::int64_t>(n);
    limits.place(one, row, noted);
  }
  for (const auto& [parent, child] : graph.edges) {
    if (places[parent] != 0 && places[child] != 0)
      job.edges.push_back(edge_between(places[parent], places[child], store::edge_kind::done));
  }
  await_last_nodes(job);
  return job;
}

}  // namespace faust::condor
