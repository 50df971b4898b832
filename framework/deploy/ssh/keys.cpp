#include "framework/deploy/ssh/keys.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "advert/descriptor.hpp"
#include "framework/deploy/ssh/ssh.hpp"

namespace faust::ssh {
namespace {

// Given no callback, OpenSSL would ask on the terminal.
key_pointer import_key(const std::string& file, bool& asked) {
  const auto decline = [](const char*, char*, std::size_t, int, int, void* flag) {
    *static_cast<bool*>(flag) = true;
    return -1;
  };
  ssh_key key = nullptr;
  ssh_pki_import_privkey_file(file.c_str(), nullptr, decline, &asked, &key);
  return key_pointer(key);
}

std::string taken(char* text) {
  std::string copy = text == nullptr ? "" : text;
  ssh_string_free_char(text);
  return copy;
}

// Linking, unlike renaming, lets the first of two makers win.
void make_key(const std::filesystem::path& file) {
  store::make_private_folder(file.parent_path());
  const std::string draft = fmt::format("{}.draft{}", file.string(), ::gettid());
  ssh_key fresh = nullptr;
  ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &fresh);
  const key_pointer owner(fresh);
  const auto private_file = store::descriptor::open(draft, O_WRONLY | O_CREAT | O_TRUNC);
  const bool made =
      private_file &&
      ssh_pki_export_privkey_file(fresh, nullptr, nullptr, nullptr, draft.c_str()) == SSH_OK &&
      ::fsync(private_file.get()) == 0 &&
      (::link(draft.c_str(), file.c_str()) == 0 || errno == EEXIST);
  const std::string cause = store::system_message();
  ::unlink(draft.c_str());
  if (!made) throw error(fmt::format("cannot write the key {}: {}", file.string(), cause));
}

}  // namespace

key_pointer load_key(const std::string& file) {
  bool asked = false;
  return import_key(file, asked);
}

bool is_locked(const std::string& file) {
  bool asked = false;
  return !import_key(file, asked) && asked;
}

std::string public_text(ssh_key key) {
  char* text = nullptr;
  ssh_pki_export_pubkey_base64(key, &text);
  const char* type = ssh_key_type_to_char(ssh_key_type(key));
  return fmt::format("{} {}", type == nullptr ? "unknown" : type, taken(text));
}

std::string fingerprint_of(const std::string& key) {
  const auto gap = key.find(' ');
  ssh_key parsed = nullptr;
  ssh_pki_import_pubkey_base64(key.substr(gap + 1).c_str(),
                               ssh_key_type_from_name(key.substr(0, gap).c_str()), &parsed);
  const key_pointer owner(parsed);
  unsigned char* hash = nullptr;
  std::size_t size = 0;
  if (!owner || ssh_get_publickey_hash(parsed, SSH_PUBLICKEY_HASH_SHA256, &hash, &size) != 0)
    return "(unreadable)";
  std::string text = taken(ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, size));
  ssh_clean_pubkey_hash(&hash);
  return text;
}

std::string ensure_key(const std::filesystem::path& file) {
  if (::access(file.c_str(), F_OK) != 0) make_key(file);
  const auto key = load_key(file);
  if (!key) {
    throw error(fmt::format("{} is not a private key that can be read; remove it to get a new one",
                            file.string()));
  }
  return public_text(key.get());
}

}  // namespace faust::ssh
