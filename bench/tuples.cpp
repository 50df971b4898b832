// Rates of tuple operations from a job, as JSON: bench-tuples durable|hosted rates|growth COPIES.
#include <faust/faust.hpp>
#include <iostream>
#include <thread>

namespace {

using faust::tuple_space;
using std::chrono::steady_clock;

constexpr std::size_t batch_size = 256;
const std::string value = "xxx";  // as redis-benchmark's

template <class Work>
double rate_of(long operations, Work work) {
  const auto began = steady_clock::now();
  work();
  return static_cast<double>(operations) /
         std::chrono::duration<double>(steady_clock::now() - began).count();
}

double singly(const tuple_space& space, long count) {
  return rate_of(2 * count, [&] {
    for (long n = 0; n < count; ++n) space.put("list", value);
    for (long n = 0; n < count; ++n) space.get<std::string>("list");
  });
}
FAUST_FUNCTION(singly);

double in_batches(const tuple_space& space, long batches, bool has_many_keys) {
  std::vector<std::pair<std::string, std::string>> batch;
  while (batch.size() < batch_size)
    batch.emplace_back(has_many_keys ? "list" + std::to_string(batch.size()) : "list", value);
  const auto key = has_many_keys ? faust::tuple_key::prefix("list") : "list";
  return rate_of(2 * batches * std::ssize(batch), [&] {
    for (long n = 0; n < batches; ++n) {
      space.put_many(batch);
      for (auto left = batch_size; left > 0;) left -= space.get_many<std::string>(key, left).size();
    }
  });
}
FAUST_FUNCTION(in_batches);

// Half of them have a key each, and half are behind the one that is measured.
void stock(const tuple_space& space, long first, long end) {
  std::vector<std::pair<std::string, std::string>> all;
  for (long n = first; n < end; ++n)
    all.emplace_back(n % 2 == 0 ? "list" : "key" + std::to_string(n), value);
  space.put_many(all);
}
FAUST_FUNCTION(stock);

void await_all(const tuple_space& space, int count) {
  std::vector<std::jthread> waiters;
  while (std::ssize(waiters) < count) {
    waiters.emplace_back([&, key = "other" + std::to_string(waiters.size())] {
      space.try_get<int>(key, std::chrono::milliseconds(1));
      space.put("ready", 1);
      space.get<int>(key);
    });
  }
}
FAUST_FUNCTION(await_all);

// Both sides of a ratio are measured in turns, since the machine's speed drifts.
template <class Ratio>
double median_of_nine(Ratio ratio) {
  std::array<double, 9> ratios{};
  std::ranges::generate(ratios, ratio);
  std::ranges::sort(ratios);
  return ratios[4];
}

}  // namespace

int main(int argc, char** argv) {
  faust::init(argc, argv);
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool is_hosted = words.at(0) == "hosted";
  const faust::job::service s;
  const auto open = [&](const std::string& name) {
    return is_hosted ? tuple_space(name, {.shards = 1, .replicas = std::stoi(words.at(2))})
                     : tuple_space(name);
  };
  const long count = is_hosted ? 20'000 : 1000;
  const faust::scoped space = open("bench");
  s.async(singly, space, 100).get();
  if (words.at(1) == "rates") {
    std::cout << R"({"singly":)" << s.async(singly, space, count).get() << R"(,"batches":)"
              << s.async(in_batches, space, count / 10, false).get()
              << R"(,"batches of many keys":)" << s.async(in_batches, space, count / 20, true).get()
              << "}\n";
    return 0;
  }

  const faust::scoped large = open("large");
  const auto rate_in = [&](const tuple_space& one) {
    return s.async(singly, one, count / 4).get();
  };
  s.async(stock, space, 0, 1000).get();
  s.async(stock, large, 0, 1000).get();
  const double with_waiters = median_of_nine([&] {
    constexpr int waiters = 1000;
    const double before = rate_in(large);
    const auto waiting = s.async(await_all, large, waiters);
    for (std::size_t ready = 0; ready < waiters;)
      ready += large.get_many<int>("ready", waiters).size();
    const double beside = rate_in(large);
    for (int n = 0; n < waiters; ++n) large.put("other" + std::to_string(n), 1);
    waiting.get();
    return before / beside;
  });
  s.async(stock, large, 1000, 1'000'000).get();
  std::cout << R"({"waiters":)" << with_waiters << R"(,"tuples":)"
            << median_of_nine([&] { return rate_in(space) / rate_in(large); }) << "}\n";
}
