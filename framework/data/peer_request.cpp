#include "framework/data/peer_request.hpp"

#include <faust/error.hpp>

#include "advert/bytes.hpp"
#include "framework/formats/units.hpp"

namespace faust::data {

peer_request peer_request::parse(std::string_view message) {
  const auto parts = store::unpack(message);
  if (parts.size() != 4) throw error("that is no request for a file");
  const auto first = formats::parse_integer(parts[2], 0, INT64_MAX);
  return {{parts[0], parts[1]}, first, formats::parse_integer(parts[3], 0, INT64_MAX - first)};
}

std::string peer_request::text() const {
  return store::pack({file.digest, file.path, std::to_string(start), std::to_string(size)});
}

}  // namespace faust::data
