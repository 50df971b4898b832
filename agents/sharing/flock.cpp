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

hostfiles::host borrower_for(const enrolment& self, const deploy::agent_settings& settings) {
  const auto own = self.read_description();
  const auto whole = capacity_of(settings).total;
  hostfiles::host borrower;
  borrower.cores = whole.cores;
  borrower.memory = whole.memory;
  borrower.gpus = "0";
  borrower.speed = own.speed;
  borrower.requirements = own.requirements;
  borrower.attributes = own.attributes;
  borrower.directories = own.directories;
  borrower.lease = settings.lease;
  // With a policy to vacate, it gets no gangs.
  borrower.sharing = {{"start", "LentCpus > 0"}, {"vacate", "false"}, {"share", "true"}};
  if (settings.sharing.contains("flock")) borrower.sharing["flock"] = settings.sharing.at("flock");
  return borrower;
}

lender::lender(const enrolment& self, hostfiles::host borrower)
    : self_(self),
      borrower_(std::move(borrower)),
      stores_(condor::pieces_of(borrower_.sharing.at("flock"), " ")) {}

std::filesystem::path lender::folder() const {
  return self_.folder / "flock" / store::short_hash(stores_[0]);
}

void lender::start_borrower() {
  auto next = borrower_;
  // The other store may well have a host of this name.
  next.name = self_.host.substr(0, 50) + "-" +
              store::short_hash(store::machine_name() + folder().native()).substr(0, 4);
  next.sharing.erase("flock");
  if (stores_.size() > 1)
    next.sharing["flock"] = formats::joined({stores_.begin() + 1, stores_.end()}, " ");
  store::make_private_folder(folder());
  store::write_file(folder() / deploy::address_file, stores_[0]);
  store::write_file(folder() / deploy::description_file, hostfiles::to_xml({{next}, {}, {}, {}}));
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
    throw error(store::system_message());
  line_ = store::descriptor(ends[0]);
  const store::descriptor other_end(ends[1]);
  store::start_detached({{store::find_agent_program(), "--folder", folder(), borrower_flag},
                         store::companion_environment(self_.where),
                         -1,
                         other_end.get(),
                         std::nullopt});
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
    problem_ = std::string("cannot flock: ") + problem.what();
  }
  if (line_ && now > start_at_ + 30s) problem_.clear();
  if (!line_ || ::send(line_.get(), &lent_, sizeof lent_, MSG_NOSIGNAL) > 0 || errno == EAGAIN)
    return;
  line_.close();
  const auto its_log = folder() / "agent.log";
  const auto said = store::read_file(its_log).value_or("");
  const auto last = formats::trimmed(said).substr(formats::trimmed(said).rfind('\n') + 1);
  const auto problem = "cannot flock:" + formats::printable(last.substr(last.find(": ") + 1), 300) +
                       "; see " + its_log.native();
  if (std::exchange(problem_, problem) != problem) log::warn(problem);
  std::rotate(stores_.begin(), stores_.begin() + 1, stores_.end());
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
