#include "framework/classad/unparser.hpp"

#include <fmt/core.h>

#include <cmath>

#include "framework/classad/letters.hpp"
#include "framework/classad/lexer.hpp"
#include "framework/classad/limits.hpp"
#include "framework/classad/times.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

class writer {
 public:
  explicit writer(dialect style) : exact_(style == dialect::exact) {}

  std::string text;

  void write(const expression& part) { write(part.root()); }

  void write(const node& part) {
    const auto& operands = part.operands;
    switch (part.shape) {
      case form::literal:
        return scalar(part.constant);
      case form::selection:
        write(operands[0]);
        if (operands[0].root().constant.is(value_kind::integer)) text += ' ';  // not a fraction
        [[fallthrough]];
      case form::absolute_name:
        text += '.';
        [[fallthrough]];
      case form::name:
        return name(part.name);
      case form::subscript:
        write(operands[0]);
        return enclosed('[', operands[1], ']');
      case form::prefix:
        return prefix(part);
      case form::chain:
      case form::conditional:
        return infix(part);
      case form::parentheses:
        return enclosed('(', operands[0], ')');
      case form::call:
        name(part.name);
        return sequence("(", operands, ")");
      case form::list:
        return list(operands);
      case form::record:
        return write(part.record);
    }
  }

  void write(const value& what) {
    if (!what.is(value_kind::list) && !what.is(value_kind::ad)) return scalar(what);
    const collection& contents = what.contents();
    if (contents.list_source != nullptr) return write(*contents.list_source);
    if (what.is(value_kind::list)) return list(contents.items);
    if (contents.where != nullptr) return write(*contents.where->attributes);
    text += '[';
    for (std::size_t n = 0; n < contents.items.size(); ++n) {
      assignment(n, contents.names[n]);
      write(contents.items[n]);
    }
    text += ']';
  }

  void write(const ad& record) {
    text += exact_ ? "[" : "[ ";
    std::size_t count = 0;
    for (const auto* each : in_order(record)) {
      assignment(count++, each->name);
      write(each->definition);
    }
    text += exact_ ? "]" : " ]";
  }

 private:
  [[nodiscard, gnu::noinline]] std::vector<const ad::attribute*> in_order(const ad& record) const {
    std::vector<const ad::attribute*> all;
    for (const auto& each : record.attributes()) all.push_back(&each);
    if (!exact_) std::ranges::stable_sort(all, {}, [](auto* each) { return each->name.size(); });
    return all;
  }

  void assignment(std::size_t position, std::string_view attribute) {
    if (position > 0) text += "; ";
    name(attribute);
    text += " = ";
  }

  void enclosed(char opener, const expression& inner, char closer) {
    text += opener;
    write(inner);
    text += closer;
  }

  template <class Item>
  void list(const std::vector<Item>& items) {
    sequence(exact_ ? "{" : "{ ", items, exact_ ? "}" : " }");
  }

  template <class Item>
  void sequence(const char* opener, const std::vector<Item>& items, const char* closer) {
    text += opener;
    for (const auto& item : items) {
      if (!exact_ && text.size() > limits::string_bytes) return;
      if (&item != items.data()) text += exact_ ? ", " : ",";
      write(item);
    }
    text += closer;
  }

  void prefix(const node& part) {
    if (!exact_) text += ' ';
    text += syntax_of(part.operators[0]).symbol;
    const auto start = text.size();
    write(part.operands[0]);
    // Right before a digit, a minus would become part of the number.
    if (exact_ && part.operators[0] == operation::minus && is_digit(text[start]))
      text.insert(start, 1, ' ');
  }

  [[nodiscard]] std::string_view symbol_after(const node& part, std::size_t operand) const {
    if (part.shape == form::conditional) return operand % 2 == 0 ? "?" : ":";
    const operation which = part.operators[operand];
    if (!exact_ && which == operation::identical) return "is";
    if (!exact_ && which == operation::distinct) return "isnt";
    return syntax_of(which).symbol;
  }

  void infix(const node& part) {
    for (std::size_t n = 0; n < part.operands.size(); ++n) {
      if (n > 0) text.append(" ").append(symbol_after(part, n - 1)).append(" ");
      write(part.operands[n]);
    }
  }

  [[gnu::noinline]] void name(std::string_view word) {
    if (needs_quotes(word)) return quoted(word, '\'');
    text += word;
  }

  void quoted(std::string_view bytes, char quote) {
    const bool keeps_high_bytes = exact_ && formats::is_utf8(bytes);
    text += quote;
    for (const char c : bytes) {
      const auto code = static_cast<unsigned char>(c);
      if (c == quote || c == '\\') {
        text += {'\\', c};
      } else if (c >= '\a' && c <= '\r') {
        text += {'\\', "abtnvfr"[c - '\a']};
      } else if (code < ' ' || code == 127 || (code > 127 && !keeps_high_bytes)) {
        text += fmt::format("\\{:03o}", code);
      } else {
        text += c;
      }
    }
    text += quote;
  }

  [[nodiscard]] std::string real(double number) const {
    if (std::isnan(number)) return R"(real("NaN"))";
    if (std::isinf(number)) return number > 0 ? R"(real("INF"))" : R"(real("-INF"))";
    if (!exact_ && number != 0) return fmt::format("{:.15E}", number);
    const auto shortest = fmt::format("{}", number);
    return shortest + (shortest.find_first_of(".e") == std::string::npos ? ".0" : "");
  }

  [[gnu::noinline]] void scalar(const value& what) {
    switch (what.kind()) {
      case value_kind::boolean:
        text += what.is_true() ? "true" : "false";
        break;
      case value_kind::integer:
        text += std::to_string(what.whole());
        break;
      case value_kind::real:
        text += real(what.fractional());
        break;
      case value_kind::string:
        quoted(what.bytes(), '"');
        break;
      case value_kind::absolute_time:
        text += fmt::format(R"(absTime("{}"))", time_text(what));
        break;
      case value_kind::relative_time:
        text += fmt::format(R"(relTime("{}"))", time_text(what));
        break;
      default:
        text += name_of(what.kind());
    }
  }

  bool exact_;
};

template <class Part>
std::string written(const Part& part, dialect style) {
  writer out(style);
  out.write(part);
  return std::move(out.text);
}

}  // namespace

std::string unparsed(const node& part, dialect style) { return written(part, style); }

std::string unparsed(const value& what, dialect style) { return written(what, style); }

std::string unparsed(const ad& attributes, dialect style) { return written(attributes, style); }

}  // namespace faust::classad
