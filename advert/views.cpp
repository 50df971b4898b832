#include "advert/views.hpp"

#include "advert/login.hpp"

namespace faust::store {
namespace {

using namespace std::chrono_literals;

connection to_views(const std::string& uri) {
  connection link(uri);
  link.execute({"select from faust_views.store", {}}, clock::now() + 10s);
  return link;
}

// The login may be a reader's already, or unable to make one, or one that a pooler does not know.
connection as_reader(const location& where) try {
  client own(where, client::passive{});
  own.prepare();
  return to_views(read_only_uri(own));
} catch (const error& problem) {
  try {
    return to_views(where.uri());
  } catch (const error&) {
    throw store_unreachable(problem.what());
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

view_reader::view_reader(location where) : where_(std::move(where)) {
  where_.resume();
  link_.emplace(as_reader(where_));
}

std::string view_reader::ask(std::string_view query, const std::string& arguments) {
  const std::lock_guard lock(mutex_);
  for (bool is_fresh = !link_;; is_fresh = true) {
    if (!link_) link_.emplace(as_reader(where_));
    try {
      return link_->execute({std::string(query), {arguments}}, clock::now() + 20s)[0].text();
    } catch (const error& problem) {
      const auto* refusal = dynamic_cast<const call_failed*>(&problem);
      if (refusal != nullptr && !refusal->has_code("42501")) throw;
      link_.reset();
      if (is_fresh) throw;
    }
  }
}

}  // namespace faust::store
