#include "agents/workers/task_logs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agents/execute/capture.hpp"

namespace faust::agent {

namespace fs = std::filesystem;

void task_logs::publish(const std::optional<store::attempt_key>& attempt) {
  if (published_ == attempt) return;
  std::error_code only_for_followers;
  for (const bool errors : {false, true}) {
    if (published_)
      fs::remove(log_folder_ / store::output_file_name(*published_, errors), only_for_followers);
    if (attempt)
      fs::create_symlink(own_file(errors), log_folder_ / store::output_file_name(*attempt, errors),
                         only_for_followers);
  }
  published_ = attempt;
}

void task_logs::finish(store::ended_attempt& attempt) {
  publish(std::nullopt);
  for (const bool errors : {false, true}) {
    auto& stream = errors ? attempt.err : attempt.out;
    const auto path = own_file(errors);
    const auto file = store::descriptor::open(path, O_RDONLY);
    stream = {std::max<std::int64_t>(::lseek(file.get(), 0, SEEK_END), 0), {}, {}, 0};
    const auto start = std::max<std::int64_t>(stream.size - std::int64_t{stored_output}, 0);
    if (stream.size > 0) stream.tail = file.read_at(start, stored_output);
    const auto kept = log_folder_ / store::output_file_name(attempt.key, errors);
    if (start > 0 && ::rename(path.c_str(), kept.c_str()) == 0) {
      stream.file = kept;
      stream.file_size = stream.size;
    } else {
      ::unlink(path.c_str());
    }
  }
}

}  // namespace faust::agent
