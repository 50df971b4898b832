#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <faust/file_system.hpp>
#include <filesystem>
#include <set>

#include "advert/descriptor.hpp"
#include "cli/commands/commands.hpp"
#include "cli/replicated_files.hpp"
#include "cli/terminal.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/replicated/limits.hpp"
#include "framework/replicated/own_station.hpp"

// The commands that move the contents of replicated files.
namespace faust::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t step = std::int64_t{4} << 20U;

int replicas_in(const invocation& line) {
  return static_cast<int>(line.integer("--replicas", 1, replicated::most_replicas).value_or(0));
}

void read_input(const std::function<void(std::string_view)>& take) {
  std::string bytes(std::size_t{256} << 10U, '\0');
  for (ssize_t got = 0;
       (got = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, bytes.data(), bytes.size()))) != 0;) {
    if (got < 0) throw error("cannot read the standard input: " + store::system_message());
    take({bytes.data(), static_cast<std::size_t>(got)});
  }
}

std::string last_name_of(const std::string& path) {
  return (fs::absolute(path) / "").lexically_normal().parent_path().filename();
}

exit_code put(const invocation& line) {
  line.expect_operands(2, SIZE_MAX, "fs put words.txt /data/words.txt");
  const auto& target = line.operands.back();
  write_options options{replicas_in(line)};
  options.chunk_size = size_in(line, "--chunk-size").value_or(options.chunk_size);
  options.must_be_new = line.has("--new");
  const file_system files;
  const bool is_folder = files.exists(target) && files.info(target).is_folder;
  std::set<std::string> names;
  for (auto local = line.operands.begin(); local + 1 != line.operands.end(); ++local) {
    if (!names.insert(last_name_of(*local)).second)
      throw invalid_input("two files would both be " + formats::in_quotes(last_name_of(*local)) +
                          "; put the folders that they are in");
  }
  std::vector<file_info> made;
  for (auto local = line.operands.begin(); local + 1 != line.operands.end(); ++local) {
    if (*local == "-") {
      auto file = files.create(target, options);
      read_input([&](std::string_view bytes) { file.write(bytes); });
      made.push_back(file.close());
      continue;
    }
    std::error_code left_to_put;
    const bool goes_inside = target.ends_with('/') || line.operands.size() > 2 ||
                             (is_folder && !fs::is_directory(*local, left_to_put));
    std::ranges::move(
        files.put(*local, goes_inside ? target + "/" + last_name_of(*local) : target, options),
        std::back_inserter(made));
  }
  tell_of_missing_copies(made);
  return exit_code::success;
}

void write_range(file_reader source, const invocation& line,
                 const std::function<void(std::string_view)>& take) {
  auto at = std::min(size_in(line, "--offset").value_or(0), source.size());
  const auto end = at + std::min(size_in(line, "--length").value_or(INT64_MAX), source.size() - at);
  for (; at < end; at += step) take(source.read(at, std::min(step, end - at)));
}

exit_code get(const invocation& line) {
  line.expect_operands(2, 2, "fs get /data/words.txt words.txt");
  const auto path = data::replicated_path(line.operands[0]);
  auto local = line.operands[1];
  const file_system files;
  if (local == "-" || local == "/dev/stdout") {
    for (const auto& file : files_matching(path, true)) {
      if (!file.is_folder) write_range(files.open(file.path), line, print);
    }
    return exit_code::success;
  }
  std::error_code absent;
  const bool is_file = files.exists(path) && !files.info(path).is_folder;
  if (is_file && (local.ends_with('/') || fs::is_directory(local, absent)))
    local += "/" + fs::path(path).filename().native();
  if (!line.has("--offset") && !line.has("--length") && !fs::is_other(local, absent)) {
    files.get(path, local);
    return exit_code::success;
  }
  auto source = files.open(path);
  const auto target = store::descriptor::open(local, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  const auto expect = [&](bool is_well) {
    if (!is_well)
      throw error("cannot write " + formats::printable(local) + ": " + store::system_message());
  };
  expect(static_cast<bool>(target));
  write_range(std::move(source), line,
              [&](std::string_view bytes) { expect(target.write(bytes) == bytes.size()); });
  return exit_code::success;
}

exit_code append(const invocation& line) {
  auto words = line.operands;
  words.insert(words.end(), line.after_dashes.begin(), line.after_dashes.end());
  invocation{{}, words, {}}.expect_operands(1, 2, "fs append /logs/results 'run 7: 0.93'");
  std::string record = words.size() == 2 ? words[1] + "\n" : "";
  if (words.size() == 1)
    read_input([&](std::string_view bytes) {
      replicated::check_record_size(std::ssize(record.append(bytes)));
    });
  const auto start = file_system().append(words[0], record, replicas_in(line));
  if (start == 0)
    tell_if_hosts_are_few(*replicated::station_for_names().store,
                          file_system().info(words[0]).replicas);
  if (line.has("--print-offset")) print_line(std::to_string(start));
  return exit_code::success;
}

}  // namespace

std::vector<command> fs_commands() {
  using kind = command::operand_kind;
  const option replicas{"--replicas", "N",
                        "Copies to keep, each on another host [3, or the old file's]"};
  return {
      {"fs put",
       "Copy local files or folders to replicated ones, each replaced in one step",
       "[OPTIONS] LOCAL... PATH",
       kind::words,
       {replicas,
        {"--chunk-size", "SIZE", "The pieces in which it is spread over the hosts [64MB]"},
        {"--new", "", "Refuse to replace a file"}},
       "  faust fs put words.txt /data/words.txt\n  faust fs put books /data/books --replicas 2\n"
       "  zcat log.gz | faust fs put - /data/log",
       put},
      {"fs get",
       "Copy a replicated file, a folder or a glob here, or with - to the standard output",
       "[OPTIONS] PATH LOCAL",
       kind::words,
       {{"--offset", "SIZE", "Start at this byte"}, {"--length", "SIZE", "At most so much"}},
       "  faust fs get /data/words.txt words.txt\n  faust fs get '/counts/part-*' - | head",
       get},
      {"fs append",
       "Add a line, or the standard input, as one record; any number of writers may at once",
       "[OPTIONS] PATH [LINE]",
       kind::words,
       {replicas, {"--print-offset", "", "Print the byte at which it begins"}},
       "  faust fs append /logs/results 'run 7: 0.93'\n  ./measure | faust fs append /logs/results",
       append}};
}

}  // namespace faust::cli
