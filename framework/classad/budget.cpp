#include "framework/classad/budget.hpp"

namespace faust::classad {

void budget::append(std::string& text, std::string_view more) {
  if (text.size() + more.size() > limits::string_bytes)
    throw abandoned{"a string would be longer than 1 MiB, the limit"};
  spend(1 + more.size() / limits::bytes_per_step);
  text += more;
}

void budget::append(std::vector<value>& items, value item) {
  if (items.size() == limits::list_items) {
    throw abandoned{"a list would have more than " + std::to_string(limits::list_items) +
                    " elements, the limit"};
  }
  spend(1);
  items.push_back(std::move(item));
}

void budget::append(std::vector<value>& items, std::string_view bytes) {
  append(items, string(bytes));
}

value budget::string(std::string_view bytes) {
  std::string text;
  append(text, bytes);
  return value::string(std::move(text));
}

void budget::overspent() {
  throw abandoned{"the evaluation takes more than " + std::to_string(limits::steps) +
                  " steps, the limit"};
}

}  // namespace faust::classad
