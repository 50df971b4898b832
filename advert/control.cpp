#include "advert/control.hpp"

#include "advert/bytes.hpp"
#include "advert/json_records.hpp"

namespace faust::store {
namespace {

std::int64_t send(client& store, const char* action, const std::vector<task_range>& tasks,
                  json request) {
  request["action"] = action;
  request["tasks"] = encode(tasks);
  return std::stoll(store.change("control", dump(request)));
}

}  // namespace

std::int64_t control(client& store, action what, const std::vector<task_range>& tasks) {
  constexpr std::array names{"cancel", "hold", "release", "suspend", "resume", "purge"};
  return send(store, names.at(static_cast<std::size_t>(what)), tasks, json::object());
}

std::int64_t cancel_for(client& store, cause why, const std::vector<task_range>& tasks) {
  return send(store, "cancel", tasks, {{"causes", {name_of(why)}}});
}

std::int64_t retry(client& store, const std::vector<task_range>& tasks,
                   const std::vector<cause>& causes) {
  json names = json::array();
  for (const cause why : causes) names.push_back(name_of(why));
  return send(store, "retry", tasks, {{"causes", names}});
}

std::int64_t edit(client& store, const std::vector<task_range>& tasks, const changes& wanted) {
  json fields = json::object();
  const auto set = [&](const char* name, const auto& value) {
    if (value) fields[name] = *value;
  };
  const auto zero_as_null = [](auto value) { return value == 0 ? json() : json(value); };
  const auto set_or_remove = [&](const char* name, const auto& value) {
    if (value) fields[name] = zero_as_null(*value);
  };
  set("cores", wanted.cores);
  set("memory", wanted.memory);
  set("gpus", wanted.gpus);
  set("hosts", wanted.hosts);
  set("requirements", wanted.requirements);
  set("preference", wanted.preference);
  set("comm_ratio", wanted.comm_ratio);
  set("comm_pattern", wanted.comm_pattern);
  set("priority", wanted.priority);
  set("name", wanted.name);
  if (wanted.setup) fields["setup"] = to_hex(*wanted.setup);
  set("retries", wanted.retries);
  set_or_remove("walltime", wanted.walltime);
  set_or_remove("time_limit", wanted.time_limit);
  set_or_remove("max_fails", wanted.max_fails);
  set_or_remove("throttle", wanted.throttle);
  for (const auto& [name, amount] : wanted.resources)
    fields["resources"][name] = zero_as_null(amount);
  for (const auto& link : wanted.parents) fields["parents"].push_back(encode(link));
  return send(store, "edit", tasks, {{"changes", fields}});
}

}  // namespace faust::store
