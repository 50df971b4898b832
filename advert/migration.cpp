#include "advert/migration.hpp"

#include <fmt/core.h>

#include <charconv>
#include <pqxx/connection>
#include <pqxx/except>
#include <pqxx/result>
#include <pqxx/transaction>

#include "advert/postgres_programs.hpp"
#include "schema/schema.hpp"

namespace faust::store {
namespace {

constexpr const char* version_query = "select coalesce(max(version), 0) from faust.migration";

using migration::latest_version;

int version_of(const schema::script& file) {
  int version = 0;
  std::from_chars(file.name.begin(), file.name.end(), version);
  return version;
}

void refuse_if_newer(int version) {
  if (version > latest_version()) {
    throw store_unreachable(fmt::format(
        "the store is newer than this program (version {}, against {}); upgrade FAUST to use it",
        version, latest_version()));
  }
}

int stored_version(connection& open, clock::time_point deadline) {
  try {
    return open.execute({version_query, {}}, deadline)[0].small_integer();
  } catch (const call_failed& failure) {
    const bool no_such_table = failure.has_code("42P01");
    if (no_such_table) return 0;
    throw store_unreachable(std::string(failure.what()) +
                            "; this login is a reader's, or no user of this store. Have an "
                            "administrator run `faust user add`");
  }
}

void migrate(const std::string& uri) {
  pqxx::connection link(uri);
  if (link.server_version() < oldest_postgres * 10000) {
    throw store_unreachable(fmt::format("the store needs PostgreSQL {} or later, and this is {}",
                                        oldest_postgres, link.server_version() / 10000));
  }
  pqxx::work work(link);
  work.exec(migration::opening());
  const int version = work.exec(version_query)[0][0].as<int>();
  refuse_if_newer(version);
  if (version == latest_version()) return;

  // A routine's arguments or result may have changed, which replacing it does not allow.
  work.exec(
      "do $$ declare f regprocedure; begin for f in select oid from pg_proc where pronamespace = "
      "'faust'::regnamespace loop execute 'drop function ' || f || ' cascade'; end loop; end $$");
  for (const auto& step : migration::of_tables(version, latest_version())) work.exec(step);
  for (const auto& step : migration::of_routines()) work.exec(step);
  work.commit();
}

}  // namespace

int migration::latest_version() { return version_of(schema::migrations().back()); }

std::string migration::opening(std::string_view schema) {
  return fmt::format(
      "set local client_min_messages = warning; set local check_function_bodies = off;"
      "select pg_advisory_xact_lock(x'6661757374000001'::bigint);"
      "do $$ begin if not exists (select from pg_namespace where nspname = '{0}') then "
      "create schema {0}; end if; end $$;"
      "set local search_path = {0};"
      "create table if not exists migration (version integer primary key, name text not null,"
      " applied_at timestamptz not null default now())",
      schema);
}

std::vector<std::string> migration::of_tables(int from_version, int to_version) {
  std::vector<std::string> steps;
  for (int version = from_version + 1; version <= to_version; ++version) {
    std::string sql;
    std::string names;
    for (const auto& file : schema::migrations()) {
      if (version_of(file) != version) continue;
      sql += file.sql;
      names.append(names.empty() ? "" : " ").append(file.name);
    }
    steps.push_back(
        fmt::format("{}\ninsert into migration values ({}, '{}')", sql, version, names));
  }
  return steps;
}

std::vector<std::string> migration::of_routines() {
  std::vector<std::string> steps;
  for (const auto& routine : schema::routines()) steps.emplace_back(routine.sql);
  steps.emplace_back(
      "revoke execute on all functions in schema faust from public; select grant_members()");
  return steps;
}

void ensure_schema(connection& open, const std::string& uri, clock::time_point deadline) {
  const int version = stored_version(open, deadline);
  refuse_if_newer(version);
  if (version == latest_version()) return;
  try {
    migrate(uri);
  } catch (const pqxx::broken_connection& failure) {
    throw connection_lost(failure.what());
  } catch (const pqxx::failure& failure) {
    throw store_unreachable(
        fmt::format("cannot set up the schema `faust` in the store; {}. {}",
                    version == 0 ? "its role needs CREATE on the database"
                                 : "have the role that made it run this version of FAUST first",
                    failure.what()));
  }
}

}  // namespace faust::store
