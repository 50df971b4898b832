#pragma once

#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "advert/message_socket.hpp"
#include "advert/records.hpp"

namespace faust::agent {

/// One attempt, as a shepherd needs it. Times are in seconds, and zero is none.
struct assignment {
  std::vector<std::string> arguments;
  std::string environment;  // NAME=VALUE, each ended by NUL
  std::string folder;
  bool is_sandbox = false;  // the folder is made if need be, and removed after
  bool keeps_sandbox =
      false;  // but not after a success, as it holds outputs; nor if it has checkpoints
  int umask = 0;
  bool has_setup = false;  // the arguments are a shell that runs it first
  std::string program;     // the user's own
  std::string output;      // the user's files, if any
  std::string error_output;
  std::string output_spill;
  std::string error_spill;
  std::int64_t memory_limit = 0;
  double time_limit = 0;
  int warning_signal = 0;
  double warning_lead = 0;
  double grace = 0;
  std::vector<std::string> checkpoints;
  bool is_on_a_node = false;
  std::string condor;    // an HTCondor job's settings, packed
  bool appends = false;  // to the user's files
  int stop_signal = SIGTERM;
  std::shared_ptr<store::descriptor> worker_socket;  // if it runs functions; it travels apart
};

struct completion {
  store::outcome result;
  store::stream out;
  store::stream err;
  bool shepherd_is_spent = false;
};

enum class message_kind : char { run, cancel, kill, warn, preempt, suspend, resume, completed };

std::string encode(assignment work);
std::string encode(completion done);
assignment decode_assignment(std::string_view body);
completion decode_completion(std::string_view body);

/// Messages between the agent and a shepherd. Both are one program, so values go as they are in
/// memory.
using channel = store::channel<message_kind>;

}  // namespace faust::agent
