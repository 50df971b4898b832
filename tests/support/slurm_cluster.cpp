#include "tests/support/slurm_cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tests/support/paths.hpp"

namespace faust::test {

void slurm_cluster::start_slurm(const std::string& nodes) {
  ok(fmt::format("'{}/scripts/testbed-slurm' '{}' head {}", source_folder().string(),
                 shared().string(), nodes));
}

void slurm_cluster::add_head(const std::string& more) {
  write(
      "head.xml",
      fmt::format(R"(<host name="head" url="ssh://head" cores="0" lease="4s" folder="{}/faust" {})",
                  shared().string(), more));
  ok("faust up --cores 0 --lease 4s --hosts head.xml");
}

void slurm_cluster::TearDown() {
  if (HasFailure() && !folder().empty())
    std::cout << sh(fmt::format("faust pool ls --all; faust why; find '{}' \\( -name agent.log -o "
                                "-name output -type f \\) -exec tail -v -n 20 {{}} +",
                                shared().string()))
                     .out;
  cluster::TearDown();
}

void slurm_cluster::wrap(const std::string& program, const std::string& code) {
  const auto file = shared() / "bin" / program;
  write(file.string() + ".new", fmt::format("#!/bin/bash\nreal() {{ /usr/bin/{0} \"$@\"; }}\ncd "
                                            "'{1}'\necho \"$*\" >>{0}.calls\n{2}\n",
                                            program, shared().string(), code));
  ok(fmt::format("chmod 755 '{0}.new'; mv '{0}.new' '{0}'", file.string()));
}

int slurm_cluster::calls_of(const std::string& program) {
  return static_cast<int>(std::ranges::count(read(shared() / (program + ".calls")), '\n'));
}

std::string slurm_cluster::queue(const std::string& format, const std::string& flags) {
  return ok_on("head", fmt::format("squeue -h -S i {} -o '{}' | xargs", flags, format));
}

void slurm_cluster::await_empty_queue() {
  eventually("Slurm to have no job", [&] { return queue().empty(); });
}

std::string slurm_cluster::pool(const std::string& field) {
  return field_of(ok("faust pool ls --all --json"), "0/" + field);
}

void slurm_cluster::await_pool(const std::string& field, const std::string& value) {
  eventually(fmt::format("the pool's {} to be {}", field, value),
             [&] { return pool(field) == value; });
}

std::string slurm_cluster::await_reason(const std::string& selector, const std::string& words) {
  std::string said;
  eventually("`faust why` to say " + words,
             [&] { return (said = ok("faust why " + selector)).find(words) != std::string::npos; });
  return said;
}

void slurm_cluster::signal_head_agent(const std::string& name) {
  ok_on("head", fmt::format("kill -{} {}", name, listed("head", "attributes/pid")));
}

std::string slurm_cluster::cluster_gate() {
  const auto gate = shared() / "gate";
  if (!std::filesystem::exists(gate)) {
    ok(fmt::format("install -m 644 /dev/null '{}'", gate.string()));
    close_gate(gate);
  }
  return fmt::format("flock -s {} true", gate.string());
}

}  // namespace faust::test
