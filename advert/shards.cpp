#include "advert/shards.hpp"

#include "advert/json_records.hpp"

namespace faust::store {
namespace {

std::string array_of(const std::vector<std::int64_t>& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return "{" + text + "}";
}

}  // namespace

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
