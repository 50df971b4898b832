#pragma once

#include <libssh/libssh.h>

#include <memory>
#include <string>

namespace faust::ssh {

struct key_deleter {
  void operator()(ssh_key key) const { ssh_key_free(key); }
};
using key_pointer = std::unique_ptr<ssh_key_struct, key_deleter>;

/// Null if the private key is missing, unreadable or locked by a passphrase.
key_pointer load_key(const std::string& file);
bool is_locked(const std::string& file);

/// "TYPE BASE64".
std::string public_text(ssh_key key);
/// "SHA256:…", of "TYPE BASE64".
std::string fingerprint_of(const std::string& key);

}  // namespace faust::ssh
