#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "advert/records.hpp"

namespace faust::condor {

/// Texts by name, as the store keeps them. An empty one is unset.
class settings {
 public:
  static settings unpacked(std::string_view bytes);
  [[nodiscard]] std::string packed() const;

  [[nodiscard]] const std::string& operator[](std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] const auto& all() const { return values_; }

  void set(std::string_view name, std::string value);
  void set_number(std::string_view name, std::optional<std::int64_t> value);
  void set_list(std::string_view name, const std::vector<std::string>& words);
  void set_flag(std::string_view name, bool value) { set(name, value ? "1" : ""); }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

/// What a submit file says of one task, beyond what any job has.
namespace key {

inline constexpr auto cluster = "cluster";
inline constexpr auto first_index = "first_index";  // of its cluster's first task
inline constexpr auto folder = "folder";            // the paths below start from it
inline constexpr auto executable = "executable";
inline constexpr auto arguments = "arguments";  // these two in HTCondor's quoting
inline constexpr auto environment = "environment";
inline constexpr auto variables = "variables";  // a list, which `environment` overrides
inline constexpr auto inherits = "inherits";    // all of the submitter's
inline constexpr auto input = "input";
inline constexpr auto output = "output";
inline constexpr auto error = "error";
inline constexpr auto appends = "appends";  // to those two, once it has run before
inline constexpr auto log = "log";

inline constexpr auto transfer = "transfer";  // yes or if_needed
inline constexpr auto sends_executable = "sends_executable";
inline constexpr auto inputs = "inputs";
inline constexpr auto outputs = "outputs";  // unset for all that is new, one empty word for none
inline constexpr auto remaps = "remaps";    // a list of names, each followed by its new one
inline constexpr auto keeps_paths = "keeps_paths";
inline constexpr auto when = "when";  // on_exit_or_evict or on_success
inline constexpr auto checkpoint_exit = "checkpoint_exit";
inline constexpr auto checkpoints = "checkpoints";

inline constexpr auto kill_signal = "kill_signal";
inline constexpr auto grace = "grace";
inline constexpr auto ad = "ad";  // its own attributes, and its policies
inline constexpr auto success_exit = "success_exit";
inline constexpr auto submitted_at = "submitted_at";
inline constexpr auto has_exit_policy = "has_exit_policy";
inline constexpr auto has_periodic_policy = "has_periodic_policy";
inline constexpr auto follows_first = "follows_first";  // its gang ends as its rank 0 does

// A DAG's node that was translated ahead has its submit file, and how that was then.
inline constexpr auto source = "source";
inline constexpr auto source_stamp = "source_stamp";
inline constexpr auto node = "node";
inline constexpr auto dag = "dag";

// Set for an attempt.
inline constexpr auto index = "index";
inline constexpr auto starts = "starts";
inline constexpr auto completions = "completions";
inline constexpr auto host = "host";
inline constexpr auto scratch = "scratch";
inline constexpr auto machine_ad = "machine_ad";
inline constexpr auto logs_submission = "logs_submission";

}  // namespace key

/// A setting that differs within a row is a column, named by this and its key.
inline constexpr std::string_view column_prefix = "job.";
/// In a sandbox.
inline constexpr auto output_name = "_condor_stdout";
inline constexpr auto error_name = "_condor_stderr";
inline constexpr auto job_ad_name = ".job.ad";
inline constexpr auto machine_ad_name = ".machine.ad";

settings settings_of(const store::launch& row, store::position at,
                     const store::parameter_table& cells);

/// From the task's folder, unless the path is whole.
std::string path_in(const std::string& folder, const std::string& path);
std::string last_name_of(std::string_view path);
/// Changes with the file's size or time. Empty if it cannot be seen.
std::string stamp_of_source(const std::string& path);
/// All at once, and with the permissions that the user's own files get. Throws error.
void write_users_file(const std::string& path, std::string_view content);
/// Of this process. Each is NAME=VALUE.
void set_environment(const std::vector<std::string>& variables);

}  // namespace faust::condor
