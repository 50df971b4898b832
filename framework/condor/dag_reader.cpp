#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include "framework/condor/node_commands.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using formats::lower_case;

constexpr std::size_t most_edges = 10'000'000;
constexpr std::size_t most_edges_of_a_line = 4096;
constexpr std::int64_t most_lines = 20'000'000;  // counted again for each splice of a file

struct dag_line {
  std::string keyword;
  std::string rest;
  place where;
};

/// What a name in a PARENT line stands for: one node, or a splice.
struct ends {
  std::vector<std::size_t> first;
  std::vector<std::size_t> last;
};

/// What all the files of a DAG have in common.
struct reading {
  dag graph;
  notes& noted;
  std::vector<std::string> open_files = {};
  std::int64_t lines = 0;
  int joins = 0;
  std::optional<place> final_node = {};
};

void refuse_unknown_keyword(const std::string& keyword, const place& where, notes& noted) {
  static const std::map<std::string, const char*> alternatives{
      {"service", "submit the service as a job of its own, and cancel it from a FINAL node"},
      {"provisioner", "add the cluster with `faust pool add`"},
      {"connect", "join the splices with PARENT and CHILD"},
      {"pin_in", "join the splices with PARENT and CHILD"},
      {"pin_out", "join the splices with PARENT and CHILD"},
      {"data", "move the data in a JOB"}};
  if (keyword == "reject")
    throw invalid_input("the file marks itself as not to be run; remove this line");
  if (alternatives.contains(keyword))
    throw invalid_input(fmt::format("this is not supported; {}", alternatives.at(keyword)));
  for (const char* idle : {"node_status_file", "jobstate_log", "save_point_file", "set_job_attr"}) {
    if (keyword == idle)
      return noted.add(
          where,
          keyword + " has no effect; `faust show` and `faust export` tell how the nodes stand");
  }
  where.refuse(
      "there is no keyword " + in_quotes(keyword) +
      formats::spelling_hint(
          keyword, {"job", "parent", "vars", "script", "retry", "priority", "category", "maxjobs",
                    "splice", "subdag", "final", "include", "abort-dag-on", "pre_skip", "config"}) +
      ". Start a comment with #");
}

/// The top file or a splice, with the files that it includes. Its nodes are defined first, so that
/// a line may name one that comes later.
class scope {
 public:
  scope(reading& all, std::string folder, std::string prefix)
      : all_(all), graph_(all.graph), folder_(std::move(folder)), prefix_(std::move(prefix)) {}

  void read(const std::string& name) {
    const auto path = path_in(folder_, name);
    std::error_code absent;
    const std::string whole = std::filesystem::weakly_canonical(path, absent);
    if (std::ranges::count(all_.open_files, whole) > 0 ||
        all_.open_files.size() == deepest_nesting) {
      throw invalid_input(
          fmt::format("{} takes in itself, or files are more than {} deep; remove this line",
                      formats::printable(name), deepest_nesting));
    }
    const auto text = formats::read_text_file(path);
    all_.open_files.push_back(whole);
    line_reader lines(text, {std::make_shared<const std::string>(name), 1});
    std::string line;
    for (place where; lines.next(line, where);) {
      if (++all_.lines > most_lines)
        where.refuse(
            fmt::format("the DAG has more than {} lines in all; use SUBDAG EXTERNAL", most_lines));
      std::string_view rest = line;
      const std::string written(take_word(rest));
      where.blame(formats::printable(written, 40), [&] {
        define({formats::plain_key(written), std::string(rest), where}, lines);
      });
    }
    all_.open_files.pop_back();
  }

  void complete() {
    for (const auto& [name, number] : nodes_) {
      auto& one = graph_.nodes[number];
      if (const auto found = descriptions_.find(one.file); found != descriptions_.end())
        one.description = found->second;
    }
    for (const auto& line : std::exchange(later_, {})) {
      auto label = line.keyword;
      std::ranges::transform(label, label.begin(), ::toupper);
      line.where.blame(formats::printable(label, 40), [&] { apply(line); });
    }
  }

