#pragma once

#include <functional>
#include <list>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "framework/tuple/wire.hpp"

namespace faust::tuples {

/// What every copy of a shard has. The same requests in the same order leave them alike.
class shard {
 public:
  /// The reply lasts until the next call.
  const tuple_reply& apply(tuple_request request);
  /// Requests that make an empty shard like this one.
  void describe(const std::function<void(const tuple_request&)>& visit) const;

  /// A request that makes this the reply to any repeat.
  static tuple_request receipt_for(std::int64_t caller, std::int64_t number,
                                   const tuple_reply& reply);
  /// The reply that it has had, or had before a later request.
  [[nodiscard]] const tuple_reply* earlier_reply(const tuple_request& request) const;
  [[nodiscard]] bool has_tuples(const std::string& key, bool is_prefix) const;
  [[nodiscard]] bool has_offer(std::int64_t caller) const { return offers_.contains(caller); }
  [[nodiscard]] std::vector<std::int64_t> callers_with_offers() const;
  [[nodiscard]] std::vector<std::int64_t> ties() const;
  /// Those that have asked nothing since the call before.
  std::vector<std::int64_t> idle_callers();

  /// Of the tuples in it, also those that are kept for waiters or tied to attempts.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t tuples() const { return tuples_; }
  static std::int64_t bytes_of(const std::vector<item>& items);

  /// While it is set, gets the key of each tuple that comes or returns.
  std::vector<std::string>* arrivals = nullptr;

 private:
  struct bin {
    key_kind holds = key_kind::queue;
    std::list<std::string> values;
    std::unique_ptr<std::unordered_multiset<std::string_view>> members;  // of a set
  };
  struct receipt {
    std::int64_t number = 0;
    tuple_reply reply;
    bool is_idle = false;
  };
  struct hold {
    std::int64_t caller = 0;
    std::vector<item> items;
  };
  using bin_place = std::map<std::string, bin, std::less<>>::iterator;

  tuple_reply answer(tuple_request& request, tuple_reply& last);
  void follow(tuple_request& request);
  tuple_reply put(std::vector<item>& items);
  tuple_reply take(const tuple_request& request);
  tuple_reply swap(tuple_request& request);
  void undo(const tuple_request& request, std::vector<item>& taken);
  void withdraw(std::int64_t caller);
  void restore(tuple_request& request);
  [[nodiscard]] tuple_reply list(const tuple_request& request) const;

  void add(item& one, bool is_returning, bin_place& hint);
  void give_back(std::vector<item>& items);
  std::vector<item> find(const tuple_request& request, bool takes);

  std::map<std::string, bin, std::less<>> bins_;
  std::unordered_map<std::int64_t, receipt> receipts_;
  std::map<std::int64_t, std::vector<item>> offers_;  // by caller
  std::map<std::int64_t, std::vector<hold>> holds_;   // by tie
  std::unordered_set<std::int64_t> failed_ties_;
  std::int64_t bytes_ = 0;
  std::int64_t tuples_ = 0;
  tuple_reply passing_;
};

}  // namespace faust::tuples
