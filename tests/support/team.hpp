#pragma once

#include <fmt/core.h>

#include "tests/support/local_hosts.hpp"

namespace faust::test {

/// A store with more logins than its founder's. Roles belong to the server, which the tests share,
/// so their names end in the database's.
class team : public local_hosts {
 protected:
  void TearDown() override {
    for (const auto& [name, uri] : uris_) ok(as(name) + "faust down");
    local_hosts::TearDown();
  }

  [[nodiscard]] std::string role(const std::string& name) const { return name + "_" + database(); }
  void add(const std::string& name, const std::string& options = "") {
    uris_[name] = ok("faust user add " + role(name) + " " + options);
  }
  /// Shell code that turns to this login.
  [[nodiscard]] std::string as(const std::string& name) const {
    return fmt::format("export FAUST_STORE='{}' FAUST_HOME='{}/{}'; ", uris_.at(name),
                       folder().native(), name);
  }
  /// What psql prints there, errors too.
  std::string psql(const std::string& uri, const std::string& statements) {
    write("statements.sql", statements);
    auto said = sh("psql -XqAt -f statements.sql \"" + uri + "\" 2>&1").out;
    if (said.ends_with('\n')) said.pop_back();
    return said;
  }

  std::map<std::string, std::string> uris_;
};

}  // namespace faust::test
