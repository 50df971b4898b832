#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/deploying.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/deploy/bundle/bundle.hpp"
#include "framework/deploy/gate_link.hpp"
#include "framework/deploy/side_by_side.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::cli {
namespace {

deploy::gate_message ask_gate(const hostfiles::host& host, const deploy::gate_message& request,
                              const invocation& line) {
  return deploy::visit_gate({store::location::from_environment(), host, deploy::own_access()},
                            wishes_in(line))
      ->ask(request);
}

std::vector<std::string> lines_in(const std::string& text) {
  const auto lines = formats::split(text, '\n');
  return text.empty() ? std::vector<std::string>()
                      : std::vector<std::string>(lines.begin(), lines.end());
}

struct verdict {
  std::vector<std::string> problems;
  std::vector<std::string> notes;
};

verdict check_host(const hostfiles::host& host, const invocation& line) {
  if (!host.url)
    return {{}, {"it has no url, so it cannot be deployed, and was not compared with a machine"}};
  if (line.has("--offline")) return {};
  try {
    const auto found = ask_gate(host, {"check", deploy::xml_of(host)}, line);
    return {lines_in(found.at(0)), lines_in(found.at(1))};
  } catch (const std::exception& problem) {
    return {{problem.what()}, {}};
  }
}

exit_code check(const invocation& line) {
  if (line.operands.empty()) throw invalid_input("say which host file to check");
  const auto file = read_hosts_in(line.operands, false);
  std::vector<verdict> verdicts(file.hosts.size());
  deploy::side_by_side(verdicts.size(),
                       [&](std::size_t n) { verdicts[n] = check_host(file.hosts[n], line); });

  auto code = exit_code::success;
  json all = json::array();
  for (std::size_t n = 0; n < verdicts.size(); ++n) {
    const auto& host = file.hosts[n];
    const auto& [problems, notes] = verdicts[n];
    if (!problems.empty()) code = exit_code::unsuccessful;
    all.push_back({{"name", host.name},
                   {"place", file.places.at(host.name)},
                   {"ok", problems.empty()},
                   {"problems", problems},
                   {"notes", notes}});
    if (line.has("--json")) continue;
    const auto say = [&](const std::string& text) {
      print_line(fmt::format("{}: {}: {}", file.places.at(host.name), host.name,
                             formats::printable(text)));
    };
    for (const auto& problem : problems) say(problem);
    for (const auto& note : notes) say("note: " + note);
    if (problems.empty()) say("ok");
  }
  if (line.has("--json")) print_json(all);
  return code;
}

exit_code probe(const invocation& line) {
  if (line.operands.empty()) throw invalid_input("say which host: user@host, a URL, or localhost");
  const auto output = line.value("--output");
  if (output && std::filesystem::exists(*output) && std::ranges::count(line.operands, *output) == 0)
    throw invalid_input(formats::printable(*output) + " exists; remove it, or choose another name");
  auto file = read_hosts_in(line.operands, false);
  std::vector<std::string> problems(file.hosts.size());
  deploy::side_by_side(file.hosts.size(), [&](std::size_t n) {
    auto& host = file.hosts[n];
    try {
      if (host.url)
        hostfiles::fill_in(host, deploy::host_in(ask_gate(host, {"probe"}, line).at(0)));
    } catch (const std::exception& problem) {
      problems[n] = host.name + ": " + problem.what();
    }
  });
  std::erase(problems, "");
  for (const auto& problem : problems) tell(problem);
  if (problems.size() < file.hosts.size()) {
    const auto xml = hostfiles::to_xml(file);
    output ? store::write_file(std::filesystem::absolute(*output), xml) : print(xml);
  }
  return problems.empty() ? exit_code::success : exit_code::unsuccessful;
}

exit_code bundle(const invocation& line) {
  utsname machine{};
  ::uname(&machine);
  const auto kind = line.has("--store") ? deploy::bundle::kind::store : deploy::bundle::kind::agent;
  print_line(deploy::find_bundle(kind, machine.machine, store::location::from_environment().home)
                 .file.native());
  return exit_code::success;
}

}  // namespace

command host_check_command() {
  return {"host check",
          "Say what is wrong with a host file, comparing it with its machines",
          "[OPTIONS] FILE|HOST...",
          command::operand_kind::words,
          {{"--offline", "", "Only read the file"}, accept_key_option, json_option},
          "  faust host check hosts.xml",
          check};
}

command host_probe_command() {
  return {"host probe",
          "Write a host file from what machines turn out to have",
          "[OPTIONS] HOST|FILE...",
          command::operand_kind::words,
          {{"-o,--output", "FILE", "Write it there, rather than to standard output"},
           accept_key_option},
          "  faust host probe me@node1 me@node2 > hosts.xml\n  faust host probe localhost",
          probe};
}

command host_bundle_command() {
  return {"host bundle",
          "Pack the agent for hosts of this architecture, and print the file's path",
          "[OPTIONS]",
          command::operand_kind::none,
          {{"--store", "", "PostgreSQL instead, for `faust up --on`"}},
          "  scp \"$(faust host bundle)\" laptop:.local/share/faust/agents/",
          bundle};
}

}  // namespace faust::cli
