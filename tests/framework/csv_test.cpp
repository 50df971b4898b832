#include <rapidcheck.h>

#include "advert/bytes.hpp"
#include "framework/formats/csv_reader.hpp"
#include "framework/formats/csv_writer.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace formats;
using strings = std::vector<std::string>;

table read_csv(const std::string& bytes, const strings& wanted = {}) {
  return table_of_csv(normalised_text(bytes, "runs.csv"), "runs.csv", wanted);
}

strings cells_of(const table& rows) { return store::unpack(rows.cells); }

std::string widened(std::string_view ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST(Csv, EveryWayOfSavingGivesTheSameTable) {
  const std::string clean = "name,rate\nfirst,1.5\n\"two\nlines\",2\n";
  const strings saved{clean,
                      "name,rate\r\nfirst,1.5\r\n\"two\r\nlines\",2",
                      "name,rate\rfirst,1.5\r\"two\rlines\",2\r",
                      "\xEF\xBB\xBF" + clean,
                      "\xFF\xFE" + widened(clean, false),
                      "\xFE\xFF" + widened(clean, true),
                      widened(clean, false),
                      "name;rate\nfirst;1.5\n\"two\nlines\";2\n",
                      "name\trate\nfirst\t1.5\n\"two\nlines\"\t2\n",
                      "sep=|\nname|rate\nfirst|1.5\n\"two\nlines\"|2\n",
                      "\n,\nname,rate\n\nfirst,1.5\n , \n\"two\nlines\",2\n,\n\n",
                      "My sweep\n\n" + clean,
                      "My sweep,\nMade on Monday,\n" + clean,
                      "name,rate,,\nfirst,1.5,,\n\"two\nlines\",2,,\n",
                      "name, rate\nfirst, 1.5\n\"two\nlines\", 2\n",
                      "\"name\",\"rate\"\n\"first\",\"1.5\"\n\"two\nlines\",\"2\"\n"};
  for (const auto& bytes : saved) {
    for (const auto& wanted : {strings{}, strings{"rate"}, strings{"name", "RATE"}}) {
      const auto rows = read_csv(bytes, wanted);
      EXPECT_THAT(rows.columns, ElementsAre("name", "rate")) << printable(bytes);
      EXPECT_THAT(cells_of(rows), ElementsAre("first", "1.5", "two\nlines", "2"))
          << printable(bytes);
    }
  }
}

TEST(Csv, OtherSeparatorsInsideCellsAreText) {
  EXPECT_THAT(cells_of(read_csv("a;b\n1,5;2,5\n3,5;4,5\n")),
              ElementsAre("1,5", "2,5", "3,5", "4,5"));
  EXPECT_THAT(cells_of(read_csv("a,b\nx;y;z,1\n")), ElementsAre("x;y;z", "1"));
  EXPECT_THAT(cells_of(read_csv("code\na;b\nc;d\n", {"code"})), ElementsAre("a;b", "c;d"));
  EXPECT_THAT(cells_of(read_csv("a,b\n5\" disk,\"hi\" there\n")),
              ElementsAre("5\" disk", "\"hi\" there"));
}

TEST(Csv, ALineThatMayBeATitleOrTheHeaderIsNotGuessed) {
  for (const char* text :
       {"name\nSmith, J\nDoe, J\nRoe, A\n", "rate\n0,1\n0,2\n", "a,b\n1,2,3\n4,5,6\n"}) {
    EXPECT_THAT(refusal_of([&] { read_csv(text); }), HasSubstr("runs.csv:1: this line has"))
        << text;
  }
  EXPECT_THAT(cells_of(read_csv("rate\n0,1\n0,2\n", {"rate"})), ElementsAre("0,1", "0,2"));
  EXPECT_THAT(cells_of(read_csv("Title\na,b\n1,2\n", {"a"})), ElementsAre("1", "2"));
  EXPECT_THAT(read_csv("1,2\n3,4\n").notes, ElementsAre(HasSubstr("numbers as the header")));
}

TEST(Csv, AHeaderMayLackItsFirstName) {
  const auto rows = read_csv(",rate\n0,1.5\n1,2\n");
  EXPECT_THAT(rows.columns, ElementsAre("1", "rate"));
  EXPECT_EQ(rows.rows, 2);
}

TEST(Csv, RefusalsNameTheLine) {
  const auto refusal = [](const std::string& bytes) {
    return refusal_of([&] { read_csv(bytes, {"a", "b"}); });
  };
  EXPECT_THAT(refusal("a,b\n\"x\ny\",2\n3\n"),
              HasSubstr("runs.csv:4: the row has 1 cell, but the header on line 1 has 2"));
  EXPECT_THAT(refusal("a,b\n1,2\n1,2,3\n"), HasSubstr("runs.csv:3: the row has 3 cells"));
  EXPECT_THAT(refusal("a,b\n1,\"2\n3,4\n"), HasSubstr("runs.csv:2: a quote is never closed"));
  EXPECT_THAT(refusal("a,b,a\n1,2,3\n"), HasSubstr("runs.csv:1: two columns are named \"a\""));
  EXPECT_THAT(refusal("a,b\n"), HasSubstr("no rows"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  EXPECT_THAT(refusal(std::string("a,b\n1,\0\n", 8)), HasSubstr("runs.csv:2: there is a NUL"));
  EXPECT_THAT(refusal("PK\x03\x04..."), HasSubstr("save it as CSV"));
  EXPECT_THAT(refusal("a,b\n1," + std::string(200'000, 'x')),
              HasSubstr("runs.csv:2: a cell is longer"));
}

TEST(Csv, BytesThatAreNotUtf8StayAndAreMentioned) {
  const auto rows = read_csv("a\ncaf\xE9\n");
  EXPECT_THAT(cells_of(rows), ElementsAre("caf\xE9"));
  EXPECT_THAT(rows.notes, ElementsAre(HasSubstr("not UTF-8")));
}

TEST(Csv, WhatIsWrittenReadsBack) {
  EXPECT_TRUE(rc::check([] {
    const auto cell = rc::gen::map(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("x1 ,;\t|\"\n'"))),
        [](const std::string& rest) { return "v" + rest; });
    std::string text = "a,b\n";
    strings cells;
    for (int rows = *rc::gen::inRange(1, 6); rows > 0; --rows) {
      const strings row{*cell, *cell};
      text += csv_line(row);
      cells.insert(cells.end(), row.begin(), row.end());
    }
    RC_ASSERT(cells_of(read_csv(text, {"a"})) == cells);
  }));
}

TEST(Csv, AnyTextGivesAWholeTableOrARefusal) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab ,;\t\"\n\r\xFF\xFE")));
    refusal_of([&] {
      const auto rows = read_csv(text, {"a"});
      RC_ASSERT(cells_of(rows).size() == rows.rows * rows.columns.size());
    });
  }));
}

