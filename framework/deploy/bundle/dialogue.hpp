#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>

#include "advert/descriptor.hpp"

namespace faust::deploy {

/// Lines from, and bytes to, a shell at the other end of a socket. It reads no byte past the line
/// that it returns, raises no SIGPIPE, and throws error if the host stalls or hangs up.
class dialogue {
 public:
  /// Lines that begin with the mark are answers, and others are the host's own words.
  dialogue(int stream, std::string mark, std::chrono::milliseconds patience);

  /// These end early if the host answers or hangs up, which next_answer() then tells.
  bool send(std::string_view bytes);
  bool send_file(const store::descriptor& file);

  /// Without its mark.
  std::string next_answer();
  void await_greeting();

  /// The last that the host said, after a colon; or nothing.
  [[nodiscard]] std::string words() const;
  void forget_words() { words_.clear(); }

 private:
  using clock = std::chrono::steady_clock;

  [[nodiscard]] short wait(short events, clock::time_point deadline) const;
  std::optional<std::string> read_some();
  std::string next_line(clock::time_point deadline);
  void note(const std::string& line);

  int stream_;
  std::string mark_;
  std::chrono::milliseconds patience_;
  clock::duration in_transit_{};
  std::string line_;
  std::optional<std::string> answer_;
  std::deque<std::string> words_;
  bool ended_ = false;
  bool out_of_room_ = false;
};

}  // namespace faust::deploy
