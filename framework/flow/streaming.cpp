#include "framework/flow/streaming.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <faust/flow/steps.hpp>

#include "advert/connection.hpp"
#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/flow/records.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/causes.hpp"
#include "framework/job/running_task.hpp"

namespace faust::dataflow {
namespace {

namespace fs = std::filesystem;
using store::descriptor;

constexpr std::size_t step = std::size_t{64} << 10U;

class piping final : public detail::linked_step<flow_record, flow_record, streaming_command> {
 public:
  piping(terms given, flow_step& next, const detail::flow_context& context)
      : linked_step(std::move(given), next, context),
        lines_(context.memory / 4, "the " + terms_.role + "'s output") {
    // A command may well stop reading.
    ::signal(SIGPIPE, SIG_IGN);
    std::array<descriptor, 3> theirs;
    std::tie(theirs[0], input_) = descriptor::pipe();
    std::tie(output_, theirs[1]) = descriptor::pipe();
    std::tie(errors_, theirs[2]) = descriptor::pipe();
    ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    for (const auto* pipe : {&input_, &output_}) ::fcntl(pipe->get(), F_SETPIPE_SZ, 4 * step);
    furnish_folder();
    start(theirs);
  }

  ~piping() override {
    if (child_ != 0 && ::kill(-child_, SIGKILL) == 0) ::waitpid(child_, nullptr, 0);
    data::remove_tree(folder_);
  }

  void push(const flow_record& record) override {
    unsent_.append(record.key).append(record.value).push_back('\n');
    if (unsent_.size() >= step) send();
  }

  void finish() override {
    send();
    input_.close();
    for (std::string_view nothing; output_ || errors_;) exchange(nothing);
    if (std::string_view line; lines_.rest(line)) pass_on(line);
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(child_, &status, 0));
    child_ = 0;
    if (status == 0) return;
    const auto last_words = job::last_line_of(last_errors_);
    throw command_failed(fmt::format("the {} {}{}{}", terms_.role,
                                     WIFSIGNALED(status)
                                         ? "was killed by " + formats::signal_name(WTERMSIG(status))
                                         : fmt::format("exited with code {}", WEXITSTATUS(status)),
                                     context_.file.empty() ? "" : " on " + context_.file,
                                     last_words.empty() ? "" : ": " + last_words));
  }

 private:
  // Commands write files of fixed names, so each has a folder of its own.
  void furnish_folder() const {
    fs::create_directories(folder_);
    for (const auto& [name, path] : terms_.files) {
      std::error_code named_twice;
      fs::create_directories((folder_ / name).parent_path());
      const bool is_in_place = fs::equivalent(terms_.home, ".", named_twice);
      fs::create_symlink(is_in_place ? fs::path(path) : fs::absolute(name), folder_ / name,
                         named_twice);
    }
  }

  void start(const std::array<descriptor, 3>& streams) {
    const std::vector<std::string> arguments{deploy::shell_program(), "-c", terms_.code};
    auto variables = store::current_environment();
    std::erase_if(variables, [](const auto& one) {
      return one.starts_with("PATH=") || one.starts_with("PWD=");
    });
    variables.insert(
        variables.end(),
        {"PWD=" + folder_.native(),
         "PATH=" + store::environment_variable("PATH").value_or("/usr/bin:/bin") + ":.",
         "mapreduce_map_input_file=" + context_.file, "map_input_file=" + context_.file,
         fmt::format("mapreduce_task_partition={}", context_.task),
         fmt::format("mapreduce_task_ismap={}", terms_.role == "mapper")});
    posix_spawn_file_actions_t files;
    posix_spawnattr_t settings;
    sigset_t usual;
    ::posix_spawn_file_actions_init(&files);
    for (int fd = 0; const auto& stream : streams)
      ::posix_spawn_file_actions_adddup2(&files, stream.get(), fd++);
    ::posix_spawn_file_actions_addchdir_np(&files, folder_.c_str());
    ::posix_spawnattr_init(&settings);
    ::sigemptyset(&usual);
    ::sigaddset(&usual, SIGPIPE);
    ::posix_spawnattr_setsigdefault(&settings, &usual);
    ::posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    const int failure =
        ::posix_spawn(&child_, arguments[0].c_str(), &files, &settings,
                      store::pointers_to(arguments).data(), store::pointers_to(variables).data());
    ::posix_spawn_file_actions_destroy(&files);
    ::posix_spawnattr_destroy(&settings);
    if (failure != 0)
      throw error("cannot start the " + terms_.role + ": " + store::system_message(failure));
  }

  void send() {
    for (std::string_view rest = unsent_; input_ && !rest.empty();) exchange(rest);
    unsent_.clear();
  }

  // It may write any amount before it reads on, so all three are served at once.
  void exchange(std::string_view& rest) {
    std::array<pollfd, 3> ends{
        {{input_.get(), POLLOUT, 0}, {output_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}}};
    if (::poll(ends.data(), ends.size(), -1) < 0) return;
    if (ends[0].revents != 0) {
      const auto written = ::write(input_.get(), rest.data(), rest.size());
      if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
      if (written < 0 && errno == EPIPE) input_.close();
    }
    if (ends[1].revents != 0) {
      auto bytes = receive(output_);
      for (std::string_view line; lines_.next(bytes, line);) pass_on(line);
    }
    if (ends[2].revents != 0) {
      const auto bytes = receive(errors_);
      std::fwrite(bytes.data(), 1, bytes.size(), stderr);
      last_errors_ += bytes;
      last_errors_.erase(0, last_errors_.size() - std::min<std::size_t>(last_errors_.size(), 1024));
    }
  }

  std::string_view receive(descriptor& from) {
    const auto got = TEMP_FAILURE_RETRY(::read(from.get(), received_.data(), received_.size()));
    if (got <= 0) from.close();
    return {received_.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0))};
  }

  void pass_on(std::string_view line) {
    const auto key = line.substr(0, line.find('\t'));
    emit(flow_record{key, line.substr(key.size())});
  }

  // A worker's own goes with it, however that ends.
  fs::path folder_ =
      (job::running_task::current() != nullptr ? job::running_task::current()->where().home
                                               : fs::temp_directory_path()) /
      fmt::format("command-{}", store::random_token());
  line_cutter lines_;
  descriptor input_;
  descriptor output_;
  descriptor errors_;
  pid_t child_ = 0;
  std::string unsent_;
  std::string received_ = std::string(4 * step, '\0');
  std::string last_errors_;
};

}  // namespace

step_call piped_through(const streaming_command& command) { return detail::step<piping>(command); }

}  // namespace faust::dataflow
