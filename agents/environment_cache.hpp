#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace faust::agent {

using environment = std::shared_ptr<const std::vector<std::string>>;

/// The environments that the store need not send again. Id 0 is the empty one.
class environment_cache {
 public:
  void add(std::int64_t id, std::vector<std::string> variables) {
    known_[id] = std::make_shared<const std::vector<std::string>>(std::move(variables));
  }

  /// Null if it is not here.
  [[nodiscard]] environment find(std::int64_t id) const {
    const auto found = known_.find(id);
    return id == 0 ? empty_ : found == known_.end() ? nullptr : found->second;
  }

  /// Forgets them all if they are too many, and returns the ids of those that stay.
  std::vector<std::int64_t> trimmed_ids() {
    constexpr std::size_t most = 32;
    if (known_.size() > most) known_.clear();
    std::vector<std::int64_t> ids;
    for (const auto& [id, variables] : known_) ids.push_back(id);
    return ids;
  }

 private:
  environment empty_ = std::make_shared<const std::vector<std::string>>();
  std::map<std::int64_t, environment> known_;
};

}  // namespace faust::agent
