#include "framework/condor/settings.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>

#include "advert/bytes.hpp"
#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/formats/shell_words.hpp"

namespace faust::condor {

settings settings::unpacked(std::string_view bytes) {
  settings found;
  auto words = store::unpack(bytes);
  for (std::size_t n = 0; n + 1 < words.size(); n += 2)
    found.values_.emplace_hint(found.values_.end(), std::move(words[n]), std::move(words[n + 1]));
  return found;
}

std::string settings::packed() const {
  std::string bytes;
  for (const auto& [name, value] : values_)
    bytes.append(name).append(1, '\0').append(value).append(1, '\0');
  return bytes;
}

const std::string& settings::operator[](std::string_view name) const {
  static const std::string unset;
  const auto found = values_.find(name);
  return found == values_.end() ? unset : found->second;
}

std::optional<std::int64_t> settings::number(std::string_view name) const {
  return has(name) ? std::optional<std::int64_t>(std::stoll((*this)[name])) : std::nullopt;
}

std::vector<std::string> settings::list(std::string_view name) const {
  return formats::split_words((*this)[name]);
}

void settings::set(std::string_view name, std::string value) {
  if (!value.empty()) {
    values_.insert_or_assign(std::string(name), std::move(value));
  } else if (const auto found = values_.find(name); found != values_.end()) {
    values_.erase(found);
  }
}

void settings::set_number(std::string_view name, std::optional<std::int64_t> value) {
  set(name, value ? std::to_string(*value) : "");
}

void settings::set_list(std::string_view name, const std::vector<std::string>& words) {
  set(name, formats::quote_words(words));
}

settings settings_of(const store::launch& row, store::position at,
                     const store::parameter_table& cells) {
  auto task = settings::unpacked(row.condor);
  auto own = cells.row_at(at);
  for (std::size_t n = 0; n < own.size(); ++n) {
    if (row.columns[n].starts_with(column_prefix))
      task.set(row.columns[n].substr(column_prefix.size()), std::move(own[n]));
  }
  task.set_number(key::index, row.role == store::job_role::none ? row.index_at(at) : 0);
  return task;
}

std::string path_in(const std::string& folder, const std::string& path) {
  if (path.empty() || path == ".") return folder;
  return path.starts_with('/') ? path : folder + (folder.ends_with('/') ? "" : "/") + path;
}

std::string last_name_of(std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string stamp_of_source(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void write_users_file(const std::string& path, std::string_view content) {
  store::write_file(path, content);
  ::chmod(path.c_str(), static_cast<mode_t>(0666 & ~store::current_umask()));
}

void set_environment(const std::vector<std::string>& variables) {
  for (const auto& variable : variables) {
    const auto equals = variable.find('=');
    ::setenv(variable.substr(0, equals).c_str(), &variable[equals + 1], 1);
  }
}

}  // namespace faust::condor