 private:
  void define(dag_line line, line_reader& lines) {
    const auto& keyword = line.keyword;
    if (keyword == "job" || keyword == "node" || keyword == "final" || keyword == "subdag")
      return add_node(line, lines);
    if (keyword == "splice")
      return add_splice({line.rest, "SPLICE NAME FILE [DIR FOLDER]"}, line.where);
    if (keyword == "include") {
      dag_words words(line.rest, "INCLUDE FILE");
      const auto name = words.take();
      words.expect_end();
      return read(name);
    }
    if (keyword != "submit_description") return later_.push_back(std::move(line));
    dag_words words(line.rest, "SUBMIT-DESCRIPTION NAME {");
    const auto name = words.take();
    std::string after;
    const auto text = read_block(words.take(), line.where, lines, after);
    if (!text) words.refuse("the description is missing");
    if (!descriptions_.emplace(name, text).second)
      throw invalid_input(in_quotes(name) + " is described twice; rename one");
  }

  static std::shared_ptr<const inline_text> read_block(const std::string& opening,
                                                       const place& where, line_reader& lines,
                                                       std::string& after) {
    if (opening != "{" && !opening.starts_with("@=")) return nullptr;
    return std::make_shared<const inline_text>(
        inline_text{lines.block(opening == "{" ? "}" : "@" + opening.substr(2), where, &after),
                    {where.file, where.line + 1}});
  }

  std::string take_name(dag_words& words) const {
    auto name = words.take();
    const auto word = lower_case(name);
    if (word == "parent" || word == "child" || word == "all_nodes" || name.starts_with(join_prefix))
      throw invalid_input(in_quotes(name) + " is a keyword; choose another name");
    if (name.find('+') != std::string::npos || formats::printable(name) != name)
      throw invalid_input(in_quotes(name) +
                          " has a plus, or is not plain text; choose another name");
    if (const auto known = nodes_.find(name); known != nodes_.end()) {
      throw invalid_input(fmt::format("{} is defined at {} already; rename one", in_quotes(name),
                                      graph_.nodes[known->second].where.text()));
    }
    if (splices_.contains(name))
      throw invalid_input(in_quotes(name) + " names a splice already; rename one");
    return name;
  }

  std::size_t append(node one) {
    if (std::ssize(graph_.nodes) == most_tasks)
      throw invalid_input(
          fmt::format("a DAG may have {} nodes; use SUBDAG EXTERNAL for more", most_tasks));
    graph_.nodes.push_back(std::move(one));
    return graph_.nodes.size() - 1;
  }

  std::size_t add_join(const place& where) {
    node between;
    between.name = fmt::format("{}{}", join_prefix, ++all_.joins);
    between.folder = folder_;
    between.is_noop = true;
    between.where = where;
    return append(std::move(between));
  }

  void add_node(const dag_line& line, line_reader& lines) {
    node one;
    one.is_subdag = line.keyword == "subdag";
    one.is_final = line.keyword == "final";
    const auto* form = one.is_subdag  ? "SUBDAG EXTERNAL NAME FILE [DIR FOLDER] [NOOP] [DONE]"
                       : one.is_final ? "FINAL NAME FILE [DIR FOLDER] [NOOP]"
                                      : "JOB NAME FILE [DIR FOLDER] [NOOP] [DONE]";
    dag_words words(line.rest, form);
    if (one.is_subdag && !words.take_keyword("external")) words.refuse("EXTERNAL is missing");
    auto name = take_name(words);
    one.name = prefix_ + name;
    one.file = words.take();
    one.folder = folder_;
    one.where = line.where;
    std::string after;
    one.description = read_block(one.file, line.where, lines, after);
    read_options(words, one);
    read_options({formats::trimmed(after), form}, one);
    if (one.is_final && !prefix_.empty())
      throw invalid_input(
          "a splice cannot have a FINAL node; use SUBDAG EXTERNAL in place of SPLICE");
    if (one.is_final && all_.final_node)
      throw invalid_input("there is a FINAL node at " + all_.final_node->text() +
                          " already; keep one");
    if (one.is_final) all_.final_node = line.where;
    nodes_.emplace(std::move(name), append(std::move(one)));
  }

