#include "advert/users.hpp"

namespace faust::store {

std::vector<user_record> read_users(client& store) {
  return store.query({"select * from faust.read_users()", {}}).map([](row r) {
    return user_record{r.text(), r.text(),    r.maybe(&row::real),
                       r.real(), r.integer(), r.integer(),
                       r.flag(), r.flag(),    r.flag(),
                       r.flag(), r.real()};
  });
}

bool add_user(client& store, const std::string& name, const std::string& password,
              const std::optional<std::string>& role) {
  return store.query({"select faust.add_user($1, $2, $3)", {name, password, role}})[0].flag();
}

void set_trust(client& store, const std::string& name, bool is_trusted) {
  store.query({"select faust.set_trust($1, $2)", {name, is_trusted}});
}

void remove_user(client& store, const std::string& name, bool cancels_jobs) {
  store.query({"select faust.remove_user($1, $2)", {name, cancels_jobs}});
}

void set_priority(client& store, const std::string& name, std::optional<double> factor,
                  bool resets_usage) {
  store.query({"select faust.set_priority($1, $2, $3)", {name, factor, resets_usage}});
}

void set_half_life(client& store, double seconds) {
  store.query({"select faust.set_half_life($1)", {seconds}});
}

}  // namespace faust::store
