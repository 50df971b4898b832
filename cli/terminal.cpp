#include "cli/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

std::string& farewell() {
  static std::string message;
  return message;
}

[[noreturn]] void fail_to_write() {
  throw error("cannot write the output: " + store::system_message());
}

}  // namespace

void print(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size()) fail_to_write();
}

void print_line(std::string_view text) {
  print(text);
  print("\n");
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail_to_write();
}

void print_error(std::string_view bytes) {
  std::fflush(stdout);
  std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

void tell(std::string_view message) { print_error("faust: " + std::string(message) + "\n"); }

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t n = 0; n < row.size(); ++n)
      widths[n] = std::max(widths[n], formats::width_of(row[n]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t n = 0; n < row.size(); ++n)
      line.append(row[n]).append(widths[n] + 2 - formats::width_of(row[n]), ' ');
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::size_t terminal_width(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0 || store::environment_variable("TERM") == "dumb")
    return 0;
  return size.ws_col == 0 ? 80 : size.ws_col;
}

void on_interrupt_say(std::string message) {
  farewell() = "\nfaust: " + std::move(message) + "\n";
  ::signal(SIGINT, [](int number) {
    if (::write(STDERR_FILENO, farewell().data(), farewell().size()) < 0) ::_exit(128 + number);
    // Dying of the signal, rather than exiting, stops a shell loop too.
    ::signal(number, SIG_DFL);
    ::raise(number);
  });
}

}  // namespace faust::cli
