#include "agents/mpi/member.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agents/mpi/folder.hpp"
#include "agents/mpi/open_mpi.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent::mpi {
namespace {

using namespace std::chrono_literals;
using kind = message::kind;

constexpr auto launch_within = 90s;
constexpr auto culprits_lead = 5s;
constexpr auto never = clock::time_point::max();

store::descriptor take_signals() {
  const auto all = all_signals();
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::signal(SIGCHLD, SIG_DFL);
  return store::descriptor(::signalfd(-1, &all, SFD_CLOEXEC));
}

std::string in_words(const ending& end) {
  if (end.signal == 0) return fmt::format("ended with exit code {}", end.code);
  return "was killed by SIG" + formats::signal_name(end.signal);
}

class member {
 public:
  member(const gang& of, link hub, const std::vector<std::string>& command)
      : gang_(of), hub_(std::move(hub)), command_(command) {
    if (::access(for_shared_memory, W_OK) == 0) shared_memory_.emplace(of, for_shared_memory);
  }

  ending run() {
    hub_.send({kind::here, gang_.rank, 0, ""});
    while (!result_) {
      std::array<pollfd, 3> wanted{{{signals_.get(), POLLIN, 0},
                                    {stand_in_.fd(), POLLIN, 0},
                                    {verdict_ ? -1 : hub_.fd(), POLLIN, 0}}};
      ::poll(wanted.data(), wanted.size(), milliseconds_until(std::min(launch_by_, leave_at_)));
      if (wanted[0].revents != 0) {
        take_signal();
      } else if (wanted[1].revents != 0) {
        start_program();
      } else if (wanted[2].revents != 0) {
        hear_hub();
      } else {
        meet_deadlines();
      }
    }
    return *result_;
  }

 private:
  // The task's signals reach the program without help.
  void take_signal() {
    signalfd_siginfo received{};
    if (::read(signals_.get(), &received, sizeof received) <= 0) return;
    const auto number = static_cast<int>(received.ssi_signo);
    if (number == SIGTERM || number == SIGINT || number == SIGHUP) {
      is_stopping_ = true;
      leave_at_ = never;
      if (!program_ && (own_end_.value_or(ending{1}).code != 0 || verdict_))
        result_ = own_end_.value_or(ending::by_signal(number));
    }
    if (const auto end = program_.reap()) program_ended(*end);
    if (const auto end = launcher_.reap()) launcher_ended(*end);
  }

  void start_program() {
    auto variables = stand_in_.variables();
    launch_by_ = never;
    if (verdict_ || variables.empty()) return;
    for (auto& setting : transport_settings(gang_, shared_memory_ ? shared_memory_->path() : ""))
      variables.push_back(std::move(setting));
    program_ = child::run(command_, variables, child::role::program);
  }

  void program_ended(const ending& end) {
    own_end_ = end;
    if (is_stopping_ && (end.code != 0 || verdict_)) {
      result_ = end;
    } else if (end.code != 0) {
      fail(end.code, in_words(end));
    } else {
      stand_in_.release();
      if (!launcher_) succeed();
    }
  }

  void launcher_ended(const ending& end) {
    const bool is_mpirun = gang_.rank == 0;
    if (end.code == 127 && !program_ && !own_end_) {
      fail(end.code, without_open_mpi);
    } else if (end.code == 0 && own_end_ && own_end_->code == 0) {
      succeed();
    } else if (end.code != 0 || is_mpirun) {
      fail(std::max(end.code, 1), fmt::format("found that Open MPI's {} {}",
                                              is_mpirun ? "mpirun" : "daemon", in_words(end)));
    }
  }

  void succeed() {
    hub_.send({kind::done, gang_.rank, 0, ""});
    // Rank 0 stays until its hub has told the others.
    if (gang_.rank != 0 || verdict_) result_ = ending{};
  }

  void fail(int code, const std::string& what) {
    if (verdict_ || std::exchange(has_failed_, true)) return;
    hub_.send({kind::failed, gang_.rank, code, gang_.name_of(gang_.rank) + " " + what});
  }

  void hear_hub() {
    const auto news =
        hub_.receive().value_or(message{kind::over, 0, 1, gang_.name_of(0) + " was stopped"});
    if (news.what == kind::start) return launch(news.text);
    verdict_ = news;
    launch_by_ = never;
    if (news.code == 0 && own_end_) {
      result_ = own_end_;
      return;
    }
    if (is_stopping_) {
      if (!program_) leave();
      return;
    }
    say(news.text);
    leave_at_ = clock::now() + (news.rank == gang_.rank ? 0s : culprits_lead);
  }

  void launch(const std::string& daemon_command) {
    if (gang_.rank != 0) {
      launcher_ = start_daemon(daemon_command, folder_.path());
      return;
    }
    launcher_ = start_mpirun(gang_, folder_.path());
    launch_by_ = clock::now() + launch_within;
  }

  void meet_deadlines() {
    if (clock::now() >= leave_at_) leave();
    if (clock::now() < launch_by_) return;
    launch_by_ = never;
    fail(1, fmt::format("waited {} for Open MPI's daemons; MPI needs TCP on all ports between its "
                        "hosts, so choose some that have it with --on",
                        mpi::in_words(launch_within)));
  }

  void leave() {
    if (!verdict_) return;
    const bool is_own_failure = verdict_->rank == gang_.rank && own_end_ && own_end_->code != 0;
    result_ = is_own_failure ? own_end_ : ending{std::max(verdict_->code, 1)};
  }

  const gang& gang_;
  link hub_;
  const std::vector<std::string>& command_;
  store::descriptor signals_ = take_signals();
  folder folder_{gang_, for_files};
  std::optional<folder> shared_memory_;
  stand_in stand_in_{folder_.path()};
  child launcher_;
  child program_;

  std::optional<ending> own_end_;
  std::optional<message> verdict_;
  std::optional<ending> result_;
  bool has_failed_ = false;
  bool is_stopping_ = false;
  clock::time_point launch_by_ = never;
  clock::time_point leave_at_ = never;
};

}  // namespace

ending be_member(const gang& of, link hub, const std::vector<std::string>& command) {
  return member(of, std::move(hub), command).run();
}

}  // namespace faust::agent::mpi
