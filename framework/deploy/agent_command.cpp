#include "framework/deploy/agent_command.hpp"

#include <fmt/core.h>

#include "advert/tree.hpp"

namespace faust::deploy {

std::optional<std::string> ask_agent(store::client& store, const std::string& host,
                                     const std::string& command, std::chrono::seconds patience) {
  const auto path = fmt::format("/resources/{}/commands/{:x}", host, store::random_token());
  std::string cursor;
  store::read_advert_changes(store, path, cursor, store::clock::time_point::max());
  store::set_advert(store, path, {{"command", command}}, {true, 2 * patience}, std::nullopt);
  std::optional<std::string> reply;
  store.wait_until(store::clock::now() + patience, [&](auto answer_by, auto /*since*/) {
    for (const auto& change : store::read_advert_changes(store, path, cursor, answer_by)) {
      if (change.attributes.contains("reply")) reply = change.attributes.at("reply");
    }
    return reply.has_value();
  });
  store::remove_adverts(store, path, false);
  return reply;
}

}  // namespace faust::deploy
