#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "framework/scheduler/problem.hpp"
#include "hostfiles/description.hpp"

// Workflows in WfFormat. Tasks and files are known by their places in the vectors.
namespace faust::workflow {

struct task {
  std::string id;
  std::string name;
  double runtime = 0;  // seconds, on a host of speed 1
  int cores = 1;
  std::int64_t memory = 0;
  std::vector<int> reads;  // sorted, each file once
  std::vector<int> writes;
  bool operator==(const task&) const = default;
};

struct file {
  std::string id;
  std::int64_t size = 0;
  bool operator==(const file&) const = default;
};

struct edge {
  int parent = 0;
  int child = 0;
  std::int64_t bytes = 0;
  std::vector<int> files;  // that the parent writes and the child reads
  bool operator==(const edge&) const = default;
};

struct workflow {
  std::string name;
  std::vector<task> tasks;  // as the file lists them
  std::vector<file> files;
  std::vector<edge> edges;         // by child, then by parent
  std::vector<int> order;          // parents before their children
  std::vector<std::string> notes;  // what the reader assumed or passed over
};

/// Gzipped or not, told by content. Throws invalid_input, with the place and the way out.
workflow read_workflow(const std::string& path);
/// `name` is for messages.
workflow parse_workflow(std::string bytes, const std::string& name);
/// Whether it is a regular file that starts as gzip or as a JSON object does.
bool is_workflow_file(const std::string& path) noexcept;

/// The name without the numbers that tell like tasks apart: "align" for "align_ID0042".
std::string kind_of(const task& one);

/// A host has 1 core and speed 1 unless the file says otherwise.
scheduler::platform platform_of(const hostfiles::host_file& content);
/// What platform_of() has to assume, for the user.
std::vector<std::string> assumptions_about(const hostfiles::host_file& content);
/// Tasks keep their places. A host whose memory is 0, as when none is stated, has `ample_memory`.
scheduler::problem problem_of(const workflow& flow, scheduler::platform machines);
inline constexpr std::int64_t ample_memory = std::int64_t{1} << 60U;
/// The bytes that cross links if the tasks run on these hosts. A file goes to a host once.
std::int64_t bytes_moved(const workflow& flow, const scheduler::platform& machines,
                         const std::vector<int>& hosts);

}  // namespace faust::workflow
