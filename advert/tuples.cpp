#include "advert/tuples.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/bytes.hpp"

namespace faust::store {
namespace {

constexpr std::array<std::string_view, 7> verb_names{"put",  "take",  "read", "swap",
                                                     "undo", "leave", "list"};
constexpr std::array<std::string_view, 4> status_names{"done", "empty", "differs", "gone"};

template <class Enumeration>
Enumeration named(std::string_view name, const auto& names) {
  return static_cast<Enumeration>(std::ranges::find(names, name) - names.begin());
}

std::string fields_of(const tuple_request& request, std::int64_t watcher) {
  auto fields =
      fmt::format(R"("verb":"{}","caller":{},"number":{},"key":"\{}","is_prefix":{},"most":{})",
                  verb_names.at(static_cast<std::size_t>(request.what)), request.caller,
                  request.number, to_hex(request.key), request.is_prefix, request.most);
  if (request.tie != 0) fields += fmt::format(R"(,"tie":{})", request.tie);
  if (request.ticket != 0) fields += fmt::format(R"(,"ticket":{})", request.ticket);
  if (request.stays) fields += fmt::format(R"(,"stays":true,"watcher":{})", watcher);
  if (request.what == verb::list && !request.items.empty())
    fields += fmt::format(R"(,"after":"\{}")", to_hex(request.items[0].key));
  return fields;
}

}  // namespace

tuple_reply ask_durable(client& store, space_id space, const tuple_request& request,
                        const std::optional<std::pair<std::int64_t, std::int64_t>>& task) {
  std::vector<std::string_view> keys;
  std::vector<std::string_view> values;
  std::string kinds;
  for (const auto& [key, holds, value] : request.items) {
    keys.emplace_back(key);
    values.emplace_back(value);
    kinds.append(kinds.empty() ? "" : " ")
        .append(key_kind_names.at(static_cast<std::size_t>(holds)));
  }
  auto fields = fields_of(request, store.notifications().token());
  if (task) fields += fmt::format(R"(,"job":{},"position":{})", task->first, task->second);
  call what{"select * from faust.tuple_v1($1, $2, $3, $4, $5)",
            {space, "", parameter::bytes_array(keys), kinds},
            true};
  what.parameters.push_back(parameter::bytes_array(values));
  const auto result = store.once([&](bool is_repeat) -> const call& {
    what.parameters[1] = fmt::format(R"({{{},"repeated":{}}})", fields, is_repeat);
    return what;
  });

  auto head = result[0];
  tuple_reply reply;
  reply.ticket = head.integer();
  reply.status = named<tuple_status>(head.view(), status_names);
  reply.look_again_in = head.maybe(&row::real);
  reply.items.reserve(static_cast<std::size_t>(result.size() - 1));
  for (int n = 1; n < result.size(); ++n) {
    auto one = result[n];
    reply.items.push_back({one.text(), named<key_kind>(one.view(), key_kind_names), one.text()});
  }
  return reply;
}

}  // namespace faust::store
