#include "advert/digest.hpp"

#include <openssl/evp.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <faust/error.hpp>

#include "advert/bytes.hpp"

namespace faust::store {
namespace {

constexpr std::size_t digest_bytes = 32;

}  // namespace

hasher::hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1)
    throw error("OpenSSL offers no SHA-256");
}

void hasher::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string hasher::finish() {
  std::array<unsigned char, digest_bytes> sum{};
  EVP_DigestFinal_ex(context_.get(), sum.data(), nullptr);
  return to_hex({reinterpret_cast<const char*>(sum.data()), sum.size()}).substr(2);
}

std::string digest_of(std::string_view bytes) {
  hasher sum;
  sum.add(bytes);
  return sum.finish();
}

std::uint64_t checksum_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

bool is_digest(std::string_view text) {
  return text.size() == 2 * digest_bytes &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace faust::store
