#include "framework/condor/proc.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "advert/process.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/formats/table.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::condor {
namespace {

using classad::expression;
using formats::in_quotes;
using formats::lower_case;

constexpr double kibibyte = 1024;
constexpr double mebibyte = 1024 * kibibyte;
constexpr int largest_gang = 10'000;

universe universe_named(const std::string& written) {
  static const std::map<std::string, universe> known{
      {"vanilla", universe::vanilla},   {"local", universe::local}, {"scheduler", universe::local},
      {"parallel", universe::parallel}, {"mpi", universe::mpi},     {"grid", universe::grid},
      {"5", universe::vanilla},         {"7", universe::local},     {"9", universe::grid},
      {"11", universe::parallel},       {"12", universe::local}};
  static const std::map<std::string, const char*> alternatives{
      {"standard", "use vanilla, and have the program save itself with checkpoint_exit_code"},
      {"pvm", "use parallel or mpi"},
      {"globus",
       "add the cluster with `faust pool add`, and use grid with `grid_resource = batch slurm`"},
      {"vm", "use vanilla, and start the virtual machine from a script"},
      {"java", "use vanilla, and run `java` from a script"},
      {"docker", "use vanilla, and run `docker run` from a script"},
      {"container", "use vanilla, and run `apptainer exec` from a script"}};
  const auto name = lower_case(written);
  if (known.contains(name)) return known.at(name);
  if (alternatives.contains(name))
    throw unsupported(fmt::format("{} is not supported; {}", written, alternatives.at(name)));
  formats::refuse_unknown("universe", written,
                          {"vanilla", "local", "scheduler", "parallel", "mpi", "grid"});
}

universe universe_of(const command_reader& commands) {
  return commands.get({"universe"}, universe_named).value_or(universe::vanilla);
}

void describe_grid(const command_reader& commands, proc& task) {
  const auto words = commands.get({"grid_resource", "GridResource"}, [](const std::string& text) {
    auto given = pieces_of(text, " \t");
    if (lower_case(given.at(0)) == "batch") given.erase(given.begin());
    const auto systems = {"slurm", "pbs", "sge"};
    if (given.empty() || std::ranges::count(systems, given[0] = lower_case(given[0])) == 0) {
      throw unsupported(in_quotes(text) +
                        " is not supported; add the cluster with `faust pool add`, and write "
                        "`batch slurm`, `batch pbs` or `batch sge`");
    }
    return given;
  });
  if (!words) task.where.refuse("the grid universe needs a grid_resource, such as `batch slurm`");
  task.common.batch_system = (*words)[0];
  if (words->size() > 1) task.common.batch_host = (*words)[1].substr((*words)[1].find('@') + 1);
  task.common.batch_queue = commands.text({"batch_queue"});
}

// A bare number is in the command's own unit. Returns that unit's count.
expression amount_in(const std::string& text, double unit) {
  const auto letters = text.find_last_not_of("kmgtibKMGTIB \t") + 1;
  const auto suffix = lower_case(formats::trimmed(text.substr(letters)));
  const auto number = formats::real_within(text.substr(0, letters), 0, 1e15);
  const auto power = suffix == "b" ? 0 : std::string_view("kmgt").find(suffix.substr(0, 1)) + 1;
  const bool is_unit =
      suffix.size() < 2 || (power > 0 && (suffix.substr(1) == "b" || suffix.substr(1) == "ib"));
  if (!number || !is_unit || (power == 0 && suffix != "b")) return expression::parse(text);
  const double scale = suffix.empty() ? 1 : std::pow(kibibyte, power) / unit;
  return expression::literal(static_cast<std::int64_t>(std::min(std::ceil(*number * scale), 1e15)));
}

/// The job's ad, and which of its attributes are the same for all its kin.
class attributes {
 public:
  explicit attributes(const command_reader& commands) : commands_(commands) {
    for (const auto& [key, given] : commands.known().all()) {
      if (!key.starts_with("my.")) continue;
      commands.known().take_variation();
      const auto name = given.name.substr(given.name.size() - (key.size() - 3));
      const auto definition = commands.expression({key.c_str()});
      if (!definition) continue;
      job.set(name, *definition);
      if (!commands.known().take_variation()) for_hosts_.set(name, *definition);
    }
  }

  // In whole units, as far as it can be told before the job has run.
  std::int64_t request(const std::string& name, command_reader::names spellings, double unit,
                       std::int64_t most) {
    const auto amount = [&](const std::string& text) {
      job.set(name, unit > 0 ? amount_in(text, unit) : expression::parse(text));
      return evaluated(name, most);
    };
    const auto given = commands_.get(spellings, amount);
    if (given) return *given;
    const auto key = "my." + name;
    return commands_.get({key.c_str()}, amount).value_or(0);
  }

