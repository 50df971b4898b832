#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hostfiles/description.hpp"

// Readers throw invalid_input, with the file, the line and a spelling hint.
namespace faust::hostfiles {

/// XML, the original .faust format, or a list of user@host lines; told by content.
host_file read_host_file(const std::string& path);
/// `name` is for messages, and relative paths start from its folder.
host_file parse_host_file(std::string text, const std::string& name);

/// From `[user@]host[:port]` or a URL. The host is named after the machine.
host host_at(std::string_view word);
std::string to_url(const address& where);
/// Throws unless the name will do for a host.
void check_host_name(std::string_view name);

/// As if a file in the current folder gave the host this attribute.
void set_attribute(host& whom, std::string_view key, std::string_view value);

/// Gives `whom` what it leaves unset from the model, but never a name or a url.
void fill_in(host& whom, const host& model);
/// The same from a ready-made description, such as "gpu-box".
void inherit(host& whom, const std::string& ready_made);
/// The user's own and the built-in ones, sorted.
std::vector<std::string> ready_made_names();
/// The file as it is written, with its comments.
std::string ready_made_text(const std::string& name);

/// What parse_host_file() reads back as the same hosts and links.
std::string to_xml(const host_file& content);

}  // namespace faust::hostfiles
