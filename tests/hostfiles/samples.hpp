#pragma once

#include <string>

#include "hostfiles/host_file.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {

inline constexpr const char* xml_sample = R"(<hosts>
  <host name="node1" url="ssh://me@node1.example.org:2222" site="campus" cores="8" memory="32GB"
        gpus="2,5" speed="1.5" identity="/keys/id" known_hosts="/keys/known" ssh="system"
        folder="~/faust" cache="512MiB" peer_port="7000" lease="1m" interval="10s">
    <directory name="scratch" path="/scratch/me" shared="campus" interval="5m">
      <probe measures="quota_used">du -sm . | cut -f1 &amp;&amp; true</probe>
    </directory>
    <attribute name="HasMatlab" value="true"/>
    <resource name="licence" amount="2"/>
    <queue name="short" system="slurm" partition="debug" nodes="4" walltime="30m">
      <probe measures="nodes_total"><![CDATA[wc -l < nodes]]></probe>
    </queue>
  </host>
  <host name="desk" url="fork://localhost" site="office"/>
  <link from="campus" to="office" bandwidth="5MB/s" latency="10ms"/>
</hosts>
)";

inline constexpr const char* original_sample =
    "V\t0 \tdir_id\twork\n"
    "V\t1\tdir_id\tarchive\n"
    "V\t0\tdir_path\t/work/a b\n"
    "V\t1\tdir_path\t/archive\n"
    "V\t1\tdir_dev_space_used_cmd\tdu -sm . |  cut -f1\n"
    "V\t1\tdir_update_interval\t45\n"
    "V\t0\tqueue_id\tquick\n"
    "V\t0\tqueue_name\tdebug\n"
    "V\t0\tqueue_nodes_total_cmd\techo 16\n"
    "V\t0\tqueue_nodes_down_cmd\t \n"
    "V\t1\tqueue_id\t \n"
    "V\t1\tqueue_update_interval\t30\n"
    "S\t0\tidentifier\tbee\n"
    "S\t0\tfaust_agent_submit_url\tssh://me@bee.example.org/\n"
    "S\t0\tsaga_root_path\t/opt/saga\n";

inline constexpr const char* list_sample =
    "# Bob's machines\n"
    "me@node1 slots=4  # the old one\n"
    "\n"
    "ssh://node2:2222 memory=8GB site=\"north #2\"\n"
    "localhost\n";

inline hostfiles::host_file parsed(const std::string& text) {
  return hostfiles::parse_host_file(text, "hosts");
}

inline std::string refusal(const std::string& text) {
  return refusal_of([&] { parsed(text); });
}

}  // namespace faust::test
