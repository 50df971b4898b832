#pragma once

#include <faust/job/service.hpp>

// A flow without its types. A task is a chain of steps, each of which pushes into the next. The
// first takes records of bytes, and the last gives them.
namespace faust {

struct flow_options {
  /// What a task may hold of a shuffle before it spills to disk.
  byte_size memory{256'000'000};
  /// The input of one task. With 0 it is up to a chunk, and less if cores would be idle.
  byte_size split_size{0};
  /// Of the files that flows save.
  int replicas = 3;
  /// Lets saving replace an earlier flow's output. Anything else that is there is always refused.
  bool overwrite = false;
  /// Needs, hosts, limits and retries apply to each task; the rest to the flow's job.
  job::description attributes = {};
};

namespace detail {

struct flow_record {
  std::string_view key;
  std::string_view value;
};

struct flow_context {
  std::int64_t memory = 0;
  std::int64_t task = 0;
  std::string file;  // the first that the task reads
};

class flow_step {
 public:
  flow_step() = default;
  flow_step(const flow_step&) = delete;
  flow_step& operator=(const flow_step&) = delete;
  virtual ~flow_step() = default;
  /// No more is to come. The next step is finished after this one.
  virtual void finish() {}
};

template <class T>
class flow_sink : public flow_step {
 public:
  virtual void push(const T& item) = 0;
};

using step_maker = std::unique_ptr<flow_step> (*)(value_reader terms, flow_step& next,
                                                  const flow_context& context);

/// Returns its number in this program, by which address_in_flows() finds it.
int register_for_flows(function_address address);
function_address address_in_flows(int number);

// Its use anywhere has it initialised before main(), so workers know it too.
template <auto Function>
inline const int number_in_flows = register_for_flows(reinterpret_cast<function_address>(Function));

struct step_call {
  int maker = 0;
  std::string terms;
  FAUST_FIELDS(maker, terms);
};

/// Numbers up to 2^27 distinct keys from 0, in the order in which they come.
class key_index {
 public:
  struct probe {
    std::uint64_t front;
    std::uint32_t back;
    std::uint32_t hash;
  };

  /// Has the key's slot fetched from memory meanwhile.
  [[nodiscard]] probe probe_for(std::string_view key) const;
  /// And whether it is new.
  std::pair<std::size_t, bool> place_of(std::string_view key, const probe& its);
  [[nodiscard]] std::size_t bytes() const;

 private:
  struct slot {
    std::uint64_t front;
    std::uint32_t back;
    std::uint32_t place_and_size;
  };

  void grow();

  std::string keys_;
  std::vector<std::size_t> ends_{0};
  std::vector<slot> slots_;
};

struct flow_stage;

class flow_plan {
 public:
  flow_plan(job::service runs_on, flow_options options);

  [[nodiscard]] flow_plan from_files(const std::vector<std::string>& paths, bool is_text) const;
  [[nodiscard]] flow_plan from_items(const std::string& items,
                                     const std::vector<std::size_t>& ends) const;
  [[nodiscard]] flow_plan then(step_call step) const;
  /// Its records in the order of their keys; of equal ones, those of `first` come first. With
  /// `are_numbered`, each key begins with two bytes that give its partition.
  [[nodiscard]] flow_plan shuffled(int partitions, bool are_numbered,
                                   const flow_plan* first = nullptr) const;

  /// The result is the value of the last record that these steps make of all the flow's.
  [[nodiscard]] std::shared_ptr<call_state> gather(std::vector<step_call> last) const;
  /// The result is the number of records. With no path, it chooses one.
  [[nodiscard]] std::shared_ptr<call_state> save(std::string& path, bool is_text) const;
  /// A flow of the records that this call is saving.
  [[nodiscard]] flow_plan from_saved(const std::string& path,
                                     std::shared_ptr<call_state> saving) const;

 private:
  struct setting;
  [[nodiscard]] flow_plan with(flow_stage stage) const;

  std::shared_ptr<const setting> setting_;
  std::shared_ptr<const flow_stage> stage_;
};

}  // namespace detail
}  // namespace faust
