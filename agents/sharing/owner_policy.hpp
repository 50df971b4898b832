#pragma once

#include <map>
#include <optional>

#include "framework/classad/classad.hpp"

namespace faust::agent {

/// When a host's owner has a task frozen, thawed or stopped. Whether one may start is among the
/// host's requirements.
class owner_policy {
 public:
  enum class verdict { none, suspend, resume, vacate };
  struct activity {
    bool is_suspended = false;
    double lasted = 0;  // seconds, frozen or running
    double age = 0;
  };

  owner_policy() = default;
  /// hostfiles/sharing.hpp has the keys.
  explicit owner_policy(const std::map<std::string, std::string>& sharing);

  [[nodiscard]] verdict judge(classad::ad machine, const classad::ad& job,
                              const activity& task) const;

 private:
  std::optional<classad::expression> suspend_;
  std::optional<classad::expression> continue_;
  std::optional<classad::expression> vacate_;
};

}  // namespace faust::agent
