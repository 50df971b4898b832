#pragma once

#include <functional>

#include "framework/classad/classad.hpp"
#include "framework/condor/macros.hpp"
#include "framework/condor/settings.hpp"

namespace faust::condor {

enum class universe { vanilla, local, parallel, mpi, grid };

/// What the tasks of one row in the store must have in common.
struct shape {
  universe kind = universe::vanilla;
  store::amounts needs;
  std::string requirements;
  std::string rank;
  std::string attributes;  // that hosts may look at
  int priority = 0;
  bool is_nice = false;
  bool is_held = false;
  bool inherits = false;
  double estimate = 0;
  double time_limit = 0;
  std::int64_t throttle = 0;
  std::string name;
  std::string transfer;
  std::string batch_system;
  std::string batch_host;
  std::string batch_queue;
  bool operator==(const shape&) const = default;

  [[nodiscard]] bool is_gang() const { return kind == universe::parallel || kind == universe::mpi; }
};

/// One task of a submit file.
struct proc {
  shape common;
  settings own;
  place where;  // of its queue statement
  bool checks_files = true;
  std::vector<std::string> item_names;
  std::vector<std::string> item_values;
};

/// From the commands as they stand at a queue statement. It looks at no file.
proc describe_proc(const macros& known, const place& where, notes& noted);
/// In the parallel universe, its machine_count; otherwise 0.
int machines_for(const macros& known, const place& where);

/// The commands of a submit file, by their names and other spellings.
class command_reader {
 public:
  using names = std::initializer_list<const char*>;

  explicit command_reader(const macros& known) : known_(known) {}

  /// Nothing if the command is not given, or is empty. What `parse` throws gets the command's
  /// place.
  template <class Parse>
  auto get(names spellings, Parse parse) const {  // NOLINT(modernize-use-nodiscard)
    std::optional<decltype(parse(std::string()))> result;
    for (const char* name : spellings) {
      const auto* given = known_.find(name);
      if (given == nullptr) continue;
      blame(*given, [&] {
        if (const auto value = *known_.value_of(name); !value.empty() && !result)
          result = parse(value);
      });
    }
    return result;
  }
  [[nodiscard]] std::string text(names spellings) const;
  [[nodiscard]] std::optional<bool> flag(names spellings) const;
  [[nodiscard]] std::optional<std::int64_t> integer(names spellings, std::int64_t least,
                                                    std::int64_t most) const;
  [[nodiscard]] std::optional<classad::expression> expression(names spellings) const;
  [[nodiscard]] const macros& known() const { return known_; }

 private:
  static void blame(const macros::definition& given, const std::function<void()>& action);

  const macros& known_;
};

// The parts of describe_proc().
void describe_files(const command_reader& commands, proc& task);
void describe_policies(const command_reader& commands, classad::ad& job, proc& task);

}  // namespace faust::condor
