#include "framework/deploy/bundle/landing.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <faust/error.hpp>

#include "advert/connection.hpp"
#include "framework/deploy/bundle/cache.hpp"
#include "framework/deploy/bundle/dialogue.hpp"
#include "framework/deploy/bundle/landing_script.hpp"
#include "framework/deploy/bundle/system_tools.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

std::int64_t size_of(const open_bundle& cargo) {
  struct stat status {};
  ::fstat(cargo.content.get(), &status);
  return status.st_size;
}

std::string size_and_unpacker(const open_bundle& cargo) {
  return fmt::format(" {} {}", size_of(cargo),
                     cargo.packed == packing::zstd   ? "zstd"
                     : cargo.packed == packing::gzip ? "gzip"
                                                     : "none");
}

class landing {
 public:
  landing(int stream, const landing_plan& plan)
      : plan_(plan),
        mark_(fmt::format("landing-{:x}", store::random_token())),
        host_(stream, mark_, plan.patience) {}

  landed carry_out() {
    survey();
    const auto agent = open_packed(bundle::kind::agent, architecture_, plan_.home, best_packing());
    std::string offer = agent.name + size_and_unpacker(agent);
    open_bundle server;
    if (plan_.with_store && !has("postgres")) {
      server = open_packed(bundle::kind::store, architecture_, plan_.home, best_packing());
      offer += size_and_unpacker(server);
    }
    host_.send(offer + "\n");

    std::int64_t copied = 0;
    bool whole = true;
    std::string step = answer();
    for (const auto* cargo : {&agent, &std::as_const(server)}) {
      if (!whole || step != (cargo == &agent ? "send agent" : "send store")) continue;
      whole = host_.send_file(cargo->content);
      copied += size_of(*cargo);
      step = answer();
    }
    if (!whole || step != "starting") throw out_of_turn(step);
    host_.await_greeting();
    return {folder_, fmt::format("{}/bundles/{}/faust-agent", folder_, agent.name), copied};
  }

 private:
  void survey() {
    host_.send(landing_script(plan_, mark_));
    expect("begun");
    const std::string system = expect("system ");
    if (!system.starts_with("Linux ")) {
      throw error(fmt::format("the host runs {}, and agents run only on Linux; leave it out",
                              formats::printable(system, 80)));
    }
    architecture_ = system.substr(system.find(' ') + 1);
    folder_ = expect("folder ");
    has_ = expect("has");
  }

  [[nodiscard]] bool has(std::string_view what) const {
    return std::ranges::count(formats::split(has_, ' '), what) > 0;
  }

  // zstd's files are as small as gzip's, and cost the host a fraction of the time to unpack.
  [[nodiscard]] packing best_packing() const {
    if (has("zstd") && has_tool("zstd")) return packing::zstd;
    return has("gzip") && has_tool("gzip") ? packing::gzip : packing::none;
  }

  std::string answer() {
    std::string step = host_.next_answer();
    if (step.starts_with("failed ")) throw error(explanation(step.substr(step.find(' ') + 1)));
    host_.forget_words();
    return step;
  }

  std::string expect(std::string_view beginning) {
    const std::string step = answer();
    if (!step.starts_with(beginning)) throw out_of_turn(step);
    return step.substr(beginning.size());
  }

  static error out_of_turn(const std::string& step) {
    return error{"the host's /bin/sh answered out of turn, with " + formats::in_quotes(step)};
  }

  [[nodiscard]] std::string explanation(const std::string& step) const {
    const std::string folder = formats::printable(folder_);
    const std::string words = host_.words();
    const char* elsewhere = "give the host another `folder`";
    if (step == "folder")
      return fmt::format("cannot write in {} on the host{}; {}", folder, words, elsewhere);
    if (step == "owner")
      return fmt::format("{} on the host belongs to another user; {}", folder, elsewhere);
    if (step == "copy") {
      return fmt::format(
          "cannot unpack in {} on the host{}; if its disk or quota is full, make room or {}",
          folder, words, elsewhere);
    }
    if (step == "start") {
      return fmt::format("programs in {} do not start on the host{}; if it is mounted noexec, {}",
                         folder, words, elsewhere);
    }
    return fmt::format("the host has no `{}`{}; install it there, or put it on a login's PATH",
                       formats::printable(step.substr(step.find(' ') + 1), 40), words);
  }

  const landing_plan& plan_;
  std::string mark_;
  dialogue host_;
  std::string architecture_;
  std::string folder_;
  std::string has_;
};

}  // namespace

landed land(int stream, const landing_plan& plan) { return landing(stream, plan).carry_out(); }

void await_greeting(int stream) {
  dialogue(stream, "no-answers-are-expected", landing_plan().patience).await_greeting();
}

}  // namespace faust::deploy
