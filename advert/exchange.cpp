#include "advert/exchange.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "advert/bytes.hpp"
#include "advert/digest.hpp"
#include "advert/json_records.hpp"
#include "advert/location.hpp"

namespace faust::store {
namespace {

double seconds_between(clock::time_point earlier, clock::time_point later) {
  return std::chrono::duration<double>(
             std::chrono::round<std::chrono::microseconds>(later - earlier))
      .count();
}

bool is_silent_success(const ended_attempt& attempt) {
  return attempt.result.why == cause::success && attempt.out.size == 0 && attempt.err.size == 0 &&
         attempt.result.message.empty() && !attempt.values;
}

json encode(const stream& content) {
  json fields{{"size", content.size}, {"tail", to_hex(content.tail)}};
  if (!content.file.empty()) {
    fields["file"] = to_hex(content.file);
    fields["file_size"] = content.file_size;
  }
  return fields;
}

json begin_row(const ended_attempt& attempt) {
  const auto& [key, started, result, out, err, made, producers, values] = attempt;
  json row{{"job", key.job},
           {"lo", key.at},
           {"generation", key.generation},
           {"number", key.number},
           {"cause", name_of(result.why)}};
  if (result.exit_code) row["exit_code"] = *result.exit_code;
  if (result.signal != 0) row["signal"] = result.signal;
  if (!result.message.empty()) row["message"] = result.message;
  if (values) {
    std::string_view frames = values->frames;
    row.update({{"value", to_hex(values->count == 1 ? take_frame(frames) : frames)},
                {"has_result", values->has_result}});
  }
  if (out.size > 0) row["stdout"] = encode(out);
  if (err.size > 0) row["stderr"] = encode(err);
  return row;
}

bool is_quick_and_silent_function(const ended_attempt& one) {
  return one.values && one.result.why == cause::success && one.result.wall < 0.2 && !one.made &&
         one.out.size + one.err.size == 0 && one.result.message.empty();
}

// Several workers' short slices are often neighbours, and each row costs the store more than they
// took.
bool absorb(ended_attempt& row, const ended_attempt& next) {
  if (!is_quick_and_silent_function(row) || !is_quick_and_silent_function(next)) return false;
  auto& [count, frames, has_result] = *row.values;
  const auto total = count + next.values->count;
  if (attempt_key{row.key.job, row.key.at + count, row.key.generation, row.key.number} !=
          next.key ||
      total > widest_attempt || has_result != next.values->has_result)
    return false;
  const double share = static_cast<double>(next.values->count) / static_cast<double>(total);
  row.result.wall = std::lerp(row.result.wall, next.result.wall, share);
  row.result.cpu = std::lerp(row.result.cpu, next.result.cpu, share);
  row.started = std::min(row.started, next.started);
  count = total;
  frames += next.values->frames;
  return true;
}

json encode_ended(std::vector<ended_attempt>& ended, clock::time_point now) {
  std::sort(ended.begin(), ended.end(), [](const auto& a, const auto& b) {
    return std::tie(a.key.job, a.key.at, a.key.number) <
           std::tie(b.key.job, b.key.at, b.key.number);
  });
  for (auto& next : std::exchange(ended, {})) {
    if (ended.empty() || !absorb(ended.back(), next)) ended.push_back(std::move(next));
  }
  json rows = json::array();
  std::optional<attempt_key> continuation;
  position first = 0;
  for (const auto& attempt : ended) {
    const bool packable = is_silent_success(attempt);
    if (!packable || continuation != attempt.key || attempt.key.at - first == widest_attempt) {
      rows.push_back(begin_row(attempt));
      first = attempt.key.at;
    }
    json& row = rows.back();
    row["hi"] = attempt.key.at + (attempt.values ? attempt.values->count : 1);
    row["started_ago"].push_back(seconds_between(attempt.started, now));
    row["wall"].push_back(attempt.result.wall);
    row["cpu"].push_back(attempt.result.cpu);
    row["peak_memory"].push_back(attempt.result.peak_memory);
    continuation = packable ? std::optional(attempt.key) : std::nullopt;
    if (continuation) ++continuation->at;
  }
  return rows;
}

json encode(const attempt_key& key, const made_files& files) {
  json made = store::encode(files.content);
  made.update({{"job", key.job},
               {"position", key.at},
               {"generation", key.generation},
               {"number", key.number}});
  if (!files.folder.empty()) made["folder"] = to_hex(files.folder);
  return made;
}

void add_files(const ended_attempt& attempt, json& fields, std::set<job_id>& jobs) {
  const auto& key = attempt.key;
  if (attempt.made) fields["made"].push_back(encode(key, *attempt.made));
  for (const auto& producer : attempt.producers_to_rerun) {
    jobs.insert(producer.job);
    fields["lost_inputs"].push_back({{"job", key.job},
                                     {"position", key.at},
                                     {"producer", producer.job},
                                     {"producer_position", producer.at},
                                     {"producer_generation", producer.generation}});
  }
}

json encode(const amounts& amount) {
  return {{"cores", amount.cores},
          {"memory", amount.memory},
          {"gpus", amount.gpus},
          {"resources", amount.resources}};
}

orders orders_in(const json& fields) {
  constexpr std::array<std::string_view, 5> standings{"reserved", "running", "suspended",
                                                      "canceled", "racing"};
  orders ordered;
  for (const auto& h : fields["holdings"]) {
    ordered.holdings.push_back(
        {{h[0], h[1], h[2]}, h[3], enumerator_in<standing>(h[4], standings)});
  }
  for (const auto& c : fields["commands"]) ordered.commands.push_back({c[0], c[1], c[2]});
  ordered.purged = fields["purged"].get<std::vector<job_id>>();
  ordered.ends_in = maybe_in<double>(fields["ends_in"]);
  ordered.recalls = fields["recalls"];
  ordered.is_drained = fields["drained"];
  return ordered;
}

void add_grants(const json& work, std::vector<grant>& grants) {
  const json& needs = work["class"];
  auto of = std::make_shared<granted_job>();
  of->job = launch_in(work["job"]);
  of->class_id = needs[0];
  of->needs = {needs[1], needs[2], needs[3], needs[4]};
  of->is_nice = needs[5];
  of->is_a_guests = needs[6];
  if (of->job.function) {
    of->arguments = argument_table(chunks_in(work["parameters"]));
  } else {
    of->parameters = {chunks_in(work["parameters"]), of->job.columns.size()};
  }
  if (work.contains("gang")) {
    const json& gang = work["gang"];
    of->gang = std::make_shared<const gang_start>(
        gang_start{value_in<std::string>(gang[0]), gang[1], gang[2], maybe_in<double>(gang[3])});
  } else if (of->job.gang_size > 0) {
    of->gang = grants.back().of->gang;
  }
  for (const auto& g : work["grants"])
    grants.push_back({of,
                      {g[0], g[1]},
                      g[2],
                      g[3],
                      g[4] == "reserved",
                      g[5],
                      work["after"],
                      g.size() > 6 ? g[6].get<int>() : 0});
}

constexpr std::size_t signature_size = 64;

pushed_work push_in(const json& fields) {
  pushed_work pushed{fields["after_exchange"], {}};
  for (const auto& work : fields["work"]) add_grants(work, pushed.work);
  return pushed;
}

}  // namespace

returned_values returned_values::of_one(std::string_view cell, bool is_result) {
  returned_values one{1, {}, is_result};
  add_frame(one.frames, cell);
  return one;
}

pushed_work decode_push(const std::string& notification) {
  return push_in(json::parse(notification.substr(signature_size)));
}

bool is_signed(const std::string& notification, const std::string& push_key) {
  return notification.size() > signature_size &&
         notification.starts_with(digest_of(notification.substr(signature_size) + push_key));
}

std::string encode(report news, clock::time_point now) {
  json fields = json::object();
  std::set<job_id> jobs;
  for (const auto& attempt : news.ended) {
    jobs.insert(attempt.key.job);
    add_files(attempt, fields, jobs);
  }
  for (const auto& [key, files] : news.checkpoints) {
    jobs.insert(key.job);
    fields["checkpoints"].push_back(encode(key, files));
  }
  for (const auto& tasks : news.returned) {
    jobs.insert(tasks.job);
    fields["returned"].push_back(
        {{"job", tasks.job}, {"lo", tasks.lo}, {"hi", tasks.hi}, {"generation", tasks.generation}});
  }
  for (const auto& [key, started] : news.started) {
    jobs.insert(key.job);
    fields["started"].push_back({{"job", key.job},
                                 {"position", key.at},
                                 {"generation", key.generation},
                                 {"number", key.number},
                                 {"started_ago", seconds_between(started, now)}});
  }
  for (const auto& [job, at, wall] : news.timings)
    fields["timings"].push_back({{"job", job}, {"position", at}, {"wall", wall}});
  if (!news.ended.empty()) fields["ended"] = encode_ended(news.ended, now);
  if (!jobs.empty()) fields["jobs"] = jobs;
  if (news.resync) fields["resync"] = true;
  if (fields.empty() && !news.flush) return "";
  return dump_leniently(fields);
}

bool is_one_success(const report& news) {
  if (news.ended.size() != 1) return false;
  const auto& one = news.ended[0];
  return one.result.why == cause::success && one.key.at == 0 && !one.made && news.started.empty() &&
         news.returned.empty() && news.timings.empty() && news.checkpoints.empty() && !news.resync;
}

call exchange_call(agent_id agent, std::int64_t sequence, std::chrono::duration<double> delay,
                   const std::string& encoded_report, const std::optional<room>& space,
                   bool of_one_success) {
  std::optional<std::string> offered;
  if (space) {
    json fields = space->takes_tasks ? encode(space->free) : json::object();
    if (space->with_nice) fields["with_nice"] = encode(*space->with_nice);
    if (space->takes_errands) fields["takes_errands"] = true;
    fields["suspects"] = space->takes_suspect ? 1 : 0;
    fields["reserve"] = space->reserve;
    fields["reserve_class"] = space->reserve_class;
    if (space->power > 0)
      fields.update({{"usable_cores", space->usable_cores}, {"power", space->power}});
    if (space->has_chunks) fields["has_chunks"] = true;
    if (!space->tails.empty()) fields["tails"] = space->tails;
    fields["environments"] = space->known_environments;
    for (const auto& verdict : space->matches) {
      fields["matches"].push_back({{"class", verdict.class_id},
                                   {"allowed", verdict.allowed},
                                   {"job_preference", verdict.job_preference},
                                   {"host_preference", verdict.host_preference}});
    }
    offered = fields.dump();
  }
  const bool may_be_short =
      of_one_success && space && space->free.cores > 0 && space->matches.empty();
  return {may_be_short ? "select faust.exchange_one_v1($1, $2, $3, $4, $5)"
                       : "select faust.exchange_v1($1, $2, $3, $4, $5)",
          {agent, sequence, delay.count(), parameter::unless_empty(encoded_report), offered}};
}

exchange_reply decode_exchange(const rows& result) {
  constexpr std::array<std::string_view, 4> statuses{"ok", "resync", "replaced", "unknown"};
  json fields = json::parse(result[0].view());
  exchange_reply reply;
  reply.status = enumerator_in<agent_status>(fields["status"], statuses);
  if (fields.contains("orders")) reply.ordered = orders_in(fields["orders"]);
  for (const auto& work : fields["work"]) add_grants(work, reply.work);
  for (const auto& e : fields["environments"]) reply.environments[e[0]] = unpack(bytes_in(e[1]));
  for (const auto& file : fields["dropped"]) reply.dropped_files.push_back(bytes_in(file));
  if (fields.contains("pushed")) reply.pushed = push_in(fields["pushed"]);
  for (const auto& asked : fields["judge"]) reply.to_judge.push_back(class_in(asked));
  // Its owner's policies may look at the tasks that it has already.
  if (fields.contains("orders")) {
    for (const auto& held : fields["orders"]["classes"]) reply.to_judge.push_back(class_in(held));
  }
  for (const auto& t : fields["taken"]) reply.taken.push_back({t["job"], t["lo"], t["hi"]});
  if (fields.contains("wake_in")) reply.wake_in = fields["wake_in"];
  reply.wants_planner = fields.contains("planner");
  reply.wants_steward = fields.contains("steward");
  reply.has_shards = fields.contains("shards");
  reply.wants_seating = fields.contains("seating");
  reply.wants_courier = fields.contains("courier");
  reply.must_yield = fields.contains("yield");
  reply.hungry = fields.contains("hungry");
  reply.contended = fields.contains("contended");
  return reply;
}

call register_call(agent_id agent, const host_offer& offer) {
  json fields = encode(offer.capacity);
  fields.update({{"name", offer.name},
                 {"chosen_name", offer.chosen_name},
                 {"machine", machine_name()},
                 {"folder", to_hex(offer.folder)},
                 {"lease", offer.lease.count()},
                 {"site", unless_empty(offer.site)},
                 {"endpoint", unless_empty(offer.endpoint)},
                 {"is_remote", offer.is_remote},
                 {"facts", offer.facts},
                 {"push_key", offer.push_key},
                 {"pid", ::getpid()},
                 {"version", FAUST_VERSION}});
  if (offer.shares) fields["shares"] = *offer.shares;
  if (const auto& node = offer.membership)
    fields.update(
        {{"allocation", node->allocation}, {"batch_id", node->batch_id}, {"age", node->age}});
  return {"select faust.register($1, $2)", {agent, dump(fields)}};
}

call post_state_call(agent_id agent, const std::map<std::string, std::string>& monitor,
                     bool is_sample) {
  return {"select faust.post_state($1, $2, $3)", {agent, dump(monitor), is_sample}};
}

call tend_call() { return {"select faust.tend()", {}}; }

call answer_call(const agent_command& command, const std::string& reply) {
  return {"select faust.answer($1, $2, $3)", {command.path, command.version, reply}};
}

call retire_call(agent_id agent) { return {"select faust.retire($1)", {agent}}; }

}  // namespace faust::store
