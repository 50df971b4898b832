#include "advert/chunks.hpp"

#include "advert/digest.hpp"
#include "advert/json_records.hpp"

namespace faust::store {
namespace {

std::vector<std::string> texts_in(const rows& result) {
  return result.map([](row r) { return r.text(); });
}

}  // namespace

void append_sum(std::string& sums, std::string_view block) {
  auto sum = checksum_of(block);
  for (std::size_t n = 0; n < sum_size; ++n, sum >>= 8U) sums += static_cast<char>(sum);
}

std::vector<std::vector<extent>> read_extents(client& store,
                                              const std::vector<edition_range>& ranges) {
  json wanted = json::array();
  for (const auto& [edition, start, end] : ranges) wanted.push_back({edition, start, end});
  const auto result = store.query({"select * from faust.read_extents($1)", {wanted.dump()}, true});
  std::vector<std::vector<extent>> found(ranges.size());
  for (int n = 0; n < result.size(); ++n) {
    row r = result[n];
    auto& of_range = found.at(static_cast<std::size_t>(r.integer() - 1));
    of_range.push_back({r.integer(), r.integer(), r.text(), r.text()});
  }
  return found;
}

std::vector<std::vector<std::int64_t>> read_chunk_starts(
    client& store, const std::vector<std::int64_t>& editions) {
  return store.query({"select faust.read_chunk_starts($1)", {json(editions).dump()}})
      .map([](row r) { return json::parse(r.view()).get<std::vector<std::int64_t>>(); });
}

std::vector<std::int64_t> lost_editions(client& store, const std::vector<std::int64_t>& editions) {
  return store.query({"select faust.lost_editions($1)", {json(editions).dump()}}).map([](row r) {
    return r.integer();
  });
}

std::vector<std::string> hosts_that_lost(client& store, const std::string& digest) {
  return texts_in(store.query({"select faust.read_lost_from($1)", {digest}}));
}

void add_chunk(client& store, const draft_terms& draft, const extent& chunk,
               const std::string& holder, bool stays) {
  store.query({"select faust.add_chunk($1, $2, $3, $4, $5, $6, $7, $8)",
               {draft.token, draft.path, chunk.start, chunk.digest, chunk.size,
                parameter::bytes(chunk.data), holder, stays}});
}

draft_progress read_progress(client& store, const draft_terms& draft, std::int64_t from,
                             std::int64_t written) {
  const auto result = store.query({"select * from faust.draft_progress($1, $2, $3, $4)",
                                   {draft.token, draft.path, from, written}});
  row r = result[0];
  return {r.integer(), r.maybe(&row::small_integer), r.text()};
}

void doubt_copy(client& store, const std::string& digest, const std::string& holder) {
  store.query({"select faust.doubt_copy($1, $2)", {digest, holder}});
}

void note_cached(client& store, const std::string& holder, const std::string& digest) {
  store.query({"select faust.note_cached($1, $2)", {holder, digest}});
}

std::vector<chunk_duty> read_chunk_duties(client& store, const std::string& host) {
  return store.query({"select size, digest, is_held from faust.chunk_duties($1)", {host}})
      .map([](row r) {
        return chunk_duty{{{}, 0, r.integer(), r.text(), {}, {}}, r.flag()};
      });
}

void report_chunk(client& store, const std::string& host, const std::string& digest,
                  const std::optional<std::string>& failure) {
  store.query({"select faust.report_chunk($1, $2, $3)", {host, digest, failure}});
}

std::vector<std::string> replicas_on(client& store, const std::string& host,
                                     const std::string& after) {
  return texts_in(store.query({"select faust.replicas_on($1, $2, 4096)", {host, after}}));
}

void start_stage(client& store, job_id job, const std::vector<edition_range>& homes) {
  json all = json::array();
  for (const auto& [edition, start, end] : homes) all.push_back({edition, start, end - start});
  store.query({"select faust.start_stage($1, $2)", {job, all.dump()}});
}

}  // namespace faust::store
