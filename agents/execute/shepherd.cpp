#include "agents/execute/shepherd.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <faust/error.hpp>

#include "agents/execute/capture.hpp"
#include "agents/execute/channel.hpp"
#include "agents/execute/checkpoints.hpp"
#include "agents/execute/condor_surroundings.hpp"
#include "agents/execute/preparation.hpp"
#include "agents/execute/process_tree.hpp"
#include "agents/execute/program.hpp"
#include "agents/execute/spawn.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

using store::cause;

// All times are seconds since the attempt began.
constexpr double never = 1e18;
constexpr double publish_after = 0.15;
constexpr double linger = 0.05;  // for `> >(tee log)` and the like to finish
constexpr double give_up_killing = 10;
constexpr std::int64_t launch_overhead = std::int64_t{8}
                                         << 20U;  // a child's peak starts from the shepherd's

struct shepherd_state {
  channel agent;
  store::descriptor signals;
  process_tree tree;
  std::int64_t memory_kills = kernel_memory_kills();
};

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

class running_attempt {
 public:
  running_attempt(shepherd_state& shepherd, const assignment& work)
      : shepherd_(shepherd),
        work_(work),
        out_(work.output_spill, work.output, work.appends),
        err_(work.error_spill, work.error_output, work.appends) {}

  completion run() {
    auto refused = start();
    while (!refused && step()) wait();
    completion done{refused ? *refused : judge(), out_.finish(), err_.finish(), has_children_};
    done.result.wall = ended_at_.value_or(now());
    done.result.cpu = cpu_;
    done.result.peak_memory = std::max(largest_process_, largest_sum_);
    if (agent_is_gone_) ::_exit(0);
    return done;
  }

 private:
  [[nodiscard]] double now() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

  std::optional<store::outcome> start() {
    store::descriptor setup_end;
    if (work_.has_setup) std::tie(setup_news_, setup_end) = store::descriptor::pipe();
    const std::array streams{out_.write_end(), err_.write_end(), setup_end.get(),
                             work_.worker_socket ? work_.worker_socket->get() : -1};
    file_ = find_program(work_.arguments[0], work_.environment);
    auto child = spawn(file_, work_.arguments, work_.environment, streams);
    if (child.error == ENOEXEC && is_plain_script(file_)) {
      auto arguments = work_.arguments;
      arguments[0] = file_;
      arguments.insert(arguments.begin(), "/bin/sh");
      child = spawn("/bin/sh", arguments, work_.environment, streams);
    }
    if (work_.worker_socket) work_.worker_socket->close();
    out_.close_write_end();
    err_.close_write_end();
    main_ = child.pid;
    has_children_ = child.error == 0;
    if (has_children_) return std::nullopt;
    const auto problem = child.error == ENOENT ? "its loader or interpreter is missing"
                                               : store::system_message(child.error);
    return diagnose(work_.program, file_)
        .value_or(failure(
            cause::launch_failed,
            fmt::format("cannot start {}: {}", formats::in_quotes(work_.program), problem), 126));
  }

  void reap() {
    int status = 0;
    rusage usage{};
    pid_t pid = 0;
    while ((pid = ::wait4(-1, &status, WNOHANG, &usage)) > 0) {
      cpu_ += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
      largest_process_ = std::max<std::int64_t>(largest_process_, usage.ru_maxrss * 1024);
      if (pid != main_) continue;
      status_ = status;
      ended_at_ = now();
      if (!stopped_for_) kill_at_ = std::min(kill_at_, *ended_at_ + linger);
    }
    has_children_ = pid == 0;
  }

  void stop(cause why, double grace) {
    kill_at_ = std::min(kill_at_, now() + grace);
    if (stopped_for_ || ended_at_) return;
    stopped_for_ = why;
    if (grace > 0) process_tree::signal(work_.stop_signal);
    if (suspended_at_) process_tree::signal(SIGCONT);
  }

  // Its host is about to go, so it is to save itself.
  void warn() {
    if (checkpoint_when_warned_ || stopped_for_ || ended_at_) return;
    checkpoint_when_warned_ = stamp_of_checkpoint(work_.folder, work_.checkpoints);
    if (suspended_at_) obey(message_kind::resume);
    ::kill(-main_, work_.warning_signal);
  }

