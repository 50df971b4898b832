#include "fuzz/targets.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "framework/classad/classad.hpp"
#include "framework/condor/dag.hpp"
#include "framework/condor/queue.hpp"
#include "framework/data/peer_request.hpp"
#include "framework/deploy/tunnel/frame.hpp"
#include "framework/formats/csv_reader.hpp"
#include "framework/formats/indices.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/formats/units.hpp"
#include "framework/modules/reader.hpp"
#include "framework/tuple/wire.hpp"
#include "framework/workflow/workflow.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::fuzz {
namespace {

void expect(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

// A refusal of what `parse` has accepted, by `check`, is a finding.
template <class Refusal = invalid_input>
void if_accepted(auto parse, auto check) {
  std::optional<decltype(parse())> parsed;
  try {
    parsed.emplace(parse());
  } catch (const Refusal&) {
    return;
  }
  check(*parsed);
}

template <class Refusal = invalid_input>
void attempt(auto parse) {
  if_accepted<Refusal>(parse, [](const auto&) {});
}

void classads(std::string_view input) {
  using classad::ad;
  using classad::expression;
  static const auto machine = ad::parse(R"([Cpus = 4; Name = "n1"; L = {1, 2.5}; Loop = Loop])");
  if_accepted([&] { return expression::parse(input); },
              [](const expression& parsed) {
                expect(expression::parse(parsed.text()).text() == parsed.text(), "it changed");
                expect(!classad::evaluate(parsed, machine, machine).text().empty(), "no value");
                expect(!parsed.clauses().empty(), "no clause");
              });
  if_accepted([&] { return ad::parse(input); },
              [](const ad& parsed) {
                expect(ad::parse(parsed.text()).text() == parsed.text(), "the ad changed");
                if (!parsed.attributes().empty())
                  classad::evaluate(parsed.attributes()[0].definition, parsed, machine);
              });
}

void submit_files(std::string_view input) {
  // An early reading runs no command, and opens no other file.
  condor::submit_context context{"/nowhere"};
  context.is_early = true;
  condor::notes noted;
  attempt([&] {
    return condor::submit_file(input, {std::make_shared<const std::string>("a.sub"), 1}, false)
        .run(context, noted, [](const condor::proc&) {});
  });
  attempt([&] {
    const condor::queue_statement queue(input, "a b\nc, d\n");
    if (queue.looks_at_files()) return false;
    for (const auto& item : queue.items(context.folder))
      expect(queue.values_in(item.text).size() == queue.variables.size(), "a value is missing");
    return true;
  });
}

void dags(std::string_view input) {
  static const struct scratch {
    std::string path = std::filesystem::temp_directory_path() / "faust-fuzz-XXXXXX";
    scratch() { expect(::mkdtemp(path.data()) != nullptr, "no scratch folder"); }
    ~scratch() { std::filesystem::remove_all(path); }
  } folder;
  // So that it can include only itself and the one file beside it.
  std::string text(input);
  std::ranges::replace(text, '/', '_');
  for (auto at = text.find(".."); at != std::string::npos; at = text.find("..")) text[at] = '_';
  std::ofstream(folder.path + "/a.dag") << text;
  std::ofstream(folder.path + "/b.dag") << "JOB X x.sub\nJOB Y y.sub\nPARENT X CHILD Y\n";
  condor::notes noted;
  if_accepted([&] { return condor::read_dag(folder.path, "a.dag", "", noted); },
              [](const condor::dag& graph) {
                for (const auto& [parent, child] : graph.edges)
                  expect(parent < child && child < graph.nodes.size(), "a child comes first");
                expect(!condor::dot_of(graph).empty(), "no drawing");
              });
}

void host_files(std::string_view input) {
  if_accepted([&] { return hostfiles::parse_host_file(std::string(input), "/nowhere/hosts"); },
              [](const hostfiles::host_file& parsed) {
                const auto xml = hostfiles::to_xml(parsed);
                expect(hostfiles::to_xml(hostfiles::parse_host_file(xml, "again")) == xml,
                       "the hosts changed");
              });
}

void tables(std::string_view input) {
  const auto is_rectangular = [](const formats::table& parsed) {
    const auto cells = static_cast<std::size_t>(std::ranges::count(parsed.cells, '\0'));
    expect(cells == parsed.rows * parsed.columns.size(), "a row has too few or too many cells");
  };
  const auto text = [&] { return formats::normalised_text(std::string(input), "a.csv"); };
  if_accepted([&] { return formats::table_of_csv(text(), "a.csv", {}); }, is_rectangular);
  if_accepted([&] { return formats::table_of_csv(text(), "a.csv", {"rate"}); }, is_rectangular);
  if_accepted([&] { return formats::table_of_lines(text(), "a.txt"); }, is_rectangular);
}

void units(std::string_view input) {
  using namespace formats;
  const auto is_an_amount = [](auto format) {
    return [format](auto amount) {
      expect(std::isfinite(static_cast<double>(amount)) && amount >= 0, "it is no amount");
      expect(!format(amount).empty(), "it cannot be shown");
    };
  };
  if_accepted([&] { return parse_size(input, bare_number::accepted); }, is_an_amount(format_size));
  if_accepted([&] { return parse_duration(input, bare_number::accepted); },
              is_an_amount(format_duration));
  if_accepted([&] { return parse_rate(input); }, is_an_amount(format_rate));
  if_accepted(
      [&] { return parse_signal(input); },
      [](int number) { expect(parse_signal(signal_name(number)) == number, "it changed"); });
  if_accepted([&] { return parse_indices(input); },
              [](const index_set& parsed) {
                expect(parse_indices(format_indices(parsed)).runs == parsed.runs, "they changed");
              });
  attempt([&] { return parse_node_hours(input); });
  attempt([&] { return parse_resource(input); });
  expect(is_utf8(printable(input)), "a terminal would get bytes that are no text");
}

void placeholders(std::string_view input) {
  const std::vector<std::string> columns{"rate", "file name"};
  const formats::bindings values{7, columns, {"$(payload)", "'\"`payload`"}};
  if_accepted([&] { return formats::expand_command({std::string(input)}, true, &values); },
              [&](const formats::expanded_command& command) {
                expect(input.find("payload") != std::string::npos ||
                           command.arguments.at(0).find("payload") == std::string::npos,
                       "a value was pasted into code");
              });
  attempt([&] { return formats::expand(input, values); });
}

// All that one host sends to another: requests for files, about tuples, and a tunnel's frames.
void peers(std::string_view input) {
  if_accepted<error>([&] { return data::peer_request::parse(input); },
                     [](const data::peer_request& parsed) {
                       expect(parsed.start >= 0 && parsed.start + parsed.size >= parsed.start,
                              "it is no range");
                       expect(data::peer_request::parse(parsed.text()).text() == parsed.text(),
                              "the request for a file changed");
                     });
  const auto survives = [&](auto take, auto write) {
    if_accepted<error>([&, rest = input]() mutable { return take(rest); },
                       [&](const auto& parsed) {
                         const std::string written = write(parsed);
                         std::string_view rest = written;
                         expect(write(take(rest)) == written && rest.empty(), "a message changed");
                       });
  };
  survives(tuples::take_request, [](const tuples::shard_request& one) {
    std::string bytes;
    tuples::write(bytes, one.shard, one.request);
    return bytes;
  });
  survives(tuples::take_reply, [](const tuples::tuple_reply& one) {
    std::string bytes;
    tuples::write(bytes, one);
    return bytes;
  });
  survives(deploy::take_frame, [](const std::optional<deploy::frame>& one) {
    std::string bytes;
    if (one) deploy::append_frame(bytes, *one);
    return bytes;
  });
}

void workflows(std::string_view input) {
  if_accepted([&] { return workflow::parse_workflow(std::string(input), "a.json"); },
              [](const workflow::workflow& parsed) {
                expect(parsed.order.size() == parsed.tasks.size(), "a task has no place");
              });
}

void simulations(std::string_view input) {
  if_accepted(
      [&] {
        return modules::parse_simulation(formats::normalised_text(std::string(input), "a.xml"),
                                         "/nowhere/a.xml", [](const auto&, const auto&) {});
      },
      [](const modules::simulation& parsed) { expect(!parsed.jobs.empty(), "no module"); });
}

}  // namespace

const std::map<std::string, target>& targets() {
  static const std::map<std::string, target> all{
      {"classad", classads},   {"submit", submit_files},
      {"dag", dags},           {"hosts", host_files},
      {"csv", tables},         {"units", units},
      {"peer", peers},         {"placeholders", placeholders},
      {"workflow", workflows}, {"modules", simulations}};
  return all;
}

}  // namespace faust::fuzz
