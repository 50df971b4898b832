#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "advert/bytes.hpp"
#include "advert/process.hpp"
#include "framework/data/incoming.hpp"
#include "framework/function/exceptions.hpp"
#include "framework/function/gauge.hpp"
#include "framework/function/local.hpp"
#include "framework/function/program.hpp"
#include "framework/function/registry.hpp"
#include "framework/function/results.hpp"
#include "framework/function/sender.hpp"
#include "framework/function/task_surroundings.hpp"
#include "framework/job/running_task.hpp"

namespace faust::function {
namespace {

using store::form;

std::atomic<bool> is_polling = false;
std::atomic<bool> is_unwanted = false;

void on_termination(int number) {
  is_unwanted = true;
  if (is_polling) return;
  ::signal(number, SIG_DFL);
  ::raise(number);
}

[[noreturn]] void leave(int code) {
  flush_streams();
  std::fflush(nullptr);
  ::_exit(code);
}

std::int64_t board_now() { return board_time(std::chrono::steady_clock::now()); }

std::int64_t nanoseconds_of(const timeval& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000;
}

class worker final : public job::running_task {
 public:
  worker(worker_channel link, welcome terms)
      : link_(std::move(link)),
        terms_(std::move(terms)),
        board_(map_board(link_.take_descriptor())) {}

  [[noreturn]] void serve() {
    int exit_code = 0;
    while (const auto next = link_.await()) {
      if (next->kind == word::job) take_job(from_bytes<job_terms>(next->body));
      if (next->kind != word::slice) continue;
      const auto last = work_through(from_bytes<slice>(next->body));
      exit_code = last && last->why != store::cause::success ? 1 : 0;
      needs_logs_ = terms_.keeps_logs && last;
      say(word::stopped, to_bytes(last));
      if (is_spent_) break;
    }
    leave(exit_code);
  }

  [[nodiscard]] store::attempt_key key() const override { return key_; }
  [[nodiscard]] const std::string& host() const override { return terms_.host; }
  [[nodiscard]] const std::vector<std::string>& callee_hosts() const override {
    return job_.callee_hosts;
  }
  [[nodiscard]] store::location where() const override { return {terms_.folder, terms_.store_uri}; }

  bool is_canceled() override {
    if (!is_polling) is_polling = true;
    return is_unwanted;
  }

  void count_waiting(int more) override {
    const std::lock_guard lock(talking_);
    const bool was_waiting = std::exchange(waiting_, waiting_ + more) > 0;
    if (was_waiting != (waiting_ > 0)) link_.send(was_waiting ? word::resumed : word::waiting);
  }

  std::string read_file(const store::file_entry& file) override {
    const std::lock_guard lock(fetching_);
    say(word::wants_file, cell_for(file));
    const auto reply = link_.await();
    if (!reply) leave(0);
    const auto path = std::filesystem::path(terms_.folder) / file.name;
    auto content = reply->body.empty() ? store::read_file(path) : std::nullopt;
    ::unlink(path.c_str());
    if (!content) throw task_failed("cannot get a large value: " + reply->body);
    return std::move(*content);
  }

 private:
  static store::client& store() {
    return sender::open(job::default_application)->calls().session().store();
  }

  void say(word kind, std::string_view body) {
    const std::lock_guard lock(talking_);
    link_.send(kind, body);
  }

  void take_job(job_terms next) {
    job_ = std::move(next);
    function_ = nullptr;
    bound_ = nullptr;
    job_variable_.set(job_.id);
    if (job_.shape == form::loop && !gauge_) gauge_.emplace(*board_);
  }

  value_reader parse(std::string_view cell) {
    if (is_plain(cell)) return document_.parse(cell);
    return document_.parse(resolved_ = resolver(store()).value_of(cell));
  }

  void call(std::string_view own, std::int64_t index, value_writer& out) {
    if (function_ == nullptr) function_ = &function_named(job_.functions.at(0));
    if (job_.shape == form::calls)
      return function_->call(parse(own.empty() ? job_.arguments : own), out);
    if (job_.shape == form::fold) return function_->fold(parse(job_.arguments), out);
    if (!bound_) {
      combine_ = job_.functions.size() > 1 ? function_named(job_.functions[1]).accumulate : nullptr;
      bound_ = function_->bind(parse(job_.arguments));
    }
    job_.shape == form::map
        ? bound_->call(parse(own), out)
        : bound_->iterate(index, std::min(index + job_.index_step, job_.end_index), combine_, out);
  }

  // Inlined, it makes GCC 12 see a short string that is too long.
  [[gnu::noinline]] void keep_as_file(std::string& cell) const {
    const store::large_value large(std::move(cell));
    store::keep_value(store(), job_.id, large);
    cell = cell_for(large.file);
  }

