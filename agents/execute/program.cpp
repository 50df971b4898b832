#include "agents/execute/program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "advert/descriptor.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

using formats::in_quotes;
using store::cause;

// As shells report them.
constexpr int cannot_execute = 126;
constexpr int not_found_code = 127;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_file(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::string first_line_of(const std::string& file) {
  const auto start = store::descriptor::open(file, O_RDONLY | O_NONBLOCK).read_at(0, 256);
  return start.substr(0, start.find('\n'));
}

std::string_view search_path(std::string_view environment) {
  for (const auto variable : formats::split(environment, '\0')) {
    if (variable.starts_with("PATH=")) return variable.substr(5);
  }
  return "/usr/local/bin:/usr/bin:/bin";
}

std::optional<store::outcome> diagnose_script(const std::string& name,
                                              const std::string& first_line) {
  const auto bad = [&](const std::string& problem) {
    return failure(cause::bad_interpreter, in_quotes(name) + problem, cannot_execute);
  };
  if (first_line.starts_with(byte_order_mark))
    return bad(
        " starts with a byte-order mark, which hides its #! line; save it as UTF-8 without BOM");
  if (!first_line.starts_with("#!")) return std::nullopt;
  if (first_line.ends_with('\r'))
    return bad(" has Windows line ends (CRLF) after its #! line; convert it with dos2unix");
  const auto command = formats::trimmed(std::string_view(first_line).substr(2));
  const std::string interpreter(command.substr(0, command.find_first_of(" \t")));
  if (::access(interpreter.c_str(), X_OK) != 0)
    return bad(" names the interpreter " + in_quotes(interpreter) +
               ", which is not there; mend its #! line");
  return std::nullopt;
}

}  // namespace

store::outcome failure(store::cause why, std::string message, std::optional<int> exit_code) {
  store::outcome result;
  result.why = why;
  result.message = std::move(message);
  result.exit_code = exit_code;
  return result;
}

std::string find_program(const std::string& name, const std::string& environment) {
  if (name.find('/') != std::string::npos) return name;
  std::string not_executable;
  for (const auto folder : formats::split(search_path(environment), ':')) {
    auto candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (!is_file(candidate)) continue;
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
    if (not_executable.empty()) not_executable = candidate;
  }
  return not_executable;
}

std::optional<store::outcome> diagnose(const std::string& name, const std::string& file) {
  if (::access(file.c_str(), F_OK) != 0) {
    const bool searched = name.find('/') == std::string::npos;
    const std::string advice = searched && is_file(name) ? "; write ./" + formats::printable(name)
                               : name.find(' ') != std::string::npos
                                   ? "; for a line of shell code, use --shell"
                                   : "";
    const auto problem = searched          ? "not found on PATH"
                         : errno == EACCES ? "in a folder that cannot be entered"
                                           : "not found";
    return failure(cause::program_not_found,
                   fmt::format("the program {} is {}{}", in_quotes(name), problem, advice),
                   not_found_code);
  }
  if (!is_file(file))
    return failure(cause::not_executable,
                   in_quotes(name) + " is a folder or a device, not a program", cannot_execute);
  if (::access(file.c_str(), X_OK) != 0) {
    return failure(cause::not_executable,
                   in_quotes(name) + " is not executable: permission denied; run chmod +x on it",
                   cannot_execute);
  }
  return diagnose_script(name, first_line_of(file));
}

bool is_plain_script(const std::string& file) {
  const auto line = first_line_of(file);
  return line.find('\0') == std::string::npos && !line.starts_with(byte_order_mark) &&
         !line.starts_with("#!") && !line.starts_with("\177ELF");
}

}  // namespace faust::agent
