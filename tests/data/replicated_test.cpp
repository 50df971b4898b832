#include <fmt/core.h>

#include <csignal>
#include <faust/file_system.hpp>
#include <thread>

#include "framework/formats/text.hpp"
#include "tests/support/local_hosts.hpp"

namespace faust::test {
namespace {

class ReplicatedFiles : public local_hosts {
 protected:
  void bring_up_four() {
    bring_up(R"(<host name="a" cores="1" site="east"/><host name="b" cores="1" site="east"/>
                <host name="c" cores="1" site="east"/><host name="d" cores="1" site="west"/>)");
  }
  std::string hosts_of(const std::string& path) {
    return formats::joined(files.info(path).hosts, "");
  }
  std::string cache_of(const std::string& host) {
    return sql("select convert_from(folder, 'UTF8') from faust.host where name = '" + host + "'") +
           "/cache";
  }
  int chunks_on_disk() {
    return std::stoi(ok("find \"$FAUST_HOME\" -path '*/cache/*' -type f | wc -l"));
  }
  void await_chunks_on_disk(int count) {
    eventually(fmt::format("{} chunks on disk", count), [&] { return chunks_on_disk() == count; });
  }

  file_system files;
};

TEST_F(ReplicatedFiles, GoInAndOutWholeOrByRangeAndTooFewHostsAreSaid) {
  ok("head -c 700001 /dev/urandom >big; mkdir -p tree/deep tree/empty; echo x >'tree/deep/a b*'; : "
     ">tree/none");
  EXPECT_THAT(
      sh("faust fs put big /data/big --chunk-size 200kB").err,
      HasSubstr(
          "fs:/data/big has only 1 of the 3 copies asked for: only 1 host can keep files now"));
  ok("faust fs put tree /data/tree --replicas 1; faust fs get fs:/data back; cmp big back/big; "
     "diff -r tree back/tree");
  ok("faust fs get /data/big - --offset 199999 --length 300000 | cmp - <(tail -c +200000 big | "
     "head -c 300000)");
  const auto whole = read("big");
  auto reader = files.open("data//big");
  for (const std::size_t start : {655'360U, 0U, 65'535U, 399'999U, 700'000U, 700'001U})
    EXPECT_TRUE(reader.read(static_cast<std::int64_t>(start), 70'000) ==
                whole.substr(start, 70'000))
        << start;
  EXPECT_EQ(ok("faust fs ls /data | cut -d' ' -f1 | xargs"), "PATH /data/big /data/tree/");
  EXPECT_EQ(files.info("/data/big").chunks, 4);

  for (const auto& [command, words] : std::map<std::string, std::string>{
           {"get /data/nothing x", "there is no fs:/data/nothing; `faust fs ls /data`"},
           {"put nothing /x", "cannot read nothing"},
           {"put big /data/big/inside", "fs:/data/big is a file"},
           {"put big /data/big --new", "is there already"},
           {"put big /a/../b", "has \"..\""},
           {"put big /x --chunk-size 65MB", "1kB to 64MB"},
           {"rm /data", "add -r"},
           {"rm -r /", "cannot be removed"},
           {"mv /data /data/tree/x", "into itself"},
           {"access /data nobody=read", "no user is named nobody"}}) {
    const auto refused = sh("faust fs " + command);
    EXPECT_EQ(refused.code, 2) << command;
    EXPECT_THAT(refused.err, HasSubstr(words));
  }
}

TEST_F(ReplicatedFiles, AReplacementIsAtomicAndReadersAndSnapshotsKeepWhatTheyHad) {
  files.write("/d/f", "first");
  auto reader = files.open("/d/f");
  {
    auto writer = files.create("/d/f");
    writer.write("second");
    EXPECT_EQ(files.read("/d/f"), "first");
    EXPECT_THAT(sh("echo | faust fs put - /d/f").err,
                HasSubstr(fmt::format("being written by process {}", getpid())));
    EXPECT_THAT(refusal_of([&] { files.remove("/d", true); }), HasSubstr("being written"));
    EXPECT_TRUE(reader.is_current());
    writer.close();
    files.create("/d/f").write("given up");
  }
  EXPECT_FALSE(reader.is_current());
  EXPECT_EQ(reader.read(0, 99), "first");
  files.snapshot("/d", "/then");
  files.append("/d/f", "+");
  files.write("/d/g", "third");
  EXPECT_EQ(files.read("/d/f"), "second+");
  files.rename("/d/g", "/d/f");
  files.rename("/d", "/e/d");
  EXPECT_EQ(ok("faust fs get '/*' -"), "thirdsecond");
  await_chunks_on_disk(3);
  reader = files.open("/then/f");
  ok("faust fs rm -r /e");
  await_chunks_on_disk(1);
}

TEST_F(ReplicatedFiles, ADeadWritersLeaseRunsOutAndALivingOnesDoesNot) {
  ok("faust up --lease 2s; echo old | faust fs put - /f; mkfifo feed");
  auto living = files.create("/g");
  const auto writer = start("exec faust fs put - /f --chunk-size 1kB 0<>feed");
  ok("head -c 1000 /dev/zero >feed");
  eventually("its chunk", [&] { return sql("select count(*) from faust.chunk") == "2"; });
  await_chunks_on_disk(2);
  ::kill(writer, SIGKILL);
  finish(writer);
  await_chunks_on_disk(1);
  EXPECT_EQ(files.read("/f"), "old\n");
  ok("echo new | faust fs put - /f");
  EXPECT_EQ(living.close().size, 0);
}

TEST_F(ReplicatedFiles, RecordsOfManyWritersAreWholeAndThereOnce) {
  ok("faust up --cores 2");
  constexpr int each = 30;
  std::array<std::array<std::int64_t, each>, 4> starts{};
  const auto record = [](std::size_t writer, std::size_t n) {
    return fmt::format("{} {} {}\n", writer, n, std::string(2000 * n, 'x'));
  };
  ok("faust submit --array 1-20 -- faust fs append /log 'task {}'");
  {
    std::vector<std::jthread> writers;
    for (std::size_t w = 0; w < starts.size(); ++w)
      writers.emplace_back([&, w] {
        for (std::size_t n = 0; n < each; ++n)
          starts.at(w).at(n) = files.append("/log", record(w, n) + record(w, n));
      });
  }
  ok("faust wait -q last");
  auto log = files.open("/log");
  for (std::size_t w = 0; w < starts.size(); ++w) {
    for (std::size_t n = 0; n < each; ++n)
      EXPECT_TRUE(log.read(starts.at(w).at(n), std::ssize(record(w, n))) == record(w, n));
  }
  EXPECT_EQ(ok("faust fs get /log log; wc -l <log; sort -u log | wc -l"), "260\n140");
  EXPECT_EQ(files.check("/log").at(0).chunks, 1);
  EXPECT_EQ(sql("select count(*) from faust.content join faust.chunk using (digest)"), "0");
  EXPECT_THAT(sh("head -c 17M /dev/zero | faust fs append /log").err, HasSubstr("16 MiB"));
}

TEST_F(ReplicatedFiles, CopiesSpanSitesAreMendedAndFollowDemandAndDraining) {
  bring_up_four();
  const auto content = std::string(100'000, 'x');
  EXPECT_EQ(files.write("/f", content, {.replicas = 2}).copies, 2);
  EXPECT_EQ(hosts_of("/f"), "ad");
  await_chunks_on_disk(2);

  const auto damage = [&](const std::string& host) {
    ok("cd " + cache_of(host) +
       "; f=$(ls); printf y | dd of=$f conv=notrunc; touch -d @1000000000 $f");
  };
  damage("a");
  EXPECT_TRUE(files.read("/f") == content);
  EXPECT_EQ(files.check("/f").at(0).copies, 2);
  ok("rm " + cache_of("d") + "/*; faust fs check /f");
  EXPECT_EQ(ok("cat $(find \"$FAUST_HOME\" -path '*/cache/*' -type f) | tr -d x | wc -c"), "0");

  ok("faust host drain d --wait");
  EXPECT_THAT(hosts_of("/f"), AllOf(testing::SizeIs(2), Not(HasSubstr("d"))));
  for (int n = 0; n < 20; ++n) static_cast<void>(files.open("/f"));
  eventually("another copy", [&] { return hosts_of("/f") == "abc"; });

  ok("faust host rm a b; faust host drain c --wait");
  EXPECT_TRUE(files.read("/f") == content);
  ok("faust host drain d --undo; faust fs check /f");
  EXPECT_EQ(hosts_of("/f"), "d");
  await_chunks_on_disk(1);
  damage("d");
  EXPECT_THAT(sh("faust fs get /f f").err,
              AllOf(HasSubstr("no live copy"), HasSubstr("d, and is gone or damaged")));
  EXPECT_EQ(sh("faust fs check").code, 1);
}

TEST_F(ReplicatedFiles, NoSoundCopyIsGivenUpForItsTimeOrForAnUncheckedOne) {
  bring_up_four();
  ok("seq 9 >f; faust fs put f /f; faust down; find \"$FAUST_HOME\" -path '*/cache/*' -exec touch "
     "{} +");
  EXPECT_EQ(field_of(ok("faust fs check --json"), "0/copies"), "3");
  const auto newest = sql("select host from faust.copy order by checked_at desc limit 1");
  ok("cd " + cache_of(newest) +
     "; f=$(ls); printf y | dd of=$f conv=notrunc; touch -d @1000000000 $f");
  files.set_replicas("/f", 1);
  await_chunks_on_disk(1);
  EXPECT_EQ(files.read("/f"), read("f"));

  const auto cache = cache_of(hosts_of("/f"));
  ok("mkdir away; mv " + cache + "/* away; ! faust fs check; faust down; mv away/* " + cache +
     "; faust up");
  eventually("the chunk to be found again", [&] { return files.info("/f").copies == 1; });
}

TEST_F(ReplicatedFiles, AWriterWhoseChunksACrashTookBackReplacesNothing) {
  files.write("/f", "old");
  auto writer = files.create("/f", {.chunk_size = 1000});
  writer.write(std::string(1000, 'x'));
  sql("with lost as (delete from faust.extent where edition in (select edition from "
      "faust.fs_lease) returning edition) "
      "update faust.edition set size = 0, chunked = 0 where id in (select edition from lost)");
  EXPECT_THAT(refusal_of<error>([&] { writer.close(); }), HasSubstr("write it again"));
  EXPECT_EQ(files.read("/f"), "old");
}

using LongReplicatedFiles = ReplicatedFiles;

TEST_F(LongReplicatedFiles, SweepsTakeNoChunkThatIsOnItsWay) {
  bring_up_four();
  ok("mkdir many; for n in $(seq 400); do echo $n >many/$n; done; faust fs put many /many "
     "--replicas 1 & "
     "while kill -0 $! 2>/dev/null; do echo x$RANDOM | faust fs put - /churn; done; wait $!");
  ok("faust fs check; faust fs get /many back; diff -r many back");
  await_chunks_on_disk(403);
}

TEST_F(ReplicatedFiles, FoldersHaveOwnersAccessListsAndQuotas) {
  const auto guest = "guest_" + database();
  const auto uri = ok("faust up --cores 1 --share true >&2; faust user add " + guest);
  const auto as_guest =
      fmt::format("export FAUST_STORE='{}' FAUST_HOME='{}/guest'; ", uri, folder().native());
  const auto refusal = [&](const std::string& code) { return sh(as_guest + code).err; };
  ok("(" + as_guest +
     "faust up --cores 0); echo secret >s; faust fs put s /lab/s; faust fs put s /lab/private/s");
  EXPECT_THAT(refusal("faust fs get /lab/s -"), HasSubstr("may not read fs:/lab/s; ask faust"));
  EXPECT_THAT(refusal("faust submit --in fs:/lab/s -- true"), HasSubstr("may not read"));
  ok("faust fs access /lab '*=read'; faust fs access /lab/private " + guest + "=none");
  EXPECT_EQ(ok(as_guest + "faust fs get /lab -"), "secret");
  EXPECT_THAT(refusal("faust fs snapshot /lab /mine"), HasSubstr("may not read fs:/lab/private"));
  ok("faust fs snapshot /lab /then");
  EXPECT_EQ(ok(as_guest + "faust fs get /then -"), "secret");
  EXPECT_THAT(refusal("faust fs append /lab/s x"), HasSubstr("may not write"));
  EXPECT_THAT(refusal("faust fs access /lab '*=write'"), HasSubstr("may not manage"));

  ok(as_guest + "faust run --in fs:/lab/s --out fs:/mine/t -- cp s t");
  EXPECT_EQ(files.info("/mine").owner, guest);
  files.set_quota("/mine", 20);
  ok(as_guest + "faust fs put s /mine/u; faust fs put s /mine/u");
  for (const auto* more :
       {"fs put s /mine/v", "fs append /mine/u 0123456789", "fs snapshot /lab/s /mine/v",
        "run --out fs:/mine/v -- cp /etc/passwd v"})
    EXPECT_THAT(refusal(std::string("faust ") + more), HasSubstr("its quota is 20")) << more;
  EXPECT_THAT(refusal("faust fs quota /mine none"), HasSubstr("faust set the quota"));
  EXPECT_THAT(refusal("faust fs mv /mine /other"), HasSubstr("faust set the quota"));
  ok(as_guest + "faust fs rm /mine/t; faust fs put s /mine/v; faust down");
  ok("faust user rm " + guest);
  EXPECT_EQ(files.info("/mine").owner, "faust");
}

TEST_F(ReplicatedFiles, JobsReadThemAsTheyStartAndPublishThemOnlyIfTheyWin) {
  ok("faust up --cores 2; for n in 1 2; do echo $n | faust fs put - /in/$n.txt; done");
  close_gate();
  ok("faust submit --array 1-2 --retries 1 --in fs:/in/{}.txt --out fs:/mid/{}.out --shell -- "
     "'echo $FAUST_ATTEMPT $(cat {}.txt) >{}.out; [ $FAUST_ATTEMPT = 2 ] && flock -s " +
     (folder() / "work/gate").native() + " true'");
  ok("faust submit --after 1 --in 'fs:/mid/*.out' --in fs:/in --out fs:/end/ --out here --shell -- "
     "'cat *.out in/* | tee here >end/all'");
  EXPECT_FALSE(files.exists("/mid"));
  open_gate();
  EXPECT_EQ(ok("faust fetch --wait 2 >&2; faust run --in fs:/end/all -- cat fs:/end/all | cmp - "
               "here; xargs <here; ls"),
            "2 1 2 2 1 2\ngate\nhere");
  EXPECT_THAT(sh("faust submit --in fs:/in/3.txt -- true").err,
              HasSubstr("there is no fs:/in/3.txt"));
  EXPECT_THAT(sh("faust submit --in fs:/in/1.txt --in fs:/mid/1.txt -- true").err,
              HasSubstr("would both be"));
  EXPECT_THAT(sh("faust run --out fs:/end/all --out fs:/end/more -- touch all").err,
              HasSubstr("did not make \"more\" for fs:/end/more"));
  EXPECT_EQ(files.read("/end/all"), "2 1\n2 2\n1\n2\n");
  ok("echo mine | faust fs put - /end/all; faust fs put here /mid/all");
  for (const auto* clash :
       {"run --in 'fs:/*/all' -- true", "fs get '/*/all' got", "fs put here ./here /two/"})
    EXPECT_THAT(sh(std::string("faust ") + clash).err, HasSubstr("would both be")) << clash;
  EXPECT_THAT(sh("faust run --array 1-2 --out fs:/all/ -- touch all/{}").err,
              HasSubstr("only 1 host can keep files"));
  EXPECT_THAT(files.list("/all"), testing::SizeIs(2));
}

using MapReduce = ReplicatedFiles;

TEST_F(MapReduce, FollowsHadoopStreamingsConventions) {
  ok(R"(faust up --cores 2; mkdir in; printf 'b a\r\nb c' >in/one; printf 'a\n\nb\n' >in/two)");
  write("map.sh",
        "#!/bin/sh\nwhile read -r line; do for word in $line; do printf '%s\\t%s\\n' $word "
        "${mapreduce_map_input_file##*/}; done; done");
  write(
      "reduce.awk",
      R"(BEGIN { FS = "\t" } $1 != key { printf "%s%s:", (NR > 1 ? "\n" : ""), key = $1 } { printf " %s", $2 })");
  const std::string command = "faust mapreduce --mapper ./map.sh --reducer 'awk -f reduce.awk' ";
  const std::string index = "a: one two\nb: one one two\nc: one";
  EXPECT_EQ(ok("chmod +x map.sh; " + command +
               "--in in --out out --reducers 3; ls out | xargs; cat out/part-*"),
            "part-00000 part-00001 part-00002\n" + index);
  EXPECT_THAT(sh(command + "--in in --out out").err, HasSubstr("--overwrite"));
  EXPECT_THAT(sh(command + "--in in --out in --overwrite").err, HasSubstr("is no earlier output"));
  EXPECT_EQ(ok(command + "--in 'in/*' --out out --overwrite; ls -A out; cat out/*"),
            "part-00000\n" + index);
  EXPECT_EQ(ok("faust fs put in /stored; " + command +
               "--in /stored --out /index; faust fs get '/index/part-*' -"),
            index);
  EXPECT_EQ(ok("seq 300000 >many; faust mapreduce --in many --out first --mapper 'head -1' "
               "--split-size 9MB; cat first/*"),
            "1");

  EXPECT_THAT(sh(command + "--in /stored/one --out /stored --overwrite").err,
              HasSubstr("is no earlier output"));
  write("once.sh", "#!/bin/sh\ncat >>own; cat own; ! mkdir " + (folder() / "tried").native() +
                       " 2>/dev/null || kill -9 $$");
  EXPECT_EQ(ok("chmod +x once.sh; faust mapreduce --in in --out again --mapper once.sh; cat "
               "again/* | wc -l"),
            "5");
  const auto stuck = ok("faust mapreduce --in in --out fs:/never --mapper cat --cores 64 --detach");
  await_reason(stuck, "fits no host");
  ok("faust cancel " + stuck);

  const auto failed =
      sh("faust mapreduce --in in/two --out bad --mapper 'echo no good >&2; exit 3'");
  EXPECT_EQ(failed.code, 1);
  EXPECT_THAT(failed.err,
              AllOf(HasSubstr("the mapper exited with code 3 on "), HasSubstr("in/two: no good")));
  EXPECT_FALSE(std::filesystem::exists("bad"));
  EXPECT_EQ(sh("faust mapreduce --in nothing --out bad --mapper cat").code, 2);
}

TEST_F(MapReduce, TheWordCountExampleFindsTheCommonest) {
  EXPECT_EQ(ok("echo to be or not to be >text; echo to >>text; word-count text | head -2"),
            "3 to\n2 be");
}

}  // namespace
}  // namespace faust::test
