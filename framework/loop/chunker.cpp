#include "framework/loop/chunker.hpp"

#include <algorithm>

namespace faust::loop {

std::optional<rule> masters_rule(std::string_view scheme) {
  if (scheme == "hdgss") return rule::gss;
  if (scheme == "hdtss") return rule::tss;
  return scheme == "hdfss" || scheme == "auto" ? std::optional(rule::fss) : std::nullopt;
}

std::int64_t chunker::next(std::int64_t remaining, std::int64_t workers) {
  workers = std::max<std::int64_t>(workers, 1);
  if (workers != workers_) served_ = 0;
  workers_ = workers;
  if (scheme_ == rule::gss) {
    size_ = divided_up(remaining, workers);
  } else if (scheme_ == rule::fss && served_ % workers == 0) {
    size_ = divided_up(remaining, 2 * workers);
  } else if (scheme_ == rule::tss && served_ == 0) {
    size_ = std::max<std::int64_t>(remaining / (2 * workers), 1);
    step_ = (size_ - 1) / std::max<std::int64_t>(divided_up(2 * remaining, size_ + 1) - 1, 1);
  }
  return std::min(std::max<std::int64_t>(size_ - step_ * served_++, 1), remaining);
}

}  // namespace faust::loop