  // One that varies is left out unless it is asked for, as each would be matched apart.
  std::string for_hosts(const std::vector<std::optional<expression>>& wishes) {
    std::vector<std::string> wanted;
    for (const auto& wish : wishes) {
      if (wish) std::ranges::move(wish->references(), std::back_inserter(wanted));
    }
    std::set<std::string> seen;
    while (!wanted.empty()) {
      const auto name = std::move(wanted.back());
      wanted.pop_back();
      const auto* definition = job.find(name);
      if (definition == nullptr || !seen.insert(lower_case(name)).second) continue;
      for_hosts_.set(name, *definition);
      std::ranges::move(definition->references(), std::back_inserter(wanted));
    }
    return for_hosts_.attributes().empty() ? "" : for_hosts_.text();
  }

  classad::ad job;

 private:
  [[nodiscard]] std::int64_t evaluated(const std::string& name, std::int64_t most) const {
    const auto& definition = *job.find(name);
    const auto number = classad::evaluate(definition, job, usual_amounts()).as_number();
    if (!number && lower_case(definition.text()) == "undefined") return 0;
    if (!number || !(*number >= 0 && *number <= static_cast<double>(most))) {
      throw invalid_input(fmt::format(
          "{} does not come to a number from 0 to {} before the job has run; write one, or give "
          "the expression a default with ifThenElse",
          in_quotes(definition.text()), most));
    }
    return static_cast<std::int64_t>(std::ceil(*number));
  }