  void preempt() {
    if (work_.warning_signal == 0 || checkpoint_when_warned_ || work_.checkpoints.empty())
      return preempt_at_ == never ? stop(cause::preempted, work_.grace) : void();
    warn();
    preempt_at_ = now() + std::min(work_.warning_lead, work_.grace);
  }

  void obey(message_kind order) {
    if (order == message_kind::cancel) stop(cause::canceled, work_.grace);
    if (order == message_kind::kill) stop(cause::canceled, 0);
    if (order == message_kind::warn) warn();
    if (order == message_kind::preempt) preempt();
    if (order == message_kind::suspend && !suspended_at_ && !stopped_for_) {
      process_tree::freeze();
      suspended_at_ = now();
    }
    if (order == message_kind::resume && suspended_at_) {
      process_tree::signal(SIGCONT);
      const double pause = now() - *std::exchange(suspended_at_, std::nullopt);
      limit_at_ += pause;
      warn_at_ += pause;
    }
  }

  void measure() {
    const bool limited = work_.memory_limit > 0;
    const auto use = shepherd_.tree.measure_memory(limited ? work_.memory_limit : largest_sum_);
    largest_sum_ = std::max(largest_sum_, use.owned);
    largest_files_ = std::max(largest_files_, use.files);
    if (limited && use.owned > work_.memory_limit) stop(cause::out_of_memory, 0);
    measure_at_ = now() + std::min(now() / 2, limited ? 0.5 : 5.0);
  }

  // Does what is due. False once there is nothing left to wait for.
  bool step() {
    while (const auto order = shepherd_.agent.take()) obey(order->kind);
    const double moment = now();
    if (!has_children_ || moment > kill_at_ + give_up_killing) return false;
    if (moment >= kill_at_) process_tree::signal(SIGKILL);
    if (moment >= preempt_at_) {
      preempt_at_ = never;
      stop(cause::preempted, work_.grace);
    }
    if (moment >= measure_at_) measure();
    if (moment >= publish_at_) {
      publish_at_ = never;
      out_.publish();
      err_.publish();
    }
    if (!suspended_at_ && moment >= warn_at_) {
      warn_at_ = never;
      checkpoint_before_limit_ = stamp_of_checkpoint(work_.folder, work_.checkpoints);
      ::kill(-main_, work_.warning_signal);
    }
    if (!suspended_at_ && moment >= limit_at_) {
      limit_at_ = never;
      stop(cause::time_limit, work_.grace);
    }
    return true;
  }

  void wait() {
    const double moment = now();
    const double due =
        std::min({std::max(kill_at_, moment + 0.005), measure_at_, publish_at_, preempt_at_,
                  suspended_at_ ? never : std::min(warn_at_, limit_at_)});
    std::array<pollfd, 4> wanted{{{shepherd_.signals.get(), POLLIN, 0},
                                  {agent_is_gone_ ? -1 : shepherd_.agent.fd(), POLLIN, 0},
                                  {out_.read_end(), POLLIN, 0},
                                  {err_.read_end(), POLLIN, 0}}};
    if (::poll(wanted.data(), wanted.size(),
               static_cast<int>(std::clamp(due - moment, 0.0, 3600.0) * 1000) + 1) <= 0)
      return;
    if (wanted[2].revents != 0) out_.read();
    if (wanted[3].revents != 0) err_.read();
    if (wanted[1].revents != 0 && !shepherd_.agent.fill(false)) {
      agent_is_gone_ = true;
      stop(cause::lost, 0);
    }
    if (wanted[0].revents != 0) {
      take_signal();
      if (is_told_to_end_) stop(cause::preempted, work_.grace);
      reap();
    }
  }

  bool take_signal() {
    signalfd_siginfo received{};
    if (::read(shepherd_.signals.get(), &received, sizeof received) <= 0) return false;
    is_told_to_end_ = is_told_to_end_ || received.ssi_signo != SIGCHLD;
    return true;
  }