  void read_options(dag_words words, node& one) const {
    while (!words.rest().empty()) {
      if (words.take_keyword("dir")) {
        one.folder = path_in(folder_, words.take());
      } else if (words.take_keyword("noop")) {
        one.is_noop = true;
      } else if (!one.is_final && words.take_keyword("done")) {
        one.is_done = true;
      } else {
        words.expect_end();
      }
    }
  }

  void add_splice(dag_words words, const place& where) {
    const auto name = take_name(words);
    const auto file = words.take();
    const auto folder = words.take_keyword("dir") ? path_in(folder_, words.take()) : folder_;
    words.expect_end();
    const auto first_node = graph_.nodes.size();
    const auto first_edge = graph_.edges.size();
    scope inner(all_, folder, prefix_ + name + "+");
    inner.read(file);
    inner.complete();
    // Or its parents would not hold up its children.
    if (graph_.nodes.size() == first_node) add_join(where);
    std::vector<bool> has_parent(graph_.nodes.size() - first_node);
    auto has_child = has_parent;
    for (auto n = first_edge; n < graph_.edges.size(); ++n) {
      has_parent[graph_.edges[n].child - first_node] = true;
      has_child[graph_.edges[n].parent - first_node] = true;
    }
    auto& splice = splices_[name];
    for (std::size_t n = 0; n < has_parent.size(); ++n) {
      if (!has_parent[n]) splice.first.push_back(first_node + n);
      if (!has_child[n]) splice.last.push_back(first_node + n);
    }
  }

  [[nodiscard]] std::size_t node_named(const std::string& name) const {
    if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
    if (splices_.contains(name))
      throw invalid_input(
          in_quotes(name) +
          " is a splice, and no node; say this in its file, or use SUBDAG EXTERNAL");
    if (splices_.contains(name.substr(0, name.find('+'))))
      throw invalid_input(in_quotes(name) +
                          " is within a splice; name the splice, or say this in its file");
    std::vector<std::string_view> names;
    for (const auto& known : nodes_) names.emplace_back(known.first);
    const auto hint = formats::spelling_hint(name, names);
    throw invalid_input("no node is named " + in_quotes(name) +
                        (hint.empty() ? "; define it with JOB" : hint));
  }

  void link(const dag_line& line) {
    dag_words words(line.rest, "PARENT NODE... CHILD NODE...");
    const auto take_into = [&](std::vector<std::size_t>& chosen, auto side) {
      const auto name = words.take();
      if (const auto splice = splices_.find(name); splice != splices_.end()) {
        std::ranges::copy(splice->second.*side, std::back_inserter(chosen));
      } else if (graph_.nodes[chosen.emplace_back(node_named(name))].is_final) {
        throw invalid_input(in_quotes(name) + " is the FINAL node, which runs last; leave it out");
      }
    };
    std::vector<std::size_t> parents;
    std::vector<std::size_t> children;
    if (words.take_keyword("child")) words.refuse("it names no parent");
    while (!words.take_keyword("child")) take_into(parents, &ends::last);
    do take_into(children, &ends::first);
    while (!words.rest().empty());
    if (parents.size() < 2 || children.size() < 2 ||
        parents.size() * children.size() <= most_edges_of_a_line)
      return join(parents, children);
    const std::vector middle{add_join(line.where)};
    join(parents, middle);
    join(middle, children);
  }

  void join(const std::vector<std::size_t>& parents, const std::vector<std::size_t>& children) {
    if (graph_.edges.size() + parents.size() * children.size() > most_edges)
      throw invalid_input(
          fmt::format("a DAG may have {} links; use SUBDAG EXTERNAL for more", most_edges));
    for (const auto parent : parents) {
      for (const auto child : children) graph_.edges.push_back({parent, child});
    }
  }

