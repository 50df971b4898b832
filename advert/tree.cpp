#include "advert/tree.hpp"

#include "advert/json_records.hpp"

namespace faust::store {
namespace {

advert_entry entry_in(row r) { return {r.text(), r.integer(), json::parse(r.view()), false}; }

}  // namespace

std::int64_t set_advert(client& store, const std::string& path, const advert_attributes& attributes,
                        const advert_options& options, std::optional<std::int64_t> if_version) {
  json request{{"path", path}, {"attributes", attributes}, {"replace", options.replace}};
  if (options.lifetime) request["lifetime"] = options.lifetime->count();
  if (if_version) request["if_version"] = *if_version;
  return std::stoll(store.change("advert_set", dump(request)));
}

std::int64_t remove_adverts(client& store, const std::string& path, bool recursive) {
  return std::stoll(
      store.change("advert_remove", dump({{"path", path}, {"recursive", recursive}})));
}

std::optional<advert_entry> read_advert(client& store, const std::string& path) {
  const auto result = store.query({"select * from faust.advert_entries($1, false)", {path}});
  return result.size() == 0 ? std::nullopt : std::optional(entry_in(result[0]));
}

std::vector<advert_entry> read_adverts(client& store, const std::string& folder) {
  return store.query({"select * from faust.advert_entries($1, true)", {folder}}).map(entry_in);
}

std::vector<advert_entry> read_advert_changes(client& store, const std::string& folder,
                                              std::string& cursor, clock::time_point deadline) {
  const auto seen = parameter::unless_empty(cursor);
  const auto result = store.query(
      {"select faust.advert_changes($1, $2, $3)", {store.notifications().token(), folder, seen}},
      deadline);
  const json reply = json::parse(result[0].view());
  cursor = reply[0];
  std::vector<advert_entry> changes;
  for (const auto& change : reply[1]) {
    changes.push_back(
        {change[0], change[1], value_in<advert_attributes>(change[2]), change[2].is_null()});
  }
  return changes;
}

}  // namespace faust::store
