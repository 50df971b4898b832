#include "framework/function/exceptions.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <faust/remote_error.hpp>
#include <faust/tuple_space.hpp>
#include <optional>
#include <vector>

#include "framework/formats/text.hpp"

namespace faust {
namespace {

using detail::exception_entry;

constexpr std::size_t longest_message = std::size_t{1} << 20U;

/// One of the types that it can be made again as.
struct likeness {
  std::string type;
  std::string fields;
  FAUST_FIELDS(type, fields);
};

struct saved_exception {
  std::string type;
  std::string message;
  std::string host;
  std::string task;
  std::vector<likeness> likenesses;  // the closest first
  FAUST_FIELDS(type, message, host, task, likenesses);
};

// Bases come before what derives from them.
template <class... Exception>
std::vector<exception_entry>* entries_of() {
  return new std::vector{detail::exception_entry_of<Exception>()...};
}

std::vector<exception_entry>& known() {
  static auto* const all =
      entries_of<std::bad_alloc, std::bad_optional_access, std::bad_variant_access, std::bad_cast,
                 std::logic_error, std::invalid_argument, std::domain_error, std::length_error,
                 std::out_of_range, std::runtime_error, std::range_error, std::overflow_error,
                 std::underflow_error, error, invalid_input, not_found, store_unreachable,
                 task_failed, task_canceled, shard_lost, access_denied>();
  return *all;
}

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

void describe(const std::exception& thrown, saved_exception& saved) {
  saved.message = thrown.what();
  if (const auto* passed = dynamic_cast<const remote_error*>(&thrown)) {
    saved.type = passed->type();
    saved.host = passed->host();
    saved.task = passed->task();
  }
  for (const auto& entry : known()) {
    likeness one{name_of(*entry.type), {}};
    if (value_writer out(one.fields); entry.save(thrown, out))
      saved.likenesses.insert(saved.likenesses.begin(), std::move(one));
  }
  std::stable_partition(saved.likenesses.begin(), saved.likenesses.end(),
                        [&](const likeness& one) { return one.type == saved.type; });
}

}  // namespace

remote_error::~remote_error() = default;

bool detail::register_exception(const exception_entry& entry) {
  known().push_back(entry);
  return true;
}

function::caught_exception function::save_current_exception(const std::string& host,
                                                            const std::string& task) {
  saved_exception saved{name_of(*abi::__cxa_current_exception_type()), "", host, task, {}};
  try {
    throw;
  } catch (const std::exception& thrown) {
    describe(thrown, saved);
  } catch (const std::string& text) {
    saved.message = text;
  } catch (const char* text) {
    saved.message = text;
  } catch (...) {
    saved.message = "it is no std::exception, so it has no message";
  }
  saved.message.resize(std::min(saved.message.size(), longest_message));
  return {formats::printable("threw " + saved.type + ": " + saved.message, 1000), to_bytes(saved)};
}

void function::raise_saved(std::string_view cell) {
  const auto saved = from_bytes<saved_exception>(cell);
  const detail::error_origin from{saved.type, saved.message, saved.host, saved.task};
  detail::value_document fields;
  for (const auto& one : saved.likenesses) {
    for (const auto& entry : known()) {
      if (name_of(*entry.type) == one.type) entry.raise(fields.parse(one.fields), from);
    }
  }
  throw detail::arrived<std::runtime_error>(std::runtime_error(saved.message), from);
}

}  // namespace faust
