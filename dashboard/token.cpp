#include "dashboard/token.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>

#include "advert/connection.hpp"
#include "advert/descriptor.hpp"
#include "framework/formats/text.hpp"

namespace faust::dashboard {

std::string token_of(const std::filesystem::path& home) {
  constexpr std::size_t shortest = 16;
  const auto file = home / "dashboard_token";
  if (!store::read_file(file)) {
    store::make_private_folder(home);
    store::write_file(file,
                      fmt::format("{:016x}{:016x}", store::random_token(), store::random_token()));
  }
  std::string token(formats::trimmed(store::read_file(file).value_or("")));
  if (token.size() < shortest || !formats::is_identifier("_" + token)) {
    throw invalid_input(
        fmt::format("{} must hold {} or more letters and digits; remove it to get a new token",
                    file.string(), shortest));
  }
  return token;
}

bool is_token(std::string_view given, std::string_view token) {
  return given.size() == token.size() &&
         CRYPTO_memcmp(given.data(), token.data(), token.size()) == 0;
}

}  // namespace faust::dashboard
