#pragma once

#include "tests/support/workbench.hpp"

namespace faust::test {

/// Several hosts on this machine.
class local_hosts : public workbench {
 protected:
  /// Takes the inside of a host file, whose hosts need no url. This machine's own runs nothing.
  void bring_up(const std::string& elements) {
    write("hosts.xml", "<hosts>" + elements + "</hosts>");
    ok(R"(sed -i 's|<host |&url="fork://localhost" |g' hosts.xml; faust up --cores 0 --hosts hosts.xml)");
  }

  void await_reason(const std::string& selector, const std::string& words) {
    eventually("`faust why` to say " + words,
               [&] { return ok("faust why " + selector).find(words) != std::string::npos; });
  }
};

}  // namespace faust::test
