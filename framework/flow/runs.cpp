#include "framework/flow/runs.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <faust/flow/keys.hpp>

#include "advert/descriptor.hpp"
#include "framework/data/cache_folder.hpp"
#include "framework/data/incoming.hpp"

namespace faust::dataflow {
namespace {

constexpr std::size_t write_step = std::size_t{256} << 10U;
constexpr std::int64_t least_read_step = std::int64_t{64} << 10U;
constexpr std::int64_t usual_read_memory = std::int64_t{8} << 20U;
constexpr std::int64_t most_read_step = std::int64_t{1} << 20U;
constexpr std::size_t longest_mark = 1024;
constexpr std::size_t prefix_bytes = 7;

// Seven bytes from that depth and how many there are, or eight if the key goes on. They compare as
// the keys do.
std::uint64_t prefix_of(std::string_view key, std::size_t depth = 0) {
  std::uint64_t bytes = 0;
  const auto size = std::min(key.size() - depth, sizeof bytes);
  if (size == sizeof bytes) {
    std::memcpy(&bytes, key.data() + depth, sizeof bytes);
  } else if (size > 0) {
    std::memcpy(&bytes, key.data() + depth, size);
  }
  return (be64toh(bytes) & ~std::uint64_t{0xff}) | size;
}

bool goes_on(std::uint64_t prefix) { return (prefix & 0xffU) > prefix_bytes; }

struct cursor {
  record_reader reader;
  flow_record record = {};
  std::uint64_t prefix = 0;
  std::size_t order = 0;

  bool advance(const key_range& keys) {
    if (!reader.next(record) || (keys.limit && record.key >= *keys.limit)) return false;
    prefix = prefix_of(record.key);
    return true;
  }
};

bool precedes(const cursor* a, const cursor* b) {
  if (a->prefix != b->prefix) return a->prefix < b->prefix;
  const int order = goes_on(a->prefix) ? a->record.key.compare(b->record.key) : 0;
  return order != 0 ? order < 0 : a->order < b->order;
}

void sift_down(std::vector<cursor*>& heap) {
  for (std::size_t at = 0, child = 1; child < heap.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < heap.size() && precedes(heap[child + 1], heap[child])) ++child;
    if (!precedes(heap[child], heap[at])) return;
    std::swap(heap[at], heap[child]);
  }
}

void merge_at_once(std::size_t first, std::size_t end, const run_opener& open,
                   const key_range& keys, std::int64_t memory, record_sink& sink) {
  const auto step =
      std::clamp(std::min(memory, usual_read_memory) / static_cast<std::int64_t>(end - first + 1),
                 least_read_step, most_read_step);
  std::deque<cursor> cursors;
  std::vector<cursor*> heap;
  for (auto n = first; n < end; ++n) {
    auto& one = cursors.emplace_back(cursor{record_reader(open(n, step))});
    one.order = n;
    bool has_more = one.advance(keys);
    while (has_more && one.record.key < keys.least) has_more = one.advance(keys);
    if (has_more) heap.push_back(&one);
  }
  std::ranges::sort(heap, precedes);
  while (!heap.empty()) {
    sink.push(heap[0]->record);
    if (!heap[0]->advance(keys)) {
      heap[0] = heap.back();
      heap.pop_back();
    }
    sift_down(heap);
  }
}

/// The runs that one pass has merged, one after the other.
class spill final : public record_sink {
 public:
  explicit spill(const std::filesystem::path& folder) : folder_(folder), draft_(folder) {}

  void push(const flow_record& record) override {
    append_record(bytes_, record);
    if (bytes_.size() >= write_step) flush();
  }
  void finish() override {
    flush();
    edges_.push_back(size_);
  }

  [[nodiscard]] std::size_t runs() const { return edges_.size() - 1; }
  [[nodiscard]] byte_source open(std::size_t n, std::int64_t step) const {
    return [this, step, at = edges_[n], end = edges_[n + 1], bytes = std::string()]() mutable {
      bytes = file_.read_at(at, static_cast<std::size_t>(std::min(step, end - at)));
      if (bytes.empty() && at < end) fail();
      at += std::ssize(bytes);
      return std::string_view(bytes);
    };
  }

 private:
  void flush() {
    if (!file_ || file_.write(bytes_) < bytes_.size()) fail();
    size_ += std::ssize(bytes_);
    bytes_.clear();
  }
  [[noreturn]] void fail() const {
    throw data::cannot_keep("cannot spill a shuffle to " + folder_.string() + ": " +
                            store::system_message());
  }

  std::filesystem::path folder_;
  data::cache_draft draft_;
  const store::descriptor& file_ = draft_.file();
  std::string bytes_;
  std::int64_t size_ = 0;
  std::vector<std::int64_t> edges_{0};
};

}  // namespace

run_writer::run_writer(byte_sink out, std::int64_t memory, mark_count marks, bool are_numbered)
    : out_(std::move(out)),
      memory_(static_cast<std::size_t>(std::min<std::int64_t>(memory, INT32_MAX))),
      marks_(marks),
      are_numbered_(are_numbered) {
  // Pages that are not touched cost nothing, and growing would hold two copies.
  bytes_.reserve(memory_);
  entries_.reserve(memory_ / sizeof(entry));
}

void run_writer::push(const flow_record& record) {
  const auto size = record.key.size() + record.value.size();
  if (size > INT32_MAX)
    throw invalid_input("an element of a shuffle may have 2 GB; make it smaller");
  if (bytes_.size() + size + (entries_.size() + 2) * sizeof(entry) > memory_) finish();
  const auto start = bytes_.size();
  append_record(bytes_, record);
  entries_.push_back({prefix_of(record.key), static_cast<std::uint32_t>(start),
                      static_cast<std::uint32_t>(bytes_.size() - start)});
}

