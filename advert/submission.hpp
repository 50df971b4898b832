#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/records.hpp"

namespace faust::store {

/// An argument or a value that travels as a file.
struct large_value {
  explicit large_value(std::string bytes);

  file_entry file;  // with its content
  listing listed;
};

/// In a program's listing, the libraries that came with the submitter's system are named by this
/// and their paths. Hosts may well have them too.
inline constexpr std::string_view system_prefix = "system";

struct new_job : job_record {
  std::vector<std::string> added_variables;
  std::vector<parameter_chunk> parameters;
  std::shared_ptr<const listing> common_inputs = {};
  std::vector<std::pair<position, listing>> own_inputs = {};
  std::string absent_input = {};        // one that is not there, so a parent must make it
  std::vector<std::string> takes = {};  // if any, the only files that it gets from its parents

  std::shared_ptr<const listing> program_files = {};
  std::vector<std::shared_ptr<const large_value>> large_values = {};
  std::vector<std::int64_t> fingerprints = {};

  job_id reserved_id = 0;
  std::string step = {};
  std::int64_t category = 0;
  bool exports_environment = false;  // the submitter's, to every host
};

/// Jobs to add together. Within it, the n-th job's id is placeholder(n).
struct submission {
  static job_id placeholder(std::size_t n) { return -1 - static_cast<job_id>(n); }
  static std::size_t place_of(job_id placeholder) {
    return static_cast<std::size_t>(-1 - placeholder);
  }

  std::vector<new_job*> jobs;
  std::vector<job_id> leaders;  // of each job
  std::vector<edge> edges;      // no two alike
  std::vector<std::string> environment;
  int umask = 0;
  bool watched = false;                         // the client's listener is to hear of their end
  std::optional<std::string> holder;            // the host that can read the inputs where they lie
  std::vector<const file_entry*> deposits;      // inputs that the store is to hold
  bool awaits_plan = false;                     // the submitter goes on to plan them
  std::optional<attempt_key> caller = {};       // the task that submits them
  bool deposits_libraries = false;              // the system's too, as the holder may go away
  std::map<std::int64_t, int> categories = {};  // by reserved id: how many rows may go at once
};

struct accepted_job {
  job_id id = 0;
  job_id leader = 0;
  std::int64_t first_index = 0;
  bool existed = false;  // was found by its key
  bool differs = false;  // and has another command or folder
};

inline constexpr std::size_t largest_submission = std::size_t{768} << 20U;

/// Submits for one application, remembering what the store has already. For one thread at a time.
class submitter {
 public:
  submitter(client& store, std::string application)
      : store_(store), application_(std::move(application)) {}

  /// All are committed on return, or none.
  std::vector<accepted_job> submit(const submission& batch);

 private:
  std::set<std::int64_t> send_files(const submission& batch);
  void send_function_files(const submission& batch, std::set<std::int64_t>& ids);
  std::string send(const submission& batch);
  std::int64_t intern(const char* sql, const std::vector<parameter>& parameters);
  std::int64_t intern_environment(const std::vector<std::string>& variables);

  client& store_;
  std::string application_;
  std::map<std::string, std::int64_t> interned_;
  std::set<std::int64_t> sent_listings_;
  std::int64_t sent_program_ = 0;
};

}  // namespace faust::store
