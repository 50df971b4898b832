#include "framework/condor/plan.hpp"

#include <fmt/core.h>

namespace faust::condor {
namespace {

// Fields go by name, so that a step which an earlier release submitted can still be read.
void fields(auto& field, auto& plan) {
  auto& own = plan.own;
  auto& given = plan.given;
  field("name", own.name);
  field("folder", own.folder);
  field("file", own.file);
  field("is_subdag", own.is_subdag);
  field("is_noop", own.is_noop);
  field("is_final", own.is_final);
  field("pre_skip", own.pre_skip);
  field("retries", own.retries);
  field("unless_exit", own.unless_exit);
  field("abort_on", own.abort_on);
  field("abort_return", own.abort_return);
  field("priority", own.priority);
  field("always_runs_post", plan.always_runs_post);
  field("done_before", plan.done_before);
  field("program", given.program);
  field("hosts", given.hosts);
  field("is_nice", given.is_nice);
  field("outer_priority", given.priority);
  field("estimate", given.estimate);
  field("environment", given.environment);
  field("depth", given.depth);
  field("ignores_rescue", given.ignores_rescue);
  field("parents", own.parents);
}

void script_fields(auto& field, const std::string& moment, auto& one) {
  field(moment, one.words);
  field(moment + ".defer_status", one.defer_status);
  field(moment + ".defer_seconds", one.defer_seconds);
  field(moment + ".debug_file", one.debug_file);
  field(moment + ".debug_streams", one.debug_streams);
}

struct writer {
  void operator()(std::string_view name, const std::string& value) { all.set(name, value); }
  void operator()(std::string_view name, const std::vector<std::string>& value) {
    all.set_list(name, value);
  }
  void operator()(std::string_view name, const std::optional<int>& value) {
    all.set_number(name, value);
  }
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void operator()(std::string_view name, Number value) {
    if (value != 0) all.set(name, fmt::format("{}", +value));
  }

  settings all;
};

struct reader {
  void operator()(std::string_view name, std::string& value) const { value = all[name]; }
  void operator()(std::string_view name, std::vector<std::string>& value) const {
    value = all.list(name);
  }
  void operator()(std::string_view name, std::optional<int>& value) const {
    if (all.has(name)) value = static_cast<int>(*all.number(name));
  }
  template <class Number>
  requires std::is_arithmetic_v<Number>
  void operator()(std::string_view name, Number& value) const {
    if (all.has(name)) value = static_cast<Number>(std::stod(all[name]));
  }

  [[nodiscard]] std::shared_ptr<const script> script_at(const std::string& moment) const {
    if (!all.has(moment)) return nullptr;
    auto one = std::make_shared<script>();
    script_fields(*this, moment, *one);
    return one;
  }

  settings all;
};

}  // namespace

std::string pack(const node_plan& plan) {
  writer out;
  fields(out, plan);
  const auto& own = plan.own;
  if (own.pre) script_fields(out, "pre", *own.pre);
  if (own.post) script_fields(out, "post", *own.post);
  if (own.description) {
    out("text", own.description->text);
    out("text.file", *own.description->start.file);
    out("text.line", own.description->start.line);
  }
  std::vector<std::string> variables;
  for (const auto& [name, value, comes_last] : own.variables)
    variables.insert(variables.end(), {name, value, comes_last ? "append" : "prepend"});
  out("variables", variables);
  return out.all.packed();
}

node_plan unpack_node_plan(std::string_view bytes) {
  const reader in{settings::unpacked(bytes)};
  node_plan plan;
  fields(in, plan);
  auto& own = plan.own;
  own.pre = in.script_at("pre");
  own.post = in.script_at("post");
  if (in.all.has("text.file")) {
    place start{std::make_shared<const std::string>(in.all["text.file"])};
    in("text.line", start.line);
    own.description = std::make_shared<const inline_text>(inline_text{in.all["text"], start});
  }
  const auto variables = in.all.list("variables");
  for (std::size_t n = 0; n + 2 < variables.size(); n += 3)
    own.variables.push_back({variables[n], variables[n + 1], variables[n + 2] == "append"});
  return plan;
}

std::string pack(const overseer_plan& plan) {
  settings all;
  all.set("oversees", plan.has_nodes ? "nodes" : "tasks");
  all.set("dag_file", plan.dag_file);
  all.set_list("done_before", plan.done_before);
  return all.packed();
}

overseer_plan unpack_overseer_plan(std::string_view bytes) {
  const auto all = settings::unpacked(bytes);
  return {all["oversees"] == "nodes", all["dag_file"], all.list("done_before")};
}

}  // namespace faust::condor
