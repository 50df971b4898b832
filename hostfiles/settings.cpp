#include "hostfiles/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <set>

#include "framework/classad/classad.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/address.hpp"
#include "hostfiles/sharing.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;
using text = std::string_view;
constexpr auto with_unit = formats::bare_number::refused;
constexpr std::size_t longest_value = 65536;

int whole(text value, int least, int most) {
  return static_cast<int>(formats::parse_integer(value, least, most));
}

double duration(text value, double least) {
  const double seconds = formats::parse_duration(value, with_unit);
  if (seconds < least) {
    throw invalid_input(fmt::format("{} is too short; write at least {}", in_quotes(value),
                                    formats::format_duration(least)));
  }
  return seconds;
}

double interval(text value) { return duration(value, 0.1); }

double speed(text value) {
  if (const auto factor = formats::real_within(value, 1e-6, 1e6)) return *factor;
  throw invalid_input(in_quotes(value) + " is not a speed; write a factor above 0, like 1.5");
}

double bandwidth(text value) {
  const double rate = formats::parse_rate(value);
  if (rate <= 0) throw invalid_input("nothing could cross this link; write a rate like 5MB/s");
  return rate;
}

std::string line_of_text(text value) {
  if (formats::printable(value) != value)
    throw invalid_input(in_quotes(value) + " has a control character; take it out");
  return std::string(value);
}

std::string name(text value, text of_what) {
  check_name(value, of_what);
  return std::string(value);
}

std::string words(text value) {
  formats::split_words(value);
  return line_of_text(value);
}

std::string remote_path(text value) {
  if (value.starts_with('/') || value.starts_with("~/") || value == "~") return line_of_text(value);
  throw invalid_input(in_quotes(value) + " is not a whole path; start it with / or ~/");
}

std::string local_path(text value) {
  if (value.starts_with('~') && !value.starts_with("~/"))
    throw invalid_input(in_quotes(value) + " cannot be expanded; write ~/ or the whole path");
  return line_of_text(value);
}

std::string gpus(text value) {
  if (formats::is_digits(value)) return std::to_string(whole(value, 0, 1024));
  std::set<text> devices;
  for (const auto piece : formats::split(value.substr(0, value.find_last_not_of(',') + 1), ',')) {
    const auto device = formats::trimmed(piece);
    if (!(formats::is_digits(device) || device.starts_with("GPU-") || device.starts_with("MIG-")) ||
        !devices.insert(device).second) {
      throw invalid_input(in_quotes(value) +
                          " is neither a count nor a list of distinct devices; write it like 4 "
                          "or 2,5");
    }
  }
  return line_of_text(value);
}

std::string ssh_client(text value) {
  auto word = formats::lower_case(value);
  if (word.empty() || word == "system" || word == "libssh") return word;
  refuse_unknown("client", value, {"system", "libssh"});
}

std::string expression(text value) {
  if (!value.empty()) classad::expression::parse(value);
  return std::string(value);
}

void share(host_draft& whom, const char* key, text value) {
  if (!value.empty()) whom.settings.sharing[key] = checked_sharing(key, value);
}

// A host's description is kept in the store.
text without_password(text uris) {
  for (const auto uri : formats::split(uris, ' ')) {
    const auto rest = uri.substr(std::min(uri.find("//"), uri.size()));
    const auto at = rest.find('@');
    if ((at != text::npos && rest.find(':') < at) || rest.find("password=") != text::npos)
      throw invalid_input("a host file holds no password; put it in ~/.pgpass on that host");
  }
  return uris;
}

template <class Subject>
struct setting {
  text key;
  void (*apply)(Subject&, text);
};

template <class Subject>
void apply(const std::vector<setting<Subject>>& table, Subject& whom, const std::string& key,
           text value) {
  const auto found = std::ranges::find(table, key, &setting<Subject>::key);
  if (found == table.end()) {
    std::vector<text> known;
    known.reserve(table.size());
    for (const auto& row : table) known.push_back(row.key);
    refuse_unknown("attribute", key, known);
  }
  try {
    check_text(value);
    found->apply(whom, formats::trimmed(value));
  } catch (const invalid_input& problem) {
    throw invalid_input(key + ": " + problem.what());
  }
}

}  // namespace

void check_text(text value) {
  if (value.size() > longest_value)
    throw invalid_input("the value is longer than the limit of 64 KiB; shorten it");
  if (!formats::is_utf8(value))
    throw invalid_input("the value is not UTF-8; save the file again as UTF-8");
  if (std::ranges::any_of(
          value, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; }))
    throw invalid_input("the value has a control character; take it out");
}

void check_blanks(text line) {
  if (line.find("\u00A0") != text::npos)
    throw invalid_input("there is a no-break space on this line; type a plain blank in its place");
}

