#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/workflow/draft.hpp"
#include "framework/workflow/json_scan.hpp"
#include "framework/workflow/limits.hpp"
#include "framework/workflow/record.hpp"

namespace faust::workflow {
namespace {

using nlohmann::json;

std::optional<std::int64_t> bytes_in(const record& one, const char* key, double unit = 1) {
  const auto amount = one.number(key, largest_size / unit);
  return amount ? std::optional<std::int64_t>(std::llround(*amount * unit)) : std::nullopt;
}

// Recorded runs may give a fraction of a core, or 0 for unknown.
int cores_in(const record& one, const char* key) {
  return std::max(1, static_cast<int>(std::ceil(one.number(key, most_cores).value_or(1))));
}

class reader {
 public:
  explicit reader(const std::string& source) : source_(source) {}

  draft read(std::string_view text) && {
    const auto word_into = [](std::string& target) {
      return [&target](const json& value) {
        if (value.is_primitive() && !value.is_null())
          target = value.is_string() ? value.get<std::string>() : value.dump();
      };
    };
    scan_json(text, source_,
              {{"/name", word_into(said_.name)},
               {"/schemaVersion", word_into(version_)},
               {"/workflow/specification/tasks[]", std::bind_front(&reader::take_task, this)},
               {"/workflow/specification/files[]", std::bind_front(&reader::take_file, this)},
               {"/workflow/execution/tasks[]", std::bind_front(&reader::take_run, this)},
               {"/workflow/tasks[]", std::bind_front(&reader::take_old_task, this)},
               {"/workflow/jobs[]", std::bind_front(&reader::take_old_task, this)}});
    check_layout();
    if (!old_ids_.empty()) choose_old_ids();
    return std::move(said_);
  }

 private:
  void note(const std::string& text) { said_.notes.push_back(source_ + ": " + text); }

  void check_count(std::size_t count, std::size_t most, const char* what) const {
    if (count > most) {
      throw invalid_input(fmt::format(
          "{}: there are more {} than the limit of {}; split the workflow", source_, what, most));
    }
  }

  int file_number(const std::string& id) {
    const int number = said_.file_ids.number_of(id);
    check_count(said_.file_ids.size(), most_files, "files");
    said_.sizes.resize(said_.file_ids.size());
    return number;
  }

  draft::entry& add_entry(const record& one, const std::string& id) {
    check_count(said_.entries.size() + 1, most_tasks, "tasks");
    auto& entry = said_.entries.emplace_back();
    entry.id = said_.task_ids.number_of(id);
    entry.name = one.text("name").value_or(id);
    for (const auto& parent : one.list("parents"))
      entry.parents.push_back(said_.task_ids.number_of(one.id_in(parent, "parents")));
    for (const auto& child : one.list("children"))
      entry.children.push_back(said_.task_ids.number_of(one.id_in(child, "children")));
    return entry;
  }

  void take_task(const json& value) {
    record one(value, source_, "task", said_.entries.size() + 1);
    auto& entry = add_entry(one, one.identify_by("id"));
    one.check_spelling({"parents", "children", "inputFiles", "outputFiles"});
    for (const auto& id : one.list("inputFiles"))
      entry.reads.push_back(file_number(one.id_in(id, "inputFiles")));
    for (const auto& id : one.list("outputFiles"))
      entry.writes.push_back(file_number(one.id_in(id, "outputFiles")));
  }

  void take_file(const json& value) {
    record one(value, source_, "file", ++files_listed_);
    auto& size = said_.sizes[file_number(one.identify_by("id"))];
    one.check_spelling({"sizeInBytes"});
    const auto given = bytes_in(one, "sizeInBytes");
    if (size && given && size != given)
      one.refuse(fmt::format("it is listed with {} and with {} bytes; remove one", *size, *given));
    if (given) size = given;
  }

  void take_run(const json& value) {
    check_count(said_.runs.size() + 1, most_tasks, "tasks");
    record one(value, source_, "executed task", said_.runs.size() + 1);
    const int id = said_.task_ids.number_of(one.identify_by("id"));
    one.check_spelling({"runtimeInSeconds", "coreCount", "memoryInBytes"});
    said_.runs.push_back({id, one.number("runtimeInSeconds", longest_runtime),
                          cores_in(one, "coreCount"), bytes_in(one, "memoryInBytes").value_or(0)});
  }

