#pragma once

#include <initializer_list>
#include <string_view>

#include "framework/batch/system.hpp"

// What the batch systems' files have in common.
namespace faust::batch {

/// What a program said of its failure, on one line.
std::string complaint_of(const words& command, const reply& answer);
/// Throws error with that complaint if it fails.
std::string output_of(const runner& run, const words& command);
/// For output that is not what the program should print.
[[noreturn]] void throw_unreadable(const std::string& program, std::string_view output);

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases);
/// The digits that it starts with, if they come to less than 10^12.
std::optional<std::int64_t> leading_number(std::string_view text);
/// The same, up to a million, and 0 for none.
int count_in(std::string_view text);
/// The list has commas.
bool is_among(std::string_view word, std::string_view list);
/// Empty if it is unset.
std::string value_of(const variables& environment, const std::string& name);
/// The devices in a list like CUDA_VISIBLE_DEVICES.
words devices_in(std::string_view list);
/// HH:MM:SS, rounded up.
std::string clock_time(double seconds);
/// Rounded up.
std::int64_t mebibytes(std::int64_t bytes);

/// Says that FAUST sets this argument itself, and what to use in its place, if anything.
[[noreturn]] void refuse_argument(const std::string& argument, std::string_view instead);

}  // namespace faust::batch
