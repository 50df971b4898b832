#include "advert/users.hpp"

namespace faust::store {

std::vector<user_record> read_users(client& store) {
  return store.query({"select * from faust.read_users()", {}}).map([](row r) {
    return user_record{r.text(),    r.real(), r.real(), r.integer(),
                       r.integer(), r.flag(), r.flag(), r.real()};
  });
}

bool add_user(client& store, const std::string& name, const std::string& password) {
  return store.query({"select faust.add_user($1, $2)", {name, password}})[0].flag();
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
