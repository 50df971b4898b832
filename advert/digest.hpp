#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace faust::store {

/// SHA-256, as `sha256sum` prints it.
class hasher {
 public:
  hasher();
  void add(std::string_view bytes);
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string digest_of(std::string_view bytes);
bool is_digest(std::string_view text);

/// XXH3, which finds damage at several times the speed, and is the same on every host.
std::uint64_t checksum_of(std::string_view bytes);

}  // namespace faust::store
