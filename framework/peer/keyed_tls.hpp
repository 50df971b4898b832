#pragma once

#include <faust/error.hpp>
#include <memory>
#include <string>

struct ssl_st;

namespace faust::peer {

class channel_broken : public error {
 public:
  using error::error;
};

enum class side { client, server };

/// How much is read from a socket at once.
inline constexpr std::size_t block = std::size_t{256} << 10U;

/// TLS 1.3 for a socket, in which each side is yet to prove that it has the secret.
std::shared_ptr<ssl_st> keyed_tls(int socket, side role, const std::string& secret);

/// For the outcome of a call to OpenSSL. Throws channel_broken.
void expect(bool succeeded);

}  // namespace faust::peer