  // Up to version 1.4, one entry holds all that is known of a task and its files.
  void take_old_task(const json& value) {
    record one(value, source_, "task", said_.entries.size() + 1);
    auto& entry = add_entry(one, one.identify_by(value.contains("name") ? "name" : "id"));
    one.check_spelling({"parents", "children", "runtimeInSeconds"});
    old_ids_.push_back(one.text("id").value_or(entry.name));
    auto runtime = one.number("runtimeInSeconds", longest_runtime);
    if (!runtime) runtime = one.number("runtime", longest_runtime);
    auto memory = bytes_in(one, "memoryInBytes");
    if (!memory) memory = bytes_in(one, "memory", 1000);
    said_.runs.push_back({entry.id, runtime, cores_in(one, "cores"), memory.value_or(0)});

    const auto place = source_ + ": task " + formats::in_quotes(entry.name);
    std::size_t count = 0;
    for (const auto& each : one.list("files")) take_old_file({each, place, "file", ++count}, entry);
  }

  void take_old_file(record one, draft::entry& user) {
    const std::string& name = one.identify_by("name");
    const int number = file_number(one.text("path").value_or("") + name);
    const auto link = formats::lower_case(one.text("link").value_or(""));
    if (link != "input" && link != "output")
      one.refuse(R"("link" is )" + formats::in_quotes(link) + R"(; write "input" or "output")");
    (link == "input" ? user.reads : user.writes).push_back(number);
    auto size = bytes_in(one, "sizeInBytes");
    if (!size) {
      size = bytes_in(one, "size");
      has_bare_sizes_ = has_bare_sizes_ || size;
    }
    if (size && (link == "output" || !said_.sizes[number])) said_.sizes[number] = size;
  }

  // Writers of the old layout refer to a task by its name, by its id, or by both joined.
  void choose_old_ids() {
    std::array<std::vector<int>, 3> choices;
    for (std::size_t n = 0; n < old_ids_.size(); ++n) {
      const auto& entry = said_.entries[n];
      choices[0].push_back(entry.id);
      choices[1].push_back(said_.task_ids.number_of(old_ids_[n]));
      choices[2].push_back(said_.task_ids.number_of(entry.name + "_" + old_ids_[n]));
    }
    const auto& best = *std::ranges::min_element(
        choices, {}, [&](const std::vector<int>& ids) { return faults_under(ids); });
    for (std::size_t n = 0; n < best.size(); ++n) said_.entries[n].id = said_.runs[n].id = best[n];
  }

  /// References that would lead nowhere, and ids that would repeat.
  [[nodiscard]] std::pair<std::size_t, std::size_t> faults_under(
      const std::vector<int>& ids) const {
    std::vector<char> is_known(said_.task_ids.size());
    std::size_t repeats = 0;
    for (const int id : ids) repeats += std::exchange(is_known[id], 1);
    std::size_t strays = 0;
    for (const auto& entry : said_.entries) {
      for (const int id : entry.parents) strays += 1 - is_known[id];
      for (const int id : entry.children) strays += 1 - is_known[id];
    }
    return {strays, repeats};
  }

  void check_layout() {
    if (said_.entries.empty()) {
      throw invalid_input(source_ +
                          ": there are no tasks; a WfFormat file lists them in "
                          "workflow.specification.tasks, or before version 1.5 in workflow.tasks");
    }
    const auto old = old_ids_.size();
    if (old > 0 && (said_.entries.size() != old || said_.runs.size() != old)) {
      throw invalid_input(source_ +
                          ": tasks are listed both as in version 1.5 and as in older ones; remove "
                          "workflow.tasks and workflow.jobs");
    }
    const bool is_known = version_.size() == 3 && version_ >= "1.0" && version_ <= "1.5";
    if (!is_known && !version_.empty()) {
      note(fmt::format("WfFormat {} is not one of 1.0 to 1.5, and is read as if it were",
                       formats::printable(version_, 20)));
    }
    if (has_bare_sizes_)
      note(R"(each file's "size" is taken as bytes; write "sizeInBytes" to be plain about it)");
  }

  const std::string& source_;
  draft said_;
  std::string version_;
  std::size_t files_listed_ = 0;
  std::vector<std::string> old_ids_;
  bool has_bare_sizes_ = false;
};

}  // namespace

draft read_wfformat(std::string_view text, const std::string& source) {
  if (formats::trimmed(text).empty())
    throw invalid_input(source + ": the file is empty; give a workflow in WfFormat");
  return reader(source).read(text);
}

}  // namespace faust::workflow
