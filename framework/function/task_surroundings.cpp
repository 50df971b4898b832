#include "framework/function/task_surroundings.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <faust/error.hpp>
#include <iostream>

namespace faust::function {

counter_variable::counter_variable(std::string_view name) : name_size_(name.size()) {
  name.copy(text_.data(), name_size_);
  text_.at(name_size_) = '=';
  ::putenv(text_.data());
}

void counter_variable::set(std::int64_t value) {
  *std::to_chars(&text_.at(name_size_ + 1), &text_.back(), value).ptr = '\0';
}

void redirect_streams(const std::filesystem::path& folder) {
  flush_streams();
  for (const auto& [name, place] : {std::pair{"out", STDOUT_FILENO}, {"err", STDERR_FILENO}}) {
    const auto file =
        store::descriptor::open(folder / name, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
    if (!file || ::dup2(file.get(), place) < 0)
      throw error("cannot write in " + folder.string() + ": " + store::system_message());
  }
}

void flush_streams() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
}

bool streams_have_output() {
  return ::lseek(STDOUT_FILENO, 0, SEEK_CUR) > 0 || ::lseek(STDERR_FILENO, 0, SEEK_CUR) > 0;
}

}  // namespace faust::function
