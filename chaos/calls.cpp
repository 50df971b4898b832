// The functions of the fault campaign, whose right results chaos/load.py knows.
//   chaos-calls submit KIND NAME SIZE [SPACE | PATH]    prints the future's id
//   chaos-calls collect KIND ID                         prints its value
#include <algorithm>
#include <faust/faust.hpp>
#include <iostream>
#include <numeric>
#include <thread>

namespace {

using namespace std::chrono_literals;
using word_counts = std::vector<std::pair<std::string, std::int64_t>>;

// Workers are killed on purpose.
faust::call_options patiently() {
  return faust::call_options().faults(faust::fault_policy::retry(20));
}

std::string square(int x) {
  std::this_thread::sleep_for(20ms);
  return std::to_string(x * x);
}
FAUST_FUNCTION(square);

std::string last_digit(int x) {
  std::this_thread::sleep_for(5ms);
  return std::to_string(x % 10);
}
FAUST_FUNCTION(last_digit);

std::string brackets(int first, int end) {
  if (end - first == 1) return square(first);
  const auto calls = faust::job::service().with(patiently());
  const int middle = (first + end) / 2;
  const auto halves = faust::when_all(std::vector{calls.async(brackets, first, middle),
                                                  calls.async(brackets, middle, end)})
                          .get();
  return "(" + halves[0] + "," + halves[1] + ")";
}
FAUST_FUNCTION(brackets);

std::string consume(int /*place*/, const std::string& space) {
  auto taken = faust::tuple_space(space).tied().try_get<std::string>("items", 1s);
  std::this_thread::sleep_for(200ms);
  return taken.value_or("none");
}
FAUST_FUNCTION(consume);

std::string submit(const std::string& kind, const std::string& name, int size,
                   const std::string& subject) {
  const faust::job::service service;
  const auto calls = service.with(patiently().set_attribute(faust::attribute::name, name));
  std::vector<int> items(static_cast<std::size_t>(size));
  std::iota(items.begin(), items.end(), 0);
  if (kind == "map") return calls.map(square, items).id();
  if (kind == "consumers") return calls.map(consume, items, subject).id();
  if (kind == "tree") return calls.async(brackets, 0, size).id();
  if (kind == "loop") return calls.parallel_reduce(0, size, "", last_digit, std::plus<>()).id();
  faust::flow_options options;
  options.attributes.set_attribute(faust::attribute::name, name);
  return faust::flows(service, options).text(subject).count_by().collect().id();
}

void collect(const std::string& kind, const std::string& id) {
  const faust::job::service service;
  if (kind == "map" || kind == "consumers") {
    for (const auto& value : service.get_future<std::vector<std::string>>(id).get())
      std::cout << value << ' ';
  } else if (kind == "flow") {
    for (const auto& [word, count] : service.get_future<word_counts>(id).get())
      std::cout << word << '=' << count << ' ';
  } else {
    std::cout << service.get_future<std::string>(id).get();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  faust::init(argc, argv);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "collect") {
    collect(words.at(1), words.at(2));
  } else {
    std::cout << submit(words.at(1), words.at(2), std::stoi(words.at(3)), words.back());
  }
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
