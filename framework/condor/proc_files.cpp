#include <algorithm>

#include "framework/condor/proc.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using formats::lower_case;
using words = std::vector<std::string>;

std::string local_path(std::string_view path) {
  constexpr std::string_view own_scheme = "file://";
  if (path.starts_with(own_scheme)) return std::string(path.substr(own_scheme.size()));
  const auto scheme = path.find("://");
  if (scheme != std::string_view::npos && path.find('/') > scheme) {
    throw unsupported(in_quotes(path) +
                      " is a URL, which is not supported; fetch it in the job or a PRE script");
  }
  return std::string(path);
}

words inputs_in(const std::string& text) {
  auto paths = pieces_of(unquoted(text), ",\n");
  std::ranges::transform(paths, paths.begin(), local_path);
  if (text.find("$$(") != std::string::npos)
    throw unsupported("$$() is not supported here; list the files for all kinds of host");
  return paths;
}

words outputs_in(const std::string& text) {
  const auto paths = pieces_of(unquoted(text), ",\n");
  for (const auto& path : paths) {
    if (!data::name_below("/sandbox", path) || path.starts_with('/'))
      throw invalid_input(in_quotes(path) + " is outside the sandbox; name a path below it");
  }
  return paths.empty() ? words{""} : paths;
}

words remaps_in(const std::string& text) {
  const auto inside = std::string(unquoted(text)) + ";";
  words all;
  words pair{""};
  for (std::size_t n = 0; n < inside.size(); ++n) {
    if (inside[n] == '\\' && n + 2 < inside.size()) {
      pair.back() += inside[++n];
    } else if (inside[n] == '=' && pair.size() == 1) {
      pair.emplace_back();
    } else if (inside[n] != ';') {
      pair.back() += inside[n];
    } else {
      for (auto& name : pair) name = formats::trimmed(name);
      if (pair.size() == 2 && !pair[0].empty() && !pair[1].empty()) {
        all.insert(all.end(), {data::name_in_sandbox("/sandbox", pair[0]), local_path(pair[1])});
      } else if (pair != words{""}) {
        throw invalid_input(in_quotes(formats::joined(pair, "=")) + " is not NAME = NEW_NAME");
      }
      pair = {""};
    }
  }
  return all;
}

auto one_of(std::vector<std::string_view> known) {
  return [known = std::move(known)](const std::string& text) {
    auto word = lower_case(text);
    word = word == "true" ? "yes" : word == "false" ? "no" : word;
    if (std::ranges::count(known, word) == 0) formats::refuse_unknown("value", text, known);
    return word;
  };
}

void describe_transfer(const command_reader& commands, proc& task) {
  auto& own = task.own;
  const auto when = commands.get({"when_to_transfer_output", "WhenToTransferOutput"},
                                 one_of({"on_exit", "on_exit_or_evict", "on_success", "never"}));
  auto mode =
      commands
          .get({"should_transfer_files", "ShouldTransferFiles"}, one_of({"yes", "no", "if_needed"}))
          .value_or(when == "on_exit_or_evict" ? "yes"
                    : when == "never"          ? "no"
                                               : "if_needed");
  const auto list = [&](command_reader::names spellings, words (*parse)(const std::string&)) {
    if (mode != "no") return commands.get(spellings, parse).value_or(words());
    commands.get(spellings, [](const std::string&) -> bool {
      throw invalid_input(
          "should_transfer_files is NO, so nothing is transferred; change one of them");
    });
    return words();
  };
  const auto inputs = list({"transfer_input_files", "TransferInputFiles"}, inputs_in);
  const auto outputs = list({"transfer_output_files", "TransferOutputFiles"}, outputs_in);
  const auto remaps = commands.get({"transfer_output_remaps", "TransferOutputRemaps"}, remaps_in);
  const auto checkpoints = commands.get({"transfer_checkpoint_files"}, outputs_in);
  const bool keeps_paths = commands.flag({"preserve_relative_paths"}).value_or(false);
  if (mode == "no" || task.common.kind == universe::local) return;

  task.common.transfer = mode;
  for (const auto& [command, stream] :
       {std::pair{"transfer_output", key::output}, {"transfer_error", key::error}}) {
    if (commands.flag({command}) == false && mode == "yes") own.set(stream, "");
  }
  commands.get({"transfer_input"}, [&](const std::string& text) {
    if (truth_in(text) || !own.has(key::input)) return true;
    throw unsupported("false is not supported; have the job open the host's file itself");
  });
  own.set_list(key::inputs, inputs);
  own.set_list(key::outputs, outputs);
  own.set_list(key::remaps, remaps.value_or(words()));
  own.set_flag(key::keeps_paths, keeps_paths);
  if (when != "on_exit") own.set(key::when, when.value_or(""));
  if (own.has(key::checkpoint_exit) || when == "on_exit_or_evict")
    own.set_list(key::checkpoints, checkpoints.value_or(outputs.empty() ? words{"."} : outputs));
}

}  // namespace

void describe_files(const command_reader& commands, proc& task) {
  auto& own = task.own;
  const auto& submit_folder = commands.known().folder();
  const auto path = [&](command_reader::names spellings) {
    const auto given = commands.get(spellings, local_path).value_or("");
    return given == "/dev/null" ? "" : given;
  };
  const auto folder = path_in(submit_folder, path({"initialdir", "initial_dir", "iwd"}));
  own.set(key::folder, folder);
  own.set(key::input, path({"input", "stdin"}));
  own.set(key::output, path({"output", "stdout"}));
  own.set(key::error, path({"error", "stderr"}));
  if (const auto log = path({"log", "UserLog"}); !log.empty())
    own.set(key::log, path_in(folder, log));
  own.set_flag(key::appends, !commands.flag({"erase_output_and_error_on_restart"})
                                  .value_or(!own.has(key::checkpoint_exit)));
  task.checks_files = !commands.flag({"skip_filechecks"}).value_or(false);
  describe_transfer(commands, task);

  // One that is not sent is the host's own, or among the inputs.
  const bool is_sent =
      commands.flag({"transfer_executable"}).value_or(true) && commands.text({"shell"}).empty();
  const auto program = local_path(own[key::executable]);
  own.set(key::executable,
          is_sent || task.common.transfer.empty() ? path_in(submit_folder, program) : program);
  own.set_flag(key::sends_executable, is_sent);
}

}  // namespace faust::condor
