#pragma once

#include "framework/deploy/ssh/leg.hpp"

namespace faust::ssh {

/// What known_hosts, or a route, says of one machine. Keys are "TYPE BASE64".
class known_keys {
 public:
  explicit known_keys(const leg& machine);

  [[nodiscard]] const std::vector<std::string>& trusted() const { return trusted_; }
  /// Whether a @cert-authority line covers it.
  [[nodiscard]] bool has_authority() const { return has_authority_; }
  /// Neither this key nor any other is on record.
  [[nodiscard]] bool is_new(const std::string& key) const;
  /// Throws failure unless the key is trusted.
  void check(const std::string& key) const;

 private:
  void read(const std::string& file);

  const leg& machine_;
  std::vector<std::string> trusted_;
  std::vector<std::string> for_default_port_;
  std::vector<std::string> revoked_;
  std::string file_;  // where the first trusted key is
  bool has_authority_ = false;
};

void remember_key(const leg& machine, const std::string& key);

}  // namespace faust::ssh
