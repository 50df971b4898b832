#include "framework/deploy/bundle/contents.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/embedded_server.hpp"
#include "framework/deploy/bundle/system_tools.hpp"
#include "framework/deploy/programs.hpp"

namespace faust::deploy {
namespace {

namespace fs = std::filesystem;

// The loader would take a colon or a dollar in a real path for syntax, but not one in $ORIGIN.
constexpr std::string_view agent_wrapper = R"(#!/bin/sh
case $0 in /*) FAUST_AGENT=$0 ;; *) FAUST_AGENT=$PWD/$0 ;; esac
export FAUST_AGENT
set -- "${FAUST_AGENT%/*}/lib/faust-agent" --library-path '$ORIGIN/../lib' \
  "${FAUST_AGENT%/*}/libexec/faust-agent" "$@"
)";

constexpr std::string_view server_wrapper = R"(#!/bin/sh
exec "${{0%/*}}/../lib/postgres" --library-path '$ORIGIN/{}' "${{0%/*}}/../{}" "$@"
)";

// GMT is the one zone that the server knows without a time zone database.
constexpr std::string_view zone_settings = "\ntimezone = 'GMT'\nlog_timezone = 'GMT'\n";

void add(const fs::path& original, const fs::path& copy) {
  store::make_private_folder(copy.parent_path());
  fs::copy_file(original, copy);
  fs::permissions(copy, fs::perms::owner_all);
}

void add_text(const fs::path& file, std::string_view text, int flags) {
  store::make_private_folder(file.parent_path());
  if (store::descriptor::open(file, O_WRONLY | flags, 0700).write(text) != text.size())
    throw error(fmt::format("cannot write {}: {}", file.string(), store::system_message()));
}

// The loader takes the program's name, because the process is named after the file that was run.
bundle_inputs add_linkage(const fs::path& program, const fs::path& renamed_loader,
                          const fs::path& stand_ins = {}) {
  const linkage needed = linkage_of(program, stand_ins);
  bundle_inputs inputs{program, needed.loader};
  add(needed.loader, renamed_loader);
  for (const auto& [name, library] : needed.libraries) {
    add(library, renamed_loader.parent_path() / name);
    inputs.push_back(library);
  }
  return inputs;
}

fs::path folder_with(const std::string& file, const fs::path& programs,
                     const std::vector<fs::path>& candidates) {
  for (const auto& candidate : candidates) {
    if (fs::exists(programs / candidate / file)) return (programs / candidate).lexically_normal();
  }
  throw error(fmt::format(
      "cannot find the {} of the PostgreSQL in {}; set FAUST_POSTGRES to the programs of Debian's "
      "or conda-forge's",
      file, programs.string()));
}

void add_cluster(const fs::path& folder) {
  const fs::path home = folder / "scratch";
  const fs::path cluster = folder / store::bundled_postgres::cluster;
  fs::rename(store::embedded_server({home, std::nullopt}).draft_cluster(), cluster);
  fs::remove_all(home);
  add_text(cluster / "postgresql.conf", zone_settings, O_APPEND);
}

}  // namespace

bundle_inputs gather_agent(const fs::path& program, const fs::path& folder) {
  auto inputs = add_linkage(program, folder / "lib/faust-agent",
                            fs::canonical(program).parent_path().parent_path() / "libexec/faust");
  const fs::path copy = folder / "libexec/faust-agent";
  add(program, copy);
  run_tool(R"(strip -o "$1.small" "$1" && mv "$1.small" "$1" || rm -f "$1.small")", {copy});
  fs::permissions(copy, fs::perms::owner_all);
  add_text(folder / "faust-agent", std::string(agent_wrapper).append(exec_with_functions), O_CREAT);
  return inputs;
}

bundle_inputs gather_store(const fs::path& program, const fs::path& folder) {
  const fs::path programs = fs::canonical(program).parent_path();
  const fs::path debians = "../../../../share/postgresql" / programs.parent_path().filename();
  const fs::path share =
      folder_with("postgres.bki", programs, {"../share", "../share/postgresql", debians});
  const fs::path modules =
      folder_with("plpgsql.so", programs, {"../lib", "../lib/postgresql", "../lib64"});

  // The server looks for its files from its own place, so they keep their relative places.
  fs::path prefix = programs.parent_path();
  while (share.lexically_relative(prefix).native().starts_with("..")) prefix = prefix.parent_path();
  const auto inside = [&](const fs::path& file) {
    return "server" / file.lexically_relative(prefix);
  };

  auto inputs = add_linkage(program, folder / "lib/postgres");
  std::vector files{programs / "postgres", modules / "plpgsql.so", share / "timezonesets/Default"};
  for (const auto& file : files) {
    add(file, folder / inside(file));
    inputs.push_back(file);
  }
  add_text(
      folder / store::bundled_postgres::program,
      fmt::format(server_wrapper, fs::path("lib").lexically_relative(inside(programs)).string(),
                  inside(programs / "postgres").string()),
      O_CREAT);
  add_cluster(folder);
  return inputs;
}

bool is_unpacked_agent(const fs::path& program) {
  std::error_code unreadable;
  return fs::exists(program.parent_path() / last_member, unreadable) &&
         fs::exists(program.parent_path() / "libexec/faust-agent", unreadable);
}

}  // namespace faust::deploy
