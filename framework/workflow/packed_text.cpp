#include "framework/workflow/packed_text.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <faust/error.hpp>
#include <functional>
#include <memory>

#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/workflow/limits.hpp"

namespace faust::workflow {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void refuse_size(const std::string& name, std::string_view what) {
  throw invalid_input(
      fmt::format("{}: {} the limit of {} MiB; write it without indentation, or split the workflow",
                  name, what, largest_text >> 20U));
}

void inflate_all(std::string_view packed, const std::string& name,
                 const std::function<void(std::string_view)>& take) {
  constexpr int gzip_header = 16;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::array<char, 65536> buffer;
  for (;;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int outcome = inflate(&stream, Z_NO_FLUSH);
    if (outcome == Z_BUF_ERROR)
      throw invalid_input(name + ": the gzip data is cut short; copy or download the file again");
    if (outcome != Z_OK && outcome != Z_STREAM_END) {
      throw invalid_input(
          fmt::format("{}: the gzip data is damaged ({}); copy or download the file again", name,
                      stream.msg != nullptr ? stream.msg : zError(outcome)));
    }
    take({buffer.data(), buffer.size() - stream.avail_out});
    if (outcome != Z_STREAM_END) continue;
    // Like gzip itself, read on through further members, and pass over padding.
    if (!is_gzip(packed.substr(packed.size() - stream.avail_in))) return;
    inflateReset(&stream);
  }
}

// Measuring first keeps a small file that unpacks to gigabytes from taking any memory.
std::string unpacked(std::string_view packed, const std::string& name) {
  std::size_t size = 0;
  inflate_all(packed, name, [&](std::string_view piece) {
    size += piece.size();
    if (size > largest_text) refuse_size(name, "the file unpacks to more than");
  });
  std::string text;
  text.reserve(size);
  inflate_all(packed, name, [&](std::string_view piece) { text += piece; });
  return text;
}

const char* other_packing(std::string_view bytes) {
  if (is_gzip(bytes)) return "gzipped twice";
  if (bytes.starts_with("PK\x03\x04")) return "a zip archive";
  if (bytes.starts_with("BZh")) return "packed with bzip2";
  if (bytes.starts_with("\xFD\x37zXZ")) return "packed with xz";
  if (bytes.starts_with("\x28\xB5\x2F\xFD")) return "packed with zstd";
  if (bytes.size() > 262 && bytes.substr(257, 5) == "ustar" && bytes[99] == '\0')
    return "a tar archive";
  return nullptr;
}

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"sv); }

std::string read_bytes(const std::string& path) {
  auto bytes = formats::read_bytes(path, largest_text);
  if (!bytes) refuse_size(formats::printable(path), "the file is larger than");
  return std::move(*bytes);
}

std::string text_in(std::string bytes, const std::string& name) {
  if (is_gzip(bytes)) bytes = unpacked(bytes, name);
  if (const char* packing = other_packing(bytes)) {
    throw invalid_input(
        fmt::format("{}: this is {}; unpack it, and give the JSON file itself", name, packing));
  }
  return formats::normalised_text(std::move(bytes), name);
}

}  // namespace faust::workflow
