#pragma once

#include "agents/execute/channel.hpp"
#include "framework/condor/settings.hpp"

namespace faust::agent {

/// In a shepherd, what HTCondor gives a job's process: its standard input, a scratch folder with
/// its ads, and events in its log.
class condor_surroundings {
 public:
  explicit condor_surroundings(const assignment& work)
      : work_(work), task_(condor::settings::unpacked(work.condor)) {}

  /// Returns why the attempt ends before it has begun, if it does.
  std::optional<store::outcome> set_up();
  void clear_up(const store::outcome& result);

 private:
  /// False, with the cause in errno, if they could not be written whole.
  [[nodiscard]] bool write_ads() const;
  void log(const std::string& events) const;

  const assignment& work_;
  condor::settings task_;
  store::descriptor own_input_;
};

}  // namespace faust::agent
