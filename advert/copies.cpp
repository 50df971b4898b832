#include "advert/copies.hpp"

#include <fcntl.h>

#include <deque>
#include <set>

#include "advert/descriptor.hpp"
#include "advert/digest.hpp"
#include "advert/json_records.hpp"

namespace faust::store {
namespace {

constexpr std::int64_t piece_size = std::int64_t{1} << 20U;
constexpr std::size_t bytes_per_call = std::size_t{4} << 20U;

/// Gathers pieces, so that small files share a call.
class piece_sender {
 public:
  piece_sender(client& store, const std::function<void()>& between)
      : store_(store), between_(between) {}

  void add(const file_entry& file, std::int64_t start, std::string bytes) {
    pieces_.push_back({{"digest", file.digest}, {"size", file.size}, {"start", start}});
    size_ += bytes.size();
    blobs_.push_back(std::move(bytes));
    if (size_ >= bytes_per_call) flush();
  }

  void flush() {
    if (blobs_.empty()) return;
    store_.query({"select faust.put_pieces($1, $2)",
                  {pieces_.dump(), parameter::bytes_array({blobs_.begin(), blobs_.end()})}});
    pieces_.clear();
    blobs_.clear();
    size_ = 0;
    if (between_) between_();
  }

 private:
  client& store_;
  const std::function<void()>& between_;
  json pieces_ = json::array();
  std::deque<std::string> blobs_;
  std::size_t size_ = 0;
};

// The last piece goes only if the whole is right, so wrong content never counts as stored.
bool send_file(piece_sender& sender, const file_entry& file, std::int64_t received) {
  const auto source = descriptor::open(file.path, O_RDONLY | O_NONBLOCK);
  hasher sum;
  for (std::int64_t start = 0; start < file.size; start += piece_size) {
    const auto wanted = static_cast<std::size_t>(std::min(piece_size, file.size - start));
    auto bytes = file.content ? file.content->substr(static_cast<std::size_t>(start), wanted)
                              : source.read_at(start, wanted);
    sum.add(bytes);
    if (bytes.size() < wanted || (start + piece_size >= file.size && sum.finish() != file.digest))
      return false;
    if (start >= received) sender.add(file, start, std::move(bytes));
  }
  return true;
}

}  // namespace

std::vector<whereabouts> locate(client& store, const std::vector<std::string>& digests) {
  return store.query({"select * from faust.locate($1)", {json(digests).dump()}}).map([](row r) {
    whereabouts found{r.flag(), r.maybe(&row::bytes), {}};
    for (const auto& c : json::parse(r.view())) {
      const auto state = c[4] == "up" ? reach::up : c[4] == "down" ? reach::down : reach::away;
      found.copies.push_back(
          {c[0], bytes_in(c[1]), bytes_in(c[2]) + "/cache", value_in<std::string>(c[3]), state});
    }
    return found;
  });
}

void forget_copy(client& store, const std::string& digest, const file_copy& gone) {
  store.query(
      {"select faust.forget_copy($1, $2, $3)", {digest, gone.host, parameter::bytes(gone.path)}});
}

void forget_spare_copies(client& store, const std::string& host,
                         const std::vector<std::string>& digests) {
  if (!digests.empty())
    store.query({"select faust.forget_spare_copies($1, $2)", {host, json(digests).dump()}});
}

void deposit(client& store, const std::vector<const file_entry*>& files,
             const std::function<void()>& between) {
  std::set<std::string_view> seen;
  std::vector<const file_entry*> wanted;
  for (const auto* file : files) {
    if (file->size > 0 && seen.insert(file->digest).second) wanted.push_back(file);
  }
  // A crash of the store can take back pieces that it had acknowledged, so it is asked again.
  while (!wanted.empty()) {
    json digests = json::array();
    for (const auto* file : wanted) digests.push_back(file->digest);
    const auto received = store.query({"select faust.bytes_received($1)", {digests.dump()}});
    piece_sender sender(store, between);
    std::vector<const file_entry*> sent;
    for (int n = 0; const auto* file : wanted) {
      const auto has = received[n++].integer();
      if (has == file->size) continue;
      if (!send_file(sender, *file, has)) {
        sender.flush();
        discard_content(store, file->digest);
        throw invalid_input(file->path + " changed while it was being sent; try again");
      }
      sent.push_back(file);
    }
    sender.flush();
    wanted = std::move(sent);
  }
}

std::string read_piece(client& store, const std::string& digest, std::int64_t start) {
  return store.query({"select faust.read_piece($1, $2)", {digest, start}, true})[0].text();
}

void discard_content(client& store, const std::string& digest) {
  store.query({"select faust.discard_content($1)", {digest}});
}

std::vector<file_entry> deposits_due(client& store, const std::string& host) {
  return store.query({"select size, digest, path from faust.deposits_due($1)", {host}})
      .map([](row r) { return file_entry{{}, 0, r.integer(), r.text(), r.bytes(), {}}; });
}

std::optional<file_entry> next_staging(client& store, const std::string& host) {
  const auto result = store.query({"select * from faust.next_staging($1)", {host}});
  if (result.size() == 0) return std::nullopt;
  row r = result[0];
  file_entry file;
  file.digest = r.text();
  file.size = r.integer();
  return file;
}

void note_transfers(client& store, const std::optional<std::string>& receiver,
                    const std::vector<transfer>& transfers) {
  if (transfers.empty()) return;
  json rows = json::array();
  for (const auto& [digest, source, route, start, bytes, seconds] : transfers) {
    rows.push_back({{"digest", digest},
                    {"source", unless_empty(source)},
                    {"route", route},
                    {"start", start},
                    {"bytes", bytes},
                    {"seconds", seconds}});
  }
  store.query({"select faust.note_transfers($1, $2)", {receiver, dump(rows)}});
}

std::vector<cache_standing> cache_standings(client& store, const std::string& host,
                                            const std::vector<std::string>& digests) {
  return store.query({"select faust.cache_standings($1, $2)", {host, json(digests).dump()}})
      .map([](row r) {
        const auto name = r.view();
        return name == "pinned"  ? cache_standing::pinned
               : name == "spare" ? cache_standing::spare
                                 : cache_standing::unwanted;
      });
}

}  // namespace faust::store
