#include <fmt/core.h>

#include <algorithm>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/tuple/space.hpp"

namespace faust {

using detail::space;

void tuples::check_size(const std::string& key, const std::string& value) {
  // MessagePack puts up to 5 bytes before raw ones.
  if (value.size() <= tuple_space::largest_value + 5) return;
  throw invalid_input(fmt::format(
      "the value for the key {} has {}, and the limit is {} MiB; split it, or use a shared_value",
      formats::in_quotes(key), formats::format_size(std::ssize(value)),
      tuple_space::largest_value >> 20U));
}

tuple_space::tuple_space(const std::string& name)
    : tuple_space(tuples::rights_in(name) ? this_module::space() : space::open({.name = name})) {}

tuple_space::tuple_space(const std::string& name, const hosting& how)
    : tuple_space(space::open(tuples::record_for(name, how))) {
  tuples::expect_alike(space_->record(), tuples::record_for(name, how));
}

std::string tuple_space::name() const { return space::of(*this).record().name; }

tuple_space tuple_space::tied() const {
  auto same = *this;
  same.is_tied_ = true;
  return same;
}

void tuple_space::dispose() const { space::of(*this).dispose(); }

std::vector<std::size_t> detail::put_encoded(const tuple_space& into,
                                             std::vector<encoded_tuple> tuples,
                                             tuple_space::duration timeout) {
  std::vector<store::item> items;
  items.reserve(tuples.size());
  for (auto& one : tuples) {
    const auto& key = one.key;
    auto value = std::move(one.value);
    if (key.get_kind() == tuple_key::kind::prefix)
      throw invalid_input("a prefix is for a get or a read; put under a whole key");
    tuples::check_size(key.name(), value);
    items.push_back({key.name(), static_cast<store::key_kind>(key.get_kind()), std::move(value)});
  }
  return space::of(into).put(std::move(items), store::deadline_after(timeout));
}

bool detail::fetch_encoded(const tuple_space& from, const tuple_key& key, bool takes,
                           std::size_t most, tuple_space::duration timeout,
                           const tuple_acceptor& accept) {
  if (most == 0) return false;
  const auto naming_the_key = [&](std::vector<keyed<std::string>>& found) {
    const auto first =
        key.get_kind() == tuple_key::kind::prefix ? "a key that starts with" : "the key";
    try {
      accept(found);
    } catch (const invalid_input& problem) {
      throw invalid_input(fmt::format("a tuple under {} {} stays there: {}", first,
                                      formats::in_quotes(key.name()), problem.what()));
    }
  };
  return space::of(from).fetch(
      {.what = takes ? store::verb::take : store::verb::read,
       .key = key.name(),
       .is_prefix = key.get_kind() == tuple_key::kind::prefix,
       .most = static_cast<std::int64_t>(std::min<std::size_t>(most, store::longest_batch))},
      space::is_tied(from), store::deadline_after(timeout), naming_the_key);
}

std::vector<key_summary> tuple_space::keys(const std::string& prefix) const {
  return space::of(*this).keys(prefix);
}

void tuple_space::write(value_writer& out) const {
  detail::write_all(out, space_ ? space_->id() : 0, is_tied_);
}

tuple_space tuple_space::read_handle(value_reader in) {
  const auto [id, is_tied] = codec<std::pair<std::int64_t, bool>>::read(in);
  return id == 0 ? tuple_space() : space::handle_to(id, is_tied);
}

}  // namespace faust
