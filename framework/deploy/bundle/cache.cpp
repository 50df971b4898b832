#include "framework/deploy/bundle/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <faust/error.hpp>
#include <optional>
#include <set>

#include "advert/digest.hpp"
#include "advert/postgres_programs.hpp"
#include "framework/deploy/bundle/contents.hpp"
#include "framework/deploy/bundle/system_tools.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

namespace fs = std::filesystem;

std::string word_for(bundle::kind what) { return what == bundle::kind::agent ? "agent" : "store"; }

const char* suffix_for(packing packed) {
  return packed == packing::none ? ".tar" : packed == packing::gzip ? ".tar.gz" : ".tar.zst";
}

std::string content_hash(const fs::path& folder) {
  store::hasher sum;
  for (const auto& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (!fs::is_regular_file(path)) continue;
    const auto file = store::descriptor::open(path, O_RDONLY);
    sum.add(fmt::format("{}\n{}\n", path.lexically_relative(folder).string(), fs::file_size(path)));
    std::array<char, 64U << 10U> part;
    for (ssize_t got = 0; (got = ::read(file.get(), part.data(), part.size())) > 0;)
      sum.add({part.data(), static_cast<std::size_t>(got)});
  }
  return sum.finish().substr(0, 12);
}

std::string stamp_of(const fs::path& file) {
  struct stat status {};
  ::stat(file.c_str(), &status);
  return fmt::format("{}:{}:{}.{}:{}.{} {}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                     file.string());
}

class exclusion {
 public:
  explicit exclusion(const fs::path& file)
      : file_(store::descriptor::open(file, O_RDWR | O_CREAT)) {
    if (!file_ || TEMP_FAILURE_RETRY(::flock(file_.get(), LOCK_EX)) != 0)
      throw error(fmt::format("cannot lock {}: {}", file.string(), store::system_message()));
  }
  exclusion(const exclusion&) = delete;
  exclusion& operator=(const exclusion&) = delete;
  exclusion(exclusion&&) = delete;
  exclusion& operator=(exclusion&&) = delete;
  // Closing would not do while another thread's fork has a copy of the descriptor.
  ~exclusion() { ::flock(file_.get(), LOCK_UN); }

 private:
  store::descriptor file_;
};

// In the tarball, what is in `bin` only starts what is in `programs`.
fs::path behind_starter(const fs::path& program) {
  const auto real = program.parent_path().parent_path() / "programs" / program.filename();
  return fs::exists(real) ? real : program;
}

/// The cache's bundle of one kind and architecture: a plain archive, its packed forms as they are
/// asked for, and a record of its name and then the stamps of its inputs, the program's first.
class shelf {
 public:
  shelf(bundle::kind what, fs::path folder)
      : what_(what),
        folder_(std::move(folder)),
        program_(what == bundle::kind::agent
                     ? behind_starter(find_agent_program())
                     : store::find_postgres_programs(std::nullopt) / "postgres") {}

  [[nodiscard]] std::optional<open_bundle> find(packing wanted) const {
    const auto name = current_name();
    if (!name) return std::nullopt;
    const fs::path file = file_of(*name, wanted);
    auto content = store::descriptor::open(file, O_RDONLY);
    if (!content) return std::nullopt;
    return open_bundle{{*name, file}, wanted, std::move(content)};
  }

  [[nodiscard]] open_bundle make(packing wanted) const {
    store::make_private_folder(folder_);
    const exclusion alone(own("lock"));
    if (auto made_meanwhile = find(wanted)) return std::move(*made_meanwhile);
    fs::remove_all(own("draft"));
    store::make_private_folder(own("draft"));
    const std::unique_ptr<const shelf, void (*)(const shelf*)> tidying(this, [](const shelf* self) {
      std::error_code left;
      fs::remove_all(self->own("draft"), left);
    });

    const auto plain = find(packing::none);
    const std::string name = plain ? plain->name : archive();
    const fs::path file = file_of(name, wanted);
    if (wanted != packing::none) {
      const fs::path draft = own("draft") / "packed";
      // The agent goes to many hosts, where unpacking takes longer than the copy.
      const auto* level = what_ == bundle::kind::agent ? "--fast=1" : "-3";
      run_tool(wanted == packing::gzip ? R"(gzip -n <"$1" >"$2")" : R"(zstd -q "$3" <"$1" >"$2")",
               {file_of(name, packing::none), draft, level});
      publish(draft, file);
    }
    return {{name, file}, wanted, store::descriptor::open(file, O_RDONLY)};
  }

 private:
  [[nodiscard]] fs::path own(std::string_view purpose) const {
    return folder_ / fmt::format(".{}-{}.{}", word_for(what_), own_architecture(), purpose);
  }

  [[nodiscard]] fs::path file_of(const std::string& name, packing packed) const {
    return folder_ / (name + suffix_for(packed));
  }

  [[nodiscard]] std::optional<std::string> current_name() const {
    const std::string record = store::read_file(own("record")).value_or("");
    const auto lines = formats::split(record, '\n');
    if (lines.size() < 2 || lines[1] != stamp_of(program_) ||
        !lines[0].starts_with(name_prefix(what_, own_architecture()))) {
      return std::nullopt;
    }
    for (std::size_t n = 2; n < lines.size(); ++n) {
      if (lines[n] != stamp_of(lines[n].substr(lines[n].find(' ') + 1))) return std::nullopt;
    }
    return std::string(lines[0]);
  }

  // Flushed first, or a crash could leave an empty file under a good name.
  static void publish(const fs::path& draft, const fs::path& file) {
    fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write);
    ::fsync(store::descriptor::open(draft, O_RDONLY).get());
    fs::rename(draft, file);
  }

  [[nodiscard]] std::string archive() const {
    // Taken first, so that a program that is replaced meanwhile is bundled again.
    std::string stamps = stamp_of(program_);
    fs::path contents = program_.parent_path();
    std::string name = fs::canonical(contents).filename();
    if (what_ == bundle::kind::store || !is_unpacked_agent(program_)) {
      contents = own("draft") / "contents";
      const auto gather = what_ == bundle::kind::agent ? gather_agent : gather_store;
      for (const auto& input : gather(program_, contents)) stamps += "\n" + stamp_of(input);
      store::descriptor::open(contents / last_member, O_WRONLY | O_CREAT);
      name = name_prefix(what_, own_architecture()) + content_hash(contents);
    }

    const fs::path draft = own("draft") / "plain";
    std::vector<std::string> arguments{"-cf", draft, "-C", contents};
    for (const auto& entry : fs::directory_iterator(contents)) {
      if (entry.path().filename() != last_member) arguments.push_back(entry.path().filename());
    }
    arguments.emplace_back(last_member);
    run_tool(R"(tar "$@")", arguments);
    publish(draft, file_of(name, packing::none));
    store::write_file(own("record"), name + "\n" + stamps);
    remove_all_but(name);
    return name;
  }

  // Machines of other architectures may share this home.
  void remove_all_but(const std::string& name) const {
    for (const auto& entry : fs::directory_iterator(folder_)) {
      const std::string other = entry.path().filename();
      if (entry.is_regular_file() && other.starts_with(word_for(what_) + "-") &&
          other.find("-" + own_architecture() + "-") != std::string::npos &&
          !other.starts_with(name + ".")) {
        fs::remove(entry);
      }
    }
  }

  bundle::kind what_;
  fs::path folder_;
  fs::path program_;
};

}  // namespace

std::string own_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

std::string name_prefix(bundle::kind what, const std::string& architecture) {
  return fmt::format("{}-{}-{}-", word_for(what), FAUST_VERSION, architecture);
}

open_bundle open_cached(bundle::kind what, const fs::path& folder, packing wanted) {
  try {
    const shelf kept(what, folder);
    auto found = kept.find(wanted);
    return found ? std::move(*found) : kept.make(wanted);
  } catch (const std::runtime_error& failure) {
    throw error(fmt::format("cannot make the {}'s bundle in {}: {}", word_for(what),
                            folder.string(), failure.what()));
  }
}

}  // namespace faust::deploy
