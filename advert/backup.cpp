#include "advert/backup.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

#include "advert/backup_file.hpp"
#include "advert/bytes.hpp"
#include "advert/login.hpp"
#include "advert/migration.hpp"

namespace faust::store {
namespace {

constexpr const char* plain_text =
    "set local datestyle = iso; set local intervalstyle = postgres; set local extra_float_digits = "
    "3; set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0";

// In the order of their making, which puts each after those that it refers to.
constexpr const char* lasting_tables =
    "select relname from pg_class where relnamespace = 'faust'::regnamespace and relkind = 'r' and "
    "relpersistence = 'p' and relname <> 'migration' order by oid";

class transaction {
 public:
  transaction(const location& where, const std::string& mode) : link_(log_in(where.uri())) {
    run("begin " + mode + ";" + plain_text);
  }

  rows run(const std::string& statements) {
    return checked(PQexec(link_.get(), statements.c_str()));
  }

  [[nodiscard]] std::string name(const std::string& text) const {
    return owned(PQescapeIdentifier(link_.get(), text.data(), text.size()));
  }
  [[nodiscard]] std::string literal(const std::string& text) const {
    return owned(PQescapeLiteral(link_.get(), text.data(), text.size()));
  }

  void copy_out(const std::string& table, backup_writer& file) {
    run("copy faust." + name(table) + " to stdout");
    char* line = nullptr;
    for (int size = 0; (size = PQgetCopyData(link_.get(), &line, 0)) > 0;) {
      const std::unique_ptr<char, void (*)(void*)> held(line, PQfreemem);
      file.write({line, static_cast<std::size_t>(size)});
    }
    checked(PQgetResult(link_.get()));
    file.write("\\.\n");
  }

  void copy_in(const std::string& table, backup_reader& file) {
    run(fmt::format("delete from {0}; copy {0} from stdin", name(table)));
    for (std::string_view some; !(some = file.more_rows()).empty();)
      PQputCopyData(link_.get(), some.data(), static_cast<int>(some.size()));
    PQputCopyEnd(link_.get(), nullptr);
    checked(PQgetResult(link_.get()));
  }

 private:
  static std::string owned(char* text) {
    const std::unique_ptr<char, void (*)(void*)> held(text, PQfreemem);
    if (text == nullptr) throw invalid_input("the backup has a name that is not UTF-8");
    return text;
  }

  rows checked(pg_result* result) const {
    rows held(result);
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) return held;
    const char* cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (cause != nullptr) throw error(std::string("nothing was changed, because: ") + cause);
    throw store_unreachable("the connection to the store was lost; try again");
  }

  session link_;
};

int version_of(backup_reader& file, const std::filesystem::path& name) {
  const auto version = std::strtol(file.expect("schema").c_str(), nullptr, 10);
  if (version < 1) file.fail("it has no schema version");
  if (version > migration::latest_version())
    throw invalid_input(name.string() + " is from a later FAUST; upgrade to restore it");
  return static_cast<int>(version);
}

}  // namespace

holdings read_holdings(client& store) {
  const auto result = store.query({"select * from faust.read_holdings()", {}});
  row r = result[0];
  return {r.integer(), r.integer(), r.integer(), r.flag()};
}

void back_up(const location& where, const std::filesystem::path& file) {
  backup_writer out(file);
  transaction moment(where, "isolation level repeatable read read only");
  const auto head =
      moment.run("select max(version), (select name from faust.founder) from faust.migration");
  row r = head[0];
  out.write("schema " + r.text() + "\n");
  out.write("founder " + to_hex(r.view()) + "\n");
  for (const auto& table : moment.run(lasting_tables).map([](row one) { return one.text(); })) {
    out.write("table " + table + "\n");
    moment.copy_out(table, out);
  }
  const auto counters = moment.run(
      "select last_value || ' ' || sequencename from pg_sequences where schemaname = 'faust' and "
      "last_value is not null");
  for (int n = 0; n < counters.size(); ++n) out.write("sequence " + counters[n].text() + "\n");
  out.finish();
}

void check_backup(const std::filesystem::path& file) {
  backup_reader in(file);
  version_of(in, file);
  in.expect("founder");
  while (in.take("table")) {
    while (!in.more_rows().empty()) continue;
  }
  while (in.take("sequence")) continue;
  in.expect_end();
}

void restore(const location& where, const std::filesystem::path& file) {
  backup_reader in(file);
  const int version = version_of(in, file);
  const auto founder = from_hex(in.expect("founder"));
  // The empty tables come first, apart: a value that was added to an enum cannot be used before its
  // commit.
  const auto in_draft = migration::opening("faust_restoring");
  transaction tables(where, "");
  tables.run(in_draft + "; drop schema faust_restoring cascade;" + in_draft);
  for (const auto& step : migration::of_tables(0, version)) tables.run(step);
  tables.run("commit");

  transaction all(where, "");
  all.run(in_draft);
  while (const auto table = in.take("table")) all.copy_in(*table, in);
  while (const auto line = in.take("sequence")) {
    const auto blank = line->find(' ');
    all.run(fmt::format("select setval({}, {})", all.literal(line->substr(blank + 1)),
                        all.literal(line->substr(0, blank))));
  }
  in.expect_end();
  all.run(
      "drop schema if exists faust_views, faust cascade; alter schema faust_restoring rename to "
      "faust;" +
      migration::opening());
  for (const auto& step : migration::of_tables(version, migration::latest_version())) all.run(step);
  for (const auto& step : migration::of_routines()) all.run(step);
  all.run("select settle_restored(" + all.literal(founder) + "); commit");
  all.run("select faust.retire(id) from faust.agent where ended_at is null order by id");
}

}  // namespace faust::store
