#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/formats/text.hpp"
#include "hostfiles/description.hpp"

// The values that all formats share. Refusals name the key, and leave the place to the caller.
namespace faust::hostfiles {

using formats::plain_key;
using formats::refuse_unknown;

/// Throws unless it is UTF-8 that XML can hold.
void check_text(std::string_view value);
/// Throws at a no-break space, which comes with pasted text and looks like a blank.
void check_blanks(std::string_view line);

/// A host before it has inherited.
struct host_draft {
  host settings;
  std::string like;
};

void set(host_draft& whom, const std::string& key, std::string_view value);
void set(directory& whom, const std::string& key, std::string_view value);
void set(queue& whom, const std::string& key, std::string_view value);
void set(link& whom, const std::string& key, std::string_view value);

const std::vector<std::string_view>& measures_of(const directory&);
const std::vector<std::string_view>& measures_of(const queue&);

}  // namespace faust::hostfiles
