#include "advert/submission.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "advert/bytes.hpp"
#include "advert/copies.hpp"
#include "advert/digest.hpp"
#include "advert/files.hpp"
#include "advert/json_records.hpp"

namespace faust::store {
namespace {

struct job_links {
  int unmet = 0;
  std::int64_t each_width = 0;
  bool inherits_files = false;
  std::optional<std::int64_t> widest_edge;
};

std::vector<job_links> summarise_edges(const submission& batch) {
  std::vector<job_links> links(batch.jobs.size());
  for (const auto& link : batch.edges) {
    auto& child = links[submission::place_of(link.child)];
    const bool each = link.kind == edge_kind::each;
    if (each) child.each_width = std::max(child.each_width, link.parent.hi - link.parent.lo);
    child.unmet += each ? 0 : 1;
    if (link.parent.job > 0) continue;
    const auto place = submission::place_of(link.parent.job);
    child.inherits_files |= link.kind != edge_kind::any && batch.jobs[place]->hands_on_files();
    const bool whole = link.parent.lo == edge::whole_job;
    links[place].widest_edge =
        std::max(links[place].widest_edge.value_or(0), whole ? 0 : link.parent.hi - link.parent.lo);
  }
  return links;
}

std::string multirange(const std::vector<run>& runs) {
  std::string text;
  for (const auto& [lo, hi] : runs)
    text += fmt::format("{}[{},{})", text.empty() ? "" : ",", lo, hi);
  return "{" + text + "}";
}

// What is unset is left out, and so is null in the store.
json encode(const new_job& job, const job_links& links) {
  json row{{"positions", multirange(job.positions)},
           {"size", job.size()},
           {"first_index", job.first_index},
           {"index_step", job.index_step},
           {"is_array", job.is_array},
           {"command", to_hex(pack(job.command))},
           {"folder", to_hex(job.folder)},
           {"machine", machine_name()},
           {"priority", job.priority},
           {"rank", job.rank},
           {"unmet", links.unmet}};
  const auto set = [&](const char* name, const auto& value) {
    if (value != std::decay_t<decltype(value)>{}) row[name] = value;
  };
  const auto set_bytes = [&](const char* name, const std::string& value) {
    if (!value.empty()) row[name] = to_hex(value);
  };
  set("name", job.name);
  set("key", job.key);
  if (!job.key.empty()) row["key_part"] = job.key_part;
  set_bytes("columns", pack(job.columns));
  set_bytes("subfolder", job.subfolder);
  set("shell", job.shell);
  set_bytes("setup", job.setup);
  set_bytes("output", job.output);
  set_bytes("error_output", job.error_output);
  set("walltime", job.walltime);
  set("data_volume", job.data_volume);
  set("time_limit", job.time_limit);
  set("warning_signal", job.warning_signal);
  set("warning_lead", job.warning_lead);
  set("throttle", job.throttle);
  set("retries", job.retries);
  set("max_fails", job.max_fails);
  set("requeue_exits", job.requeue_exits);
  set("no_rerun", job.no_rerun);
  set("submitted_held", job.submitted_held);
  set("folder_mark", job.folder_mark);
  set_bytes("inputs", pack(job.inputs));
  set_bytes("outputs", pack(job.outputs));
  if (job.common_inputs) row["input_listing"] = job.common_inputs->id;
  set("more_inputs", links.inherits_files || !job.own_inputs.empty());
  set("travels", job.travels);
  set_bytes("takes", pack(job.takes));
  set("gang_size", job.gang_size);
  set("is_mpi", job.is_mpi);
  set_bytes("checkpoints", pack(job.checkpoints));
  set("checkpoint_every", job.checkpoint_every);
  set("comm_ratio", job.comm_ratio);
  set("comm_pattern", job.comm_pattern);
  set("cancellation", job.cancellation);
  set("retry_delay", job.retry_delay);
  set("scheme", job.scheme);
  if (job.program_files) row["program"] = job.program_files->id;
  if (const auto& function = job.function) {
    row["form"] = name_of(function->shape);
    set_bytes("arguments", function->arguments);
    if (job.is_loop()) row["end_index"] = function->end_index;
    set("duplicates", function->duplicates);
    set("callee_hosts", function->callee_hosts);
    set("fingerprints", job.fingerprints);
    std::int64_t bytes = 0;
    for (const auto& chunk : job.parameters) bytes += std::ssize(chunk.cells);
    set("argument_size", (bytes + job.size() - 1) / job.size());
  }
  set("id", job.reserved_id);
  set_bytes("condor", job.condor);
  set("role", name_of(job.role));
  set_bytes("step", job.step);
  set("category", job.category);
  // The end of a row with no children may be recorded by a shortcut, which ends no turn.
  if (job.category != 0) row["widest_edge"] = 0;
  set("each_width", links.each_width);
  if (links.widest_edge) row["widest_edge"] = *links.widest_edge;
  return row;
}

// The store gives it its caller's folder, unless it has chosen another.
void add_caller(json& row, const new_job& job, const attempt_key& caller) {
  row.update({{"caller", caller.job},
              {"caller_position", caller.at},
              {"caller_generation", caller.generation}});
  std::error_code gone;
  if (job.condor.empty() && job.step.empty() && job.folder == std::filesystem::current_path(gone))
    row["folder"] = "";
}

std::string class_of(const new_job& job) {
  return fmt::format(R"({{"cores":{},"memory":{},"gpus":{},"resources":{},"hosts":{},"members":{},)"
                     R"("requirements":{},"preference":{},"attributes":{},"nice":{},)"
                     R"("folder":{},"folder_mark":{},"machine":{}}})",
                     job.needs.cores, job.needs.memory, job.needs.gpus, dump(job.needs.resources),
                     dump(job.hosts), job.gang_size, dump(job.requirements), dump(job.preference),
                     dump(job.attributes), job.is_nice, dump(to_hex(job.must_see.path)),
                     dump(job.must_see.mark), dump(job.must_see.machine));
}

// The application is waiting for each job before it submits the next, and this one is plain.
bool may_be_pushed(const submission& batch) {
  const auto& job = *batch.jobs[0];
  return batch.watched && batch.jobs.size() == 1 && batch.edges.empty() && !batch.awaits_plan &&
         !batch.caller && job.size() == 1 && job.positions[0].lo == 0 && job.key.empty() &&
         job.parameters.empty() && job.added_variables.empty() && job.own_inputs.empty() &&
         !job.submitted_held && !job.no_rerun && job.gang_size == 0 && job.cancellation.empty() &&
         job.scheme.empty() && job.reserved_id == 0 && !job.is_nice &&
         (!job.program_files || !job.common_inputs) &&
         (!job.function || (job.function->shape == form::calls && job.large_values.empty()));
}

/// A JSON array written element by element, so that a million never exist as a tree.
class array_text {
 public:
  void add(const json& element) { text_.append(text_.empty() ? "" : ",").append(dump(element)); }
  [[nodiscard]] std::size_t size() const { return text_.size(); }
  [[nodiscard]] std::string whole() const { return "[" + text_ + "]"; }
  [[nodiscard]] std::string as_field(std::string_view name) const {
    return text_.empty() ? "" : fmt::format(",\"{}\":[{}]", name, text_);
  }

