#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

namespace faust::test {

struct scratch_folder {
  scratch_folder() {
    std::string name = std::filesystem::temp_directory_path() / "faust-test-XXXXXX";
    path = std::filesystem::canonical(::mkdtemp(name.data()));
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

/// For tests that need no store: a folder that is also HOME, and variables that are put back.
class scratch_test : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "faust scratch XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
    set_variable("HOME", folder_);
  }

  void TearDown() override {
    for (const auto& [name, value] : saved_) assign(name, value);
    std::filesystem::remove_all(folder_);
  }

  void set_variable(const std::string& name, const std::optional<std::string>& value) {
    const char* old = std::getenv(name.c_str());
    saved_.emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
    assign(name, value);
  }

  /// Makes the folders above it too, and returns its whole path.
  std::string write(const std::string& file, const std::string& content) {
    std::filesystem::create_directories((folder_ / file).parent_path());
    std::ofstream(folder_ / file) << content;
    return folder_ / file;
  }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  static void assign(const std::string& name, const std::optional<std::string>& value) {
    value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
  }

  std::filesystem::path folder_;
  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace faust::test
