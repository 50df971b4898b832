// Counts the words of text files, and prints the ten commonest. With a second argument, an "fs:"
// folder, it saves all the counts there instead.
#include <faust/faust.hpp>
#include <iostream>

namespace {

std::vector<std::string_view> words_in(const std::string& line) {
  std::vector<std::string_view> words;
  words.reserve(16);
  for (std::string_view rest = line; !rest.empty();) {
    const auto word = rest.substr(0, rest.find(' '));
    if (!word.empty()) words.push_back(word);
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return words;
}

}  // namespace

int main(int argc, char** argv) try {
  faust::init(argc, argv);
  if (argc < 2) throw faust::invalid_input("usage: word-count PATH [fs:FOLDER]");
  const faust::job::service service;
  const auto counts = faust::flows(service)
                          .text(argv[1])
                          .flat_map([](const std::string& line) { return words_in(line); })
                          .count_by();
  if (argc > 2) {
    std::cout << counts.save_text(argv[2]).get() << " words\n";
    return 0;
  }
  for (const auto& [word, count] : counts.top(10, [](const auto& one) { return one.second; }).get())
    std::cout << count << ' ' << word << '\n';
} catch (const faust::error& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
