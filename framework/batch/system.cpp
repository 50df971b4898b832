#include "framework/batch/system.hpp"

#include "framework/formats/text.hpp"

namespace faust::batch {

const std::vector<const system*>& all_systems() {
  static const std::vector<const system*> all{&slurm(), &pbs(), &grid_engine()};
  return all;
}

const system& system_named(const std::string& name) {
  words names;
  for (const auto* one : all_systems()) {
    if (one->name() == formats::lower_case(name)) return *one;
    names.push_back(one->name());
  }
  throw invalid_input(formats::in_quotes(name) +
                      " is no batch system that FAUST knows; use one of " +
                      formats::joined(names, ", "));
}

}  // namespace faust::batch
