#include "framework/workflow/json_scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <set>
#include <vector>

#include "framework/formats/text.hpp"
#include "framework/workflow/limits.hpp"

namespace faust::workflow {
namespace {

using nlohmann::json;

/// An iterator that leaves word of how far the parser has read.
struct tracked {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** reached;

  reference operator*() const { return *at; }
  tracked& operator++() {
    *reached = at++;
    return *this;
  }
  bool operator==(const tracked& other) const { return at == other.at; }
};

// The library's messages start with a code and a place, and may end with any amount of the input.
std::string cause_in(std::string_view message) {
  const auto dash = message.find(" - ");
  message.remove_prefix(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
  return formats::printable(message.substr(0, message.find("; last read")), 120);
}

class scanner {
 public:
  scanner(std::string_view text, const std::string& name, const json_takers& takers)
      : text_(text), name_(name), takers_(takers), reached_(text.data()) {}

  void run() {
    json::sax_parse(tracked{text_.data(), &reached_},
                    tracked{text_.data() + text_.size(), &reached_}, this);
  }

  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(std::int64_t value) { return scalar(value); }
  bool number_unsigned(std::uint64_t value) { return scalar(value); }
  bool number_float(double value, const std::string& /*spelling*/) { return scalar(value); }
  bool string(std::string& value) { return scalar(value); }
  static bool binary(json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& word) {
    if (!building_.empty()) {
      if (building_.back()->contains(word)) refuse_repeat(word);
      key_ = word;
      return true;
    }
    path_.resize(path_ends_.back());
    path_.append("/").append(word.find_first_of("/[") == std::string::npos ? word : "?");
    const auto next = takers_.lower_bound(path_);
    const bool matters = next != takers_.end() && next->first.starts_with(path_);
    if (matters && !met_.insert(path_).second) refuse_repeat(word);
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const json::exception& problem) {
    if (position > text_.size())
      refuse("the JSON ends before it is complete; copy or download the file again");
    const auto at = static_cast<std::size_t>(reached_ - text_.data());
    auto before = text_.substr(0, at + 1).substr(at - std::min<std::size_t>(at, 30));
    before.remove_prefix(before.substr(0, before.size() - 1).rfind('\n') + 1);
    const auto after = text_.substr(at + 1, before.ends_with('\n') ? 0 : 12);
    const auto excerpt = std::string(before).append(after.substr(0, after.find('\n')));
    refuse(fmt::format("this is not valid JSON at `{}`: {}; WfFormat is plain JSON, in UTF-8",
                       formats::printable(formats::trimmed(excerpt)), cause_in(problem.what())));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw invalid_input(
        fmt::format("{}:{}: {}", name_, std::count(text_.data(), reached_, '\n') + 1, cause));
  }

  [[noreturn]] void refuse_repeat(const std::string& word) const {
    refuse(formats::in_quotes(word) + " is given twice in one object; remove one");
  }

  bool is_wanted() {
    if (!building_.empty()) return true;
    taker_ = takers_.find(path_);
    values_ = 0;
    return taker_ != takers_.end();
  }

  json& add(json value) {
    if (++values_ > most_values_in_a_record) {
      refuse(fmt::format("one entry holds more than the limit of {} values; split it",
                         most_values_in_a_record));
    }
    if (building_.empty()) return record_ = std::move(value);
    json& parent = *building_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : parent[key_] = std::move(value);
  }

  template <class Value>
  bool scalar(const Value& value) {
    if (!is_wanted()) return true;
    add(value);
    if (building_.empty()) taker_->second(record_);
    return true;
  }

  bool open(json::value_t type) {
    if (path_ends_.size() + building_.size() >= deepest_nesting) {
      refuse(fmt::format("the JSON is nested deeper than the limit of {}; is this a workflow?",
                         deepest_nesting));
    }
    if (is_wanted()) {
      building_.push_back(&add(type));
    } else {
      path_ends_.push_back(path_.size());
      if (type == json::value_t::array) path_ += "[]";
    }
    return true;
  }

  bool close() {
    if (building_.empty()) {
      path_.resize(path_ends_.back());
      path_ends_.pop_back();
    } else {
      building_.pop_back();
      if (building_.empty()) taker_->second(record_);
    }
    return true;
  }

  std::string_view text_;
  const std::string& name_;
  const json_takers& takers_;
  const char* reached_;

  std::string path_;
  std::vector<std::size_t> path_ends_;
  std::set<std::string> met_;

  json_takers::const_iterator taker_;
  json record_;
  std::vector<json*> building_;
  std::string key_;
  std::size_t values_ = 0;
};

}  // namespace

void scan_json(std::string_view text, const std::string& name, const json_takers& takers) {
  scanner(text, name, takers).run();
}

}  // namespace faust::workflow