 private:
  std::string text_;
};

/// The server copies a request several times, and reads it as often. So only the first job is in
/// it. The others follow in parts of their own, each as what it does not share with the first.
class job_rows {
 public:
  void add(json row) {
    if (first_.is_null()) {
      first_ = std::move(row);
      return;
    }
    for (auto field = first_.begin(); field != first_.end(); ++field) {
      if (const auto own = row.find(field.key()); own == row.end()) {
        row[field.key()] = nullptr;
      } else if (*own == *field) {
        left_out_ +=
            field.key().size() + (own->is_string() ? own->get_ref<std::string&>().size() : 8);
        row.erase(own);
      }
    }
    open_part_.add(row);
    if (open_part_.size() > part_size) close_part();
  }

  [[nodiscard]] const json& first() const { return first_; }
  /// The bytes that the server fills in again, which count towards the limit.
  [[nodiscard]] std::size_t left_out() const { return left_out_; }
  const std::vector<std::string>& others() {
    if (open_part_.size() > 0) close_part();
    return parts_;
  }

 private:
  static constexpr std::size_t part_size = std::size_t{1} << 20U;

  void close_part() { parts_.push_back(std::exchange(open_part_, {}).whole()); }

  json first_;
  std::size_t left_out_ = 0;
  array_text open_part_;
  std::vector<std::string> parts_;
};

}  // namespace

large_value::large_value(std::string bytes)
    : file{"value", 0600, std::ssize(bytes), digest_of(bytes), "", std::nullopt}, listed({file}) {
  file.content = std::move(bytes);
}

std::int64_t submitter::intern(const char* sql, const std::vector<parameter>& parameters) {
  std::string signature = sql;
  for (const auto& each : parameters) signature.append(1, '\0').append(*each.value);
  const auto known = interned_.find(signature);
  if (known != interned_.end()) return known->second;
  if (interned_.size() >= 4096) interned_.clear();
  return interned_[signature] = store_.query({sql, parameters})[0].integer();
}

std::int64_t submitter::intern_environment(const std::vector<std::string>& variables) {
  return intern("select faust.intern_environment($1)", {parameter::bytes(pack(variables))});
}

// Returns the ids of all the listings.
std::set<std::int64_t> submitter::send_files(const submission& batch) {
  std::set<std::int64_t> ids;
  std::set<const listing*> unsent;
  for (const auto* job : batch.jobs) {
    if (job->common_inputs) {
      ids.insert(job->common_inputs->id);
      // A program that every job names is worth sending once.
      if (!job->inputs.empty() || !sent_listings_.contains(job->common_inputs->id))
        unsent.insert(job->common_inputs.get());
    }
    for (const auto& [at, files] : job->own_inputs) {
      ids.insert(files.id);
      unsent.insert(&files);
    }
  }
  intern_listings(store_, {unsent.begin(), unsent.end()}, batch.holder);
  deposit(store_, batch.deposits);
  sent_listings_ = ids;
  send_function_files(batch, ids);
  return ids;
}

// A program is always deposited, since its user may build it again while its tasks wait.
void submitter::send_function_files(const submission& batch, std::set<std::int64_t>& ids) {
  std::vector<const listing*> listings;
  std::vector<const file_entry*> files;
  auto program = sent_program_;
  for (const auto* job : batch.jobs) {
    for (const auto& value : job->large_values) {
      if (!ids.insert(value->listed.id).second) continue;
      listings.push_back(&value->listed);
      files.push_back(&value->file);
    }
    if (!job->program_files) continue;
    ids.insert(job->program_files->id);
    if (std::exchange(program, job->program_files->id) == job->program_files->id) continue;
    intern_listings(store_, {job->program_files.get()}, batch.holder);
    for (const auto& file : job->program_files->files) {
      if (batch.deposits_libraries || !file.name.starts_with(system_prefix)) files.push_back(&file);
    }
  }
  intern_listings(store_, listings, std::nullopt);
  deposit(store_, files);
  sent_program_ = program;
}

std::string submitter::send(const submission& batch) {
  const auto listings = send_files(batch);
  const auto application = intern("select faust.intern_application($1)", {application_});
  const auto environment = intern_environment(batch.environment);
  const auto links = summarise_edges(batch);
  std::set<std::int64_t> environments{environment};
  job_rows jobs;
  array_text edges;
  array_text chunks;
  array_text inputs;
  array_text values;
  array_text listing_ids;
  for (const auto id : listings) listing_ids.add(id);
  array_text categories;
  for (const auto& [id, most] : batch.categories) categories.add({{"id", id}, {"most", most}});
  std::vector<std::string_view> blobs;

  for (std::size_t n = 0; n < batch.jobs.size(); ++n) {
    const new_job& job = *batch.jobs[n];
    json row = encode(job, links[n]);
    row["class"] = intern("select faust.intern_class($1)", {class_of(job)});
    row["leader"] = batch.leaders[n];
    row["environment"] = environment;
    row["umask"] = batch.umask;
    if (!job.added_variables.empty()) {
      row["added_environment"] =
          *environments.insert(intern_environment(job.added_variables)).first;
    }
    if (job.exports_environment) row["added_environment"] = environment;
    if (batch.caller) add_caller(row, job, *batch.caller);
    jobs.add(std::move(row));
    for (const auto& value : job.large_values)
      values.add({{"job", submission::placeholder(n)}, {"listing", value->listed.id}});
    for (const auto& [at, files] : job.own_inputs)
      inputs.add({{"job", submission::placeholder(n)}, {"position", at}, {"listing", files.id}});
    for (const auto& chunk : job.parameters) {
      chunks.add(
          {{"job", submission::placeholder(n)}, {"lo", chunk.rows.lo}, {"hi", chunk.rows.hi}});
      blobs.emplace_back(chunk.cells);
    }
  }
  for (const auto& link : batch.edges) edges.add(encode(link));
  for (const auto& part : jobs.others()) blobs.emplace_back(part);

  const auto first = dump(jobs.first());
  auto size = first.size() + jobs.left_out() + edges.size() + chunks.size() + inputs.size();
  for (const auto blob : blobs) size += blob.size();
  if (size > largest_submission) {
    throw invalid_input(
        fmt::format("one submission may take {} MiB, and this takes more; schedule it in several "
                    "parts, or as arrays",
                    largest_submission >> 20U));
  }
  const json watcher = batch.watched ? json(store_.notifications().token()) : json();
  return store_.change(
      may_be_pushed(batch) ? "push" : "submit",
      fmt::format(
          R"({{"application":{},"watcher":{},"awaits_plan":{},"environments":{},"job":{}{}{}{}{}{}{}}})",
          application, watcher.dump(), batch.awaits_plan, json(environments).dump(), first,
          edges.as_field("edges"), chunks.as_field("parameters"), inputs.as_field("inputs"),
          values.as_field("value_listings"), listing_ids.as_field("listings"),
          categories.as_field("categories")),
      blobs);
}

std::vector<accepted_job> submitter::submit(const submission& batch) {
  std::string reply;
  for (int tries = 1; reply.empty(); ++tries) {
    try {
      reply = send(batch);
    } catch (const call_failed& failure) {
      const bool part_was_purged = failure.has_code("FA003");
      if (!part_was_purged || tries == 5) throw;
      interned_.clear();
      sent_listings_.clear();
      sent_program_ = 0;
    }
  }
  std::vector<accepted_job> accepted;
  for (const auto& job : json::parse(reply))
    accepted.push_back({job[0], job[1], job[2], job[3], job[4]});
  return accepted;
}

}  // namespace faust::store
