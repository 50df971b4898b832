#pragma once

#include <string>
#include <variant>
#include <vector>

#include "advert/records.hpp"

// A cell is how the store holds a value: as its MessagePack; or as 0xc1, which that never starts
// with, a letter, and what stands for it:
//   f SIZE DIGEST    a file
//   r JOB POSITION   a task's value, or with -1 the whole job's
//   l FRAMES         an array of these cells' values
namespace faust::function {

/// Larger values travel as files.
inline constexpr std::size_t largest_cell = std::size_t{32} << 10U;
inline constexpr std::string_view nil_cell = "\xc0";

struct reference {
  store::job_id job = 0;
  store::position at = store::edge::whole_job;
};

std::string cell_for(const store::file_entry& file);
std::string cell_for(const reference& source);
std::string cell_for(const std::vector<std::string>& elements);

inline bool is_plain(std::string_view cell) { return !cell.starts_with('\xc1'); }
/// Of a cell that is not plain. Throws error if it is damaged.
std::variant<store::file_entry, reference, std::vector<std::string_view>> meaning_of(
    std::string_view cell);

/// Joins values, and the elements of arrays, into one array.
class array_builder {
 public:
  void add(std::string_view value);
  void add_elements_of(std::string_view array);
  std::string finish() &&;

 private:
  std::string bytes_ = std::string(5, '\xdd');
  std::uint64_t size_ = 0;
};

}  // namespace faust::function
