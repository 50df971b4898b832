#include "advert/relay.hpp"

namespace faust::store {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t parcel_size = std::int64_t{1} << 20U;
constexpr std::int64_t most_ahead = 8;
constexpr auto patience = 60s;

}  // namespace

relay::relay(client& store, std::string host, remote_file file, std::int64_t start,
             std::int64_t end)
    : store_(store), host_(std::move(host)), file_(std::move(file)), at_(start), end_(end) {}

relay::~relay() {
  try {
    if (asked_until_ > at_) store_.query({"select faust.end_relay($1)", {id_}}, clock::now() + 1s);
  } catch (const error&) {
    // The store drops old parcels by itself.
  }
}

std::string relay::next() {
  if (ended_ || at_ >= end_) return "";
  // Asking in bursts wakes the other agent less often.
  if (asked_until_ - at_ <= std::min(taken_, most_ahead / 2) * parcel_size)
    asked_until_ = at_ + std::min(end_ - at_, std::min(2 * taken_ + 1, most_ahead) * parcel_size);
  const call take{"select * from faust.take_parcel($1, $2, $3, $4, $5, $6, $7, $8)",
                  {id_, host_, file_.digest, parameter::bytes(file_.path), at_, asked_until_,
                   parcel_size, store_.notifications().token()},
                  true};
  std::optional<std::string> content;
  const auto look = [&](clock::time_point answer_by, listener::mark /*since*/) {
    const auto result = store_.query(take, answer_by);
    row r = result[0];
    content = r.maybe(&row::text);
    if (const auto problem = r.maybe(&row::text)) throw file_is_gone(*problem);
    return content || r.view() != "up";
  };
  store_.wait_until(clock::now() + patience, look);
  if (!content) throw holder_is_silent("its agent does not answer");

  at_ += std::ssize(*content);
  ended_ = std::ssize(*content) < parcel_size;
  // A large file would otherwise swell the store faster than autovacuum comes round.
  if (++taken_ % 32 == 0) store_.query({"vacuum (skip_locked, truncate false) faust.parcel", {}});
  return std::move(*content);
}

std::optional<parcel> next_parcel(client& store, const std::string& host,
                                  std::optional<parcel> filled) {
  auto given = std::move(filled).value_or(parcel{});
  call fill{"select * from faust.fill_parcel($1, $2, $3, $5, $4)",
            {host, given.relay, given.start, given.problem}};
  fill.parameters.push_back(given.problem ? std::nullopt
                                          : parameter::bytes(std::move(given.content)));
  const auto result = store.query(fill);
  if (result.size() == 0) return std::nullopt;
  row r = result[0];
  return parcel{r.integer(),           r.integer(), static_cast<std::size_t>(r.integer()),
                {r.text(), r.bytes()}, {},          {}};
}

bool is_copy_on(client& store, const std::string& host, const remote_file& file) {
  return store
      .query({"select faust.is_copy_on($1, $2, $3)",
              {host, file.digest, parameter::bytes(file.path)}})[0]
      .flag();
}

}  // namespace faust::store
