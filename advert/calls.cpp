#include "advert/calls.hpp"

#include "advert/bytes.hpp"
#include "advert/copies.hpp"
#include "advert/json_records.hpp"

namespace faust::store {

values_page read_values(client& store, const task_range& range, std::int64_t bytes,
                        const std::function<void(position, std::string_view)>& visit) {
  const auto result = store.query({"select * from faust.read_values($1, $2, $3, $4)",
                                   {range.job, range.lo, range.hi, bytes},
                                   true});
  values_page page;
  for (int n = 0; n < result.size(); ++n) {
    auto columns = result[n];
    page.shape = form_named(columns.view());
    page.size = columns.integer();
    const run counted{columns.integer(), columns.integer()};
    const run held{columns.integer(), columns.integer()};
    auto frames = columns.view();
    for (position at = held.lo; at < counted.hi; ++at) {
      const auto cell = held.hi - held.lo == 1 ? frames : take_frame(frames);
      if (at >= counted.lo) visit(at, cell);
    }
    page.end = counted.hi;
  }
  return page;
}

void keep_value(client& store, job_id job, const large_value& value) {
  store.query(
      {"select faust.keep_value($1, $2)", {job, json::array({encode(value.listed)}).dump()}});
  deposit(store, {&value.file});
}

std::optional<culprit> read_culprit(client& store, const task_range& range) {
  const auto result = store.query(
      {"select * from faust.read_culprit($1, $2, $3)", {range.job, range.lo, range.hi}});
  if (result.size() == 0) return std::nullopt;
  auto r = result[0];
  return culprit{r.text(),
                 unpack(r.bytes()).at(0),
                 cause_named(r.view()).value_or(cause::canceled),
                 r.maybe(&row::small_integer),
                 r.text(),
                 r.text(),
                 r.bytes(),
                 r.bytes()};
}

std::vector<callee> read_callees(client& store, const attempt_key& task) {
  return store
      .query({"select * from faust.read_callees($1, $2, $3)", {task.job, task.at, task.generation}})
      .map([](row r) {
        return callee{r.integer(), r.integer(), r.integer(), r.integer()};
      });
}

branches read_branches(client& store, const task_range& range, int most) {
  branches found;
  found.first = store
                    .query({"select * from faust.read_branches($1, $2, $3, $4)",
                            {range.job, range.lo, range.hi, most}})
                    .map([&](row r) {
                      const task_range below{r.integer(), r.integer(), r.integer()};
                      found.total = r.integer();
                      return below;
                    });
  return found;
}

void cancel_source(client& store, const std::string& name) {
  store.query({"select faust.cancel_source($1)", {name}});
}

bool is_source_canceled(client& store, const std::string& name) {
  return store.query({"select faust.is_source_canceled($1)", {name}})[0].flag();
}

}  // namespace faust::store
