#pragma once

#include <faust/tuple_space.hpp>
#include <set>

#include "framework/modules/layout.hpp"
#include "framework/tuple/hosted.hpp"

namespace faust::detail {

/// What a process's handles to one space share. Any thread may use it.
class space {
 public:
  using time_point = store::clock::time_point;

  space(std::shared_ptr<store::client> store, store::space_id id)
      : store_(std::move(store)), id_(id) {}
  space(const space&) = delete;
  space& operator=(const space&) = delete;
  ~space();

  // opening.cpp
  /// If there is none of that name, it is made as `wanted` says.
  static tuple_space open(store::space_record wanted);
  /// It is not looked up until it is used.
  static tuple_space handle_to(store::space_id id, bool ties = false);
  /// Throws invalid_input for a handle to nothing.
  static space& of(const tuple_space& handle);
  static bool is_tied(const tuple_space& handle) { return handle.is_tied_; }
  /// Throws not_found.
  const store::space_record& record();
  void dispose();

  [[nodiscard]] store::space_id id() const { return id_; }
  [[nodiscard]] store::client& store() const { return *store_; }

  // space.cpp
  /// Returns the places of those that found no room.
  std::vector<std::size_t> put(std::vector<store::item> items, time_point deadline);
  bool fetch(store::tuple_request wanted, bool ties, time_point deadline,
             const tuple_acceptor& accept);
  store::tuple_reply swap(const std::string& key, std::vector<store::item> values);
  std::vector<key_summary> keys(const std::string& prefix);
  /// The tuples and the waiters of a hosted one. Nothing if a shard does not answer.
  std::optional<std::pair<std::int64_t, std::int64_t>> census();
  std::string constant(const std::string& key);

 private:
  struct caller {
    std::int64_t id = store::random_token();
    std::int64_t number = 0;
    bool is_spent = false;  // it may still be in a line
    tuples::routes routes;
    std::set<int> large_receipts;  // by their shards
  };
  struct haul {
    std::vector<store::item> items;
    std::vector<int> shards;  // that they came from
  };
  class borrowed;
  class search;

  void know(store::space_record found);
  [[noreturn]] void refuse_as_gone() const;
  void expect_tuples() const;
  void guard(std::string_view key, bool is_prefix, bool writes) const;
  [[nodiscard]] int shard_of(std::string_view key) const;
  std::int64_t tie();
  std::vector<store::tuple_reply> ask(caller& own, std::vector<tuples::shard_request>& requests,
                                      bool tries_once = false);
  store::tuple_reply ask(caller& own, int shard, store::tuple_request request);
  void leave(caller& own, const std::set<int>& shards);

  // search.cpp
  static std::chrono::milliseconds patience_until(time_point deadline, bool is_first);
  /// None if the time is up.
  haul find(caller& own, store::tuple_request wanted, time_point deadline);

  std::shared_ptr<store::client> store_;
  store::space_id id_;
  std::mutex mutex_;
  std::atomic<bool> is_known_ = false;
  std::atomic<bool> is_disposed_ = false;
  store::space_record record_;
  std::optional<tuples::directory> shards_;
  std::optional<modules::module> rights_;  // if this process is one of the modules that it couples
  std::vector<std::unique_ptr<caller>> idle_;
  std::optional<std::pair<store::attempt_key, std::int64_t>> tie_;
  std::string constant_;
  std::atomic<unsigned> turn_ = static_cast<unsigned>(store::random_token() >> 8U);
};

}  // namespace faust::detail

namespace faust::tuples {

/// These two throw invalid_input.
void check_space_name(const std::string& name);
void check_size(const std::string& key, const std::string& value);
store::space_record record_for(const std::string& name, const hosting& how);
/// Throws invalid_input unless it is hosted so.
void expect_alike(const store::space_record& found, const store::space_record& wanted);
std::string kind_of(const store::space_record& space);

// this_module.cpp
std::string simulation_space_name(std::string_view job);
/// If this process is a module, and that is its simulation's space.
std::optional<modules::module> rights_in(const std::string& space_name);

}  // namespace faust::tuples
