#include "agents/outbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <sstream>

#include "advert/descriptor.hpp"
#include "advert/location.hpp"
#include "agents/log.hpp"
#include "agents/output_files.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_mark = "faust-spool-1";

double uptime() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

}  // namespace

store::call sealed_report::as_call(const std::optional<store::room>& space) const {
  return store::exchange_call(agent, sequence, std::chrono::duration<double>(uptime() - sealed_at),
                              content, space, is_one_success);
}

std::int64_t outbox::seal(store::report news) {
  const bool is_one_success = store::is_one_success(news);
  reports_.push_back({agent_,
                      ++sequence_,
                      store::encode(std::move(news), store::clock::now()),
                      uptime(),
                      {},
                      is_one_success});
  bytes_ += reports_.back().content.size();
  return sequence_;
}

void outbox::acknowledge_front() {
  std::error_code harmless;
  if (!front().file.empty()) fs::remove(front().file, harmless);
  bytes_ -= front().content.size();
  reports_.pop_front();
}

void outbox::spool() {
  try {
    for (auto& report : reports_) {
      if (!report.file.empty() || report.content.empty()) continue;
      const auto file = folder_ / fmt::format("{}-{}.report", report.agent, report.sequence);
      store::write_file(
          file, fmt::format("{} {} {} {} {}\n{}", format_mark, report.agent, report.sequence,
                            store::boot_id(), report.sealed_at, report.content));
      report.file = file;
    }
    spool_fails_ = false;
  } catch (const error& problem) {
    if (!std::exchange(spool_fails_, true))
      log::warn(fmt::format("results stay in memory only: {}", problem.what()));
  }
}

std::vector<sealed_report> outbox::recover(const fs::path& spool_folder) {
  std::vector<sealed_report> reports;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(spool_folder, absent)) {
    if (entry.path().extension() != ".report") continue;
    std::istringstream content(store::read_file(entry).value_or(""));
    sealed_report report;
    std::string mark;
    std::string boot;
    content >> mark >> report.agent >> report.sequence >> boot >> report.sealed_at >> std::ws;
    if (!std::getline(content, report.content) || mark != format_mark) {
      log::warn(entry.path().string() +
                " is not a report that this version can read; it stays where it is");
      continue;
    }
    if (boot != store::boot_id()) {
      const std::chrono::duration<double> age =
          fs::file_time_type::clock::now() - entry.last_write_time(absent);
      report.sealed_at = uptime() - (absent ? 0 : std::max(age.count(), 0.0));
    }
    report.file = entry;
    reports.push_back(std::move(report));
  }
  std::sort(reports.begin(), reports.end(), [](const auto& a, const auto& b) {
    return std::tie(a.agent, a.sequence) < std::tie(b.agent, b.sequence);
  });
  return reports;
}

void outbox::deliver_left(store::client& store, const fs::path& agent_folder,
                          const fs::path& log_folder) {
  for (const auto& report : recover(agent_folder / "spool")) {
    try {
      remove_outputs(
          log_folder,
          store::decode_exchange(store.query(report.as_call(std::nullopt))).dropped_files);
      fs::remove(report.file);
      log::info("delivered " + report.file.filename().string());
    } catch (const store::call_failed& refusal) {
      log::warn(fmt::format("{} stays where it is: {}", report.file.string(), refusal.what()));
    }
  }
}

}  // namespace faust::agent
