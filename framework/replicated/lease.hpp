#pragma once

#include <memory>

#include "advert/client.hpp"

namespace faust::replicated {

/// Keeps a lease in the store for as long as it lives, and then ends it.
class lease {
 public:
  lease(std::shared_ptr<store::client> store, std::int64_t token);
  lease(const lease&) = delete;
  lease& operator=(const lease&) = delete;
  ~lease();

  /// The store has ended it, or is to.
  void let_be() { ends_it_ = false; }

 private:
  std::shared_ptr<store::client> store_;
  std::int64_t token_;
  bool ends_it_ = true;
};

}  // namespace faust::replicated