  void configure(const std::string& name) {
    const auto text = formats::read_text_file(path_in(folder_, name));
    line_reader lines(text, {std::make_shared<const std::string>(name), 1});
    std::string line;
    for (place where; lines.next(line, where);) {
      const auto equals = line.find('=');
      const std::string setting(formats::trimmed(std::string_view(line).substr(0, equals)));
      const auto value = line.substr(equals + 1);
      where.blame(formats::printable(setting, 60), [&] {
        if (lower_case(setting) == "dagman_always_run_post") {
          graph_.always_runs_post = truth_in(value);
        } else if (lower_case(setting) == "dagman_max_jobs_submitted") {
          graph_.most_jobs = static_cast<int>(integer_in(value, 0, INT32_MAX));
        } else if (lower_case(setting) == "dagman_default_append_vars" && truth_in(value)) {
          throw invalid_input("this is not supported; write APPEND on the VARS lines");
        } else {
          all_.noted.add(where, formats::printable(setting, 60) + " has no effect");
        }
      });
    }
  }

  void apply_to_dag(const dag_line& line) {
    if (line.keyword == "maxjobs") {
      dag_words words(line.rest, "MAXJOBS CATEGORY COUNT");
      const auto category = category_in(prefix_, words.take());
      graph_.limits[category] = words.take_integer(0, INT32_MAX);
      words.expect_end();
    } else if (line.keyword == "config") {
      configure(dag_words(line.rest, "CONFIG FILE").take());
    } else if (line.keyword == "dot") {
      graph_.dot_file = path_in(folder_, dag_words(line.rest, "DOT FILE").take());
    } else if (line.keyword == "env") {
      dag_words words(line.rest, "ENV GET NAME..., or ENV SET NAME=VALUE;...");
      if (words.take_keyword("get")) return;  // scripts get all of the submitter's
      if (!words.take_keyword("set")) words.refuse("GET or SET is missing");
      std::ranges::move(parse_environment(words.rest()), std::back_inserter(graph_.environment));
    } else {
      refuse_unknown_keyword(line.keyword, line.where, all_.noted);
    }
  }

  void apply(const dag_line& line) {
    if (line.keyword == "parent") return link(line);
    const auto command =
        read_node_command(line.keyword, line.rest, prefix_, line.where, all_.noted);
    if (!command) return apply_to_dag(line);
    if (lower_case(command->node_name) != "all_nodes")
      return command->apply(graph_.nodes[node_named(command->node_name)]);
    all_.lines += std::ssize(nodes_);
    if (all_.lines > most_lines)
      throw invalid_input(
          fmt::format("for all nodes, that makes more than {} lines; join some", most_lines));
    for (const auto& [name, number] : nodes_) {
      if (!graph_.nodes[number].is_final) command->apply(graph_.nodes[number]);
    }
  }

  reading& all_;
  dag& graph_;
  std::string folder_;
  std::string prefix_;
  std::unordered_map<std::string, std::size_t> nodes_;
  std::map<std::string, ends> splices_;
  std::map<std::string, std::shared_ptr<const inline_text>> descriptions_;
  std::vector<dag_line> later_;
};

void apply_rescue(dag& graph, const std::string& path, notes& noted) {
  std::unordered_map<std::string_view, node*> by_name;
  for (auto& one : graph.nodes) by_name[one.name] = &one;
  const auto text = formats::read_text_file(path);
  line_reader lines(text, {std::make_shared<const std::string>(last_name_of(path)), 1});
  std::string line;
  for (place where; lines.next(line, where);) {
    std::string_view rest = line;
    const auto keyword = lower_case(take_word(rest));
    if (keyword == "retry") continue;  // a new run has all its retries
    if (keyword != "done")
      where.refuse("a rescue file has only DONE lines; mend it, or start anew with --force");
    if (const auto found = by_name.find(rest); found == by_name.end()) {
      noted.add(where, "the DAG no longer has the node " + in_quotes(rest));
    } else {
      found->second->is_done = !found->second->is_final;
    }
  }
}

}  // namespace

dag read_dag(const std::string& folder, const std::string& name, const std::string& rescue,
             notes& noted) {
  reading all{{}, noted};
  scope top(all, folder, "");
  top.read(name);
  top.complete();
  if (!rescue.empty()) apply_rescue(all.graph, rescue, noted);
  sort_nodes(all.graph);
  return std::move(all.graph);
}

}  // namespace faust::condor
