#include "agents/mpi/hub.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <list>

#include "agents/mpi/folder.hpp"
#include "agents/mpi/open_mpi.hpp"

namespace faust::agent::mpi {
namespace {

using kind = message::kind;

class hub {
 public:
  hub(const gang& of, store::descriptor listener) : gang_(of), listener_(std::move(listener)) {}

  void run() {
    while (!verdict_) {
      listen();
      if (!requests_ && !verdict_) call_the_roll();
    }
    // Rank 0 hears last, since this process ends with it.
    callers_.sort([](const caller& a, const caller& b) { return a.rank > b.rank; });
    for (auto& each : callers_) {
      each.line.send(*verdict_);
      ::shutdown(each.line.fd(), SHUT_WR);
    }
  }

 private:
  struct caller {
    link line;
    std::optional<std::size_t> rank;
    bool has_left = false;
  };

  void listen() {
    std::vector<pollfd> wanted{{listener_.get(), POLLIN, 0},
                               {requests_ ? requests_->fd() : -1, POLLIN, 0}};
    for (const auto& each : callers_) wanted.push_back({each.line.fd(), POLLIN, 0});
    ::poll(wanted.data(), wanted.size(),
           requests_ ? -1 : milliseconds_until(std::min(mention_at_, give_up_at_)));
    auto event = wanted.begin() + 2;
    for (auto& each : callers_) {
      if ((event++)->revents != 0 && !verdict_) hear(each);
    }
    callers_.remove_if([](const caller& each) { return each.has_left; });
    if (wanted[1].revents != 0) pass_on_daemon_commands();
    if (wanted[0].revents == 0) return;
    if (auto line = admit(listener_, gang_)) callers_.push_back({std::move(*line), std::nullopt});
  }

  void hear(caller& from) {
    const auto news = from.line.receive();
    if (!news) {
      from.has_left = true;
      if (from.rank) end(*from.rank, 1, gang_.name_of(*from.rank) + " was stopped");
    } else if (news->what == kind::here) {
      from.rank = news->rank;
    } else if (news->what == kind::failed) {
      end(news->rank, news->code, news->text);
    } else if (news->rank == 0) {
      end(0, 0, "");
    } else {
      from.has_left = true;
    }
  }

  void end(std::size_t rank, int code, std::string why) {
    verdict_ = {kind::over, rank, code, std::move(why)};
  }

  void call_the_roll() {
    std::vector<bool> is_here(gang_.size());
    for (const auto& each : callers_) {
      if (each.rank) is_here.at(*each.rank) = true;
    }
    const auto absent = std::ranges::count(is_here, false);
    if (absent == 0) return start();
    if (!is_here[0]) return;
    auto who = gang_.name_of(std::find(is_here.begin(), is_here.end(), false) - is_here.begin());
    if (absent > 1) who += fmt::format(" and {} more", absent - 1);
    if (clock::now() >= give_up_at_) {
      end(0, 1,
          fmt::format("{} did not join within {}; if it needs longer to start, set FAUST_MPI_WAIT",
                      who, in_words(gang_.patience)));
    } else if (clock::now() >= mention_at_) {
      say(fmt::format("waiting up to {} for {}", in_words(gang_.patience), who));
      mention_at_ = give_up_at_;
    }
  }

  void start() {
    listener_.close();
    requests_.emplace(daemon_requests(gang_));
    tell_to_start(0, "");
  }

  void pass_on_daemon_commands() {
    if (!requests_) return;
    for (const auto& address : requests_->take())
      tell_to_start(gang_.first_at(address), requested_daemon_command(gang_, address));
  }

  void tell_to_start(std::size_t rank, const std::string& command) {
    for (auto& each : callers_) {
      if (each.rank == rank) each.line.send({kind::start, rank, 0, command});
    }
  }

  const gang& gang_;
  store::descriptor listener_;
  std::list<caller> callers_;
  std::optional<fifo> requests_;
  std::optional<message> verdict_;
  clock::time_point mention_at_ = clock::now() + long_wait;
  clock::time_point give_up_at_ = clock::now() + gang_.patience;
};

}  // namespace

void be_hub(const gang& of, store::descriptor listener) { hub(of, std::move(listener)).run(); }

}  // namespace faust::agent::mpi