  [[nodiscard]] std::optional<store::outcome> judge_start(int exit_code) const {
    std::string file = file_;
    if (work_.has_setup) {
      ::fcntl(setup_news_.get(), F_SETFL, O_NONBLOCK);
      file = setup_news_.read_to_end();
      if (!file.starts_with(setup_succeeded)) {
        return failure(cause::setup_failed,
                       fmt::format("the setup ended with exit code {} before the program could "
                                   "run; `faust logs --stderr` has its messages",
                                   exit_code),
                       exit_code);
      }
      file = work_.program.find('/') == std::string::npos ? file.substr(setup_succeeded.size())
                                                          : work_.program;
    }
    return exit_code == 126 || exit_code == 127 ? diagnose(work_.program, file) : std::nullopt;
  }

  [[nodiscard]] std::string explain(cause why, int signal) const {
    switch (why) {
      case cause::success:
        return checkpoint_when_warned_ && !work_.checkpoints.empty()
                   ? "success, though it ended after its signal with no new --checkpoint"
               : checkpoint_when_warned_ ? "success, though it ended after its signal"
                                         : "";
      case cause::time_limit:
        if (!stopped_for_) {
          return fmt::format(
              "saved itself ahead of its time limit of {}; `faust retry` goes on from there",
              formats::format_duration(work_.time_limit));
        }
        return fmt::format("ran past its time limit of {}",
                           formats::format_duration(work_.time_limit));
      case cause::out_of_memory:
        return went_over_memory() ? fmt::format("out of memory: used more than its {}",
                                                formats::format_size(work_.memory_limit))
                                  : "out of memory: the kernel killed it";
      case cause::signal:
        return fmt::format("killed by signal {} (SIG{})", signal, formats::signal_name(signal));
      default:
        return "";
    }
  }

  // The peak catches a task that was too quick for measure(), so that the outcome is not left to
  // luck.
  [[nodiscard]] bool went_over_memory() const {
    return work_.memory_limit > 0 &&
           std::max(largest_sum_, largest_process_ - std::max(largest_files_, launch_overhead)) >
               work_.memory_limit;
  }

  // A program that saves itself on the signal may well exit with 0, and is not done.
  [[nodiscard]] bool has_saved_since(const std::optional<std::string>& stamp) const {
    if (!stamp) return false;
    const auto checkpoint = stamp_of_checkpoint(work_.folder, work_.checkpoints);
    return !checkpoint.empty() && checkpoint != *stamp;
  }

  [[nodiscard]] bool has_given_way(int exit_code) const {
    return checkpoint_when_warned_ && (exit_code != 0 || has_saved_since(checkpoint_when_warned_));
  }

  // A batch system or a shutdown signals every process, in any order. That is no fault of the
  // task's.
  bool was_evicted(int exit_code) {
    if (exit_code != 128 + SIGTERM && exit_code != 128 + SIGKILL) return false;
    pollfd next{shepherd_.signals.get(), POLLIN, 0};
    const int patience_ms = work_.is_on_a_node ? 1000 : 0;
    while (!is_told_to_end_ && ::poll(&next, 1, patience_ms) > 0 && take_signal()) continue;
    return is_told_to_end_;
  }

  store::outcome judge() {
    const int signal = WIFSIGNALED(status_) ? WTERMSIG(status_) : 0;
    const int exit_code = signal != 0 ? 128 + signal : WEXITSTATUS(status_);
    const auto killed_by_kernel = [&] {
      const auto before = std::exchange(shepherd_.memory_kills, kernel_memory_kills());
      return shepherd_.memory_kills > before && largest_process_ > 2 * launch_overhead;
    };
    cause why = signal != 0 ? cause::signal : exit_code != 0 ? cause::exit_code : cause::success;
    if (stopped_for_) {
      why = *stopped_for_;
    } else if (went_over_memory() || (exit_code == 128 + SIGKILL && killed_by_kernel())) {
      why = cause::out_of_memory;
    } else if (has_given_way(exit_code) || was_evicted(exit_code)) {
      why = cause::preempted;
    } else if (exit_code == 0 && has_saved_since(checkpoint_before_limit_)) {
      why = cause::time_limit;
    } else if (auto refused = signal == 0 ? judge_start(exit_code) : std::nullopt) {
      return *refused;
    }
    auto result = failure(why, explain(why, signal), exit_code);
    result.signal = signal;
    return result;
  }