std::string_view run_writer::key_of(const entry& one) const {
  std::string_view bytes(bytes_.data() + one.start, one.size);
  flow_record record;
  take_record(bytes, record);
  return record.key;
}

// By a few bytes at a time, which stand in the entries, so that comparing seldom leaves the
// processor's cache.
void run_writer::sort(entries first, entries end, std::size_t depth) {
  constexpr std::size_t deepest = 32 * prefix_bytes;
  if (depth >= deepest) {
    return std::stable_sort(
        first, end, [this](const entry& a, const entry& b) { return key_of(a) < key_of(b); });
  }
  const auto by_prefix = [](const entry& a, const entry& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : a.start < b.start;
  };
  if (!std::is_sorted(first, end, by_prefix)) std::sort(first, end, by_prefix);
  for (auto next = first; first != end; first = next) {
    next = std::find_if(first, end, [&](const entry& one) { return one.prefix != first->prefix; });
    if (next - first == 1 || !goes_on(first->prefix)) continue;
    for (auto one = first; one != next; ++one)
      one->prefix = prefix_of(key_of(*one), depth + prefix_bytes);
    sort(first, next, depth + prefix_bytes);
  }
}

void run_writer::finish() {
  constexpr std::ptrdiff_t look_ahead = 8;
  if (entries_.empty()) return;
  sort(entries_.begin(), entries_.end(), 0);
  // Marks much closer than a read's step would save no reading.
  const auto size = std::ssize(bytes_);
  const auto spacing = size / std::clamp(size / (least_read_step / 2), marks_.least, marks_.most);
  auto& marks = runs_.emplace_back().marks;
  marks.push_back({"", written_});
  std::string out;
  for (auto one = entries_.begin(); one != entries_.end(); ++one) {
    if (entries_.end() - one > look_ahead) __builtin_prefetch(&bytes_[one[look_ahead].start]);
    const bool is_due = written_ - marks.back().at > spacing;
    if (one != entries_.begin() && (is_due || are_numbered_)) {
      const auto key = key_of(*one);
      const auto shared =
          static_cast<std::size_t>(std::ranges::mismatch(key, key_of(one[-1])).in1 - key.begin());
      if (shared < std::min(key.size(), is_due ? longest_mark : 2))
        marks.push_back({std::string(key.substr(0, shared + 1)), written_});
    }
    const auto record = std::string_view(bytes_).substr(one->start, one->size);
    if (out.size() + record.size() > write_step) out_(out), out.clear();
    record.size() > write_step ? out_(record) : void(out += record);
    written_ += one->size;
    runs_.back().largest_record = std::max<std::int64_t>(runs_.back().largest_record, one->size);
  }
  out_(out);
  runs_.back().end = written_;
  entries_.clear();
  bytes_.clear();
}

std::vector<key_range> even_ranges(const std::vector<const run*>& runs, std::int64_t count) {
  std::vector<std::pair<std::string_view, std::int64_t>> weights;
  std::int64_t total = 0;
  for (const auto* one : runs) {
    const auto& marks = one->marks;
    for (std::size_t n = 1; n < marks.size(); ++n)
      weights.emplace_back(marks[n].key, marks[n].at - marks[n - 1].at);
    total += one->end - marks[0].at;
  }
  std::ranges::sort(weights);
  std::vector<key_range> ranges(1);
  std::int64_t before = 0;
  auto next = weights.begin();
  for (std::string_view edge; std::ssize(ranges) < count;) {
    for (; next != weights.end() && before < total / count * std::ssize(ranges); ++next)
      edge = next->first, before += next->second;
    ranges.back().limit = edge;
    ranges.push_back({std::string(edge), std::nullopt});
  }
  return ranges;
}

std::vector<key_range> numbered_ranges(int count) {
  std::vector<key_range> ranges(static_cast<std::size_t>(count));
  for (std::size_t n = 1; n < ranges.size(); ++n) {
    detail::append_ordered_bits(ranges[n].least, n, 2);
    ranges[n - 1].limit = ranges[n].least;
  }
  return ranges;
}

std::pair<std::int64_t, std::int64_t> part_for(const run& records, const key_range& keys) {
  const auto& marks = records.marks;
  const auto first = std::ranges::upper_bound(marks, keys.least, {}, &mark::key) - 1;
  const auto end =
      keys.limit ? std::ranges::lower_bound(marks, *keys.limit, {}, &mark::key) : marks.end();
  return {first->at, keys.limit == keys.least ? first->at
                     : end == marks.end()     ? records.end
                                              : end->at};
}

void merge_runs(std::size_t count, const run_opener& open, const key_range& keys,
                const merge_room& room, record_sink& sink) {
  const auto& [memory, largest_record, scratch] = room;
  const auto most = static_cast<std::size_t>(
      std::max<std::int64_t>(memory / (2 * (least_read_step + largest_record)), 2));
  if (count <= most) return merge_at_once(0, count, open, keys, memory, sink);
  spill merged(scratch);
  for (std::size_t first = 0; first < count; first += most) {
    merge_at_once(first, std::min(first + most, count), open, keys, memory, merged);
    merged.finish();
  }
  merge_runs(
      merged.runs(), [&](std::size_t n, std::int64_t step) { return merged.open(n, step); }, {},
      room, sink);
}

}  // namespace faust::dataflow
