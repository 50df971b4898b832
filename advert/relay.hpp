#pragma once

#include <string>

#include "advert/client.hpp"

namespace faust::store {

/// A cached file has only a digest, a log only a path, and a probe of the way neither.
struct remote_file {
  std::string digest;
  std::string path;
};

/// The host is there, and says that it does not have the file.
class file_is_gone : public error {
 public:
  using error::error;
};

class holder_is_silent : public error {
 public:
  using error::error;
};

/// Reads a host's file in parcels that its agent passes through the store. The store holds only
/// the few that are on their way.
class relay {
 public:
  /// Parcels are asked for ahead, up to `end`.
  relay(client& store, std::string host, remote_file file, std::int64_t start, std::int64_t end);
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  relay(relay&&) = delete;
  relay& operator=(relay&&) = delete;
  ~relay();

  /// Empty at the end. Throws file_is_gone or holder_is_silent.
  std::string next();

 private:
  client& store_;
  std::string host_;
  remote_file file_;
  std::int64_t id_ = random_token();
  std::int64_t at_;
  std::int64_t end_;
  std::int64_t asked_until_ = 0;
  std::int64_t taken_ = 0;
  bool ended_ = false;
};

struct parcel {
  std::int64_t relay = 0;
  std::int64_t start = 0;
  std::size_t size = 0;
  remote_file file;
  std::string content;
  std::optional<std::string> problem;
};

/// For the host's agent: hands in one, if it has any, and gets the next that is asked for.
std::optional<parcel> next_parcel(client& store, const std::string& host,
                                  std::optional<parcel> filled);

/// Whether the store knows that content to be at that path, on the host or a node of its.
bool is_copy_on(client& store, const std::string& host, const remote_file& file);

}  // namespace faust::store