void set(host_draft& whom, const std::string& key, text value) {
  using draft = host_draft;
  static const std::vector<setting<draft>> table{
      {"name", [](draft& h, text v) { h.settings.name = name(v, "host"); }},
      {"url", [](draft& h, text v) { h.settings.url = parse_address(v); }},
      {"like", [](draft& h, text v) { h.like = name(v, "description"); }},
      {"site", [](draft& h, text v) { h.settings.site = line_of_text(v); }},
      {"cores", [](draft& h, text v) { h.settings.cores = whole(v, 0, 10'000); }},
      {"memory", [](draft& h, text v) { h.settings.memory = formats::parse_size(v, with_unit); }},
      {"gpus", [](draft& h, text v) { h.settings.gpus = gpus(v); }},
      {"speed", [](draft& h, text v) { h.settings.speed = speed(v); }},
      {"requirements", [](draft& h, text v) { h.settings.requirements = expression(v); }},
      {"rank", [](draft& h, text v) { h.settings.rank = expression(v); }},
      {"start", [](draft& h, text v) { share(h, "start", v); }},
      {"suspend", [](draft& h, text v) { share(h, "suspend", v); }},
      {"continue", [](draft& h, text v) { share(h, "continue", v); }},
      {"vacate", [](draft& h, text v) { share(h, "vacate", v); }},
      {"idle_command", [](draft& h, text v) { share(h, "idle_command", v); }},
      {"share", [](draft& h, text v) { share(h, "share", v); }},
      {"flock", [](draft& h, text v) { share(h, "flock", without_password(v)); }},
      {"identity", [](draft& h, text v) { h.settings.identity = local_path(v); }},
      {"known_hosts", [](draft& h, text v) { h.settings.known_hosts = local_path(v); }},
      {"ssh", [](draft& h, text v) { h.settings.ssh = ssh_client(v); }},
      {"folder", [](draft& h, text v) { h.settings.folder = remote_path(v); }},
      {"cache", [](draft& h, text v) { h.settings.cache = formats::parse_size(v, with_unit); }},
      {"peer_port", [](draft& h, text v) { h.settings.peer_port = whole(v, 0, 65535); }},
      {"relay_port", [](draft& h, text v) { h.settings.relay_port = whole(v, 1, 65535); }},
      {"lease", [](draft& h, text v) { h.settings.lease = duration(v, 1); }},
      {"interval", [](draft& h, text v) { h.settings.interval = interval(v); }}};
  apply(table, whom, key, value);
}

void set(directory& whom, const std::string& key, text value) {
  static const std::vector<setting<directory>> table{
      {"name", [](directory& d, text v) { d.name = name(v, "directory"); }},
      {"path", [](directory& d, text v) { d.path = remote_path(v); }},
      {"shared", [](directory& d, text v) { d.shared = line_of_text(v); }},
      {"interval", [](directory& d, text v) { d.interval = interval(v); }}};
  apply(table, whom, key, value);
}

void set(queue& whom, const std::string& key, text value) {
  static const std::vector<setting<queue>> table{
      {"name", [](queue& q, text v) { q.name = name(v, "queue"); }},
      {"system", [](queue& q, text v) { q.system = formats::lower_case(line_of_text(v)); }},
      {"partition", [](queue& q, text v) { q.partition = line_of_text(v); }},
      {"nodes", [](queue& q, text v) { q.nodes = whole(v, 0, 1'000'000); }},
      {"walltime", [](queue& q, text v) { q.walltime = duration(v, 1); }},
      {"idle", [](queue& q, text v) { q.idle = duration(v, 0); }},
      {"budget", [](queue& q, text v) { q.budget = formats::parse_node_hours(v); }},
      {"cores", [](queue& q, text v) { q.cores = whole(v, 1, 10'000); }},
      {"memory", [](queue& q, text v) { q.memory = formats::parse_size(v, with_unit); }},
      {"gpus", [](queue& q, text v) { q.gpus = whole(v, 0, 1024); }},
      {"arguments", [](queue& q, text v) { q.arguments = words(v); }},
      {"interval", [](queue& q, text v) { q.interval = interval(v); }}};
  apply(table, whom, key, value);
}

void set(link& whom, const std::string& key, text value) {
  static const std::vector<setting<link>> table{
      {"from", [](link& l, text v) { l.from = line_of_text(v); }},
      {"to", [](link& l, text v) { l.to = line_of_text(v); }},
      {"bandwidth", [](link& l, text v) { l.bandwidth = bandwidth(v); }},
      {"latency", [](link& l, text v) { l.latency = duration(v, 0); }}};
  apply(table, whom, key, value);
}

const std::vector<text>& measures_of(const directory&) {
  static const std::vector<text> all{"space_total", "space_used", "quota_total", "quota_used"};
  return all;
}

const std::vector<text>& measures_of(const queue&) {
  static const std::vector<text> all{"nodes_total", "nodes_busy", "nodes_down", "nodes_queued"};
  return all;
}

}  // namespace faust::hostfiles
