#include "framework/condor/rescue.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "framework/condor/settings.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

namespace fs = std::filesystem;

constexpr int last_number = 999;
constexpr int widest_gap = 100;  // DAGMan's own last number

std::string rescue_file(const std::string& dag_file, int number) {
  return fmt::format("{}.rescue{:03}", dag_file, number);
}

// By number, since a user may have removed some, and the folder may hold a million other files.
std::vector<int> numbers_of(const std::string& dag_file) {
  std::vector<int> found;
  std::error_code absent;
  for (int number = 1;
       number <= std::min((found.empty() ? 0 : found.back()) + widest_gap, last_number); ++number) {
    if (fs::exists(rescue_file(dag_file, number), absent)) found.push_back(number);
  }
  return found;
}

}  // namespace

std::string newest_rescue_file(const std::string& dag_file) {
  const auto numbers = numbers_of(dag_file);
  return numbers.empty() ? "" : rescue_file(dag_file, numbers.back());
}

std::string write_rescue_file(const std::string& dag_file, const std::vector<std::string>& done) {
  const auto numbers = numbers_of(dag_file);
  auto path =
      rescue_file(dag_file, numbers.empty() ? 1 : std::min(numbers.back() + 1, last_number));
  auto text = fmt::format("# The next run of {} leaves out these nodes, unless it has --force.\n",
                          formats::printable(last_name_of(dag_file)));
  for (const auto& name : done) text += "DONE " + name + "\n";
  write_users_file(path, text);
  return path;
}

void retire_rescue_files(const std::string& dag_file) {
  std::error_code left_as_it_is;
  for (const int number : numbers_of(dag_file)) {
    const auto path = rescue_file(dag_file, number);
    fs::rename(path, path + ".old", left_as_it_is);
  }
}

}  // namespace faust::condor
