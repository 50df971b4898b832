#include "framework/condor/submit_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "advert/descriptor.hpp"
#include "framework/condor/commands.hpp"
#include "framework/condor/queue.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using formats::lower_case;
using formats::trimmed;
using statement = submit_file::statement;
using kind = statement::kind;
constexpr auto npos = std::string_view::npos;

constexpr int most_includes = 10'000;
// What `if version` compares with: the release whose manual FAUST follows.
constexpr std::array<std::int64_t, 3> version{25, 7, 2};

std::optional<kind> keyword_named(const std::string& word) {
  static const std::map<std::string, kind> keywords{
      {"if", kind::if_},          {"elif", kind::elif},       {"else", kind::else_},
      {"endif", kind::endif},     {"include", kind::include}, {"error", kind::error},
      {"warning", kind::warning}, {"queue", kind::queue}};
  const auto found = keywords.find(word);
  return found == keywords.end() ? std::nullopt : std::optional(found->second);
}

// Whether a list starts on this line, and goes on below.
bool opens_list(std::string_view text) {
  return std::ranges::count(text, '(') > std::ranges::count(text, ')');
}

statement statement_in(std::string_view line, const place& where, line_reader& lines) {
  const auto first = line.substr(0, line.find_first_of(" \t=:@"));
  const auto rest = trimmed(line.substr(first.size()));
  if (is_assignable(first) && rest.starts_with('='))
    return {kind::assign, std::string(first), std::string(trimmed(rest.substr(1))), {}, where};
  if (is_assignable(first) && rest.starts_with("@=")) {
    const auto block = lines.block("@" + std::string(trimmed(rest.substr(2))), where);
    return {
        kind::assign, std::string(first), formats::joined(pieces_of(block, "\n"), "\n"), {}, where};
  }
  if (first.starts_with('-') && formats::is_identifier(first.substr(1)) && rest.empty())
    return {kind::assign, "+" + std::string(first.substr(1)), "", {}, where};
  const auto what = keyword_named(lower_case(first));
  const auto colon = rest.find(':');
  if (what == kind::queue) {
    return {*what, "", std::string(rest),
            opens_list(rest) ? std::optional(lines.block(")", where)) : std::nullopt, where};
  }
  if (what && *what <= kind::endif) return {*what, "", std::string(rest), {}, where};
  if (what && colon != npos) {
    return {*what,
            std::string(rest.substr(0, colon)),
            std::string(trimmed(rest.substr(colon + 1))),
            {},
            where};
  }
  if (lower_case(first) == "use")
    where.refuse(
        "`use` takes a template from a pool's configuration; write its lines here instead");
  where.refuse(in_quotes(line) + " is neither NAME = VALUE nor a statement such as queue" +
               formats::spelling_hint(lower_case(first), {"queue", "include", "endif"}) +
               (line.find("\u00A0") != npos ? ". It has a no-break space; type a plain one"
                                            : ". Start a comment with #"));
}

void check_conditions(const std::vector<statement>& all) {
  std::vector<const statement*> open;
  for (const auto& one : all) {
    if (one.what == kind::if_) open.push_back(&one);
    if (open.size() > deepest_nesting)
      one.where.refuse(
          fmt::format("conditions are more than {} deep; flatten them", deepest_nesting));
    if (one.what < kind::elif || one.what > kind::endif) continue;
    if (open.empty()) one.where.refuse("this has no `if` before it; add one, or remove this line");
    if (open.back()->what == kind::else_ && one.what != kind::endif)
      one.where.refuse("this follows an `else`; put it before that, or add an `endif`");
    if (one.what == kind::else_ && !one.value.empty())
      one.where.refuse("something follows `else`; write `elif` for another condition");
    if (one.what == kind::else_) open.back() = &one;
    if (one.what == kind::endif) open.pop_back();
  }
  if (!open.empty()) open.back()->where.refuse("this condition never ends; add an `endif`");
}

bool has_version(std::string_view comparison) {
  const auto start = comparison.find_first_not_of("<>=! \t");
  const auto sign = trimmed(comparison.substr(0, start));
  const auto given = pieces_of(comparison.substr(std::min(start, comparison.size())), ".");
  const std::map<std::string_view, std::string_view> orders{
      {"<", "<"}, {"<=", "<="}, {"==", "="}, {">=", ">="}, {">", ">"}, {"!=", "<>"}};
  if (given.size() < 2 || given.size() > 3 || !orders.contains(sign))
    throw invalid_input("write it like `if version >= 8.4`");
  char order = '=';
  for (std::size_t n = 0; n < given.size() && order == '='; ++n) {
    const auto number = integer_in(given[n], 0, INT32_MAX);
    order = version.at(n) < number ? '<' : version.at(n) > number ? '>' : '=';
  }
  return orders.at(sign).find(order) != npos;
}

