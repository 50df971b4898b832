#pragma once

#include <functional>
#include <memory>
#include <string>

#include "advert/descriptor.hpp"

struct ssl_st;

namespace faust::store {

/// Gives a new connection the TLS in which its client has to prove itself.
using tls_maker = std::function<std::shared_ptr<ssl_st>(int socket)>;

/// Stands in for the store to any number of FAUST's clients, with four connections to it at most.
/// That works because each call is one transaction, with no session state but LISTEN. It serves on
/// the calling thread, until the socket is shut down.
void serve_pooled(const descriptor& listening, const std::string& uri, const tls_maker& secure);

}  // namespace faust::store
