#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "framework/workflow/workflow.hpp"

namespace faust::workflow {

/// Numbers words in the order in which they first come.
class dictionary {
 public:
  dictionary() = default;
  dictionary(dictionary&&) = default;

  int number_of(const std::string& word) {
    if (const auto found = numbers_.find(word); found != numbers_.end()) return found->second;
    const auto number = static_cast<int>(words_.size());
    numbers_.emplace(words_.emplace_back(word), number);
    return number;
  }
  [[nodiscard]] const std::string& word(int number) const { return words_[number]; }
  [[nodiscard]] std::size_t size() const { return words_.size(); }

 private:
  std::deque<std::string> words_;
  std::unordered_map<std::string_view, int> numbers_;
};

/// What a file says, with references that may yet lead nowhere.
struct draft {
  struct entry {
    int id = 0;  // this and the relatives are in `task_ids`
    std::string name;
    std::vector<int> parents;
    std::vector<int> children;
    std::vector<int> reads;
    std::vector<int> writes;
  };
  struct run {
    int id = 0;
    std::optional<double> runtime;
    int cores = 1;
    std::int64_t memory = 0;
  };

  std::string name;
  dictionary task_ids;
  dictionary file_ids;
  std::vector<entry> entries;
  std::vector<run> runs;
  std::vector<std::optional<std::int64_t>> sizes;  // by file
  std::vector<std::string> notes;
};

/// `source` names the file in messages.
draft read_wfformat(std::string_view text, const std::string& source);
/// Resolves the references, and finds the edges' files and the order.
workflow linked(draft said, const std::string& source);

}  // namespace faust::workflow
