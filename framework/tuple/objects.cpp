#include <fmt/core.h>

#include <faust/shared_objects.hpp>
#include <thread>

#include "framework/formats/text.hpp"
#include "framework/function/results.hpp"
#include "framework/job/surroundings.hpp"
#include "framework/tuple/space.hpp"

namespace faust::detail {
namespace {

using namespace std::chrono_literals;

store::item item_for(const std::string& key, std::optional<std::string> value) {
  if (value) tuples::check_size(key, *value);
  return {"", store::key_kind::queue, std::move(value).value_or("")};
}

std::optional<std::string> value_in(store::tuple_reply reply) {
  return reply.items.empty() ? std::nullopt : std::optional(std::move(reply.items[0].value));
}

}  // namespace

void shared_object::open(const char* kind, const object_options& options) {
  const auto name =
      options.name.empty() ? fmt::format("{}-{:016x}", kind, store::random_token()) : options.name;
  auto wanted = options.hosted ? tuples::record_for(name, *options.hosted)
                               : store::space_record{.name = name};
  wanted.object = kind;
  if (const auto task = job::this_attempt(); task && options.name.empty())
    wanted.job = task->attempt.job;
  space_ = detail::space::open(wanted);
  const auto& found = detail::space::of(space_).record();
  if (found.object != kind) {
    throw invalid_input(fmt::format(
        "{} is the name of a shared {}, not of a shared {}; choose another",
        formats::in_quotes(name), found.object.empty() ? "tuple space" : found.object, kind));
  }
  if (options.hosted) tuples::expect_alike(found, wanted);
}

shared_object::encoded shared_object::load(const std::string& key) const {
  encoded value;
  fetch_encoded(space_, key, false, 1, {}, [&](auto& found) { value = std::move(found[0].value); });
  return value;
}

std::string shared_object::load_constant(const std::string& key) const {
  return detail::space::of(space_).constant(key);
}

shared_object::encoded shared_object::replace(const std::string& key, encoded value) const {
  return value_in(detail::space::of(space_).swap(key, {item_for(key, std::move(value))}));
}

bool shared_object::replace_if(const std::string& key, encoded& expected, encoded value) const {
  auto reply = detail::space::of(space_).swap(
      key, {item_for(key, expected), item_for(key, std::move(value))});
  if (reply.status == store::tuple_status::done) return true;
  expected = value_in(std::move(reply));
  return false;
}

void shared_object::transact(const std::string& key,
                             const std::function<encoded(const encoded&)>& next) const {
  auto current = load(key);
  // Rivals that all try again at once would fail each other again.
  for (auto longest = 0us; !replace_if(key, current, next(current));
       longest = std::min(2 * longest + 500us, 50'000us)) {
    if (longest == 0us) continue;
    std::this_thread::sleep_for(
        std::chrono::microseconds(store::random_token() / 2 % longest.count()));
    current = load(key);
  }
}

void shared_object::store_file(std::string value) const {
  if (load("")) return;
  const auto& own = detail::space::of(space_);
  const store::large_value file(std::move(value));
  store::keep_for_space(own.store(), own.id(), file);
  encoded none;
  replace_if("", none, to_bytes(function::cell_for(file.file)));
}

std::string shared_object::load_file() const {
  return function::resolver(detail::space::of(space_).store())
      .value_of(space_.read<std::string>(""));
}

}  // namespace faust::detail
