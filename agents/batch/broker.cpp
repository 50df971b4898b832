#include "agents/batch/broker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/deployments.hpp"
#include "advert/digest.hpp"
#include "agents/batch/node_program.hpp"
#include "agents/log.hpp"
#include "agents/outbox.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using phase = batch::listed_job::phase;
using store::allocation_record;
using store::allocation_state;

// A server that was too busy to answer may still get round to a submission.
constexpr double longest_late_acceptance = 15;
constexpr auto strays_sought_for = 10min;

// Nodes have what their head has of the cluster, and nothing that is its own.
hostfiles::host description_for_nodes(const hostfiles::host& head) {
  hostfiles::host node;
  node.name = "node";
  node.site = head.site;
  node.cache = head.cache;
  node.lease = head.lease;
  node.interval = head.interval;
  node.attributes = head.attributes;
  node.directories = head.directories;
  for (auto& folder : node.directories) folder.commands.clear();
  return node;
}

bool is_leaving(const allocation_record& one) {
  return one.state == allocation_state::releasing || (one.left && *one.left <= 0);
}

}  // namespace

broker::broker(head_office office, const std::string& system_name)
    : office_(std::move(office)),
      clerk_(system_name, office_.folder),
      prefix_(fmt::format("faust-{:.6}-",
                          store::digest_of(store::read_store_id(*office_.files->store()) +
                                           office_.files->host()))) {}

bool broker::submit(const store::pool_record& pool, const allocation_record& wanted,
                    const store::pool_settings& each) {
  const auto store = office_.files->store();
  const auto papers = dossier::of(office_.folder, wanted.id);
  const double margin = store::margin_of(wanted.walltime);
  const node_terms terms{wanted.id,
                         pool.name,
                         clerk_.system().name(),
                         tag_of(wanted.id),
                         office_.where.home,
                         wanted.walltime - margin,
                         std::min(5.0, margin / 3),
                         std::max(wanted.idle.value_or(3600), 60.0),
                         wanted.only_job != 0 ? each.cores.value_or(0) : 0,
                         pool.census ? pool.census->largest.memory : 0};
  const bool has_others =
      pool.nodes_in(allocation_state::queued) + pool.nodes_in(allocation_state::running) > 0;
  if (program_.empty()) program_ = program_for_nodes(office_.where.home);
  std::string batch_id;
  try {
    papers.write(terms,
                 clerk_.system().launch_code({program_, dossier::glide_in_flag, papers.folder()}),
                 description_for_nodes(office_.description()));
    batch_id =
        clerk_.submit({terms.tag, each.partition, wanted.nodes, wanted.walltime, each.cores,
                       each.memory, each.gpus, each.arguments, papers.script(), papers.output()});
  } catch (const batch::refusal& problem) {
    // Beside others that it took, it is most likely a limit on jobs at once.
    settle(wanted.id,
           store::allocation_failure{problem.what(), !has_others && wanted.only_job == 0});
    return false;
  } catch (const error& problem) {
    log::warn(fmt::format("allocation {} may or may not have been submitted: {}", wanted.id,
                          problem.what()));
    notes_[wanted.id].problem = formats::printable(problem.what());
    seeks_strays_until_ = clock::now() + strays_sought_for;
    return false;
  }
  log::info(fmt::format("allocation {} of {} is job {}", wanted.id, pool.name, batch_id));
  store::note_allocation(*store, wanted.id, batch_id, "", std::nullopt);
  return true;
}

void broker::give_up(const allocation_record& one, const std::string& problem) {
  if (store::release_allocation(*office_.files->store(), one.id, true))
    notes_[one.id].problem = problem;
}

void broker::excuse(const std::vector<allocation_record>& all) {
  for (const auto& one : all) notes_[one.id].is_excused = true;
}

std::string broker::situation_of(const std::vector<allocation_record>& all) {
  std::string situation;
  for (const auto& one : all) {
    std::error_code absent;
    const bool should_be_gone =
        one.state == allocation_state::submitting || notes_[one.id].missed > 0 ||
        (one.hosts.empty() && is_leaving(one) && one.left.value_or(0) > -30 && one.joined > 0);
    situation +=
        fmt::format("{} {} {} {} {};", one.id, store::name_of(one.state), one.hosts.empty(),
                    fs::file_size(dossier::of(office_.folder, one.id).output(), absent),
                    should_be_gone ? one.age : 0);
  }
  return situation;
}

// Nodes that are told to leave end their job by themselves, once they have saved their tasks.
void broker::cancel_leaving(const std::vector<allocation_record>& all, bool in_a_hurry) {
  batch::words ids;
  for (const auto& one : all) {
    const double overdue = -one.left.value_or(0);
    const bool has_left = one.joined == 0 || (one.hosts.empty() && (in_a_hurry || overdue > 5));
    auto& canceled_at = notes_[one.id].canceled_at;
    if (!is_leaving(one) || one.batch_id.empty() ||
        !(has_left || overdue > 15 + store::margin_of(one.walltime)) ||
        (canceled_at && clock::now() < *canceled_at + 1min))
      continue;
    canceled_at = clock::now();
    ids.push_back(one.batch_id);
  }
  try {
    if (!ids.empty()) clerk_.cancel(ids);
  } catch (const error& problem) {
    log::warn(problem.what());
  }
}

