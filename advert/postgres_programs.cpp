#include "advert/postgres_programs.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <unistd.h>

#include <cstdlib>
#include <faust/error.hpp>
#include <map>
#include <sstream>

#include "advert/companion.hpp"
#include "advert/descriptor.hpp"
#include "advert/process.hpp"

namespace faust::store {
namespace {

namespace fs = std::filesystem;

int first_number(const std::string& text) {
  const auto digit = text.find_first_of("123456789");
  return digit == std::string::npos ? 0 : static_cast<int>(std::strtol(&text[digit], nullptr, 10));
}

bool has_server(const fs::path& folder) {
  return ::access((folder / "postgres").c_str(), X_OK) == 0 &&
         ::access((folder / "initdb").c_str(), X_OK) == 0;
}

int ask_version(const fs::path& folder) {
  auto [answer, answer_end] = descriptor::pipe();
  run_to_end({{folder / "postgres", "--version"}, {}, answer_end.get(), -1, std::nullopt});
  answer_end.close();
  return first_number(answer.read_to_end());
}

void add_packaged(std::map<int, fs::path>& by_version) {
  glob_t found{};
  ::glob("/usr/{lib/postgresql/,pgsql-}[1-9]*/bin", GLOB_BRACE, nullptr, &found);
  for (std::size_t n = 0; n < found.gl_pathc; ++n) {
    if (has_server(found.gl_pathv[n]))
      by_version.emplace(first_number(found.gl_pathv[n]), found.gl_pathv[n]);
  }
  ::globfree(&found);
}

void add_listed(std::map<int, fs::path>& by_version, const std::string& folders) {
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    if (has_server(folder))
      by_version.emplace(ask_version(fs::absolute(folder)), fs::absolute(folder));
  }
}

fs::path tarballs_postgres() try {
  return find_agent_program().parent_path().parent_path() / "libexec/faust/postgres";
} catch (const error&) {
  return "/nonexistent";
}

}  // namespace

std::optional<bundled_postgres> bundled_postgres::find(const fs::path& home,
                                                       std::optional<int> major) {
  for (const auto& folder :
       {home / "postgres", environment_variable("FAUST_POSTGRES") ? "" : tarballs_postgres()}) {
    if (!folder.empty() && ::access((folder / program).c_str(), F_OK) == 0 &&
        (!major || *major == first_number(read_file(folder / cluster / "PG_VERSION").value_or(""))))
      return bundled_postgres{folder};
  }
  return std::nullopt;
}

fs::path find_postgres_programs(std::optional<int> major) {
  std::map<int, fs::path> by_version;
  const auto suits = [&] {
    return major ? by_version.contains(*major)
                 : by_version.lower_bound(oldest_postgres) != by_version.end();
  };
  const auto chosen = environment_variable("FAUST_POSTGRES");
  if (chosen) {
    add_listed(by_version, *chosen);
  } else {
    add_packaged(by_version);
    if (!suits()) add_listed(by_version, tarballs_postgres() / "bin");
    if (!suits()) add_listed(by_version, environment_variable("PATH").value_or(""));
  }
  if (suits()) return major ? by_version.at(*major) : by_version.rbegin()->second;
  throw store_unreachable(fmt::format(
      "the store needs the programs of PostgreSQL {}, and they are not in {}. Install them "
      "(Debian's "
      "or conda-forge's `postgresql`), set FAUST_POSTGRES to their folder, or set FAUST_STORE to a "
      "server's URI",
      major ? std::to_string(*major) : fmt::format("{} or later", oldest_postgres),
      chosen ? "FAUST_POSTGRES (" + *chosen + ")" : "the usual places or on PATH"));
}

}  // namespace faust::store
