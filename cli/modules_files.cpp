#include "cli/modules_files.hpp"

#include <fmt/core.h>

#include <faust/attribute.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/draft.hpp"
#include "framework/modules/reader.hpp"

namespace faust::cli {
namespace {

job::description describe(job::description what, const modules::attributes& own) {
  for (auto [name, values] : own) {
    const bool adds = name == attribute::environment || name == attribute::input_files;
    if (adds && what.has_attribute(name)) {
      const auto common = what.get_vector_attribute(name);
      values.insert(values.begin(), common.begin(), common.end());
    }
    what.set_attribute(name, values);
  }
  return what;
}

// The others would start, and wait for it. A parent or the setup may yet make it.
void expect_program(const store::new_job& row, const job::description& what) {
  const auto& program = row.command[0];
  std::error_code absent;
  if (!program.starts_with("./") || program.find('{') != std::string::npos || !row.setup.empty() ||
      what.has_attribute(attribute::after) ||
      std::filesystem::exists(row.folder_below(program), absent))
    return;
  throw invalid_input(fmt::format(
      "there is no program {} in {}; mend the name, and put each argument in an <argument>",
      formats::in_quotes(program), formats::printable(row.working_folder())));
}

}  // namespace

bool is_modules_file(const std::string& operand) {
  return formats::lower_case(operand).ends_with(".xml") ||
         formats::squeezed_start(operand).starts_with('<');
}

coupled_gang draft_modules(const std::string& path, const job::description& model) {
  auto read = modules::read_simulation(path, [](const auto& name, const auto& values) {
    job::check_values(job::rule_for(name), values);
  });
  const auto& all = read.whole.modules;
  const int size = read.whole.first_rank_of(all.back()) + all.back().copies;
  if (size > job::largest_gang) {
    throw invalid_input(
        fmt::format("{}: the modules have {} copies together, and a gang may have {}; use fewer",
                    formats::printable(path), size, job::largest_gang));
  }
  auto common = model;
  if (!read.name.empty() && !common.has_attribute(attribute::name))
    common.set_attribute(attribute::name, read.name);
  // As it is for a script, a path in the file is from the file's own folder.
  if (!common.has_attribute(attribute::working_directory))
    common.set_attribute(attribute::working_directory,
                         std::filesystem::absolute(path).parent_path().lexically_normal().native());
  coupled_gang gang{{}, {}, {}, std::move(read.notes)};
  for (std::size_t n = 0; n < all.size(); ++n) {
    auto& variables = read.jobs[n][attribute::environment];
    variables.push_back(fmt::format("{}={}", modules::name_variable, all[n].name));
    variables.push_back(
        fmt::format("{}={}", modules::layout_variable, modules::to_text(read.whole, all[n])));
    try {
      const auto& what = gang.descriptions.emplace_back(describe(common, read.jobs[n]));
      gang.rows.push_back(
          job::draft_members(what, read.whole.first_rank_of(all[n]), all[n].copies, size));
      expect_program(gang.rows.back(), what);
    } catch (const invalid_input& problem) {
      throw invalid_input(fmt::format("{}: the module {}: {}", formats::printable(path),
                                      formats::in_quotes(all[n].name), problem.what()));
    }
    gang.names.push_back(all[n].name);
  }
  return gang;
}

}  // namespace faust::cli