class interpreter {
 public:
  interpreter(const submit_context& context, notes& noted, const std::function<void(proc)>& visit,
              const place& whole)
      : context_(context), noted_(noted), visit_(visit), known_(context.folder), whole_(whole) {
    known_.provide("SUBMIT_FILE", *whole.file);
    for (const auto& given : context.provided) known_.provide(given.name, given.value);
    define_variables(false);
  }

  void run(const submit_file& file, int depth) {
    struct branch {
      bool is_active = false;
      bool was_taken = false;
    };
    std::vector<branch> open{{true, true}};
    for (const auto& one : file.statements()) {
      if (has_stopped_) return;
      if (one.what == kind::if_) open.push_back({false, !open.back().is_active});
      if (one.what == kind::endif) {
        open.pop_back();
      } else if (one.what >= kind::if_ && one.what <= kind::else_) {
        auto& [is_active, was_taken] = open.back();
        is_active = !was_taken && (one.what == kind::else_ ||
                                   one.where.blame("if", [&] { return holds(one.value); }));
        was_taken = was_taken || is_active;
      } else if (open.back().is_active) {
        perform(one, depth);
      }
    }
  }

  submit_file::result finish(bool is_inline) {
    if (!has_queued_ && !has_stopped_ && !is_inline)
      whole_.refuse("it has no `queue` statement, so it submits nothing; add one at its end");
    if (!has_queued_ && !has_stopped_) queue({kind::queue, "", "", {}, whole_});
    for (const char* name : {"RETRY", "DAG_STATUS", "FAILED_COUNT"}) {
      const auto* provided = known_.find(name);
      result_.is_early_enough &= provided == nullptr || !provided->is_used;
    }
    if (!has_stopped_ && result_.tasks > 0) note_unused(known_, noted_);
    result_.is_early_enough &= !has_stopped_;
    return result_;
  }

 private:
  void define_variables(bool last_ones) {
    for (const auto& given : context_.variables) {
      if (given.comes_last != last_ones) continue;
      known_.define(given.name, given.value, whole_, true);
    }
  }

  [[nodiscard]] bool holds(std::string_view condition) const {
    const bool is_negated = condition.starts_with('!');
    auto rest = condition.substr(is_negated ? 1 : 0);
    const auto whole = known_.expand(rest);
    const auto word = lower_case(take_word(rest));
    if (word == "defined") {
      const std::string name(trimmed(known_.expand(rest)));
      const bool is_name =
          is_assignable(name) && std::isdigit(static_cast<unsigned char>(name[0])) == 0;
      return is_negated != (is_name ? !known_.value_of(name).value_or("").empty() : !name.empty());
    }
    if (word.starts_with("version")) {
      return is_negated != has_version(trimmed(whole).substr(std::string_view("version").size()));
    }
    return is_negated != truth_in(whole);
  }

  void perform(const statement& one, int depth) {
    if (one.what == kind::assign) return known_.define(one.name, one.value, one.where);
    if (one.what == kind::queue) return queue(one);
    if (one.what == kind::include) return one.where.blame("include", [&] { include(one, depth); });
    const auto message =
        formats::printable(one.where.blame("", [&] { return known_.expand(one.value); }), 1000);
    if (one.what == kind::warning) return noted_.add(one.where, message);
    if (!context_.is_early) one.where.refuse(message);
    has_stopped_ = true;
  }

  void include(const statement& one, int depth) {
    if (depth == deepest_nesting || ++includes_ > most_includes) {
      throw invalid_input(
          fmt::format("files are more than {} deep, or more than {}; one may include itself",
                      deepest_nesting, most_includes));
    }
    if ((has_stopped_ = context_.is_early)) return;
    const auto options = pieces_of(known_.expand(one.name), " \t");
    const auto has = [&](const char* word) {
      return std::ranges::count(options, word,
                                [](const auto& given) { return lower_case(given); }) > 0;
    };
    auto operand = known_.expand(one.value);
    const bool is_command = has("command") || operand.ends_with('|');
    if (operand.ends_with('|')) operand.pop_back();
    const auto name = has("into") ? options.back() : operand;
    const auto path = path_in(context_.folder, name);
    std::error_code absent;
    const bool is_run = is_command && !(has("into") && std::filesystem::exists(path, absent));
    if (!is_run && has("ifexist") && !std::filesystem::exists(path, absent)) return;
    const auto text = is_run ? output_of(operand, context_.folder) : formats::read_text_file(path);
    if (is_run && has("into")) store::write_file(path, text);
    run(submit_file(text, {std::make_shared<const std::string>(name), 1}, false), depth + 1);
  }

