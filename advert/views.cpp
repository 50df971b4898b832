#include "advert/views.hpp"

#include "advert/login.hpp"

namespace faust::store {
namespace {

using namespace std::chrono_literals;

bool sees_views(const std::string& uri) try {
  connection(uri).execute({"select from faust_views.store", {}}, clock::now() + 10s);
  return true;
} catch (const error&) {
  return false;
}

// The login may be a reader's already, or unable to make one, or one that a pooler does not know.
location as_reader(const location& where) {
  try {
    client own(where);
    const auto uri = read_only_uri(own);
    return sees_views(uri) ? location{where.home, uri} : where;
  } catch (const error&) {
    if (!sees_views(where.uri())) throw;
    return where;
  }
}

}  // namespace

std::string read_only_uri(client& store) {
  const auto result = store.query({"select * from faust.own_reader()", {}});
  row r = result[0];
  const auto name = r.text();
  return uri_for_role(store.where().uri(), name, r.text());
}

retention set_retention(client& store, std::optional<double> jobs, std::optional<double> events) {
  const auto result = store.query({"select * from faust.set_retention($1, $2)", {jobs, events}});
  row r = result[0];
  return {r.real(), r.real()};
}

view_reader::view_reader(const location& where)
    : store_(std::make_unique<client>(as_reader(where), client::passive{})) {}

std::string view_reader::ask(std::string_view query, const std::string& arguments) {
  return store_->query({std::string(query), {arguments}}, clock::now() + 20s)[0].text();
}

}  // namespace faust::store
