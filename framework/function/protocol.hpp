#pragma once

#include <atomic>
#include <faust/value.hpp>
#include <vector>

#include "advert/message_socket.hpp"
#include "advert/records.hpp"

// Between an agent and a worker, which is an application's own program. The worker's library may be
// of another release than the agent.
namespace faust::function {

/// The variable's value is the version of all that is here.
inline constexpr const char* worker_variable = "FAUST_WORKER";
inline constexpr int protocol_version = 1;
inline constexpr int worker_descriptor = 4;

enum class word : char {
  // From the agent
  welcome,
  job,
  slice,
  file_is_there,  // with the problem, if it is not
  // From the worker
  stopped,
  waiting,
  resumed,
  wants_file,  // with its cell
};
using worker_channel = store::channel<word>;

/// It comes with the board.
struct welcome {
  std::string host;
  std::string folder;       // for the files `out`, `err` and `value`
  std::string store_uri;    // of the agent's pooler
  bool keeps_logs = false;  // each task's apart; otherwise its streams stay as they are
  FAUST_FIELDS(host, folder, store_uri, keeps_logs);
};

struct job_terms {
  store::job_id id = 0;
  store::form shape = store::form::calls;
  std::vector<std::string> functions;
  std::string arguments;
  bool is_array = false;
  std::int64_t first_index = 0;
  std::int64_t index_step = 1;
  std::int64_t end_index = 0;
  std::vector<std::string> callee_hosts;
  FAUST_FIELDS(id, shape, functions, arguments, is_array, first_index, index_step, end_index,
               callee_hosts);
};

/// Neighbouring tasks of the last job. The board says how many.
struct slice {
  store::position first = 0;
  int generation = 0;
  int number = 0;
  std::string frames;
  FAUST_FIELDS(first, generation, number, frames);
};

/// A worker stops at its slice's end, when its board is full, and after a task that has thrown or
/// written something. That task is not on the board.
struct last_task {
  store::cause why = store::cause::success;
  std::string message;
  std::string cell;
  FAUST_FIELDS(why, message, cell);
};

/// Memory that both see. A result is there as soon as its task has ended, at the cost of no system
/// call, and outlives the worker. Times are nanoseconds of the steady clock.
struct board {
  struct alignas(8) pair {
    std::uint32_t first = 0;
    std::uint32_t second = 0;
  };

  std::atomic<pair> unstarted;         // places in the slice; the agent may lower the end
  std::atomic<pair> finished;          // tasks, and the bytes of their frames
  std::atomic<std::int64_t> began_at;  // the latest task
  std::atomic<std::int64_t> wall;      // these two of the finished tasks together
  std::atomic<std::int64_t> cpu;
  std::atomic<std::int64_t> peak_memory;

  std::atomic<std::int64_t> pulse_at;  // zero until it has run a loop
  std::atomic<double> power;           // over its first
  std::atomic<bool> is_set_aside;

  std::array<char, std::size_t{256} << 10U> frames;
};
static_assert(std::atomic<board::pair>::is_always_lock_free);

inline constexpr std::chrono::milliseconds pulse_interval{50};

inline std::int64_t board_time(std::chrono::steady_clock::time_point moment) {
  return std::chrono::nanoseconds(moment.time_since_epoch()).count();
}

/// The board in that file, for as long as the result lives. Throws error.
std::shared_ptr<board> map_board(const store::descriptor& memory);

}  // namespace faust::function