  // As with condor_submit, a new `executable` starts a new cluster.
  void choose_cluster() {
    const auto* program = known_.find("executable");
    auto written = program == nullptr ? "" : program->value;
    if (cluster_ != 0 && written == executable_) return;
    executable_ = std::move(written);
    cluster_ = context_.next_cluster();
    first_index_ = result_.tasks;
    process_ = 0;
    provide({"Cluster", "ClusterId"}, cluster_);
  }

  void provide(std::initializer_list<const char*> names, std::int64_t number) {
    for (const char* name : names) known_.provide(name, std::to_string(number));
  }

  void queue(const statement& one) {
    has_queued_ = true;
    define_variables(true);
    choose_cluster();
    const auto parsed = one.where.blame(
        "queue", [&] { return queue_statement(known_.expand(one.value), one.block); });
    for (const auto& name : parsed.variables) known_.provide(name, "");
    check_commands(known_, noted_);
    if ((has_stopped_ = context_.is_early && parsed.looks_at_files())) return;
    const auto items = one.where.blame("queue", [&] { return parsed.items(context_.folder); });
    if (items.empty()) noted_.add(one.where, "this queue statement has no items");
    expect_room(one.where, std::ssize(items) * parsed.count);
    for (const auto& [row, text] : items) {
      const auto values = parsed.values_in(text);
      for (std::size_t n = 0; n < values.size(); ++n)
        known_.provide(parsed.variables[n], values[n]);
      provide({"Row", "ItemIndex"}, row);
      for (std::int64_t step = 0; step < parsed.count && !has_stopped_; ++step) {
        provide({"Step"}, step);
        provide({"Process", "ProcId"}, process_++);
        add_proc(one.where, parsed.variables, values);
      }
    }
    for (const auto& name : parsed.variables) known_.provide(name, "");
  }

  void expect_room(const place& where, std::int64_t more) const {
    if (result_.tasks + more > most_tasks) {
      where.refuse(fmt::format(
          "a submit file may queue {} tasks, and this one queues more; split it", most_tasks));
    }
  }

  // DAGMan takes only 0 for a success.
  void join_node(settings& own) const {
    const auto name = std::ranges::find(context_.provided, "JOB", &variable::name);
    if (name == context_.provided.end()) return;
    own.set(key::node, name->value);
    own.set(key::dag, known_.find("DAGManJobId")->value);
    own.set(key::success_exit, "");
  }

  // In the parallel universe, each of its machines is a task.
  void add_proc(const place& where, const std::vector<std::string>& names,
                const std::vector<std::string>& values) {
    const auto machines = machines_for(known_, where);
    expect_room(where, std::max(machines, 1));
    for (int rank = 0; rank < std::max(machines, 1); ++rank) {
      if ((has_stopped_ = context_.is_early && result_.tasks == 1)) return;
      if (machines > 0) provide({"Node"}, result_.tasks);
      auto task = describe_proc(known_, where, noted_);
      task.own.set_number(key::cluster, cluster_);
      if (first_index_ > 0) task.own.set_number(key::first_index, first_index_);
      join_node(task.own);
      task.item_names = names;
      task.item_values = values;
      ++result_.tasks;
      visit_(std::move(task));
    }
  }

  const submit_context& context_;
  notes& noted_;
  const std::function<void(proc)>& visit_;
  macros known_;
  place whole_;
  submit_file::result result_;
  std::string executable_;
  std::int64_t cluster_ = 0;
  std::int64_t first_index_ = 0;
  std::int64_t process_ = 0;
  int includes_ = 0;
  bool has_queued_ = false;
  bool has_stopped_ = false;
};

}  // namespace

bool is_assignable(std::string_view name) {
  return name.size() > (name.starts_with('+') ? 1 : 0) &&
         std::all_of(name.begin() + (name.starts_with('+') ? 1 : 0), name.end(),
                     [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; });
}

submit_file::submit_file(std::string_view text, const place& start, bool is_inline)
    : whole_{start.file, is_inline ? start.line - 1 : 0}, is_inline_(is_inline) {
  line_reader lines(text, start);
  std::string line;
  for (place where; lines.next(line, where);)
    statements_.push_back(statement_in(line, where, lines));
  check_conditions(statements_);
}

submit_file submit_file::read(const std::string& folder, const std::string& name) {
  return {formats::read_text_file(path_in(folder, name)),
          {std::make_shared<const std::string>(name), 1},
          false};
}

submit_file::result submit_file::run(const submit_context& context, notes& noted,
                                     const std::function<void(proc)>& visit) const {
  interpreter reading(context, noted, visit, whole_);
  reading.run(*this, 0);
  return reading.finish(is_inline_);
}

}  // namespace faust::condor
