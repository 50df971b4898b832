#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faust::cli {

/// To standard output, unchanged. Throws error if it cannot be written.
void print(std::string_view bytes);
void print_line(std::string_view text);
void flush_output();
/// To standard error, unchanged.
void print_error(std::string_view bytes);
/// A line for the user on standard error, after "faust: ".
void tell(std::string_view message);

/// Lines up the columns. The cells must be printable.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// 0 if the descriptor is not a terminal.
std::size_t terminal_width(int fd);

/// What Ctrl-C says before it ends this program, and nothing else.
void on_interrupt_say(std::string message);

}  // namespace faust::cli
