#include "framework/job/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <faust/attribute.hpp>
#include <set>

#include "framework/classad/classad.hpp"
#include "framework/formats/indices.hpp"
#include "framework/formats/table.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/loop/chunker.hpp"

namespace faust::job {
namespace {

using formats::bare_number;
using formats::in_quotes;
using shape = attribute_rule::shape;
using store::new_job;
using values = attribute_rule::values;

constexpr std::size_t longest_name = 255;

values only_if(bool set, std::string value) { return set ? values{std::move(value)} : values{}; }

template <auto Field>
constexpr attribute_rule text(const char* name) {
  return {name, shape::text, [](const values& v, new_job& j) { j.*Field = v[0]; },
          [](const new_job& j) { return only_if(!(j.*Field).empty(), j.*Field); }};
}

template <auto Field>
constexpr attribute_rule flag(const char* name) {
  return {name, shape::flag,
          [](const values& v, new_job& j) { j.*Field = formats::parse_flag(v[0]); },
          [](const new_job& j) { return only_if(j.*Field, "true"); }};
}

template <auto Field, std::int64_t Least, std::int64_t Most>
constexpr attribute_rule integer(const char* name) {
  return {name, shape::text,
          [](const values& v, new_job& j) {
            j.*Field = static_cast<std::remove_reference_t<decltype(j.*Field)>>(
                formats::parse_integer(v[0], Least, Most));
          },
          [](const new_job& j) { return only_if(j.*Field != 0, std::to_string(j.*Field)); }};
}

template <auto Field>
constexpr attribute_rule duration(const char* name) {
  return {name, shape::duration,
          [](const values& v, new_job& j) {
            j.*Field = formats::parse_duration(v[0], bare_number::accepted);
          },
          [](const new_job& j) { return only_if(j.*Field > 0, fmt::format("{}", j.*Field)); }};
}

template <auto Field>
constexpr attribute_rule paths(const char* name) {
  return {name, shape::list,
          [](const values& v, new_job& j) {
            if (std::ranges::count(v, "") > 0) throw invalid_input("a file's name is empty");
            j.*Field = v;
          },
          [](const new_job& j) { return j.*Field; }};
}

template <auto Field>
constexpr attribute_rule expression(const char* name) {
  return {name, shape::text,
          [](const values& v, new_job& j) {
            j.*Field = formats::trimmed(v[0]);
            if (!formats::is_utf8(v[0]))
              throw invalid_input(in_quotes(v[0]) + " is not UTF-8 text");
            if (!(j.*Field).empty()) classad::expression::parse(v[0]);
          },
          text<Field>("").recover};
}

constexpr attribute_rule left_to_draft(const char* name, shape form) {
  return {name, form, [](const values&, new_job&) {}, [](const new_job&) { return values{}; }};
}

void apply_name(const values& given, new_job& job) {
  check_name("a name", given[0]);
  const auto before_dot = formats::split(given[0], '.')[0];
  if (formats::is_digits(before_dot) || given[0] == "last") {
    throw invalid_input(
        in_quotes(given[0]) +
        " would be taken for a job's id; start the name with a letter, and avoid \"last\"");
  }
  job.name = given[0];
}

void apply_indices(const values& given, new_job& job) {
  const auto indices = formats::parse_indices(given[0]);
  job.is_array = true;
  job.first_index = indices.runs.front().first;
  job.index_step = indices.step;
  if (indices.throttle > 0) job.throttle = indices.throttle;
  job.positions.clear();
  for (const auto& [first, last] : indices.runs) {
    job.positions.push_back(
        {(first - job.first_index) / indices.step, (last - job.first_index) / indices.step + 1});
  }
}

values recover_indices(const new_job& job) {
  formats::index_set indices{{}, job.index_step, 0};
  for (const auto& [lo, hi] : job.positions)
    indices.runs.push_back({job.index_at(lo), job.index_at(hi - 1)});
  return only_if(job.is_array && job.columns.empty() && job.gang_size == 0,
                 formats::format_indices(indices));
}

void apply_environment(const values& given, new_job& job) {
  for (const auto& variable : given) {
    const auto equals = variable.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw invalid_input(in_quotes(variable) + " is not NAME=VALUE");
  }
  job.added_variables = given;
}

void apply_resources(const values& given, new_job& job) {
  for (const auto& each : given) {
    const auto [name, amount] = formats::parse_resource(each);
    job.needs.resources[name] = amount;
    if (amount == 0) job.needs.resources.erase(name);
  }
}

values recover_resources(const new_job& job) {
  values list;
  for (const auto& [name, amount] : job.needs.resources)
    list.push_back(fmt::format("{}={}", name, amount));
  return list;
}

void apply_hosts(const values& given, new_job& job) {
  std::set<std::string> names;
  for (const auto& list : given) {
    for (const auto name : formats::split(list, ',')) {
      check_name("a host's name", name);
      names.emplace(name);
    }
  }
  if (!names.contains("*")) job.hosts.assign(names.begin(), names.end());
}

void apply_batch_queue(const values& given, new_job& job) {
  check_name("a pool's name", given[0]);
  if (!job.hosts.empty()) throw invalid_input("--batch says where it runs; leave out --on");
  job.hosts = {std::string(store::batch_prefix) + given[0]};
}

values recover_batch_queue(const new_job& job) {
  if (job.hosts.empty() || !job.hosts[0].starts_with(store::batch_prefix)) return {};
  return {job.hosts[0].substr(store::batch_prefix.size())};
}

void apply_own_attributes(const values& given, new_job& job) {
  classad::ad own;
  for (const auto& each : given) {
    const auto equals = each.find('=');
    const auto name = formats::trimmed(std::string_view(each).substr(0, equals));
    if (equals == std::string::npos || !formats::is_identifier(name) || !formats::is_utf8(each))
      throw invalid_input(in_quotes(each) + R"( is not NAME=EXPR, like Project="alpha")");
    own.set(name, classad::expression::parse(each.substr(equals + 1)));
  }
  if (!given.empty()) job.attributes = own.text();
}

values recover_own_attributes(const new_job& job) {
  values list;
  if (job.attributes.empty()) return list;
  const auto own = classad::ad::parse(job.attributes);
  for (const auto& [name, definition] : own.attributes())
    list.push_back(name + "=" + definition.text());
  return list;
}

template <bool IsMpi>
constexpr attribute_rule gang_size(const char* name) {
  return {
      name, shape::text,
      [](const values& v, new_job& j) {
        const auto size = static_cast<int>(formats::parse_integer(v[0], 1, largest_gang));
        if (j.gang_size != 0 && j.gang_size != size)
          throw invalid_input("--gang and --mpi give different sizes; --mpi alone makes a gang");
        j.gang_size = size;
        j.is_mpi = IsMpi;
      },
      [](const new_job& j) {
        return only_if(j.gang_size > 0 && j.is_mpi == IsMpi, std::to_string(j.gang_size));
      }};
}

void apply_comm_ratio(const values& given, new_job& job) {
  const auto ratio = formats::real_within(formats::trimmed(given[0]), 0, 1e6);
  if (!ratio) {
    throw invalid_input(
        in_quotes(given[0]) +
        " is not a ratio; write the time communicating over the time computing, like 0.2");
  }
  job.comm_ratio = *ratio;
}

void apply_comm_pattern(const values& given, new_job& job) {
  job.comm_pattern = formats::lower_case(formats::trimmed(given[0]));
  if (job.comm_pattern != "regular" && job.comm_pattern != "irregular")
    throw invalid_input(in_quotes(given[0]) + " is not a pattern; write regular or irregular");
}

void apply_scheme(const values& given, new_job& job) {
  job.scheme = formats::lower_case(formats::trimmed(given[0]));
  if (std::ranges::count(loop::scheme_names, job.scheme) > 0) return;
  throw invalid_input(
      in_quotes(given[0]) + " is not a scheme; there are " +
      formats::joined({loop::scheme_names.begin(), loop::scheme_names.end()}, ", "));
}

void apply_warning(const values& given, new_job& job) {
  const auto pieces = formats::split(given[0], '@');
  if (pieces.size() > 2)
    throw invalid_input(in_quotes(given[0]) + " is not SIGNAL@DURATION, like USR1@5m");
  job.warning_signal = formats::parse_signal(pieces[0]);
  job.warning_lead =
      pieces.size() == 1 ? 60 : formats::parse_duration(pieces[1], bare_number::refused);
}

void apply_requeue_exits(const values& given, new_job& job) {
  for (const auto& list : given) {
    for (const auto code : formats::split(list, ','))
      job.requeue_exits.push_back(static_cast<int>(formats::parse_integer(code, 1, 255)));
  }
}

values recover_requeue_exits(const new_job& job) {
  values list;
  for (const int code : job.requeue_exits) list.push_back(std::to_string(code));
  return list;
}

// In the order in which they are applied.
constexpr std::array rules{
    attribute_rule{attribute::executable, shape::text,
                   [](const values& v, new_job& j) { j.command = v; },
                   [](const new_job& j) { return values{j.command[0]}; }},
    attribute_rule{
        attribute::arguments, shape::list,
        [](const values& v, new_job& j) { j.command.insert(j.command.end(), v.begin(), v.end()); },
        [](const new_job& j) { return values(j.command.begin() + 1, j.command.end()); }},
    flag<&new_job::shell>(attribute::shell),
    text<&new_job::setup>(attribute::setup),
    attribute_rule{attribute::environment, shape::list, apply_environment,
                   [](const new_job& j) { return j.added_variables; }},
    attribute_rule{attribute::working_directory, shape::text, text<&new_job::subfolder>("").apply,
                   [](const new_job& j) { return values{j.working_folder()}; }},
    text<&new_job::output>(attribute::output),
    text<&new_job::error_output>(attribute::error_output),
    attribute_rule{attribute::name, shape::text, apply_name, text<&new_job::name>("").recover},
    attribute_rule{attribute::key, shape::text,
                   [](const values& v, new_job& j) {
                     check_name("a key", v[0]);
                     j.key = v[0];
                   },
                   text<&new_job::key>("").recover},
    attribute_rule{attribute::array_indices, shape::text, apply_indices, recover_indices},
    left_to_draft(attribute::each_line, shape::text),
    left_to_draft(attribute::csv, shape::text),
    left_to_draft(attribute::values, shape::list),
    integer<&new_job::throttle, 0, formats::largest_index>(attribute::max_running),
    attribute_rule{attribute::chunk_scheme, shape::text, apply_scheme,
                   text<&new_job::scheme>("").recover},
    attribute_rule{attribute::cores, shape::text,
                   [](const values& v, new_job& j) {
                     j.needs.cores = static_cast<int>(formats::parse_integer(v[0], 1, 1'000'000));
                   },
                   [](const new_job& j) { return values{std::to_string(j.needs.cores)}; }},
    attribute_rule{attribute::memory, shape::size,
                   [](const values& v, new_job& j) {
                     j.needs.memory = formats::parse_size(v[0], bare_number::accepted);
                   },
                   [](const new_job& j) {
                     return only_if(j.needs.memory > 0, std::to_string(j.needs.memory));
                   }},
    attribute_rule{
        attribute::gpus, shape::text,
        [](const values& v, new_job& j) {
          j.needs.gpus = static_cast<int>(formats::parse_integer(v[0], 0, 1'000'000));
        },
        [](const new_job& j) { return only_if(j.needs.gpus > 0, std::to_string(j.needs.gpus)); }},
    attribute_rule{attribute::named_resources, shape::list, apply_resources, recover_resources},
    attribute_rule{
        attribute::hosts, shape::list, apply_hosts,
        [](const new_job& j) { return recover_batch_queue(j).empty() ? j.hosts : values{}; }},
    attribute_rule{attribute::batch_queue, shape::text, apply_batch_queue, recover_batch_queue},
    expression<&new_job::requirements>(attribute::requirements),
    expression<&new_job::preference>(attribute::rank),
    attribute_rule{attribute::own_attributes, shape::list, apply_own_attributes,
                   recover_own_attributes},
    gang_size<false>(attribute::gang),
    gang_size<true>(attribute::mpi),
    attribute_rule{attribute::comm_comp_ratio, shape::text, apply_comm_ratio,
                   duration<&new_job::comm_ratio>("").recover},
    attribute_rule{attribute::comm_pattern, shape::text, apply_comm_pattern,
                   text<&new_job::comm_pattern>("").recover},
    paths<&new_job::inputs>(attribute::input_files),
    paths<&new_job::outputs>(attribute::output_files),
    duration<&new_job::walltime>(attribute::walltime),
    duration<&new_job::time_limit>(attribute::time_limit),
    attribute_rule{attribute::warning_signal, shape::text, apply_warning,
                   [](const new_job& j) {
                     return only_if(j.warning_signal != 0,
                                    fmt::format("{}@{}s", formats::signal_name(j.warning_signal),
                                                j.warning_lead));
                   }},
    attribute_rule{
        attribute::data_volume, shape::size,
        [](const values& v, new_job& j) {
          j.data_volume = formats::parse_size(v[0], bare_number::accepted);
        },
        [](const new_job& j) { return only_if(j.data_volume > 0, std::to_string(j.data_volume)); }},
    left_to_draft(attribute::after, shape::list),
    left_to_draft(attribute::after_any, shape::list),
    left_to_draft(attribute::after_each, shape::list),
    integer<&new_job::priority, INT_MIN, INT_MAX>(attribute::priority),
    flag<&new_job::is_nice>(attribute::is_nice),
    flag<&new_job::submitted_held>(attribute::hold),
    integer<&new_job::retries, 0, 1'000'000>(attribute::retries),
    duration<&new_job::retry_delay>(attribute::retry_delay),
    attribute_rule{attribute::cancel_with, shape::text,
                   [](const values& v, new_job& j) {
                     check_name("a cancellation source's name", v[0]);
                     j.cancellation = v[0];
                   },
                   text<&new_job::cancellation>("").recover},
    attribute_rule{attribute::max_fails, shape::text,
                   // Tolerating no failure, 0, and stopping at the first, 1, are the same.
                   [](const values& v, new_job& j) {
                     j.max_fails = std::max<std::int64_t>(
                         formats::parse_integer(v[0], 0, formats::largest_index), 1);
                   },
                   integer<&new_job::max_fails, 0, 0>("").recover},
    attribute_rule{attribute::requeue_exit, shape::list, apply_requeue_exits,
                   recover_requeue_exits},
    flag<&new_job::no_rerun>(attribute::no_rerun),
    paths<&new_job::checkpoints>(attribute::checkpoint_files),
    duration<&new_job::checkpoint_every>(attribute::checkpoint_every)};

}  // namespace

std::span<const attribute_rule> attribute_rules() { return rules; }

const attribute_rule& rule_for(std::string_view name) {
  for (const auto& rule : rules) {
    if (rule.name == name) return rule;
  }
  std::vector<std::string_view> names;
  names.reserve(rules.size());
  for (const auto& rule : rules) names.emplace_back(rule.name);
  throw invalid_input("unknown attribute " + in_quotes(name) + formats::spelling_hint(name, names));
}

void check_values(const attribute_rule& rule, const std::vector<std::string>& list) {
  if (rule.form != shape::list && list.size() != 1)
    throw invalid_input("this attribute takes one value, not a list");
  for (const auto& value : list) {
    if (value.find('\0') != std::string::npos)
      throw invalid_input(formats::in_quotes(value) +
                          " holds a NUL byte, which no program can be given");
    if (value.size() > formats::longest_argument) {
      throw invalid_input(
          fmt::format("a value is longer than the limit of {} bytes; pass a file's name instead",
                      formats::longest_argument));
    }
  }
  store::new_job scratch;
  rule.apply(list, scratch);
}

description describe(const new_job& job) {
  description described;
  for (const auto& rule : rules) {
    if (const auto recovered = rule.recover(job); !recovered.empty())
      described.set_attribute(rule.name, recovered);
  }
  return described;
}

void check_name(std::string_view what, std::string_view name) {
  if (name.empty() || name.size() > longest_name || formats::printable(name) != name) {
    throw invalid_input(
        fmt::format("{} will not do as {}; use 1 to {} bytes of UTF-8 with no control characters",
                    in_quotes(name), what, longest_name));
  }
}

}  // namespace faust::job
