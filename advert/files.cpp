#include "advert/files.hpp"

#include "advert/json_records.hpp"

namespace faust::store {

std::vector<file_entry> read_listing(client& store, std::int64_t id) {
  return store.query({"select name, mode, size, digest from faust.listed_files($1)", {id}})
      .map([](row r) { return file_in(r); });
}

std::vector<input_file> read_inputs(client& store, job_id job, position at) {
  return store.query({"select * from faust.inputs_of($1, $2)", {job, at}}).map([](row r) {
    input_file file{file_in(r), std::nullopt};
    if (!r.next_is_null()) {
      file.made_by = {r.integer(), r.integer(), r.small_integer(), r.text(),
                      r.flag(),    r.text(),    r.bytes(),         r.flag()};
    }
    return file;
  });
}

std::optional<checkpoint> read_checkpoint(client& store, job_id job, position at) {
  const auto result = store.query({"select * from faust.read_checkpoint($1, $2)", {job, at}});
  checkpoint saved;
  for (int n = 0; n < result.size(); ++n) {
    row r = result[n];
    auto file = file_in(r);
    (r.flag() ? saved.fallback : saved.files).push_back(std::move(file));
    saved.folder = r.bytes();
    saved.age = r.real();
  }
  return saved.files.empty() ? std::nullopt : std::optional(saved);
}

std::vector<task_outputs> read_outputs(client& store, const task_range& range, int most) {
  const auto result = store.query(
      {"select * from faust.read_outputs($1, $2, $3, $4)", {range.job, range.lo, range.hi, most}});
  std::vector<task_outputs> tasks;
  for (int n = 0; n < result.size(); ++n) {
    row r = result[n];
    auto file = file_in(r);
    const position at = r.integer();
    if (tasks.empty() || tasks.back().at != at)
      tasks.push_back({at, r.small_integer(), r.bytes(), {}});
    if (!file.name.empty()) tasks.back().files.push_back(std::move(file));
  }
  return tasks;
}

void note_fetched(client& store, job_id job, const std::vector<task_outputs>& tasks) {
  json fetched = json::array();
  for (const auto& task : tasks) fetched.push_back({task.at, task.generation});
  if (!tasks.empty()) store.query({"select faust.note_fetched($1, $2)", {job, fetched.dump()}});
}

void intern_listings(client& store, const std::vector<const listing*>& listings,
                     const std::optional<std::string>& holder) {
  constexpr std::size_t files_per_call = 20'000;
  json some = json::array();
  std::size_t files = 0;
  for (const auto& each : listings) {
    some.push_back(encode(*each));
    files += each->files.size();
    if (files < files_per_call && &each != &listings.back()) continue;
    store.query({"select faust.intern_listings($1, $2)", {some.dump(), holder}});
    some.clear();
    files = 0;
  }
}

void replace_inputs(client& store, const new_job& job) {
  json own = json::array();
  for (const auto& [at, files] : job.own_inputs)
    own.push_back({{"position", at}, {"listing", files.id}});
  store.query({"select faust.replace_inputs($1, $2, $3)",
               {job.id, job.common_inputs ? job.common_inputs->id : 0, own.dump()}});
}

}  // namespace faust::store
