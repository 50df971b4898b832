#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <utility>

#include "framework/formats/text.hpp"
#include "framework/workflow/draft.hpp"
#include "framework/workflow/limits.hpp"

namespace faust::workflow {
namespace {

using formats::counted;
using formats::in_quotes;
using scheduler::none;

constexpr double assumed_runtime = 1;
constexpr std::int64_t most_bytes_on_an_edge = 1'000'000'000'000'000'000;

std::vector<int> as_set(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

// Ids are long and differ at their ends, so the hint compares what follows the common start.
std::string hint_for(std::string_view wrong, const std::vector<task>& tasks) {
  const auto likeness = [&](const task& one) {
    const auto front = std::ranges::mismatch(wrong, one.id).in1 - wrong.begin();
    const auto back =
        std::mismatch(wrong.rbegin(), wrong.rend() - front, one.id.rbegin(), one.id.rend() - front)
            .first -
        wrong.rbegin();
    return front + back - static_cast<std::ptrdiff_t>(std::max(wrong.size(), one.id.size()));
  };
  if (const auto named = std::ranges::find(tasks, wrong, &task::name); named != tasks.end())
    return "; that is a name, so write the id, " + in_quotes(named->id);
  const auto& best = *std::ranges::max_element(tasks, {}, likeness);
  if (-likeness(best) <= std::min<std::ptrdiff_t>(2, std::ssize(wrong) / 2))
    return "; did you mean " + in_quotes(best.id) + "?";
  std::vector<std::string_view> ids;
  for (const auto& one : tasks) {
    if (one.id.size() <= 64 && ids.size() < 100'000) ids.emplace_back(one.id);
  }
  const auto hint = formats::spelling_hint(wrong, ids);
  return hint.empty() ? "; add that task, or remove the reference" : hint;
}

class linker {
 public:
  linker(draft said, const std::string& source)
      : said_(std::move(said)), source_(source), places_(said_.task_ids.size(), none) {}

  workflow link() && {
    flow_.name = std::move(said_.name);
    flow_.notes = std::move(said_.notes);
    place_tasks();
    find_parents();
    sort_tasks();
    join_runs();
    list_files();
    make_edges();
    return std::move(flow_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw invalid_input(source_ + ": " + cause);
  }
  void note(const std::string& text) { flow_.notes.push_back(source_ + ": " + text); }
  [[nodiscard]] std::string id_of(int place) const { return in_quotes(flow_.tasks[place].id); }
  [[nodiscard]] int count() const { return static_cast<int>(flow_.tasks.size()); }

  void place_tasks() {
    flow_.tasks.reserve(said_.entries.size());
    for (auto& entry : said_.entries) {
      if (const int first = std::exchange(places_[entry.id], count()); first != none) {
        refuse(fmt::format("tasks number {} and {} are both {}; give each an id of its own",
                           first + 1, count() + 1, id_of(first)));
      }
      auto& one = flow_.tasks.emplace_back();
      one.id = said_.task_ids.word(entry.id);
      one.name = std::move(entry.name);
      one.reads = as_set(std::move(entry.reads));
      one.writes = as_set(std::move(entry.writes));
    }
  }

  [[nodiscard]] int relative(int of, int id, const char* relation) const {
    if (places_[id] != none) return places_[id];
    const auto& word = said_.task_ids.word(id);
    refuse(fmt::format("task {}: unknown {} {}{}", id_of(of), relation, in_quotes(word),
                       hint_for(word, flow_.tasks)));
  }

  void find_parents() {
    parents_.resize(flow_.tasks.size());
    for (int n = 0; n < count(); ++n) {
      for (const int id : said_.entries[n].parents)
        parents_[n].push_back(relative(n, id, "parent"));
      for (const int id : said_.entries[n].children)
        parents_[relative(n, id, "child")].push_back(n);
    }
    for (auto& list : parents_) list = as_set(std::move(list));
  }

  // Depth first through the parents, so that a file already in order keeps it.
  void sort_tasks() {
    enum class mark : char { unseen, on_trail, sorted };
    std::vector<mark> marks(flow_.tasks.size(), mark::unseen);
    std::vector<std::size_t> parents_seen(flow_.tasks.size());
    std::vector<int> trail;
    const auto enter = [&](int one) {
      if (marks[one] == mark::on_trail) refuse_cycle(trail, one);
      if (marks[one] == mark::sorted) return;
      marks[one] = mark::on_trail;
      trail.push_back(one);
    };
    for (int start = 0; start < count(); ++start) {
      for (enter(start); !trail.empty();) {
        const int last = trail.back();
        if (parents_seen[last] < parents_[last].size()) {
          enter(parents_[last][parents_seen[last]++]);
          continue;
        }
        marks[last] = mark::sorted;
        flow_.order.push_back(last);
        trail.pop_back();
      }
    }
  }

  [[noreturn]] void refuse_cycle(const std::vector<int>& trail, int first) const {
    std::string cycle = id_of(first);
    for (auto step = trail.rbegin(); *step != first; ++step) cycle += " -> " + id_of(*step);
    refuse(fmt::format(R"(the tasks form a cycle: {} -> {}; remove one of these edges from )"
                       R"("parents" and "children")",
                       cycle, id_of(first)));
  }

  void join_runs() {
    std::vector<const draft::run*> runs(flow_.tasks.size());
    for (const auto& run : said_.runs) {
      const auto& id = said_.task_ids.word(run.id);
      if (places_[run.id] == none) {
        refuse(fmt::format("workflow.execution has a task {} that the specification lacks{}",
                           in_quotes(id), hint_for(id, flow_.tasks)));
      }
      if (std::exchange(runs[places_[run.id]], &run) != nullptr)
        refuse(fmt::format("task {} is in workflow.execution twice; remove one", in_quotes(id)));
    }
    std::vector<int> untimed;
    double total = 0;
    for (int n = 0; n < count(); ++n) {
      const auto run = runs[n] != nullptr ? *runs[n] : draft::run();
      if (!run.runtime) untimed.push_back(n);
      total += flow_.tasks[n].runtime = run.runtime.value_or(0);
      flow_.tasks[n].cores = run.cores;
      flow_.tasks[n].memory = run.memory;
    }
    if (!untimed.empty()) assume_runtimes(untimed, total);
  }

  void assume_runtimes(const std::vector<int>& untimed, double total) {
    const auto timed = count() - std::ssize(untimed);
    const double runtime = timed > 0 ? total / static_cast<double>(timed) : assumed_runtime;
    for (const int n : untimed) flow_.tasks[n].runtime = runtime;
    if (timed == 0) {
      note(fmt::format(R"(no task has a run time, so each is taken to run for {:g} s; give them )"
                       R"(as "runtimeInSeconds" in workflow.execution.tasks)",
                       runtime));
    } else {
      note(
          fmt::format("no run time is given for {}, such as {}; the others' mean, {:g} s, is taken",
                      counted(std::ssize(untimed), "task"), id_of(untimed[0]), runtime));
    }
  }

  void list_files() {
    const auto& sizes = said_.sizes;
    flow_.files.reserve(sizes.size());
    for (int n = 0; n < std::ssize(sizes); ++n)
      flow_.files.push_back({said_.file_ids.word(n), sizes[n].value_or(0)});
    const auto is_unknown = [](const auto& size) { return !size; };
    if (const auto first = std::ranges::find_if(sizes, is_unknown); first != sizes.end()) {
      note(fmt::format("no size is given for {}, such as {}; 0 bytes are taken",
                       counted(std::ranges::count_if(sizes, is_unknown), "file"),
                       in_quotes(flow_.files[first - sizes.begin()].id)));
    }
  }

  void carry(edge& along, int number) {
    along.files.push_back(number);
    along.bytes += flow_.files[number].size;
    if (along.bytes > most_bytes_on_an_edge) {
      refuse(fmt::format(
          "task {}: its files from {} are more than the limit of 1 EB; check their sizes",
          id_of(along.child), id_of(along.parent)));
    }
    if (++carried_ > most_carried_files) {
      refuse(fmt::format("the edges carry more files than the limit of {}; split the workflow",
                         most_carried_files));
    }
  }

  // Going through the shorter list keeps wide joins, and files that many tasks write, cheap.
  void carry_to(int child, std::size_t first_edge, int number, const std::vector<int>& writers) {
    const auto& parents = parents_[child];
    for (const int one : writers.size() < parents.size() ? writers : parents) {
      const auto parent = std::ranges::lower_bound(parents, one);
      if (parent != parents.end() && *parent == one && std::ranges::binary_search(writers, one))
        carry(flow_.edges[first_edge + (parent - parents.begin())], number);
    }
  }

  void make_edges() {
    std::vector<std::vector<int>> writers(flow_.files.size());
    for (int n = 0; n < count(); ++n) {
      for (const int number : flow_.tasks[n].writes) writers[number].push_back(n);
    }
    long long uncarried = 0;
    std::string example;
    for (int child = 0; child < count(); ++child) {
      const auto first_edge = flow_.edges.size();
      for (const int parent : parents_[child]) flow_.edges.push_back({parent, child, 0, {}});
      for (const int number : flow_.tasks[child].reads) {
        const auto& makers = writers[number];
        const auto before = carried_;
        carry_to(child, first_edge, number, makers);
        if (carried_ > before || makers.empty() || std::ranges::binary_search(makers, child))
          continue;
        if (uncarried++ > 0) continue;
        example = fmt::format("{} reads {} from {}", id_of(child),
                              in_quotes(flow_.files[number].id), id_of(makers[0]));
      }
    }
    if (uncarried > 0) {
      note(fmt::format("{}, which is not its parent; such inputs ({} in all) are not waited for",
                       example, uncarried));
    }
  }

  draft said_;
  const std::string& source_;
  workflow flow_;
  std::vector<int> places_;  // of the tasks, by their numbers in the draft
  std::vector<std::vector<int>> parents_;
  std::size_t carried_ = 0;
};

}  // namespace

workflow linked(draft said, const std::string& source) {
  return linker(std::move(said), source).link();
}

}  // namespace faust::workflow
