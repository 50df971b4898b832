#pragma once

#include <faust/caller.hpp>

#include "framework/function/sender.hpp"

namespace faust::detail {

/// Where a caller's calls go, and with which options.
class call_site {
 public:
  call_site(std::shared_ptr<function::sender> outlet, const call_options& options);

  [[nodiscard]] const std::shared_ptr<function::sender>& outlet() const { return outlet_; }
  [[nodiscard]] function::dispatcher& calls() const { return outlet_->calls(); }
  [[nodiscard]] std::shared_ptr<call_state> start(call_request request) const;

 private:
  [[nodiscard]] std::shared_ptr<call_state> reduce(call_request loop) const;

  std::shared_ptr<function::sender> outlet_;
  std::shared_ptr<const function::settings> chosen_;
};

}  // namespace faust::detail
