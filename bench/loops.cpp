// `mandelbrot SIZE` times that loop beside OpenMP's schedules. `faults WORKERS SCHEME stop|kill
// EVERY` times a loop of iterations that wait, with a signal for one in EVERY workers. Both print
// JSON.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <faust/faust.hpp>
#include <iostream>
#include <map>
#include <thread>

#include "../examples/mandelbrot/row.hpp"

FAUST_FUNCTION(mandelbrot_row);

namespace {

using seconds = std::chrono::duration<double>;
using speeds = std::map<int, double>;  // by process

constexpr double ideal_without_faults = 10;
constexpr double fault_after = 1;
constexpr double usual_cost = 0.02;

double time_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return seconds(std::chrono::steady_clock::now() - start).count();
}

int mandelbrot(int size) {
  const faust::job::service s;
  std::vector<std::vector<std::uint8_t>> rows(static_cast<std::size_t>(size));
  auto own_rows = rows;
  const auto draw = [&](int y) { rows[static_cast<std::size_t>(y)] = mandelbrot_row(y, size); };
  std::cout << R"({"static": )" << time_of([&] {
#pragma omp parallel for schedule(static)
    for (int y = 0; y < size; ++y) draw(y);
  });
  std::cout << R"(, "dynamic": )" << time_of([&] {
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < size; ++y) draw(y);
  });
  std::cout << R"(, "faust": )"
            << time_of([&] { own_rows = s.parallel_for(0, size, mandelbrot_row, size).get(); });
  std::cout << R"(, "guided": )" << time_of([&] {
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < size; ++y) draw(y);
  }) << "}\n";
  return own_rows == rows ? 0 : 1;
}

double host_speed() { return std::atof(std::getenv("FAUST_SPEED")); }

std::pair<int, double> introduce(int /*index*/) {
  std::this_thread::sleep_for(seconds(0.2));
  return {::getpid(), host_speed()};
}
FAUST_FUNCTION(introduce);

// Like Mandelbrot's rows, those in the middle cost most.
long wait_a_while(long index, long iterations, const speeds& known) {
  const double place =
      std::sin(M_PI * (static_cast<double>(index) + 0.5) / static_cast<double>(iterations));
  const auto own = known.find(::getpid());
  // A sleep takes longer than asked, which would count against the schedule.
  static double overslept = 0;
  const double cost =
      usual_cost * (0.2 + 1.6 * place * place) / (own == known.end() ? host_speed() : own->second);
  overslept += time_of([&] { std::this_thread::sleep_for(seconds(cost - overslept)); }) - cost;
  overslept = std::min(overslept, 0.002);
  return index;
}
FAUST_FUNCTION(wait_a_while);

// A host's workers differ too, which FAUST is not told.
int faults(int workers, faust::scheme rule, int signal, int every) {
  const faust::job::service s;
  speeds of_hosts;
  while (std::ssize(of_hosts) != workers) {
    const auto all = s.with(faust::call_options().duplicates(false))
                         .parallel_for(0, 2L * workers, introduce)
                         .get();
    of_hosts = {all.begin(), all.end()};
  }
  speeds known;
  std::vector<int> victims;
  double power = 0;
  double lost = 0;
  for (int n = 0; const auto& [pid, speed] : of_hosts) {
    power += known[pid] = speed * (0.5 + 0.5 * (n++ % 3));
    if (every == 0 || n % every != 0) continue;
    victims.push_back(pid);
    // A new worker takes the place of one that is killed, and counts as capacity.
    lost += known[pid] - (signal == SIGKILL ? speed : 0);
  }
  const auto iterations = std::lround(ideal_without_faults * power / usual_cost);
  long sum = 0;
  const double measured = time_of([&] {
    const auto total =
        s.with(faust::call_options().scheduled_by(rule))
            .parallel_reduce(0, iterations, 0, wait_a_while, std::plus<>(), iterations, known);
    total.wait(seconds(fault_after));
    for (const int pid : victims) ::kill(pid, signal);
    sum = total.get();
  });
  for (const int pid : victims) ::kill(pid, SIGCONT);
  std::cout << R"({"measured": )" << measured << R"(, "ideal": )"
            << fault_after + (ideal_without_faults - fault_after) * power / (power - lost) << "}\n";
  return sum == iterations * (iterations - 1) / 2 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  faust::init(argc, argv);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "mandelbrot") return mandelbrot(std::stoi(words.at(1)));
  return faults(std::stoi(words.at(1)), static_cast<faust::scheme>(std::stoi(words.at(2))),
                words.at(3) == "kill" ? SIGKILL : SIGSTOP, std::stoi(words.at(4)));
}
