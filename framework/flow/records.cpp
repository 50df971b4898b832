#include "framework/flow/records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/formats/units.hpp"

namespace faust::dataflow {
namespace {

void append_size(std::string& bytes, std::size_t size) {
  for (; size >= 0x80; size >>= 7U) bytes += static_cast<char>(size | 0x80U);
  bytes += static_cast<char>(size);
}

bool take_size(std::string_view& bytes, std::size_t& size) {
  size = 0;
  for (unsigned shift = 0; !bytes.empty() && shift < 63; shift += 7) {
    const auto digit = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    size |= std::size_t{digit & 0x7fU} << shift;
    if (digit < 0x80) return true;
  }
  return false;
}

// One more, until its sizes are whole.
std::size_t bytes_missing(std::string_view begun) {
  std::size_t key = 0;
  std::size_t value = 0;
  return take_size(begun, key) && take_size(begun, value) ? key + value - begun.size() : 1;
}

std::string_view without_return(std::string_view line) {
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

std::string_view without_signature(std::string_view start, const std::string& file) {
  const auto refuse = [&](const char* kind, const char* way_out) {
    throw invalid_input(fmt::format("{} is {}, not plain text; {}", file, kind, way_out));
  };
  // Of gzip, xz, zstd, lz4 and zip; bzip2's begins with letters.
  const auto signatures = {"\x1f\x8b", "\3757zXZ", "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18",
                           "PK\x03\x04"};
  if (std::ranges::any_of(signatures, [&](const char* one) { return start.starts_with(one); }) ||
      (start.starts_with("BZh") && start.find("1AY&SY") == 4))
    refuse("compressed", "unpack it, as with `zcat FILE | faust fs put - PATH`");
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    refuse("UTF-16", "convert it with `iconv -f UTF-16 -t UTF-8`");
  if (start.starts_with(sequence_mark.substr(0, sequence_mark.size() - 1)))
    refuse("a persisted sequence", "read it with flows::sequence()");
  return start.substr(start.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

}  // namespace

void append_record(std::string& bytes, const flow_record& record) {
  append_size(bytes, record.key.size());
  append_size(bytes, record.value.size());
  bytes.append(record.key).append(record.value);
}

bool take_record(std::string_view& bytes, flow_record& record) {
  auto rest = bytes;
  std::size_t key = 0;
  std::size_t value = 0;
  if (!take_size(rest, key) || !take_size(rest, value) || rest.size() < key + value) return false;
  record = {{rest.data(), key}, {rest.data() + key, value}};
  bytes = rest.substr(key + value);
  return true;
}

bool record_reader::next_across_edge(flow_record& record) {
  joined_ = std::exchange(rest_, {});
  for (std::string_view whole = joined_; !take_record(whole, record); whole = joined_) {
    if (rest_.empty() && (rest_ = source_()).empty()) {
      if (joined_.empty()) return false;
      throw error("a flow's records end in the middle of one");
    }
    const auto more = rest_.substr(0, bytes_missing(joined_));
    joined_ += more;
    rest_.remove_prefix(more.size());
  }
  return true;
}

bool line_cutter::next(std::string_view& bytes, std::string_view& line) {
  const auto end = bytes.find('\n');
  line = bytes.substr(0, end);
  if (std::ssize(begun_) + std::ssize(line) > longest_) {
    throw invalid_input(
        fmt::format("{} has a line of over {}, which is a quarter of the flow's memory; raise "
                    "that, or break the line",
                    origin_, formats::format_size(longest_)));
  }
  if (end == std::string_view::npos) {
    begun_ += std::exchange(bytes, {});
    return false;
  }
  bytes.remove_prefix(end + 1);
  if (!begun_.empty()) line = given_ = std::exchange(begun_.append(line), {});
  line = without_return(line);
  return true;
}

bool line_cutter::rest(std::string_view& line) {
  given_ = std::exchange(begun_, {});
  line = without_return(given_);
  return !given_.empty();
}

void check_line_ends(std::string_view start, const std::string& file) {
  if (start.find('\n') == std::string_view::npos && start.find('\r') < start.rfind('\r'))
    throw invalid_input(file + R"( ends its lines with CR alone; convert it with `tr '\r' '\n'`)");
}

void read_lines(const byte_source& source, const piece& range, std::int64_t longest,
                record_sink& sink) {
  auto read_up_to = range.start;
  std::string_view bytes;
  const auto read_on = [&] {
    bytes = source();
    read_up_to += std::ssize(bytes);
    return !bytes.empty();
  };
  const auto is_beyond = [&] { return read_up_to - std::ssize(bytes) > range.end; };
  if (!read_on()) return;
  if (range.start == 0) {
    bytes = without_signature(bytes, range.file);
  } else {
    while (bytes.find('\n') == std::string_view::npos) {
      if (read_up_to >= range.end || !read_on()) return;
    }
    bytes.remove_prefix(bytes.find('\n') + 1);
    if (is_beyond()) return;
  }
  line_cutter lines(longest, range.file);
  std::string_view line;
  do {
    while (lines.next(bytes, line)) {
      sink.push({{}, line});
      if (is_beyond()) return;
    }
  } while (read_on());
  if (lines.rest(line)) sink.push({{}, line});
}

chain::chain(const std::vector<step_call>& steps, record_sink& last,
             const detail::flow_context& context)
    : steps_(steps.size()), first_(&last), last_(last) {
  detail::value_document terms;
  for (auto n = steps.size(); n-- > 0;) {
    const auto make =
        reinterpret_cast<detail::step_maker>(detail::address_in_flows(steps[n].maker));
    steps_[n] = make(terms.parse(steps[n].terms), *first_, context);
    first_ = steps_[n].get();
  }
}

void chain::finish() {
  for (const auto& step : steps_) step->finish();
  last_.finish();
}

}  // namespace faust::dataflow
