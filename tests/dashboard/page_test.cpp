#include <csignal>
#include <nlohmann/json.hpp>

#include "dashboard/files.hpp"
#include "tests/dashboard/browser.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/team.hpp"

namespace faust::test {
namespace {

class Dashboard : public team {
 protected:
  void serve(const std::string& before = "") {
    std::filesystem::remove("served");
    server_ = start(before + "exec faust dashboard --port 0 --json >served 2>/dev/null");
    const auto said = await_file("served");
    port_ = std::stoi(field_of(said, "port"));
    token_ = field_of(said, "token");
    url_ = field_of(said, "url");
  }
  [[nodiscard]] reply get(const std::string& path) const {
    return request(port_, "GET", path, "", token_);
  }

  pid_t server_ = 0;
  int port_ = 0;
  std::string token_;
  std::string url_;
};

TEST_F(Dashboard, ListensOnLoopbackAndWantsItsToken) {
  ok("faust submit --hold -J hidden -- true");
  serve();
  EXPECT_EQ(ok(fmt::format("ss -Hltn 'sport = {}' | awk '{{ print $4 }}'", port_)),
            fmt::format("127.0.0.1:{}", port_));
  for (const std::string path :
       {"/", "/api/overview", "/metrics", "/metrics?token=", "/metrics?token=wrong"}) {
    const auto [status, body] = request(port_, "GET", path, "", "wrong");
    EXPECT_EQ(status, 401) << path;
    EXPECT_THAT(body, Not(testing::ContainsRegex("\"hidden|faust_tasks")));
  }
  EXPECT_THAT(request(port_, "GET", "/api/overview?token=" + token_).body, HasSubstr("\"hidden"));
  EXPECT_EQ(get("/page/../queries/job.sql").status, 404);
  EXPECT_EQ(get("/api/job?job=1;drop").status, 400);
  EXPECT_EQ(get("/api/overview?q=%FF'%25").status, 200);
  EXPECT_EQ(request(port_, "POST", "/api/overview", "{}", token_).status, 405);
  EXPECT_THAT(sh(fmt::format("faust dashboard --port {}", port_)).err,
              HasSubstr("choose another with --port"));
  EXPECT_EQ(ok("stat -c %a $FAUST_HOME/dashboard_token"), "600");
}

TEST_F(Dashboard, NeedsNoMoreThanAReadersLogin) {
  add("wall", "--role reader");
  ok("faust run -- true");
  serve(as("wall"));
  for (const auto& [name, text] : dashboard::queries()) {
    const auto path =
        fmt::format("/api/{}?job=1&part=1&position=0", name.substr(0, name.find('.')));
    EXPECT_EQ(get(path).status, 200) << get(path).body;
  }
}

TEST_F(Dashboard, OutlastsTheLossOfItsReader) {
  serve();
  ok("faust user rm " + sql("select name from faust.reader"));
  EXPECT_EQ(get("/api/overview").status, 200);
}

TEST_F(Dashboard, ServesMetricsInPrometheussFormat) {
  const auto odd = R"(a"b\c)" + database();
  uris_["odd"] = ok("faust user add '" + odd + "'");
  sh("faust up --cores 3; faust run --array 0-4 -- expr {}; " + as("odd") +
     "faust submit --hold -- true");
  serve();
  write("metrics", get("/metrics").body);
  for (const auto& line : std::vector<std::string>{
           R"(faust_tasks{owner="faust",state="done"} 4)",
           R"(faust_tasks{owner="faust",state="failed"} 1)",
           R"(faust_tasks{owner="a\"b\\c)" + database() + R"(",state="unfinished"} 1)",
           "faust_host_cores{host=\"" + store::machine_name() + "\"} 3",
           "# TYPE faust_hosts gauge"})
    EXPECT_THAT(read("metrics"), HasSubstr("\n" + line + "\n"));
  EXPECT_EQ(
      sh(R"(grep -vE '^# (HELP|TYPE) faust_\w+ .+$|^faust_\w+\{\w+="([^"\]|\\.)*"(,\w+="([^"\]|\\.)*")*\} [0-9.e+-]+$' metrics)")
          .out,
      "");
}

