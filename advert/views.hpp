#pragma once

#include "advert/client.hpp"

namespace faust::store {

/// The address of the caller's own reader, which is made on first use.
std::string read_only_uri(client& store);

/// In seconds; 0 is for ever.
struct retention {
  double jobs = 0;
  double events = 0;
};

/// Changes the terms that are given, and returns both.
retention set_retention(client& store, std::optional<double> jobs, std::optional<double> events);

/// Asks the public views, for one thread at a time. It logs in as a reader where the server lets
/// it.
class view_reader {
 public:
  explicit view_reader(location where);

  /// The one value that a query returns. Its only parameter is a JSON object.
  std::string ask(std::string_view query, const std::string& arguments);

 private:
  location where_;
  std::mutex mutex_;
  std::optional<connection> link_;
};

}  // namespace faust::store
