pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

faust_part(faust_classad
  ad.cpp budget.cpp complaints.cpp conversions.cpp evaluator.cpp expression.cpp functions.cpp
  lexer.cpp operators.cpp parser.cpp pattern.cpp times.cpp unparser.cpp value.cpp
  functions/clock.cpp functions/expressions.cpp functions/jobs.cpp functions/lists.cpp
  functions/numbers.cpp functions/patterns.cpp functions/string_lists.cpp functions/strings.cpp
  functions/types.cpp)
target_link_libraries(faust_classad PRIVATE faust_formats PkgConfig::pcre2)