std::optional<store::allocation_failure> broker::verdict_on(const allocation_record& one,
                                                            const std::string& last_state) {
  const auto& known = notes_[one.id];
  const auto papers = dossier::of(office_.folder, one.id);
  const bool was_given_up = one.state == allocation_state::releasing && !known.problem.empty();
  if (was_given_up || one.state == allocation_state::submitting)
    return store::allocation_failure{known.problem.empty() ? "it was not submitted" : known.problem,
                                     !known.is_excused && (one.only_job == 0 || one.joined > 0)};
  const bool has_served = one.worked_ago || one.running_for.value_or(0) > 60;
  if (is_leaving(one) || has_served) return std::nullopt;
  auto words = papers.last_words();
  if (std::error_code absent;
      one.joined == 0 && last_state != "CANCELLED" && !fs::exists(papers.output(), absent)) {
    words = fmt::format(
        "it left no output. If it ran, its nodes do not see {}; choose one that they do, with the "
        "--folder of `faust host add`, or of `faust up --on` if it has the store",
        formats::printable(office_.where.home.native()));
  }
  return store::allocation_failure{
      fmt::format(
          "job {} ended{} {}{}{}", one.batch_id, last_state.empty() ? "" : " as " + last_state,
          one.joined == 0 ? "before an agent joined" : "at once", words.empty() ? "" : ": ", words),
      !known.is_excused};
}

// What its nodes could not deliver, and the files that only they have, pass to the head.
void broker::settle(std::int64_t id, const std::optional<store::allocation_failure>& failure) {
  const auto store = office_.files->store();
  const auto papers = dossier::of(office_.folder, id);
  for (const auto& folder : papers.node_folders())
    outbox::deliver_left(*store, folder, office_.folder);
  for (const fs::path file : store::bequeathed_files(*store, id))
    office_.files->cache().admit(file, file.filename());
  store::end_allocation(*store, id, failure);
  data::remove_tree(papers.folder());
  notes_.erase(id);
  log::info(fmt::format("allocation {} has ended{}", id, failure ? ": " + failure->problem : ""));
}

void broker::compare(const allocation_record& one, const batch::listed_job* listed) {
  auto& known = notes_[one.id];
  known.missed = listed != nullptr || !one.hosts.empty() ? 0 : known.missed + 1;
  if (listed == nullptr) {
    // One list may be wrong, so it takes a second sign.
    const bool has_second_sign = known.missed > 1 || one.joined > 0 || known.canceled_at;
    if (known.missed > 0 && has_second_sign &&
        (!one.batch_id.empty() || one.age > longest_late_acceptance))
      settle(one.id, verdict_on(one, ""));
    return;
  }
  const auto reason = formats::printable(listed->reason, 300);
  if (one.state == allocation_state::submitting) known.problem.clear();
  const bool ends_sooner =
      listed->left && one.left && *listed->left < *one.left + store::margin_of(one.walltime) - 2;
  if (one.batch_id.empty() || reason != one.reason || ends_sooner)
    store::note_allocation(*office_.files->store(), one.id, listed->id, reason, listed->left);
  if (one.batch_id.empty()) return;
  if (listed->state == phase::ended) settle(one.id, verdict_on(one, reason));
  if (listed->state == phase::stuck && !is_leaving(one))
    give_up(one, fmt::format("job {} would never start: {}", one.batch_id, reason));
}

void broker::compare_all(const std::vector<allocation_record>& all,
                         const std::vector<batch::listed_job>& jobs) {
  std::set<std::string> owned;
  for (const auto& one : all) {
    const auto listed = std::ranges::find_if(jobs, [&](const auto& job) {
      return one.batch_id.empty() ? job.tag == tag_of(one.id) : job.id == one.batch_id;
    });
    if (listed != jobs.end()) owned.insert(listed->id);
    compare(one, listed == jobs.end() ? nullptr : &*listed);
  }
  batch::words strays;
  for (const auto& job : jobs) {
    if (job.tag.starts_with(prefix_) && job.state != phase::ended && !owned.contains(job.id))
      strays.push_back(job.id);
  }
  if (!strays.empty()) clerk_.cancel(strays);
}

std::optional<std::string> broker::follow(const std::vector<allocation_record>& all,
                                          bool in_a_hurry) {
  if (all.empty() && clock::now() > seeks_strays_until_) return std::nullopt;
  cancel_leaving(all, in_a_hurry);
  if (in_a_hurry) clerk_.hurry();
  if (!clerk_.is_list_due(situation_of(all), clock::now())) return std::nullopt;
  std::vector<batch::listed_job> jobs;
  try {
    jobs = clerk_.list();
  } catch (const error& problem) {
    return formats::printable(problem.what());
  }
  compare_all(all, jobs);
  return "";
}

}  // namespace faust::agent
