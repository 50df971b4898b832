#include "agents/sharing/flock.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "advert/process.hpp"
#include "agents/log.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::agent {

using namespace std::chrono_literals;

lender::lender(const enrolment& self, const deploy::agent_settings& settings,
               const std::string& stores)
    : self_(self), stores_(condor::pieces_of(stores, " ")) {
  const auto own = self.read_description();
  const auto whole = capacity_of(settings).total;
  // The other store may well have a host of this name.
  borrower_.name = self.host.substr(0, 50) + "-" +
                   store::short_hash(store::machine_name() + self.folder.native()).substr(0, 4);
  borrower_.cores = whole.cores;
  borrower_.memory = whole.memory;
  borrower_.gpus = "0";
  borrower_.speed = own.speed;
  borrower_.requirements = own.requirements;
  borrower_.attributes = own.attributes;
  borrower_.directories = own.directories;
  borrower_.lease = settings.lease;
  // With a policy to vacate, it gets no gangs.
  borrower_.sharing = {{"start", "LentCpus > 0"}, {"vacate", "false"}};
  if (settings.sharing.contains("share")) borrower_.sharing["share"] = settings.sharing.at("share");
}

void lender::start_borrower() {
  const auto folder = self_.folder / "flock" / store::short_hash(stores_[0]);
  borrower_.sharing.erase("flock");
  if (stores_.size() > 1)
    borrower_.sharing["flock"] = formats::joined({stores_.begin() + 1, stores_.end()}, " ");
  store::make_private_folder(folder);
  store::write_file(folder / deploy::address_file, stores_[0]);
  store::write_file(folder / deploy::description_file,
                    hostfiles::to_xml({{borrower_}, {}, {}, {}}));
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
    throw error(store::system_message());
  line_ = store::descriptor(ends[0]);
  const store::descriptor other_end(ends[1]);
  store::start_detached({{store::find_agent_program(), "--folder", folder, borrower_flag},
                         store::companion_environment(self_.where),
                         -1,
                         other_end.get(),
                         std::nullopt});
  log::info("lending idle cores to another store; its log is in " + folder.native());
}

// If the borrower has gone, its store may be away, so the others get their turn first.
void lender::tell(store::clock::time_point now) {
  told_at_ = now;
  try {
    if (!line_ && now >= start_at_) {
      start_at_ = now + 5s;
      start_borrower();
    }
  } catch (const error& problem) {
    log::warn(std::string("cannot lend cores to another store: ") + problem.what());
  }
  if (!line_ || ::send(line_.get(), &lent_, sizeof lent_, MSG_NOSIGNAL) > 0 || errno == EAGAIN)
    return;
  line_.close();
  std::ranges::rotate(stores_, stores_.begin() + 1);
}

void lender::offer(loan idle, store::clock::time_point now) {
  const auto lower_to = [&](loan& amount) {
    amount = {std::min(amount.cores, idle.cores), std::min(amount.memory, idle.memory)};
  };
  const auto before = lent_;
  lower_to(lent_);
  lower_to(least_idle_);
  const bool is_due = now >= told_at_ + 1s;
  if (is_due) lent_ = least_idle_;
  if (!is_due && lent_ == before) return;
  least_idle_ = idle;
  tell(now);
}

void listen_to_lender(event_loop& loop, const std::function<void(std::optional<loan>)>& on_loan) {
  loop.when_ready(store::passed_descriptor, event_loop::event::readable, [&loop, on_loan] {
    std::optional<loan> latest;
    loan next;
    ssize_t got = 0;
    while ((got = ::recv(store::passed_descriptor, &next, sizeof next, 0)) > 0) latest = next;
    if (got == 0 || errno != EAGAIN) return on_loan(std::nullopt);
    if (latest) on_loan(latest);
    listen_to_lender(loop, on_loan);
  });
}

}  // namespace faust::agent
