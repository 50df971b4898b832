#include "framework/planning/matching.hpp"

#include <cfloat>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/planning/fleet.hpp"

namespace faust::planning {
namespace {

using classad::expression;

constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;

// A host file's value is a number, a boolean or a quoted string if it reads as one, else its text.
expression attribute_value(const std::string& written) {
  try {
    auto parsed = expression::parse(written);
    const bool is_structure =
        written.starts_with('{') || written.starts_with('[') || written.starts_with('"');
    const auto word = formats::lower_case(written);
    const bool is_number = formats::real_within(written, -DBL_MAX, DBL_MAX).has_value();
    if (is_structure || word == "true" || word == "false" ||
        (is_number && parsed.references().empty()))
      return parsed;
  } catch (const classad::syntax_error&) {
    return expression::literal(written);
  }
  return expression::literal(written);
}

void add_system(const store::host_record& host, classad::ad& ad) {
  auto architecture = fact_of(host, "architecture");
  if (architecture == "x86_64") architecture = "X86_64";
  if (!architecture.empty()) ad.set("Arch", expression::literal(architecture));
  ad.set("OpSys", expression::literal("LINUX"));
  const auto system = fact_of(host, "system");
  if (system.empty()) return;
  const std::map<std::string, std::string> spellings{
      {"almalinux", "AlmaLinux"}, {"centos", "CentOS"}, {"rhel", "RedHat"}};
  const auto name = spellings.contains(system)
                        ? spellings.at(system)
                        : static_cast<char>(std::toupper(system[0])) + system.substr(1);
  const auto version = static_cast<std::int64_t>(number_of(host, "system_version").value_or(0));
  ad.set("OpSysName", expression::literal(name));
  ad.set("OpSysShortName", expression::literal(name));
  ad.set("OpSysMajorVer", expression::literal(version));
  ad.set("OpSysAndVer", expression::literal(name + std::to_string(version)));
}

void add_amounts(const store::host_record& host, classad::ad& ad) {
  const auto set_all = [&](const std::string& name, std::int64_t amount) {
    for (const auto* prefix : {"", "Total", "Detected"})
      ad.set(prefix + name, expression::literal(amount));
  };
  set_all("Cpus", host.capacity.cores);
  set_all("Memory", host.capacity.memory / mebibyte);
  set_all("GPUs", host.capacity.gpus);
  for (const auto& [name, amount] : host.capacity.resources)
    ad.set(name, expression::literal(amount));
  if (const auto total = number_of(host, "directory.agent.space_total")) {
    const double used = number_of(host, "directory.agent.space_used").value_or(0);
    ad.set("TotalDisk", expression::literal(static_cast<std::int64_t>(*total / 1024)));
    ad.set("Disk", expression::literal(static_cast<std::int64_t>((*total - used) / 1024)));
  }
  if (const auto load = number_of(host, "load")) {
    for (const auto* name : {"LoadAvg", "TotalLoadAvg"}) ad.set(name, expression::literal(*load));
  }
  const double speed = speed_of(host);
  ad.set("Speed", expression::literal(speed));
  ad.set("Mips", expression::literal(static_cast<std::int64_t>(speed * 25'000)));
  ad.set("KFlops", expression::literal(static_cast<std::int64_t>(speed * 1'500'000)));
}

void add_presence(const store::host_record& host, classad::ad& ad) {
  for (const auto& [name, reading] : {std::pair{"KeyboardIdle", "keyboard_idle"},
                                      {"ConsoleIdle", "keyboard_idle"},
                                      {"ClockMin", "clock_minute"},
                                      {"ClockDay", "clock_day"},
                                      {"LentCpus", "lent_cores"}}) {
    if (const auto number = number_of(host, reading))
      ad.set(name, expression::literal(static_cast<std::int64_t>(*number)));
  }
  const auto own = number_of(host, "task_load");
  if (!own) return;
  const double load = number_of(host, "load").value_or(0);
  ad.set("CondorLoadAvg", expression::literal(std::min(*own, load)));
  for (const auto* name : {"OwnerLoadAvg", "NonCondorLoadAvg"})
    ad.set(name, expression::literal(std::max(load - *own, 0.0)));
  ad.set("State", expression::literal("Unclaimed"));
  ad.set("Activity", expression::literal("Idle"));
  ad.set("ActivityTimer", expression::literal(0));
}

// No task starts only to be stopped at once.
std::string requirements_of(const store::host_record& host) {
  std::vector<std::string> clauses;
  for (const std::string name : {"requirements", "start", "suspend", "vacate"}) {
    const auto text = fact_of(host, name);
    if (text.empty()) continue;
    if (name == "suspend" || name == "vacate") {
      clauses.push_back("(" + text + ") =!= true");
    } else {
      const bool binds_loosely = text.find_first_of("|?") != std::string::npos;
      clauses.push_back(binds_loosely ? "(" + text + ")" : text);
    }
  }
  return formats::joined(clauses, " && ");
}

// Submit files compare these. Which hosts see a job's folder is settled apart from its
// requirements.
void add_domains(classad::ad& ad) {
  for (const char* name : {"FileSystemDomain", "UidDomain"})
    ad.set(name, expression::literal("faust"));
}

void set_unless_empty(classad::ad& ad, std::string_view name, const std::string& text) {
  if (!text.empty()) ad.set(name, expression::parse(text));
}

double rank_of(const classad::ad& my, const classad::ad& target) {
  const auto* rank = my.find("Rank");
  const double number =
      rank == nullptr ? 0 : classad::evaluate(*rank, my, target).as_number().value_or(0);
  return std::isnan(number) ? 0 : std::clamp(number, -1e300, 1e300);
}

bool accepts(const classad::ad& my, const classad::ad& target) {
  const auto* requirements = my.find("Requirements");
  return requirements == nullptr || classad::evaluate(*requirements, my, target).is_true();
}

}  // namespace

classad::ad machine_ad(const store::host_record& host) {
  classad::ad ad;
  ad.set("MyType", expression::literal("Machine"));
  ad.set("Name", expression::literal(host.name));
  ad.set("Machine", expression::literal(host.name));
  ad.set("UtsnameNodename", expression::literal(host.machine));
  ad.set("SlotID", expression::literal(1));
  add_domains(ad);
  ad.set("HasFileTransfer", expression::literal(true));
  if (const auto site = fact_of(host, "site"); !site.empty())
    ad.set("Site", expression::literal(site));
  if (!host.pool.empty()) ad.set("Pool", expression::literal(host.pool_name()));
  add_system(host, ad);
  add_amounts(host, ad);
  add_presence(host, ad);
  constexpr std::string_view prefix = "attribute.";
  for (const auto& [name, value] : host.description) {
    if (name.starts_with(prefix)) ad.set(name.substr(prefix.size()), attribute_value(value));
  }
  set_unless_empty(ad, "Requirements", requirements_of(host));
  set_unless_empty(ad, "Rank", fact_of(host, "rank"));
  return ad;
}

classad::ad job_ad(const store::task_class& tasks) {
  auto ad = tasks.attributes.empty() ? classad::ad() : classad::ad::parse(tasks.attributes);
  ad.set("MyType", expression::literal("Job"));
  ad.set("Owner", expression::literal(tasks.owner));
  add_domains(ad);
  for (const char* name : {"RequestDisk", "DiskUsage", "ImageSize"}) {
    if (ad.find(name) == nullptr) ad.set(name, expression::literal(1));
  }
  ad.set("NiceUser", expression::literal(tasks.is_nice));
  ad.set("RequestCpus", expression::literal(tasks.needs.cores));
  ad.set("RequestMemory", expression::literal((tasks.needs.memory + mebibyte - 1) / mebibyte));
  ad.set("RequestGPUs", expression::literal(tasks.needs.gpus));
  for (const auto& [name, amount] : tasks.needs.resources)
    ad.set("Request" + name, expression::literal(amount));
  set_unless_empty(ad, "Requirements", tasks.requirements);
  set_unless_empty(ad, "Rank", tasks.preference);
  return ad;
}

store::match match_of(const classad::ad& job, const classad::ad& machine, int class_id) {
  return {class_id, accepts(job, machine) && accepts(machine, job), rank_of(job, machine),
          rank_of(machine, job)};
}

std::optional<objection> objection_of(const classad::ad& my, const classad::ad& target) {
  if (accepts(my, target)) return std::nullopt;
  const auto& whole = *my.find("Requirements");
  for (const auto& clause : whole.clauses()) {
    if (auto result = classad::evaluate(clause, my, target); !result.is_true())
      return objection{clause, result};
  }
  return objection{whole, classad::evaluate(whole, my, target)};
}

}  // namespace faust::planning