  const command_reader& commands_;
  classad::ad for_hosts_;
};

void describe_needs(const command_reader& commands, attributes& own, shape& common) {
  auto& needs = common.needs;
  needs.cores = static_cast<int>(std::max<std::int64_t>(
      own.request("RequestCpus", {"request_cpus", "RequestCpus"}, 0, 1'000'000), 1));
  needs.gpus =
      static_cast<int>(own.request("RequestGPUs", {"request_gpus", "RequestGpus"}, 0, 1'000'000));
  needs.memory = own.request("RequestMemory", {"request_memory", "RequestMemory"}, mebibyte,
                             1'000'000'000'000) *
                 static_cast<std::int64_t>(mebibyte);
  const auto disk =
      own.request("RequestDisk", {"request_disk", "RequestDisk"}, kibibyte, 1'000'000'000'000'000);
  constexpr std::string_view prefix = "request_";
  for (const auto& [key, given] : commands.known().all()) {
    const auto usual = {"request_cpus", "request_gpus", "request_memory", "request_disk"};
    if (!key.starts_with(prefix) || std::ranges::count(usual, key) > 0) continue;
    const auto name = given.name.substr(prefix.size());
    if (key == "request_cpu" || key == "request_gpu")
      given.where.refuse(fmt::format("there is no {0}; write {0}s", given.name));
    if (const auto amount = own.request("Request" + name, {key.c_str()}, 0, INT32_MAX); amount > 0)
      needs.resources[name] = amount;
  }
  auto requirements = commands.expression({"requirements"});
  const auto rank = commands.expression({"rank", "preferences"});
  if (common.kind == universe::local) {
    needs = {0, 0, 0, {}};
    return;
  }
  common.attributes = own.for_hosts({requirements, rank});
  common.rank = rank ? rank->text() : "";
  common.requirements = requirements ? requirements->text() : "";
  // Any host has a gibibyte or fails all its tasks, and a requirement costs a question to each.
  if (static_cast<double>(disk) <= mebibyte) return;
  common.requirements = fmt::format("(TARGET.Disk >= {}) =!= false{}", disk,
                                    requirements ? " && (" + common.requirements + ")" : "");
}

std::vector<std::string> variables_matching(const std::string& list) {
  const auto patterns = pieces_of(unquoted(list), ", \t;");
  const auto is_exclusion = [](const std::string& pattern) { return pattern.starts_with('!'); };
  const bool only_excludes = std::ranges::all_of(patterns, is_exclusion);
  auto variables = store::current_environment();
  std::erase_if(variables, [&](const std::string& variable) {
    const auto name = variable.substr(0, variable.find('='));
    bool is_wanted = only_excludes;
    for (const auto& pattern : patterns) {
      if (::fnmatch(&pattern[is_exclusion(pattern) ? 1 : 0], name.c_str(), FNM_CASEFOLD) != 0)
        continue;
      if (is_exclusion(pattern)) return true;
      is_wanted = true;
    }
    return !is_wanted;
  });
  return variables;
}

void describe_command(const command_reader& commands, proc& task) {
  const auto checked = [](auto parse) {
    return [parse](const std::string& text) {
      // What a host puts in place of $$() may have quotes of its own.
      const auto words =
          text.find("$$(") == std::string::npos ? parse(text) : std::vector<std::string>();
      if (std::ranges::any_of(
              words, [](const auto& word) { return word.size() > formats::longest_argument; }))
        throw invalid_input(
            fmt::format("a value is longer than the limit of {} bytes; pass a file's name instead",
                        formats::longest_argument));
      return text;
    };
  };
  auto& own = task.own;
  own.set(key::executable, std::string(unquoted(commands.text({"executable"}))));
  own.set(key::arguments,
          commands.get({"arguments", "args"}, checked(parse_arguments)).value_or(""));
  own.set(key::environment,
          commands.get({"environment", "env"}, checked(parse_environment)).value_or(""));
  if (const auto code = commands.text({"shell"}); !code.empty()) {
    own.set(key::executable, "/bin/sh");
    own.set(key::arguments, quote_arguments({"-c", code}));
  }
  if (!own.has(key::executable))
    task.where.refuse("there is no `executable` before this queue statement; add one");
  const auto wanted = commands.text({"getenv", "get_env"});
  const auto word = lower_case(wanted);
  task.common.inherits = word == "true" || word == "yes" || word == "1" || word == "*";
  own.set_flag(key::inherits, task.common.inherits);
  if (!task.common.inherits && !word.empty() && word != "false" && word != "no" && word != "0")
    own.set_list(key::variables, variables_matching(wanted));
}

void describe_order(const command_reader& commands, proc& task, notes& noted) {
  auto& common = task.common;
  common.priority =
      static_cast<int>(commands.integer({"priority", "prio"}, INT32_MIN, INT32_MAX).value_or(0));
  common.is_nice =
      commands.flag({"nice_user", "NiceUser"}).value_or(false) && common.kind != universe::local;
  if (common.is_nice && common.is_gang()) {
    common.is_nice = false;
    noted.add(task.where, "nice_user is ignored: a gang never gives way");
  }
  common.is_held = commands.flag({"hold"}).value_or(false);
  common.throttle = commands.integer({"max_materialize"}, 0, INT32_MAX).value_or(0);
  common.name = unquoted(commands.text({"batch_name", "JobBatchName", "my.JobBatchName"}));
  common.estimate = commands.get({"my.FaustEstimate"}, number_in).value_or(0);
  common.estimate = std::clamp(common.estimate, 0.0, 1e9);
  for (const char* name : {"allowed_job_duration", "allowed_execute_duration", "batch_runtime"}) {
    const auto limit = static_cast<double>(commands.integer({name}, 0, INT32_MAX).value_or(0));
    if (limit > 0 && (common.time_limit == 0 || limit < common.time_limit))
      common.time_limit = limit;
  }
}

}  // namespace

void command_reader::blame(const macros::definition& given, const std::function<void()>& action) {
  // A queue variable may have a command's name, and has no place of its own.
  given.where.file ? given.where.blame(given.name, action) : action();
}

std::string command_reader::text(names spellings) const {
  return get(spellings, [](const std::string& value) { return value; }).value_or("");
}

std::optional<bool> command_reader::flag(names spellings) const { return get(spellings, truth_in); }

std::optional<std::int64_t> command_reader::integer(names spellings, std::int64_t least,
                                                    std::int64_t most) const {
  return get(spellings, [&](const std::string& value) { return integer_in(value, least, most); });
}

std::optional<expression> command_reader::expression(names spellings) const {
  return get(spellings, [](const std::string& value) {
    if (!formats::is_utf8(value)) throw invalid_input("it is not UTF-8; save the file again so");
    return expression::parse(value);
  });
}

int machines_for(const macros& known, const place& where) {
  const command_reader commands(known);
  const auto kind = universe_of(commands);
  if (kind != universe::parallel && kind != universe::mpi) return 0;
  const auto count = commands.integer({"machine_count", "node_count"}, 1, largest_gang);
  if (!count) where.refuse("the parallel universe needs a machine_count; add one");
  return static_cast<int>(*count);
}

proc describe_proc(const macros& known, const place& where, notes& noted) {
  return where.blame("", [&] {
    const command_reader commands(known);
    proc task;
    task.where = where;
    task.common.kind = universe_of(commands);
    if (task.common.kind == universe::grid) describe_grid(commands, task);
    attributes own(commands);
    describe_needs(commands, own, task.common);
    describe_command(commands, task);
    describe_order(commands, task, noted);
    describe_policies(commands, own.job, task);
    describe_files(commands, task);
    return task;
  });
}

}  // namespace faust::condor