  // Leaves its cell in `task`.
  void run(std::string_view own, last_task& task) {
    const auto index = job_.first_index + key_.at * job_.index_step;
    index_variable_.set(index);
    task.cell.clear();
    try {
      value_writer out(task.cell);
      call(own, index, out);
    } catch (const data::cannot_keep& problem) {
      // The host's fault, and not the function's: a retry on another may succeed.
      task = {store::cause::output_failed, problem.what(), ""};
    } catch (...) {
      auto [summary, cell] =
          save_current_exception(terms_.host, job_.is_array ? fmt::format("{}.{}", job_.id, index)
                                                            : std::to_string(job_.id));
      task = {store::cause::exception, std::move(summary), std::move(cell)};
    }
    is_spent_ = !local::end_task();
    // What it returned after it was told to stop is no result.
    is_polling = false;
    if (is_unwanted) leave(128 + SIGTERM);
    sender::end_task();
    if (!resolved_.empty()) resolved_ = std::string();
    if (task.cell.size() > largest_cell) keep_as_file(task.cell);
    flush_streams();
  }

  bool claim_next() {
    auto places = board_->unstarted.load();
    while (places.first < places.second) {
      if (board_->unstarted.compare_exchange_weak(places, {places.first + 1, places.second}))
        return true;
    }
    return false;
  }

  void note_usage() {
    rusage own{};
    ::getrusage(RUSAGE_SELF, &own);
    const auto cpu = nanoseconds_of(own.ru_utime) + nanoseconds_of(own.ru_stime);
    board_->cpu += cpu - std::exchange(cpu_, cpu);
    board_->peak_memory = own.ru_maxrss * 1024;
  }

  std::optional<last_task> work_through(const slice& tasks) {
    constexpr std::int64_t worth_a_system_call = 1'000'000;
    if (std::exchange(needs_logs_, false)) redirect_streams(terms_.folder);
    key_ = {job_.id, tasks.first, tasks.generation, tasks.number};
    attempt_variable_.set(tasks.number);
    std::string_view frames = tasks.frames;
    board::pair finished;
    last_task task;
    std::string frame;
    for (auto began = board_now(), used_at = began;; ++key_.at) {
      board_->began_at.store(began, std::memory_order_relaxed);
      if (is_spent_ || board_->frames.size() - finished.second < largest_cell + 8 || !claim_next())
        break;
      run(frames.empty() ? frames : store::take_frame(frames), task);
      const auto ended = board_now();
      const bool is_apart =
          task.why != store::cause::success || (terms_.keeps_logs && streams_have_output());
      const bool is_last = board_->unstarted.load().second == finished.first + 1;
      if (is_apart || is_last || ended - used_at > worth_a_system_call)
        note_usage(), used_at = ended;
      if (is_apart) return task;
      frame.clear();
      store::add_frame(frame, task.cell);
      std::memcpy(&board_->frames.at(finished.second), frame.data(), frame.size());
      finished = {finished.first + 1, finished.second + static_cast<std::uint32_t>(frame.size())};
      board_->wall += ended - std::exchange(began, ended);
      board_->finished = finished;
      if (job_.shape == form::loop) gauge_->measure_if_due();
    }
    return std::nullopt;
  }

  worker_channel link_;
  welcome terms_;
  std::shared_ptr<board> board_;
  std::optional<gauge> gauge_;
  std::mutex talking_;
  std::mutex fetching_;
  int waiting_ = 0;
  bool needs_logs_ = terms_.keeps_logs;
  bool is_spent_ = false;  // a local call that it cannot stop is running on
  std::int64_t cpu_ = 0;

  job_terms job_;
  store::attempt_key key_;
  const known_function* function_ = nullptr;
  std::unique_ptr<detail::bound_function> bound_;
  detail::accumulator combine_ = nullptr;
  detail::value_document document_;
  std::string resolved_;
  counter_variable job_variable_{"FAUST_JOB_ID"};
  counter_variable index_variable_{"FAUST_INDEX"};
  counter_variable attempt_variable_{"FAUST_ATTEMPT"};
};

[[noreturn]] void be_worker(const std::string& agents_version) try {
  if (std::atoi(agents_version.c_str()) != protocol_version)
    throw error(
        "this program's FAUST does not go with the agent's; `faust down`, then `faust up` of the "
        "newer");
  ::unsetenv(worker_variable);
  ::fcntl(worker_descriptor, F_SETFD, FD_CLOEXEC);
  // A crash is not to lose the lines before it.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  ::signal(SIGTERM, on_termination);
  local::take_a_core();
  worker_channel link{store::descriptor(worker_descriptor)};
  const auto first = link.await();
  if (!first) leave(0);
  worker(std::move(link), from_bytes<welcome>(first->body)).serve();
} catch (const std::exception& problem) {
  std::fprintf(stderr, "faust: %s\n", problem.what());
  leave(1);
}

}  // namespace
}  // namespace faust::function

void faust::init(int /*argc*/, char** /*argv*/) {
  if (const auto version = store::environment_variable(function::worker_variable))
    function::be_worker(*version);
  function::note_program();
}
