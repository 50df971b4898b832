#include "framework/function/cell.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <faust/value.hpp>

#include "advert/bytes.hpp"

namespace faust::function {

std::string cell_for(const store::file_entry& file) {
  return "\xc1" + fmt::format("f{} {}", file.size, file.digest);
}

std::string cell_for(const reference& source) {
  return "\xc1" + fmt::format("r{} {}", source.job, source.at);
}

std::string cell_for(const std::vector<std::string>& elements) {
  std::string cell;
  if (std::ranges::all_of(elements, is_plain)) {
    value_writer(cell).array(elements.size());
    for (const auto& element : elements) cell += element;
    return cell;
  }
  cell = "\xc1l";
  for (const auto& element : elements) store::add_frame(cell, element);
  return cell;
}

std::variant<store::file_entry, reference, std::vector<std::string_view>> meaning_of(
    std::string_view cell) {
  const char letter = cell.size() > 1 ? cell[1] : '?';
  auto rest = cell.substr(std::min<std::size_t>(2, cell.size()));
  if (letter == 'l') {
    std::vector<std::string_view> elements;
    while (!rest.empty()) elements.push_back(store::take_frame(rest));
    return elements;
  }
  const auto space = rest.find(' ');
  if ((letter != 'f' && letter != 'r') || space == std::string_view::npos)
    throw error("a stored value is damaged, or was written by a later FAUST");
  const auto first = std::strtoll(std::string(rest.substr(0, space)).c_str(), nullptr, 10);
  const std::string second(rest.substr(space + 1));
  if (letter == 'r') return reference{first, std::strtoll(second.c_str(), nullptr, 10)};
  return store::file_entry{"value", 0600, first, second, "", std::nullopt};
}

void array_builder::add(std::string_view value) {
  bytes_ += value;
  ++size_;
}

void array_builder::add_elements_of(std::string_view array) {
  const auto marker = static_cast<unsigned char>(array.at(0));
  const std::size_t digits = marker == 0xdd ? 4 : marker == 0xdc ? 2 : 0;
  std::uint64_t size = digits == 0 ? marker & 0xfU : 0;
  for (const unsigned char digit : array.substr(1, digits)) size = size << 8U | digit;
  bytes_ += array.substr(1 + digits);
  size_ += size;
}

std::string array_builder::finish() && {
  if (size_ > UINT32_MAX)
    throw invalid_input("one result may have 2^32 - 1 elements; use parallel_reduce");
  for (std::size_t digit = 4; digit > 0; --digit, size_ >>= 8U)
    bytes_[digit] = static_cast<char>(size_);
  return std::move(bytes_);
}

}  // namespace faust::function
