#include <fmt/core.h>

#include "cli/catalogue.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

constexpr std::string_view opening = R"(.TH FAUST 1 "" "FAUST )" FAUST_VERSION R"("
.nh
.ad l
.SH NAME
faust \- run jobs on every machine that you can ssh into or sbatch on
.SH SYNOPSIS
.B faust
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
Jobs go into a PostgreSQL store, which starts by itself, and agents run them from there, also after you log out.
.I SEL
selects jobs or tasks: 12, 12.5\-9, a name, or last.
)";

constexpr std::string_view closing = R"(.SH ENVIRONMENT
.TP
.B FAUST_HOME
All local state. The default is ~/.local/state/faust.
.TP
.B FAUST_STORE
A libpq URI, in place of the embedded store.
.SH EXIT STATUS
0 all done, 1 some failed or were canceled, 2 bad usage or input, 3 timed out, 4 store unreachable.
.SH SEE ALSO
The manual, in share/doc/faust.
)";

std::string escaped(std::string_view text) {
  std::string roff = "\\&";
  for (const char c : text) {
    roff += c == '\\'   ? "\\e"
            : c == '-'  ? "\\-"
            : c == '\'' ? "\\(aq"
            : c == '`'  ? "\\(ga"
            : c == '~'  ? "\\(ti"
            : c == '\n' ? "\n\\&"
                        : std::string(1, c);
  }
  return roff;
}

std::string entry_of(const command& which) {
  auto roff = fmt::format(".SS {}\n{}.\n", escaped("faust " + which.name + " " + which.usage),
                          escaped(which.summary));
  for (const auto& flag : which.options)
    roff += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", escaped(flag.names),
                        escaped(flag.value), escaped(flag.help));
  return roff + ".PP\n.nf\n" + escaped(which.examples) + "\n.fi\n";
}

}  // namespace

std::string manual_page(const std::vector<section>& sections) {
  std::string roff(opening);
  for (auto [title, commands] : sections) {
    for (char& c : title) c = static_cast<char>(std::toupper(c));
    roff += ".SH " + title + "\n";
    for (const auto& each : commands) roff += entry_of(each);
  }
  return roff.append(closing);
}

}  // namespace faust::cli
