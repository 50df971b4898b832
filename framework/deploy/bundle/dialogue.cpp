#include "framework/deploy/bundle/dialogue.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <faust/error.hpp>

#include "framework/deploy/bundle/landing.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

constexpr std::size_t longest_line = 8192;
constexpr std::size_t lines_kept = 4;

bool tells_of_no_room(std::string_view line) {
  return std::ranges::any_of(std::array{"No space left", "uota exceeded", "Wrote only"},
                             [&](const char* sign) { return line.find(sign) != line.npos; });
}

}  // namespace

dialogue::dialogue(int stream, std::string mark, std::chrono::milliseconds patience)
    : stream_(stream), mark_(std::move(mark) + " "), patience_(patience) {}

short dialogue::wait(short events, clock::time_point deadline) const {
  for (pollfd wanted{stream_, events, 0};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now());
    if (left.count() <= 0) {
      throw error(fmt::format(
          "the host made no progress for {:g} s{}; check its link and its disk, and that a login "
          "there asks no questions",
          std::chrono::duration<double>(patience_).count(), words()));
    }
    if (::poll(&wanted, 1, static_cast<int>(left.count())) > 0) return wanted.revents;
  }
}

// Returns the line if it is now whole.
std::optional<std::string> dialogue::read_some() {
  std::array<char, 1024> bytes{};
  ssize_t got = ::recv(stream_, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  if (got > 0) {
    const std::string_view seen(bytes.data(), static_cast<std::size_t>(got));
    got = ::recv(stream_, bytes.data(), std::min(seen.find('\n'), seen.size() - 1) + 1, 0);
  }
  if (got <= 0) {
    ended_ = got == 0 || (errno != EAGAIN && errno != EINTR);
    return std::nullopt;
  }
  line_.append(bytes.data(), static_cast<std::size_t>(got));
  if (line_.size() > 2 * longest_line) line_.erase(0, longest_line);
  if (!line_.ends_with('\n')) return std::nullopt;
  line_.pop_back();
  return std::exchange(line_, {});
}

void dialogue::note(const std::string& line) {
  if (line.starts_with(mark_)) {
    answer_ = line.substr(mark_.size());
  } else if (const auto said = formats::trimmed(line); !said.empty() && !out_of_room_) {
    // What follows a full disk only buries the cause.
    out_of_room_ = in_transit_ != clock::duration{} && tells_of_no_room(said);
    words_.push_back(formats::printable(said, 300));
    if (words_.size() > lines_kept) words_.pop_front();
  }
}

std::string dialogue::next_line(clock::time_point deadline) {
  while (!ended_) {
    static_cast<void>(wait(POLLIN, deadline));
    if (auto line = read_some()) return *line;
  }
  throw error("the host ended the connection before its agent started" + words());
}

bool dialogue::send(std::string_view bytes) {
  for (auto deadline = clock::now() + patience_; !bytes.empty();) {
    if (answer_ || ended_ || out_of_room_) {
      // tar would read on to the end, however long that takes.
      ::shutdown(stream_, SHUT_WR);
      return false;
    }
    if ((wait(POLLIN | POLLOUT, deadline) & ~POLLOUT) != 0) {
      if (const auto line = read_some()) note(*line);
      continue;
    }
    const ssize_t sent = ::send(stream_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (sent <= 0) continue;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
    deadline = clock::now() + patience_;
  }
  return true;
}

bool dialogue::send_file(const store::descriptor& file) {
  const auto began = clock::now();
  for (off_t start = 0;;) {
    const std::string part = file.read_at(start, 128U << 10U);
    // SSH buffers megabytes, which on a slow link are under way long after the last write.
    in_transit_ = clock::now() - began;
    if (part.empty()) return true;
    if (!send(part)) return false;
    start += std::ssize(part);
  }
}

std::string dialogue::next_answer() {
  const auto deadline = clock::now() + patience_ + in_transit_;
  while (!answer_) note(next_line(deadline));
  in_transit_ = {};
  return std::exchange(answer_, std::nullopt).value_or("");
}

void dialogue::await_greeting() {
  const auto deadline = clock::now() + patience_;
  // A banner may lack its line end.
  for (std::string line; !(line = next_line(deadline)).ends_with(gate_greeting);) note(line);
}

std::string dialogue::words() const {
  std::vector<std::string> lines(words_.begin(), words_.end());
  if (const auto rest = formats::trimmed(line_); !rest.empty())
    lines.push_back(formats::printable(rest, 300));
  return lines.empty() ? "" : ": " + formats::joined(lines, " / ");
}

}  // namespace faust::deploy
