#pragma once

#include <functional>

#include "framework/flow/terms.hpp"

// In files, a record is the sizes of its key and its value, in base 128, and then those.
namespace faust::dataflow {

/// Begins each file of a persisted sequence.
inline constexpr std::string_view sequence_mark =
    "\xc1"
    "faust sequence 1\n";

void append_record(std::string& bytes, const flow_record& record);
/// False, with `bytes` as they were, if they do not begin with a whole one.
bool take_record(std::string_view& bytes, flow_record& record);

/// Gives bytes that last until the next call, and none at the end.
using byte_source = std::function<std::string_view()>;

class record_reader {
 public:
  explicit record_reader(byte_source source) : source_(std::move(source)) {}
  /// The record lasts until the next call. Throws error if the bytes end within one.
  bool next(flow_record& record) { return take_record(rest_, record) || next_across_edge(record); }

 private:
  bool next_across_edge(flow_record& record);

  byte_source source_;
  std::string_view rest_;
  std::string joined_;
};

/// Cuts bytes into lines, wherever they are cut themselves.
class line_cutter {
 public:
  /// `origin` is for the error about a line that is longer.
  line_cutter(std::int64_t longest, std::string origin)
      : longest_(longest), origin_(std::move(origin)) {}

  /// Takes the next line from the front of `bytes`, without its LF or CRLF. False once they are
  /// used up.
  bool next(std::string_view& bytes, std::string_view& line);
  /// A last line that has no end.
  bool rest(std::string_view& line);

 private:
  std::int64_t longest_;
  std::string origin_;
  std::string begun_;
  std::string given_;
};

/// Refuses a file whose first bytes have several lines that end in CR alone, and no others.
void check_line_ends(std::string_view start, const std::string& file);

/// Pushes the lines of a file that begin after `start` and up to `end`, or from the first if that
/// is 0; so the lines of ranges that touch are all the file's, once. `source` reads from `start`
/// on.
void read_lines(const byte_source& source, const piece& range, std::int64_t longest,
                record_sink& sink);

/// A task's steps, linked.
class chain {
 public:
  chain(const std::vector<step_call>& steps, record_sink& last,
        const detail::flow_context& context);
  [[nodiscard]] record_sink& first() const { return static_cast<record_sink&>(*first_); }
  void finish();

 private:
  std::vector<std::unique_ptr<detail::flow_step>> steps_;
  detail::flow_step* first_;
  record_sink& last_;
};

}  // namespace faust::dataflow
