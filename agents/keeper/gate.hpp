#pragma once

namespace faust::agent {

/// The whole life of a gate: the process at the host's end of a keeper's connection. It starts and
/// watches the host's agent, and is that agent's tunnel to the store. It ends with the connection.
[[noreturn]] void be_gate(int from_keeper, int to_keeper, bool is_local);

}  // namespace faust::agent