TEST(Csv, NoCellIsWrittenAsAFormula) {
  EXPECT_EQ(csv_line({"=1+1", "+A1", "-2+3", "@SUM(A1)", " =x", "\tx", "a;=b"}),
            "'=1+1,'+A1,'-2+3,'@SUM(A1),' =x,\"'\tx\",\"a;=b\"\n");
  EXPECT_EQ(csv_line({"-1.5", "+2e3", "-inf", "plain"}), "-1.5,+2e3,'-inf,plain\n");
}

TEST(Lines, BlankOnesAreSkippedAndTheRestKept) {
  EXPECT_THAT(cells_of(table_of_lines(normalised_text("\xEF\xBB\xBF a \r\n\r\n \n-b", "f"), "f")),
              ElementsAre(" a ", "-b"));
  EXPECT_THAT(refusal_of([] { table_of_lines("\n", "list.txt"); }),
              HasSubstr("list.txt: the file has no lines"));
}

TEST(Values, SeveralListsGiveEveryCombination) {
  EXPECT_THAT(cells_of(table_of_values({"a", "b", ":::", "1", "2"})),
              ElementsAre("a", "1", "a", "2", "b", "1", "b", "2"));
  EXPECT_THAT(refusal_of([] { table_of_values({"a", ":::"}); }), HasSubstr("no values"));
}

}  // namespace
}  // namespace faust::test
