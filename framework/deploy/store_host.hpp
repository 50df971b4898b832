#pragma once

#include "framework/deploy/gate_link.hpp"

// The always-on host of `faust up --on`, as this machine remembers it.
namespace faust::deploy {

struct store_host {
  hostfiles::host host;
  store::host_access access;
  std::string keeper;  // the name of the one there

  /// `where` must have its store on a host.
  static store_host load(const store::location& where);
  [[nodiscard]] gate_link::plan plan(const store::location& where) const;
};

/// Starts the store and a keeper on the host, and makes that this home's store. For this machine,
/// goes back to the embedded store. Throws invalid_input while the store that is left has work.
store::location move_store(const store::location& from, const hostfiles::host& host,
                           const user_wishes& user);

/// Asks for a second factor again, if the store's host wants one.
void log_in_to_store_host(const store::location& where, const user_wishes& user);

/// In the tunnel's folder, while the keeper's last try failed for want of a login.
inline constexpr const char* needs_login_file = "needs-login";
/// For a store that is out of reach: logs in, if that is the cause, and then returns true.
bool mend_store_login(const store::location& where);

}  // namespace faust::deploy
