#include <fmt/core.h>

#include <bit>
#include <faust/error.hpp>
#include <faust/value.hpp>
#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

namespace faust {
namespace {

using kind = msgpack::type::object_type;

struct appender {
  void write(const char* bytes, std::size_t size) { to->append(bytes, size); }
  std::string* to;
};

struct packing : appender, msgpack::packer<appender> {
  explicit packing(std::string* bytes) : appender{bytes}, packer(static_cast<appender&>(*this)) {}
};

std::uint32_t checked(std::size_t size) {
  if (size > UINT32_MAX)
    throw invalid_input("one string or container may have 2^32 - 1 elements; split this one");
  return static_cast<std::uint32_t>(size);
}

// The library packs a whole real number as an integer, which loses the sign of zero.
void append_real(std::string& bytes, char marker, std::unsigned_integral auto bits) {
  bytes += marker;
  for (int shift = sizeof bits * 8 - 8; shift >= 0; shift -= 8)
    bytes += static_cast<char>(bits >> shift);
}

const msgpack::object& at(const void* object) {
  return *static_cast<const msgpack::object*>(object);
}

std::string describe(const msgpack::object& found) {
  switch (found.type) {
    case kind::NIL:
      return "nothing";
    case kind::BOOLEAN:
      return "a bool";
    case kind::POSITIVE_INTEGER:
      return fmt::format("the integer {}", found.via.u64);
    case kind::NEGATIVE_INTEGER:
      return fmt::format("the integer {}", found.via.i64);
    case kind::FLOAT32:
    case kind::FLOAT64:
      return "a real number";
    case kind::ARRAY:
      return fmt::format("a sequence of {}", found.via.array.size);
    case kind::MAP:
      return "a map";
    default:
      return "a string";
  }
}

[[noreturn]] void mismatch(const void* object, const std::string& wanted) {
  throw invalid_input(
      fmt::format("a value has {} where its type has {}; ask for the type that it was made with",
                  describe(at(object)), wanted));
}

const msgpack::object& expect(const void* object, kind wanted, const char* name) {
  if (at(object).type != wanted) mismatch(object, name);
  return at(object);
}

}  // namespace

void value_writer::nil() { packing(bytes_).pack_nil(); }
void value_writer::boolean(bool value) {
  value ? packing(bytes_).pack_true() : packing(bytes_).pack_false();
}
void value_writer::integer(std::int64_t value) { packing(bytes_).pack_int64(value); }
void value_writer::natural(std::uint64_t value) { packing(bytes_).pack_uint64(value); }
void value_writer::real(float value) {
  append_real(*bytes_, '\xca', std::bit_cast<std::uint32_t>(value));
}
void value_writer::real(double value) {
  append_real(*bytes_, '\xcb', std::bit_cast<std::uint64_t>(value));
}
void value_writer::text(std::string_view value) {
  packing(bytes_).pack_str(checked(value.size()));
  *bytes_ += value;
}
void value_writer::bytes(std::string_view value) {
  packing(bytes_).pack_bin(checked(value.size()));
  *bytes_ += value;
}
void value_writer::array(std::size_t size) { packing(bytes_).pack_array(checked(size)); }
void value_writer::map(std::size_t size) { packing(bytes_).pack_map(checked(size)); }

bool value_reader::is_nil() const { return at(object_).type == kind::NIL; }
bool value_reader::is_bytes() const { return at(object_).type == kind::BIN; }
bool value_reader::boolean() const { return expect(object_, kind::BOOLEAN, "a bool").via.boolean; }

std::int64_t value_reader::integer(std::int64_t least, std::int64_t most) const {
  const auto& found = at(object_);
  if (found.type == kind::NEGATIVE_INTEGER && found.via.i64 >= least) return found.via.i64;
  if (found.type != kind::POSITIVE_INTEGER || std::cmp_greater(found.via.u64, most))
    mismatch(object_, fmt::format("an integer from {} to {}", least, most));
  return found.via.i64;
}

std::uint64_t value_reader::natural(std::uint64_t most) const {
  if (at(object_).type != kind::POSITIVE_INTEGER || at(object_).via.u64 > most)
    mismatch(object_, fmt::format("an integer from 0 to {}", most));
  return at(object_).via.u64;
}

double value_reader::real() const {
  const auto& found = at(object_);
  if (found.type == kind::POSITIVE_INTEGER) return static_cast<double>(found.via.u64);
  if (found.type == kind::NEGATIVE_INTEGER) return static_cast<double>(found.via.i64);
  return found.type == kind::FLOAT32 ? found.via.f64
                                     : expect(object_, kind::FLOAT64, "a real number").via.f64;
}

std::string_view value_reader::text() const {
  if (is_bytes()) return {at(object_).via.bin.ptr, at(object_).via.bin.size};
  const auto& found = expect(object_, kind::STR, "a string").via.str;
  return {found.ptr, found.size};
}

std::size_t value_reader::size() const {
  return expect(object_, kind::ARRAY, "a sequence").via.array.size;
}

void value_reader::expect_size(std::size_t wanted) const {
  if (size() != wanted) mismatch(object_, fmt::format("{} fields", wanted));
}

value_reader value_reader::operator[](std::size_t place) const {
  if (place >= size()) mismatch(object_, fmt::format("{} fields or more", place + 1));
  return value_reader(at(object_).via.array.ptr + place);
}

std::size_t value_reader::pairs() const { return expect(object_, kind::MAP, "a map").via.map.size; }

std::pair<value_reader, value_reader> value_reader::pair(std::size_t place) const {
  if (place >= pairs()) mismatch(object_, "a larger map");
  const auto& found = at(object_).via.map.ptr[place];
  return {value_reader(&found.key), value_reader(&found.val)};
}

namespace detail {

struct value_document::contents {
  msgpack::zone memory;
  msgpack::object root;
};

value_document::value_document() : contents_(std::make_unique<contents>()) {}
value_document::~value_document() = default;

value_reader value_document::parse(std::string_view bytes, std::size_t deepest) {
  // No element takes less than a byte, so a damaged length allocates nothing.
  const msgpack::unpack_limit limits(bytes.size(), bytes.size(), UINT32_MAX, UINT32_MAX, UINT32_MAX,
                                     deepest);
  const auto in_place = [](kind, std::size_t, void*) { return true; };
  std::size_t end = 0;
  contents_->memory.clear();
  try {
    contents_->root = msgpack::unpack(contents_->memory, bytes.data(), bytes.size(), end, in_place,
                                      nullptr, limits);
  } catch (const msgpack::unpack_error& problem) {
    throw invalid_input(fmt::format("a value is not MessagePack: {}", problem.what()));
  }
  if (end != bytes.size()) throw invalid_input("a value has bytes after its end");
  return value_reader(&contents_->root);
}

}  // namespace detail
}  // namespace faust
