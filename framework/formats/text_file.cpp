#include "framework/formats/text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <faust/error.hpp>
#include <filesystem>
#include <fstream>
#include <memory>
#include <system_error>

#include "framework/formats/text.hpp"

namespace faust::formats {
namespace {

using namespace std::string_view_literals;

const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  // With no mark, UTF-16 shows by a zero in most of its high bytes and hardly any low one.
  const auto sample = bytes.substr(0, 512);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t n = 0; n < sample.size(); ++n) zeros.at(n % 2) += sample[n] == '\0' ? 1 : 0;
  if (bytes.size() % 2 != 0) return nullptr;
  if (zeros[1] * 4 > sample.size() && zeros[0] * 8 < zeros[1]) return "UTF-16LE";
  if (zeros[0] * 4 > sample.size() && zeros[1] * 8 < zeros[0]) return "UTF-16BE";
  return nullptr;
}

std::string to_utf8(std::string wide, const char* encoding, const std::string& name) {
  std::string narrow(wide.size() * 3 / 2 + 1, '\0');
  char* in = wide.data();
  char* out = narrow.data();
  std::size_t in_left = wide.size();
  std::size_t out_left = narrow.size();
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    ::iconv(converter, &in, &in_left, &out, &out_left);
    ::iconv_close(converter);
  }
  narrow.resize(narrow.size() - out_left);
  if (in_left > 0) {
    throw invalid_input(fmt::format("{}:{}: this is not valid {}; save the file again as UTF-8",
                                    name, std::count(narrow.begin(), narrow.end(), '\n') + 1,
                                    encoding));
  }
  return narrow;
}

void unify_line_ends(std::string& text) {
  const bool only_returns = text.find('\n') == std::string::npos;
  std::size_t kept = 0;
  for (std::size_t n = 0; n < text.size(); ++n) {
    if (text[n] == '\n') {
      while (kept > 0 && text[kept - 1] == '\r') --kept;
    }
    text[kept++] = only_returns && text[n] == '\r' ? '\n' : text[n];
  }
  text.resize(kept);
  if (text.ends_with('\r')) text.pop_back();
}

}  // namespace

std::string normalised_text(std::string bytes, const std::string& name) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw invalid_input(name +
                        ": this is a spreadsheet's own format, or a zip archive; save it as CSV");
  }
  if (const char* encoding = wide_encoding(bytes))
    bytes = to_utf8(std::move(bytes), encoding, name);
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (bytes.ends_with("\n\x1A")) bytes.pop_back();  // DOS's end of file
  unify_line_ends(bytes);
  if (const auto nul = bytes.find('\0'); nul != std::string::npos) {
    const auto before = std::string_view(bytes).substr(0, nul);
    throw invalid_input(
        fmt::format("{}:{}: there is a NUL byte, which no argument can hold; is this a text file?",
                    name, std::count(before.begin(), before.end(), '\n') + 1));
  }
  return bytes;
}

std::string squeezed_start(const std::string& path) {
  // Looking into a pipe would take away what it holds.
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return "";
  std::string start(4096, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  constexpr std::string_view filling(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF", 10);
  std::erase_if(start, [&](char c) { return filling.find(c) != std::string_view::npos; });
  return start;
}

std::optional<std::string> read_bytes(const std::string& path, std::size_t most) {
  std::string bytes;
  std::error_code not_regular;
  if (const auto size = std::filesystem::file_size(path, not_regular); !not_regular) {
    if (size > most) return std::nullopt;
    bytes.reserve(size);
  }
  const std::unique_ptr<FILE, int (*)(FILE*)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose);
  FILE* file = path == "-" ? stdin : opened.get();
  std::array<char, 65536> buffer;
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    const auto count = std::fread(buffer.data(), 1, buffer.size(), file);
    if (bytes.size() + count > most) return std::nullopt;
    bytes.append(buffer.data(), count);
  }
  if (file == nullptr || std::ferror(file) != 0) {
    throw invalid_input(
        fmt::format("cannot read {}: {}", printable(path), std::generic_category().message(errno)));
  }
  return bytes;
}

std::string read_text_file(const std::string& path) {
  auto bytes = read_bytes(path, largest_text_file);
  if (!bytes) {
    throw invalid_input(
        fmt::format("{}: the file is larger than the limit of {} MiB; split it over several jobs",
                    printable(path), largest_text_file >> 20U));
  }
  return normalised_text(std::move(*bytes), printable(path));
}

}  // namespace faust::formats
