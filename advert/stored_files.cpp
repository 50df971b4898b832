#include "advert/stored_files.hpp"

#include "advert/json_records.hpp"

namespace faust::store {
namespace {

stored_file stored_file_in(row r) {
  stored_file file;
  file.path = r.text();
  file.is_folder = r.next_is_null();
  file.edition = r.integer();
  file.size = r.integer();
  file.owner = r.text();
  file.modified += std::chrono::duration_cast<std::chrono::system_clock::duration>(
      std::chrono::duration<double>(r.real()));
  file.replicas = r.small_integer();
  file.copies = r.small_integer();
  json::parse(r.view()).get_to(file.hosts);
  file.chunks = r.integer();
  file.unsettled = r.integer();
  const auto access = json::parse(r.maybe(&row::text).value_or("{}"));
  for (const auto& [user, right] : access.items())
    file.access[user] = enumerator_in<file_access>(right, access_names);
  file.quota = r.maybe(&row::integer);
  file.used = r.integer();
  return file;
}

std::optional<int> unless_zero(int count) {
  return count > 0 ? std::optional(count) : std::nullopt;
}

std::string change(client& store, job_id job, const char* action, const std::string& path,
                   json request = json::object(), const std::vector<std::string_view>& blobs = {}) {
  request.update({{"job", job}, {"action", action}, {"path", path}});
  return store.change("files", dump(request), blobs);
}

}  // namespace

std::vector<stored_file> file_names::list(const std::string& path, depth reach,
                                          const std::string& prefix) const {
  constexpr int page = 4096;
  std::vector<stored_file> all;
  for (int found = page; found == page;) {
    const auto result = store_.query(
        {"select * from faust.list_entries($1, $2, $3, $4, $5, $6)",
         {job_, path, static_cast<int>(reach), prefix, all.empty() ? "" : all.back().path, page}});
    found = result.size();
    for (int n = 0; n < found; ++n) all.push_back(stored_file_in(result[n]));
  }
  return all;
}

std::vector<std::string> file_names::absent(const std::vector<std::string>& paths) const {
  return store_.query({"select faust.absent_paths($1, $2)", {job_, dump(paths)}}).map([](row r) {
    return r.text();
  });
}

void file_names::expect_writable(const std::string& path) const {
  store_.query({"select faust.expect_writable($1, $2)", {job_, path}});
}

std::pair<std::int64_t, std::int64_t> file_names::open(const std::string& path,
                                                       std::int64_t lease) const {
  const auto result =
      store_.query({"select * from faust.open_file($1, $2, $3)", {job_, lease, path}});
  row r = result[0];
  return {r.integer(), r.integer()};
}

int file_names::open_draft(const draft_terms& terms) const {
  json lease{{"token", terms.token},
             {"path", terms.path},
             {"holder", terms.holder},
             {"watcher", store_.notifications().token()}};
  if (const auto& key = terms.attempt) {
    lease.update({{"job", key->job},
                  {"position", key->at},
                  {"generation", key->generation},
                  {"number", key->number},
                  {"host", terms.host}});
  }
  return store_
      .query({"select faust.open_draft($1, $2, $3, $4, $5)",
              {job_, dump(lease), unless_zero(terms.replicas), terms.is_scratch,
               terms.must_be_new}})[0]
      .small_integer();
}

void file_names::commit(const draft_terms& terms, std::int64_t size) const {
  change(store_, job_, "commit", terms.path, {{"token", terms.token}, {"size", size}});
}

std::int64_t file_names::append(const std::string& path, std::string_view record,
                                int replicas) const {
  return std::stoll(change(store_, job_, "append", path,
                           {{"replicas", or_null(unless_zero(replicas))}}, {record}));
}

void file_names::make_folder(const std::string& path) const {
  change(store_, job_, "make_folder", path);
}

void file_names::remove(const std::string& path, bool recursive) const {
  change(store_, job_, "remove", path, {{"recursive", recursive}});
}

void file_names::rename(const std::string& path, const std::string& to) const {
  change(store_, job_, "rename", path, {{"to", to}});
}

void file_names::snapshot(const std::string& path, const std::string& to) const {
  change(store_, job_, "snapshot", path, {{"to", to}});
}

void file_names::set_replicas(const std::string& path, int replicas) const {
  change(store_, job_, "replicate", path, {{"replicas", replicas}});
}

void file_names::set_owner(const std::string& path, const std::string& owner) const {
  change(store_, job_, "manage", path, {{"owner", owner}});
}

void file_names::set_quota(const std::string& path, std::optional<std::int64_t> bytes) const {
  change(store_, job_, "manage", path, {{"quota", or_null(bytes)}});
}

void file_names::set_access(const std::string& path, const std::string& user,
                            std::optional<file_access> right) const {
  json request;
  request["access"][user] =
      right ? json(access_names.at(static_cast<std::size_t>(*right))) : json();
  change(store_, job_, "manage", path, request);
}

void file_names::doubt(const std::string& path) const {
  store_.query({"select faust.doubt_files($1, $2)", {job_, path}});
}

void file_names::claim_flow_folder(const std::string& path) const {
  store_.query({"select faust.claim_flow_folder($1, $2)", {job_, path}});
}

void file_names::expect_earlier_output(const std::string& path) const {
  store_.query({"select faust.expect_earlier_output($1)", {path}});
}

void file_names::assemble(const std::string& path, const assembly& parts) const {
  change(store_, job_, "assemble", path,
         {{"flow", parts.flow}, {"parts", parts.editions}, {"replaces", parts.replaces}});
}

double renew_leases(client& store, const std::vector<std::int64_t>& tokens) {
  return store
      .query({"select faust.renew_leases($1)", {json(tokens).dump()}},
             clock::now() + std::chrono::seconds(10))[0]
      .real();
}

void close_file(client& store, std::int64_t lease, clock::time_point deadline) {
  store.query({"select faust.close_file($1)", {lease}}, deadline);
}

}  // namespace faust::store
