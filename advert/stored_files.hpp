#pragma once

#include <array>
#include <faust/file_info.hpp>
#include <optional>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/records.hpp"

namespace faust::store {

inline constexpr std::array<std::string_view, 3> access_names{"none", "read", "write"};

struct stored_file : file_info {
  std::int64_t edition = 0;
  std::int64_t unsettled = 0;  // chunks that are being copied or checked
};

enum class depth { itself, inside, below };

struct draft_terms {
  std::int64_t token = random_token();  // also the new edition's id
  std::string path;
  std::string holder;  // for those who find it taken
  int replicas = 0;    // or else those of the file that it replaces, or three
  bool is_scratch = false;
  bool must_be_new = false;
  std::optional<attempt_key> attempt;  // whose win is to publish it
  std::string host;                    // of that attempt
};

struct assembly {
  std::string flow;
  std::vector<std::pair<std::string, std::int64_t>> editions;  // by name
  bool replaces = false;
};

/// The names of replicated files, as the session's user or a job's owner may see and change them.
/// Paths are in their plain form.
class file_names {
 public:
  file_names(client& store, job_id job) : store_(store), job_(job) {}

  /// The path itself comes first. Throws not_found.
  [[nodiscard]] std::vector<stored_file> list(const std::string& path, depth reach,
                                              const std::string& prefix = "") const;
  [[nodiscard]] std::vector<std::string> absent(const std::vector<std::string>& paths) const;
  void expect_writable(const std::string& path) const;

  /// Returns its edition and size, which the lease keeps.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> open(const std::string& path,
                                                           std::int64_t lease) const;
  /// Returns how many copies it is to have.
  [[nodiscard]] int open_draft(const draft_terms& terms) const;
  void commit(const draft_terms& terms, std::int64_t size) const;
  /// Returns where the record begins.
  [[nodiscard]] std::int64_t append(const std::string& path, std::string_view record,
                                    int replicas) const;

  void make_folder(const std::string& path) const;
  void remove(const std::string& path, bool recursive) const;
  void rename(const std::string& path, const std::string& to) const;
  void snapshot(const std::string& path, const std::string& to) const;
  void set_replicas(const std::string& path, int replicas) const;
  void set_owner(const std::string& path, const std::string& owner) const;
  void set_quota(const std::string& path, std::optional<std::int64_t> bytes) const;
  void set_access(const std::string& path, const std::string& user,
                  std::optional<file_access> right) const;
  /// Has the hosts read through their copies.
  void doubt(const std::string& path) const;

  void claim_flow_folder(const std::string& path) const;
  void expect_earlier_output(const std::string& path) const;
  void assemble(const std::string& path, const assembly& parts) const;

 private:
  client& store_;
  job_id job_;
};

/// Returns their term, in seconds.
double renew_leases(client& store, const std::vector<std::int64_t>& tokens);
void close_file(client& store, std::int64_t lease, clock::time_point deadline);

}  // namespace faust::store
