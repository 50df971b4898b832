#include "framework/scheduler/simulation/traffic.hpp"

#include <algorithm>

namespace faust::scheduler::simulation {

traffic::traffic(const platform& machines, int payloads, std::size_t fetches_at_once)
    : machines_(machines),
      fetches_at_once_(fetches_at_once),
      payloads_(payloads),
      fetches_ahead_(machines.hosts.size()) {
  int lines = 0;
  for (const auto& one : machines.links) lines = std::max(lines, one.line + 1);
  sharers_.resize(lines + 1);
}

traffic::place traffic::place_of(int payload, int host) {
  auto& copies = payloads_[payload].copies;
  const auto n = std::ranges::find(copies, host, &copy::host) - copies.begin();
  if (n == std::ssize(copies)) copies.push_back({host});
  return {payload, static_cast<std::size_t>(n)};
}

void traffic::make(int payload, std::int64_t bytes, int host) {
  payloads_[payload].bytes = bytes;
  at(place_of(payload, host)).is = phase::there;
}

void traffic::stage(int payload, int host, double due) {
  if (is_at(payload, host)) return;
  const auto one = place_of(payload, host);
  if (at(one).is == phase::waiting) at(one).due = std::min(at(one).due, due);
  if (at(one).is != phase::absent) return;
  at(one) = {host, phase::waiting, due};
  waiting_.push_back(one);
}

void traffic::fetch(int payload, int host) {
  if (is_at(payload, host)) return;
  if (const auto one = place_of(payload, host); at(one).is != phase::moving) begin(one, false);
}

void traffic::drop_waiting() {
  for (const auto one : waiting_) {
    if (at(one).is == phase::waiting) at(one).is = phase::absent;
  }
  waiting_.clear();
}

bool traffic::is_at(int payload, int host) const {
  const auto& [bytes, copies] = payloads_[payload];
  return bytes == 0 || std::ranges::any_of(copies, [&](const copy& one) {
           return one.host == host && one.is == phase::there;
         });
}

const link& traffic::way_to(int payload, int host) const {
  const auto& sent = payloads_[payload];
  const auto nearest = std::ranges::min_element(sent.copies, {}, [&](const copy& one) {
    return std::pair(one.is != phase::there,
                     machines_.between(one.host, host).time_for(sent.bytes));
  });
  return machines_.between(nearest->host, host);
}

double traffic::rate_of(const copy& one) const {
  const bool shares = machines_.contended && one.way->line != none;
  return one.way->bandwidth / (shares ? sharers_[one.way->line + 1] : 1);
}

std::vector<stock::copy> traffic::copies_of(int payload) const {
  const auto& [bytes, copies] = payloads_[payload];
  std::vector<stock::copy> known;
  for (const auto& one : copies) {
    if (one.is == phase::there) known.push_back({one.host, 0});
    if (one.is != phase::moving) continue;
    known.push_back({one.host, one.bytes_left > 0 ? one.bytes_left / rate_of(one) + one.way->latency
                                                  : one.ends - now_});
  }
  return known;
}

void traffic::begin(place one, bool is_ahead) {
  auto& sent = at(one);
  sent.way = &way_to(one.payload, sent.host);
  sent.is = phase::moving;
  sent.is_ahead = is_ahead;
  sent.bytes_left = static_cast<double>(payloads_[one.payload].bytes);
  ++sharers_[sent.way->line + 1];
  if (is_ahead) ++fetches_ahead_[sent.host];
  moving_.push_back(one);
}

double traffic::next_event() {
  std::ranges::stable_sort(waiting_, {}, [&](place one) { return at(one).due; });
  for (const auto one : waiting_) {
    if (at(one).is == phase::waiting && fetches_ahead_[at(one).host] < fetches_at_once_)
      begin(one, true);
  }
  std::erase_if(waiting_, [&](place one) { return at(one).is != phase::waiting; });
  double next = forever;
  for (const auto one : moving_) {
    auto& sent = at(one);
    if (sent.bytes_left > 0) sent.ends = now_ + sent.bytes_left / rate_of(sent);
    next = std::min(next, sent.ends);
  }
  return next;
}

void traffic::advance_to(double moment) {
  for (const auto one : moving_) {
    auto& sent = at(one);
    if (sent.bytes_left > 0 && sent.ends > moment)
      sent.bytes_left *= (sent.ends - moment) / (sent.ends - now_);
  }
  now_ = moment;
  std::erase_if(moving_, [&](place one) {
    auto& sent = at(one);
    if (sent.bytes_left > 0 && sent.ends <= now_) {
      sent.bytes_left = 0;
      sent.ends += sent.way->latency;
      --sharers_[sent.way->line + 1];
    }
    if (sent.ends > now_) return false;
    sent.is = phase::there;
    if (sent.is_ahead) --fetches_ahead_[sent.host];
    return true;
  });
}

}  // namespace faust::scheduler::simulation