/// Pictures go to build/tests/pictures.
class LongPage : public Dashboard {
 protected:
  void TearDown() override {
    if (page_) {
      EXPECT_EQ(page_->complaints(), "");
    }
    page_.reset();
    Dashboard::TearDown();
  }

  void open(const std::string& place = "") {
    serve();
    start("TMPDIR=$PWD exec chromedriver --port=0 >driver");
    const std::string ready = "successfully on port ";
    eventually("chromedriver", [&] { return read("driver").find(ready) != std::string::npos; });
    page_.emplace(std::stoi(read("driver").substr(read("driver").find(ready) + ready.size())));
    page_->go(url_ + place);
  }
  void go(const std::string& place) {
    page_->go(fmt::format("http://127.0.0.1:{}/{}", port_, place));
    page_->await("document.querySelector('main').dataset.shows === '" + place + "'");
  }
  void photograph(const std::string& name) {
    std::filesystem::create_directories(build_folder() / "tests/pictures");
    page_->save_picture(build_folder() / "tests/pictures" / (name + ".png"));
  }
  void tab_to(const std::string& words) {
    for (int n = 0;
         page_->value(
             "document.activeElement.matches('a, button, input') && "
             "(document.activeElement.ariaLabel ?? document.activeElement.textContent).includes('" +
             words + "')") != "true";
         ++n) {
      ASSERT_LT(n, 40) << words;
      page_->press(browser::tab);
    }
  }

  std::optional<browser> page_;
};

TEST_F(LongPage, FollowsAGraphFromItsPlanToItsCriticalPath) {
  close_gate();
  bring_up(R"(<host name="desk" cores="2" speed="1"/><host name="rack" cores="4" speed="1"/>)");
  ok(R"(faust submit -J split --hold --estimate 1s -- sleep 0.6
        faust submit -J align --after split --estimate 1s --array 1-18 --shell -- 'sleep 0.$((5 + {} % 5))'
        faust submit -J index --after split --estimate 1s -- sleep 0.4
        faust submit -J merge --after align --after index --estimate 2s -- flock -s gate true
        faust submit -J report --after merge --estimate 1s -- true)");
  open("#/job/2");
  page_->await_text("0 of 18");
  EXPECT_EQ(page_->value("all('.graph .node').length + ' ' + all('.graph .edge').length"), "5 5");
  ok("faust release split");
  page_->await_text("18 of 18");
  page_->await("all('.gantt .running').length === 1");
  EXPECT_EQ(page_->value("all('.gantt .host > text').map((t) => t.firstChild.data) + ' ' + "
                         "all('.gantt .done').length"),
            "desk,rack 20");
  EXPECT_EQ(page_->value("all('.gantt .planned').length > 4"), "true");
  photograph("job");
  page_->look_like(1280, 900, "dark");
  page_->await("getComputedStyle(document.body).backgroundColor === 'rgb(15, 18, 24)'");
  photograph("job-dark");
  go("#/job/4");
  page_->await_text("Ends about");
  open_gate();
  page_->await("all('.gantt .done').length === 22");
  EXPECT_THAT(
      page_->value("all('#critical')[0].textContent"),
      testing::MatchesRegex(
          R"(Critical path: split \(1\) → align \(2\.[0-9]+\) → merge \(4\) → report \(5\))"));
  go("#/");
  photograph("jobs-dark");
  go("#/hosts");
  EXPECT_EQ(page_->value("all('.card svg').length"), "3");
  photograph("hosts-dark");
}

