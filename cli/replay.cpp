#include "cli/replay.hpp"

#include <fmt/core.h>

#include <cmath>
#include <faust/attribute.hpp>

#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/draft.hpp"

namespace faust::cli {
namespace {

namespace fs = std::filesystem;

// Its arguments are microseconds, then the files that it reads, and NAME=SIZE for those it writes.
constexpr const char* stand_in =
    R"(sleep $(($1 * 1000 / $(LC_ALL=C printf %.0f "$FAUST_SPEED"e3)))e-6 & shift
for f; do case $f in *=*) head -c "${f#*=}" /dev/urandom >"${f%=*}";; *) : <"$f";; esac || exit; done; wait $!)";

double scale_in(const std::string& text) {
  if (const auto scale = formats::real_within(text, 0, 1000); scale > 0) return *scale;
  throw invalid_input("--replay: " + formats::in_quotes(text) +
                      " is not a scale; write a factor above 0 and up to 1000, like 0.01");
}

// A workflow's own names may be absolute paths, and several tasks may write one.
std::string file_name(int writer, int file) { return fmt::format("{}-{}", writer, file); }

}  // namespace

replay::replay(const std::string& file, const std::string& scale)
    : scale_(scale_in(scale)),
      flow_(workflow::read_workflow(file)),
      folder_(store::location::from_environment().home / "replays" /
              fmt::format("{:x}", store::random_token())) {
  for (const auto& note : flow_.notes) tell(note);
  if (flow_.tasks.empty())
    throw invalid_input(formats::printable(file) + " has no tasks to replay");
}

std::int64_t replay::scaled(std::int64_t bytes) const {
  return static_cast<std::int64_t>(std::min(std::ceil(static_cast<double>(bytes) * scale_), 1e18));
}

double replay::bytes_written() const {
  double bytes = 0;
  for (const auto& task : flow_.tasks) {
    for (const int file : task.writes) bytes += static_cast<double>(scaled(flow_.files[file].size));
  }
  return std::min(bytes, 1e18);
}

std::string replay::summary() const {
  double seconds = 0;
  for (const auto& task : flow_.tasks) seconds += task.runtime * scale_;
  return fmt::format("{}, with {} of work and {} of files",
                     formats::counted(std::ssize(flow_.tasks), "task"),
                     formats::format_duration(seconds),
                     formats::format_size(static_cast<std::int64_t>(bytes_written())));
}

job::description replay::describe(int task, job::description model,
                                  const std::vector<std::string>& takes) const {
  const auto& one = flow_.tasks[task];
  std::vector<std::string> arguments{"-c", stand_in, formats::printable(one.id),
                                     fmt::format("{:.0f}", one.runtime * scale_ * 1e6)};
  std::erase_if(arguments[2], [](char c) { return c == '{' || c == '}'; });
  arguments.insert(arguments.end(), takes.begin(), takes.end());
  std::vector<std::string> outputs;
  for (const int file : one.writes) {
    outputs.push_back(file_name(task, file));
    arguments.push_back(fmt::format("{}={}", outputs.back(), scaled(flow_.files[file].size)));
  }
  if (!model.has_attribute(attribute::name)) model.set_attribute(attribute::name, "replay");
  return model.set_attribute(attribute::executable, "/bin/sh")
      .set_attribute(attribute::arguments, arguments)
      .set_attribute(attribute::output_files, outputs)
      .set_attribute(attribute::cores, one.cores)
      .set_attribute(attribute::walltime,
                     fmt::format("{:.6f}", std::max(one.runtime * scale_, 1e-6)))
      .set_attribute(attribute::working_directory, folder_.native());
}

job::selection replay::submit(job::session& session, const job::description& model) const {
  const auto room = fs::space(session.store().where().home).available;
  if (bytes_written() > static_cast<double>(room) / 2) {
    throw invalid_input(
        fmt::format("--replay: that is {}, and this machine has {} free; choose a smaller scale",
                    summary(), formats::format_size(static_cast<std::int64_t>(room))));
  }
  store::make_private_folder(folder_);
  std::vector<std::vector<const workflow::edge*>> edges(flow_.tasks.size());
  for (const auto& link : flow_.edges) edges[link.child].push_back(&link);
  std::vector<std::shared_ptr<job::creation>> made(flow_.tasks.size());
  job::selection tasks;
  for (const int task : flow_.order) {
    std::vector<std::string> takes;
    for (const auto* link : edges[task]) {
      for (const int file : link->files) takes.push_back(file_name(link->parent, file));
    }
    const auto what = describe(task, model, takes);
    std::vector<store::new_job> rows;
    rows.push_back(job::draft_members(what, std::ssize(tasks), 1));
    // With no name at all it would take every file.
    rows[0].takes = takes.empty() ? std::vector<std::string>{"none"} : takes;
    made[task] = session.create(std::move(rows), {what}, {}, {});
    for (const auto* link : edges[task])
      made[task]->parents.push_back({made[link->parent], job::whole_of(*made[link->parent]),
                                     store::edge_kind::done, scaled(link->bytes)});
    tasks.push_back(job::whole_of(*made[task])[0]);
    made[task]->rows[0]->leader = tasks[0].row->id;
  }
  session.schedule();
  return tasks;
}

void replay::clear_up() const {
  std::error_code absent;
  fs::remove_all(folder_, absent);
}

}  // namespace faust::cli
