#include <algorithm>

#include "framework/flow/records.hpp"
#include "framework/flow/stage.hpp"

namespace faust::detail {
namespace {

using dataflow::outlet;
using dataflow::source;

constexpr int most_partitions = 10'000;

// Never destroyed, as threads may be running steps while the program exits.
std::vector<function_address>& known_addresses() {
  static auto* const all = new std::vector<function_address>;
  return *all;
}

}  // namespace

int register_for_flows(function_address address) {
  known_addresses().push_back(address);
  return static_cast<int>(known_addresses().size()) - 1;
}

function_address address_in_flows(int number) {
  return known_addresses().at(static_cast<std::size_t>(number));
}

struct flow_plan::setting {
  job::service runs_on;
  flow_options options;
};

flow_plan::flow_plan(job::service runs_on, flow_options options)
    : setting_(std::make_shared<const setting>(setting{std::move(runs_on), std::move(options)})) {
  dataflow::terms_for(setting_->options);
}

flow_plan flow_plan::with(flow_stage stage) const {
  auto changed = *this;
  changed.stage_ = std::make_shared<const flow_stage>(std::move(stage));
  return changed;
}

flow_plan flow_plan::from_files(const std::vector<std::string>& paths, bool is_text) const {
  return with({{is_text ? source::text : source::records}, {}, paths});
}

flow_plan flow_plan::from_saved(const std::string& path, std::shared_ptr<call_state> saving) const {
  return with({{source::records}, {}, {path}, {}, std::move(saving)});
}

// An element may be a great deal of work, so even a short vector has many splits.
flow_plan flow_plan::from_items(const std::string& items,
                                const std::vector<std::size_t>& ends) const {
  constexpr std::size_t usual_splits = 64;
  constexpr std::size_t largest_split = 8'000'000;
  const auto given = static_cast<std::size_t>(setting_->options.split_size.bytes);
  const auto size = given > 0 ? given : std::min(items.size() / usual_splits, largest_split);
  std::vector<std::string> batches(1);
  std::size_t start = 0;
  std::size_t batch_start = 0;
  for (const auto end : ends) {
    if (start > batch_start && start - batch_start >= size)
      batches.emplace_back(), batch_start = start;
    dataflow::append_record(batches.back(),
                            {{}, std::string_view(items).substr(start, end - start)});
    start = end;
  }
  return with({{source::items},
               {},
               {},
               std::make_shared<const std::vector<std::string>>(std::move(batches))});
}

flow_plan flow_plan::then(step_call step) const {
  auto longer = *stage_;
  longer.own.steps.push_back(std::move(step));
  return with(std::move(longer));
}

flow_plan flow_plan::shuffled(int partitions, bool are_numbered, const flow_plan* first) const {
  if (partitions < (are_numbered ? 1 : 0) || partitions > most_partitions)
    throw invalid_input("a shuffle cannot have " + std::to_string(partitions) +
                        " partitions; ask for 1 to 10,000");
  flow_stage next{{source::runs}, {stage_}};
  next.own.partitions = partitions;
  next.own.are_numbered = are_numbered;
  if (first != nullptr) next.parents.insert(next.parents.begin(), first->stage_);
  return with(std::move(next));
}

std::shared_ptr<call_state> flow_plan::gather(std::vector<step_call> last) const {
  auto terms = dataflow::terms_for(setting_->options);
  terms.last_steps = std::move(last);
  return submit(setting_->runs_on, setting_->options.attributes, *stage_, std::move(terms));
}

std::shared_ptr<call_state> flow_plan::save(std::string& path, bool is_text) const {
  if (is_text && path.empty()) throw invalid_input("say where to save the text, like fs:/counts");
  auto terms = dataflow::terms_for(setting_->options);
  terms.result = is_text ? outlet::text : outlet::records;
  aim_at(terms, path);
  path = "fs:" + terms.target;
  return submit(setting_->runs_on, setting_->options.attributes, *stage_, std::move(terms));
}

}  // namespace faust::detail