TEST_F(LongPage, ShowsNamesAndLogsAsTextAndWorksByKeyboardAndOnAPhone) {
  const std::string markup =
      "<img src=x onerror=document.title=1><script>document.title=1</script>";
  write("job",
        "echo '" + markup + "'; echo \"<b>row $1</b> is bad\" >&2; exit $(($1 < 4 ? 3 : $1 == 4))");
  sh("faust up --cores 2; faust run --retries 1 -J '" + markup +
     "' --array 1-5 -- sh job {}; faust run -J other -- true");
  sql("with p as (insert into faust.pool (name, host, system, partition, arguments, walltime, "
      "nodes_per_allocation, idle, request, wait, census) "
      "select 'cluster', name, 'slurm', '<i>', '{}', 60, 1, 60, 1, 90, '{\"total\": 40, \"busy\": "
      "31}' from faust.host returning name) "
      "insert into faust.allocation (token, pool, state, nodes, walltime, by_hand, batch_id) "
      "select 1, name, 'ended', 2, 60, true, '4711' from p");
  open();
  page_->await_text(markup);
  EXPECT_THAT(page_->value("location.href"), Not(HasSubstr(token_)));
  tab_to("Find jobs");
  for (const char* key : {"i", "m", "g", browser::enter}) page_->press(key);
  page_->await("all('tbody tr').length === 1");
  tab_to("<img");
  ok("faust run -J img -- true");
  page_->await("all('tbody tr').length === 2");
  page_->press(browser::enter);
  page_->await_text("1 of 5");
  tab_to("1.2");
  page_->press(browser::enter);
  page_->await_text("Attempt 2 exit code 3");
  EXPECT_EQ(page_->value("all('pre').map((p) => p.textContent).slice(0, 2).join('')"),
            markup + "\n<b>row 2</b> is bad\n");
  photograph("task");

  page_->look_like(375, 740, "light");
  for (const auto& [place, words] :
       std::vector<std::pair<std::string, std::string>>{{"#/", "other"},
                                                        {"#/job/1", "Schedule"},
                                                        {"#/task/1/0", "Attempt 1"},
                                                        {"#/hosts", "of 2 cores busy"},
                                                        {"#/queues", "31 of 40"},
                                                        {"#/failures", "3 tasks exit code 3"},
                                                        {"#/job/99", "There is no job 99"}}) {
    go(place);
    page_->await_text(words);
    EXPECT_EQ(page_->value("document.documentElement.scrollWidth + ' ' + all('main img, main "
                           "script, main b, main i').length"),
              "375 0")
        << place;
    auto name = "phone" + place.substr(1);
    std::ranges::replace(name, '/', '-');
    photograph(name);
  }

  EXPECT_EQ(page_->complaints(), "");
  page_->value("localStorage.clear()");
  page_->await_text("This page needs its token");
  page_->value("all('input')[0].value = '" + url_ + "'");
  page_->press(browser::enter);
  page_->await_text("There is no job 99");
  ::kill(server_, SIGTERM);
  page_->await_text("The server does not answer");
  page_->complaints();
  page_.reset();
}

TEST_F(LongPage, AsksForLittleOfAMillionTasks) {
  ok("faust up --cores 2; faust submit -J many --hold --array 1-1000000 -- true; faust release "
     "many.1-3000; faust wait many.1-3000");
  open("#/job/1");
  page_->await_text("3,000 of 1,000,000");
  page_->await_text("Tasks 1.1501 to 1.3500, of 1,000,000");
  EXPECT_EQ(page_->value("all('.gantt .done').length"), "1500");
  EXPECT_LT(get("/api/job?job=1").body.size(), 2'000'000U);
  go("#/task/1/999999");
  page_->await_text("Task 1.1000000 held");
}

TEST_F(LongPage, ShowsASparseArrayWholeAndTheJobsThatANodeStarts) {
  close_gate();
  write("a.sub", "executable = /usr/bin/flock\narguments = -s $ENV(PWD)/gate true\nqueue 3\n");
  write("a.dag", "JOB wide a.sub\n");
  ok("faust up --cores 3; faust run --array 1,5000,100000 -- true; faust submit a.dag");
  open("#/job/1");
  page_->await("all('tbody a').map((a) => a.textContent).join() === '1.1,1.5000,1.100000'");
  go("#/job/2");
  page_->await("all('.gantt .running').length === 3 && all('tbody .running').length === 3");
}

}  // namespace
}  // namespace faust::test
