#include <fmt/core.h>

#include "advert/copies.hpp"
#include "advert/json_records.hpp"
#include "advert/shards.hpp"

namespace faust::store {
namespace {

space_record space_in(const json& row) {
  return {row["id"],
          row["name"],
          value_in<std::string>(row["object"]),
          value_in<job_id>(row["job"]),
          maybe_in<int>(row["generation"]),
          value_in<int>(row["shards"]),
          maybe_in<int>(row["copies"]).value_or(1),
          value_in<std::int64_t>(row["memory"]),
          value_in<std::vector<std::string>>(row["hosts"]),
          value_in<bool>(row["is_pinned"]),
          value_in<std::string>(row["secret"])};
}

std::optional<space_record> space_from(client& store, const call& what) {
  const auto result = store.query(what);
  if (result[0].next_is_null()) return std::nullopt;
  return space_in(json::parse(result[0].view()));
}

std::string array_of(const std::vector<std::int64_t>& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return "{" + text + "}";
}

}  // namespace

space_record open_space(client& store, space_record wanted) {
  json row{{"id", random_token()}, {"name", wanted.name}, {"object", unless_empty(wanted.object)}};
  if (wanted.job != 0) row["job"] = wanted.job;
  if (wanted.generation) row["generation"] = *wanted.generation;
  if (wanted.shards > 0) {
    row.update({{"shards", wanted.shards},
                {"copies", wanted.copies},
                {"memory", wanted.memory},
                {"is_pinned", wanted.is_pinned}});
    if (!wanted.hosts.empty()) row["hosts"] = std::move(wanted.hosts);
  }
  return *space_from(store, {"select faust.open_space($1, true)", {dump(row)}});
}

std::optional<space_record> find_space(client& store, const std::string& name) {
  return space_from(store, {"select faust.open_space($1, false)", {dump({{"name", name}})}});
}

std::optional<space_record> find_space(client& store, space_id id) {
  return space_from(store, {"select faust.find_space($1)", {id}});
}

void drop_space(client& store, space_id id) { store.query({"select faust.drop_space($1)", {id}}); }

std::vector<space_summary> read_spaces(client& store) {
  return store.query({"select * from faust.read_spaces()", {}}).map([](row r) {
    return space_summary{space_in(json::parse(r.view())), r.integer(), r.integer()};
  });
}

void keep_for_space(client& store, space_id space, const large_value& value) {
  store.query(
      {"select faust.keep_for_space($1, $2)", {space, dump(json::array({encode(value.listed)}))}});
  deposit(store, {&value.file});
}

std::int64_t open_tie(client& store, space_id space, const attempt_key& attempt,
                      const std::string& host) {
  const auto task =
      fmt::format("({},{},{},{},)", attempt.job, attempt.at, attempt.generation, attempt.number);
  return store.query({"select faust.open_tie($1, $2, $3)", {space, task, host}})[0].integer();
}

bool is_task_canceled(client& store, const attempt_key& attempt, clock::time_point deadline) {
  return store
      .query({"select faust.is_task_canceled($1, $2)", {attempt.job, attempt.at}}, deadline)[0]
      .flag();
}

std::vector<shard_place> locate_shards(client& store, space_id space, bool is_in_trouble) {
  return store.query({"select * from faust.locate_shards($1, $2)", {space, is_in_trouble}})
      .map([](row r) {
        return shard_place{r.integer(),           r.text(), r.text(), r.flag(),
                           json::parse(r.view()), r.flag()};
      });
}

shard_duties attend_shards(client& store, agent_id agent, const std::string& endpoint,
                           const shard_news& news) {
  const auto fields = json::parse(
      store
          .query({"select faust.attend_shards($1, $2, $3, $4, $5)",
                  {agent, endpoint, dump(news.caught_up), array_of(news.ties), news.is_leaving}})[0]
          .view());
  shard_duties duties;
  for (const auto& row : fields["spaces"]) duties.spaces[row["id"]] = space_in(row);
  for (const auto& r : fields["replicas"]) {
    auto& replica = duties.replicas.emplace_back(replica_record{r[0], r[1], r[2], r[3], r[4], {}});
    for (const auto& f : r[5]) replica.followers.push_back({f[0], f[1], f[2], f[3]});
  }
  for (const auto& tie : fields["ties"]) duties.ended_ties[tie[0]] = tie[1];
  duties.moving = fields["moving"];
  return duties;
}

void post_errand(client& store, agent_id agent, const shard_errand& errand) {
  store.query({"select faust.post_errand($1, $2, $3, $4, $5)",
               {errand.id, agent, errand.space, store.notifications().token(),
                parameter::bytes(errand.content)}});
}

std::optional<std::string> collect_errand(client& store, std::int64_t id, bool gives_up) {
  const auto result = store.query({"select faust.collect_errand($1, $2)", {id, gives_up}, true});
  return result.size() == 0 ? std::nullopt : std::optional(result[0].text());
}

std::vector<shard_errand> take_errands(client& store, agent_id agent) {
  return store.query({"select * from faust.take_errands($1)", {agent}, true}).map([](row r) {
    return shard_errand{r.integer(), r.integer(), r.text()};
  });
}

void answer_errands(client& store, const std::vector<shard_errand>& replies) {
  std::vector<std::int64_t> ids;
  std::vector<std::string_view> contents;
  for (const auto& one : replies) ids.push_back(one.id), contents.emplace_back(one.content);
  store.query(
      {"select faust.answer_errands($1, $2)", {array_of(ids), parameter::bytes_array(contents)}});
}

}  // namespace faust::store