  shepherd_state& shepherd_;
  const assignment& work_;
  capture out_;
  capture err_;
  store::descriptor setup_news_;
  std::string file_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();

  pid_t main_ = -1;
  int status_ = 0;
  bool has_children_ = false;
  bool agent_is_gone_ = false;
  bool is_told_to_end_ = false;
  std::optional<cause> stopped_for_;
  std::optional<double> ended_at_;
  std::optional<double> suspended_at_;
  std::optional<std::string> checkpoint_when_warned_;
  std::optional<std::string> checkpoint_before_limit_;

  double kill_at_ = never;
  double preempt_at_ = never;
  double publish_at_ = publish_after;
  double measure_at_ = work_.memory_limit > 0 ? 0.05 : work_.worker_socket ? never : 0.5;
  double limit_at_ = work_.time_limit > 0 ? work_.time_limit : never;
  double warn_at_ =
      work_.warning_signal != 0 && work_.time_limit > 0 ? limit_at_ - work_.warning_lead : never;

  double cpu_ = 0;
  std::int64_t largest_process_ = 0;
  std::int64_t largest_sum_ = 0;
  std::int64_t largest_files_ = 0;
};

completion run(shepherd_state& shepherd, const assignment& work) {
  const auto refuse = [](cause why, std::string message) {
    return completion{failure(why, std::move(message)), {}, {}, false};
  };
  if (work.is_sandbox && ::mkdir(work.folder.c_str(), 0700) != 0 && errno != EEXIST) {
    return refuse(cause::input_failed,
                  fmt::format("cannot make the sandbox {}: {}", formats::printable(work.folder),
                              store::system_message()));
  }
  if (::chdir(work.folder.c_str()) != 0) {
    return refuse(
        cause::folder_not_found,
        fmt::format("cannot enter the working folder {}: {}; make it, or choose another with {}",
                    formats::in_quotes(work.folder), store::system_message(),
                    work.condor.empty() ? "--cwd" : "initialdir"));
  }
  // What came while there was no task is not meant for this one.
  static_cast<void>(shepherd.signals.read_to_end());
  ::umask(static_cast<mode_t>(work.umask));
  try {
    return running_attempt(shepherd, work).run();
  } catch (const error& problem) {
    return refuse(cause::output_failed, problem.what());
  }
}

completion run_for_condor(shepherd_state& shepherd, const assignment& work) {
  condor_surroundings around(work);
  const auto refused = around.set_up();
  auto done = refused ? completion{*refused, {}, {}, false} : run(shepherd, work);
  around.clear_up(done.result);
  return done;
}

store::descriptor take_signals() {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&wanted, number);
  sigset_t blocked = wanted;
  for (const int number : {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2}) sigaddset(&blocked, number);
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
  return store::descriptor(::signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
}

}  // namespace

void be_shepherd(store::descriptor socket) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_NAME, "faust-shepherd");
  // Only the nursery continues one that is stopped.
  ::prctl(PR_SET_PDEATHSIG, SIGCONT);
  // When memory runs out, the kernel is to pick a task before the agent or the store.
  static_cast<void>(store::descriptor::open("/proc/self/oom_score_adj", O_WRONLY).write("500"));

  shepherd_state shepherd{channel(std::move(socket)), take_signals(), {}};
  for (;;) {
    const auto next = shepherd.agent.await();
    if (!next) ::_exit(0);
    if (next->kind != message_kind::run) continue;
    auto work = decode_assignment(next->body);
    if (auto enclosed = shepherd.agent.take_descriptor())
      work.worker_socket = std::make_shared<store::descriptor>(std::move(enclosed));
    auto done = work.condor.empty() ? run(shepherd, work) : run_for_condor(shepherd, work);
    if (work.is_sandbox && work.checkpoints.empty() && work.condor.empty() &&
        !(work.keeps_sandbox && done.result.why == cause::success))
      data::remove_tree(work.folder);
    const bool spent = done.shepherd_is_spent;
    shepherd.agent.send(message_kind::completed, encode(std::move(done)));
    // An idle shepherd must not keep a user's folder from being unmounted.
    if (spent || ::chdir("/") != 0) ::_exit(0);
  }
}

}  // namespace faust::agent
