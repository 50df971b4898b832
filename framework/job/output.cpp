#include "framework/job/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "advert/descriptor.hpp"
#include "advert/relay.hpp"
#include "framework/formats/text.hpp"

namespace faust::job {
namespace {

constexpr int streams_per_call = 256;
constexpr std::size_t piece_size = std::size_t{1} << 20U;

// Reading the file directly is a shortcut for its own machine; the store is the way for all others.
void copy_file(store::client& store, const store::stream_record& stream, std::int64_t end,
               std::int64_t& offset, const byte_sink& sink) {
  const auto file = stream.machine == store::machine_name()
                        ? store::descriptor::open(stream.content.file, O_RDONLY | O_NONBLOCK)
                        : store::descriptor();
  store::relay relay(store, stream.host, {"", stream.content.file}, offset, end);
  while (offset < end) {
    const auto piece = file ? file.read_at(offset, piece_size) : relay.next();
    if (piece.empty()) throw error("the file ends early");
    const auto wanted = std::string_view(piece).substr(0, static_cast<std::size_t>(end - offset));
    sink(wanted);
    offset += std::ssize(wanted);
  }
}

}  // namespace

void for_each_stream(
    store::client& store, const selection& tasks, const output_request& request,
    const std::function<void(const selected&, const store::stream_record&)>& visit) {
  for (const auto& some : tasks) {
    for (auto rest = some.range(); rest.lo < rest.hi;) {
      const auto streams =
          store::read_streams(store, rest, streams_per_call, request.errors, request.attempt);
      for (const auto& stream : streams) visit(some, stream);
      rest.lo = streams.size() < streams_per_call ? rest.hi : streams.back().attempt.at + 1;
    }
  }
}

std::optional<std::string> copy_stream(store::client& store, const store::stream_record& stream,
                                       std::int64_t& offset, const byte_sink& sink) {
  const auto& content = stream.content;
  const std::int64_t tail_start = content.size - std::ssize(content.tail);
  const std::int64_t file_end =
      stream.finished ? std::min(content.file_size, tail_start) : INT64_MAX;
  std::string problem = "the host's disk was too full to keep them";
  try {
    if (offset < file_end) copy_file(store, stream, file_end, offset, sink);
  } catch (const store_unreachable&) {
    throw;
  } catch (const error& failure) {
    problem = fmt::format("they were in {} on {}: {}", formats::printable(content.file),
                          stream.host, failure.what());
  }
  if (!stream.finished || offset >= content.size) return std::nullopt;

  std::optional<std::string> missing;
  if (offset < tail_start)
    missing = fmt::format("bytes {} to {} of {} are missing; {}", offset, tail_start, content.size,
                          problem);
  sink(std::string_view(content.tail)
           .substr(static_cast<std::size_t>(std::max(offset, tail_start) - tail_start)));
  offset = content.size;
  return missing;
}

std::vector<std::string> copy_output(store::client& store, const selection& tasks,
                                     const output_request& request, const byte_sink& sink) {
  std::vector<std::string> gaps;
  for_each_stream(
      store, tasks, request, [&](const selected& some, const store::stream_record& stream) {
        std::int64_t offset = 0;
        if (const auto missing = copy_stream(store, stream, offset, sink)) {
          gaps.push_back(
              fmt::format("job {}: {}", task_id(*some.row, stream.attempt.at), *missing));
        }
      });
  return gaps;
}

}  // namespace faust::job
