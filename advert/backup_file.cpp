#include "advert/backup_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <faust/error.hpp>

namespace faust::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "FAUST backup";

bool may_replace(const fs::path& file) try {
  if (!fs::is_regular_file(file)) return !fs::exists(file);
  if (!fs::is_empty(file)) const backup_reader earlier(file);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace

backup_writer::backup_writer(fs::path file)
    : file_(std::move(file)),
      draft_(fmt::format("{}.part{}", file_.native(), ::getpid())),
      packer_(nullptr, ::gzclose) {
  if (!may_replace(file_))
    throw invalid_input(file_.string() +
                        " is there already, and is no backup; choose another name");
  target_ = descriptor::open(draft_, O_WRONLY | O_CREAT | O_EXCL);
  if (!target_) {
    throw invalid_input(
        fmt::format("cannot write {}: {}; choose another place", file_.string(), system_message()));
  }
  packer_.reset(::gzdopen(::fcntl(target_.get(), F_DUPFD_CLOEXEC, 0), "wb1"));
  write(fmt::format("{} 1\n", heading));
}

backup_writer::~backup_writer() { ::unlink(draft_.c_str()); }

void backup_writer::fail() const {
  throw error(
      fmt::format("cannot write {}: {}; it is as it was", file_.string(), system_message()));
}

void backup_writer::write(std::string_view text) {
  if (::gzfwrite(text.data(), 1, text.size(), packer_.get()) != text.size()) fail();
}

void backup_writer::finish() {
  write("end \n");
  if (::gzclose(packer_.release()) != Z_OK || ::fsync(target_.get()) != 0 ||
      ::rename(draft_.c_str(), file_.c_str()) != 0)
    fail();
  ::fsync(descriptor::open(fs::absolute(file_).parent_path(), O_RDONLY | O_DIRECTORY).get());
}

backup_reader::backup_reader(fs::path file)
    : file_(std::move(file)), unpacker_(::gzopen(file_.c_str(), "rbe"), ::gzclose) {
  if (!unpacker_)
    throw invalid_input(fmt::format("cannot read {}: {}", file_.string(), system_message()));
  std::string first(heading.size() + 3, '\0');
  ::gzfread(first.data(), 1, first.size(), unpacker_.get());
  if (!first.starts_with(heading))
    throw invalid_input(file_.string() + " is no backup; name a file that `faust backup` wrote");
  if (first.ends_with(" 1\r")) fail("its line ends were changed");
  if (first.ends_with(" 1 ") || first.ends_with(" 1\t")) fail("spaces were added to its lines");
  if (!first.ends_with(" 1\n"))
    throw invalid_input(file_.string() + " is from a later FAUST; upgrade to restore it");
}

void backup_reader::fail(const std::string& cause) const {
  throw invalid_input(
      fmt::format("{} is damaged: {}; use another copy of it", file_.string(), cause));
}

std::string_view backup_reader::next_piece() {
  const char* piece = ::gzgets(unpacker_.get(), buffer_.data(), static_cast<int>(buffer_.size()));
  int code = Z_OK;
  ::gzerror(unpacker_.get(), &code);
  if (code == Z_DATA_ERROR) fail("its checksum is wrong");
  if (piece == nullptr || *piece == '\0') fail("it ends early");
  return piece;
}

std::optional<std::string> backup_reader::take(std::string_view word) {
  if (!ahead_) ahead_ = next_piece();
  if (!ahead_->starts_with(std::string(word) + ' ') || !ahead_->ends_with('\n'))
    return std::nullopt;
  auto rest = ahead_->substr(word.size() + 1, ahead_->size() - word.size() - 2);
  ahead_.reset();
  return rest;
}

std::string backup_reader::expect(std::string_view word) {
  auto rest = take(word);
  if (!rest) fail(fmt::format("a line with `{}` is missing", word));
  return *rest;
}

std::string_view backup_reader::more_rows() {
  const auto piece = next_piece();
  const bool began_line = std::exchange(is_at_line_, piece.ends_with('\n'));
  return began_line && piece == "\\.\n" ? "" : piece;
}

void backup_reader::expect_end() {
  expect("end");
  if (gzgetc(unpacker_.get()) >= 0) fail("something follows its end");
  int code = Z_OK;
  ::gzerror(unpacker_.get(), &code);
  if (code != Z_OK) fail(code == Z_DATA_ERROR ? "its checksum is wrong" : "it ends early");
}

}  // namespace faust::store
