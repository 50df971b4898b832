-- An agent's one call: here is what happened, here is my room.

create or replace function how_many_fit(c class, r room) returns bigint language plpgsql as $$
declare
  n bigint := least(r.cores / c.cores, r.memory / nullif(c.memory, 0), r.gpus / nullif(c.gpus, 0));
begin
  if c.resources <> '{}' then
    n := least(n, (select min(coalesce((r.resources ->> key)::bigint, 0) / value::bigint)
                   from jsonb_each_text(c.resources)));
  end if;
  return n;
end $$;

-- Hands the first n tasks of a locked, ready span to an agent. Returns them as the agent reads them.
create or replace function grant_tasks(agent_id bigint, s span, n bigint, new_state task_state)
returns text language plpgsql as $$
declare
  whole boolean := s.lo + n = s.hi;
  number integer := s.attempts + 1;
begin
  s.attempts := s.attempts + (new_state = 'running')::integer;
  if whole then
    update span set state = new_state, agent = agent_id, attempts = s.attempts,
                    started_at = clock_timestamp()
    where job = s.job and hi = s.hi;
  else
    update span set lo = lo + n where job = s.job and hi = s.hi;
    s.hi := s.lo + n;
    s.state := new_state;
    s.agent := agent_id;
    s.started_at := clock_timestamp();
    insert into span select (s).*;
  end if;
  return format('[%s,%s,%s,%s,"%s",%s]', s.lo, s.hi, s.generation, number, new_state,
                (s.losses >= suspect_losses())::text);
end $$;

-- Fills the room with ready tasks, by priority, then rank, then age. Looks at the head of each
-- class that has any, so tasks that do not fit cost nothing however many they are.
create or replace function claim(
  me agent, r room, out work text[], out environments bigint[], out hungry boolean,
  out contended boolean, out must_flush boolean)
language plpgsql as $$
declare
  c class;
  classes class[];
  candidate record;
  s span;
  j job;
  n bigint;
  grants text;
  first_lo bigint;
begin
  c.id := 0;
  loop
    select * into c from class
    where id = (select class from span where state = 'ready' and class > c.id order by class limit 1);
    exit when not found;
    if c.owner = me.owner and (how_many_fit(c, r) > 0 or r.reserve > 0 and c.id = r.reserve_class) then
      classes := classes || c;
    end if;
  end loop;

  if classes is not null then
    for candidate in
      select head.s, k as c from unnest(classes) k left join lateral (
        select span as s from span
        where state = 'ready' and class = k.id and (r.suspects > 0 or losses < suspect_losses())
        order by priority desc, rank desc, job, hi limit r.cores + r.reserve
        for update skip locked) head on true
      order by (head.s).priority desc, (head.s).rank desc, (head.s).job, (head.s).hi
    loop
      s := candidate.s;
      c := candidate.c;
      if s.job is null then
        contended := r.suspects > 0;
        continue;
      end if;
      n := least(how_many_fit(c, r), s.hi - s.lo,
                 case when s.losses >= suspect_losses() then r.suspects end);
      continue when n = 0 and (r.reserve = 0 or c.id <> r.reserve_class);
      select * into j from job where id = s.job;
      first_lo := s.lo;
      grants := null;

      if n > 0 then
        grants := grant_tasks(me.id, s, n, 'running');
        s.lo := s.lo + n;
        r.cores := r.cores - n * c.cores;
        r.memory := r.memory - n * c.memory;
        r.gpus := r.gpus - n * c.gpus;
        r.suspects := r.suspects - (s.losses >= suspect_losses())::integer;
        must_flush := must_flush or s.cautious or j.no_rerun;
        if c.resources <> '{}' then
          r.resources := r.resources || (
            select jsonb_object_agg(key, (r.resources ->> key)::bigint - n * value::bigint)
            from jsonb_each_text(c.resources));
        end if;
      end if;

      if r.reserve > 0 and s.lo < s.hi then
        if c.id = r.reserve_class and not s.cautious and j.no_rerun is not true
           and coalesce(j.walltime, 0) < 1 then
          n := least(r.reserve, s.hi - s.lo);
          grants := concat_ws(',', grants, grant_tasks(me.id, s, n, 'reserved'));
          s.lo := s.lo + n;
          r.reserve := r.reserve - n;
        else
          r.reserve := 0;  -- nothing is prefetched past a task that should run first
        end if;
      end if;

      if grants is not null then
        work := work || format(
          '{"grants":[%s],"class":%s,"job":%s,"parameters":%s}', grants,
          format('[%s,%s,%s,%s,%s]', c.id, c.cores, c.memory, c.gpus, c.resources), launch_of(j),
          case when j.columns is null then 'null' else parameters_of(j.id, first_lo, s.lo) end);
        if j.environment <> all (r.environments) or j.added_environment <> all (r.environments) then
          environments := environments || array[j.environment, j.added_environment];
        end if;
      end if;
      exit when r.cores = 0 and r.reserve = 0;
    end loop;
  end if;
  hungry := r.cores > 0;
end $$;

create or replace function launch_of(j job) returns json language sql stable as $$
  select json_build_array(
    j.id, j.leader, j.first_index, j.index_step, j.is_array, j.command, j.columns, j.folder, j.shell,
    j.setup, j.output, j.error_output, j.machine, j.environment, j.added_environment, j.umask,
    j.time_limit, j.warning_signal, j.warning_lead)
$$;

create or replace function parameters_of(job_id bigint, a bigint, b bigint) returns text
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  return (
    select json_agg(json_build_array(lo, hi, cells) order by hi) from parameter
    where job = job_id and hi > a
      and hi <= coalesce((select min(hi) from parameter where job = job_id and hi >= b), b));
end $$;

-- All that the store wants of an agent. The agent stops whatever it runs that is not listed.
create or replace function orders_for(me agent, racing start[], purged bigint[]) returns json
language plpgsql as $$
declare
  mailbox text := '/resources/' || me.host || '/commands';
begin
  return json_build_object(
    'holdings', array(
      select json_build_array(job, lo, hi, generation, state) from span where agent = me.id
      union all
      select json_build_array(job, position, position + 1, generation, 'racing')
      from unnest(racing)),
    'commands', array(
      select json_build_array(path, version, attributes ->> 'command') from advert
      where path >= mailbox and path < mailbox || '0' and is_under(path, mailbox)
        and attributes ? 'command' and not attributes ? 'reply' order by version),
    'parcels', array(
      select json_build_array(id, file, start) from parcel
      where host = me.host and data is null and problem is null),
    'purged', coalesce(purged, '{}'));
end $$;

-- `delay` is how long ago the agent wrote the report. A repeated sequence number gets the saved
-- reply and changes nothing.
create or replace function exchange_v1(
  agent_id bigint, sequence_number bigint, delay float8, report_json json, room_json json)
returns text language plpgsql security definer
set search_path = faust, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  me agent;
  news report := json_populate_record(null::report, report_json);
  reported_at timestamptz := statement_timestamp() - make_interval(secs => delay);
  r attempt;
  started start;
  returned tasks;
  result record;
  standing text;
  endings ending[];
  dropped bytea[];
  racing start[];
  purged bigint[];
  purged_job bigint;
  needs_orders boolean := news.resync;
  more_work boolean := news.returned is not null;
  must_flush boolean := report_json is not null;
  answer text;
begin
  select * into me from agent where id = agent_id for update;
  if not found or me.owner <> session_user then
    return '{"status":"unknown"}';
  elsif sequence_number <= me.sequence then
    return case when sequence_number = me.sequence then me.reply else '{"status":"ok"}' end;
  end if;

  if news.jobs is not null then
    perform from job where id = any (news.jobs) order by id for update;
    foreach r in array coalesce(news.ended, '{}') loop
      r.agent := agent_id;
      r.reported_at := reported_at;
      result := record_attempt(r);
      endings := endings || result.endings;
      dropped := dropped || result.dropped;
      more_work := more_work or r.cause <> 'success';
    end loop;
    if me.ended_at is null then
      foreach started in array coalesce(news.started, '{}') loop
        standing := record_start(agent_id, started, reported_at);
        needs_orders := needs_orders or standing is distinct from 'running';
        racing := case when standing = 'racing' then racing || started else racing end;
      end loop;
    end if;
    foreach returned in array coalesce(news.returned, '{}') loop
      perform take_back(agent_id, returned);
    end loop;
    more_work := settle(endings) or more_work;
  end if;
  if news.resync then
    perform take_back(agent_id, (job, lo, hi)::tasks) from span
    where agent = agent_id and state = 'reserved';
  end if;

  -- A gap in the numbers means that a crash undid an exchange that was not flushed.
  me.lapsed := (me.lapsed or sequence_number > me.sequence + 1) and news.resync is not true;
  me.hungry := false;
  if me.ended_at is not null then
    answer := '{"status":"replaced"';
  elsif me.lapsed then
    answer := '{"status":"resync"';
  else
    answer := '{"status":"ok"';
    for purged_job in delete from nudge where host = me.host returning nudge.purged_job loop
      needs_orders := true;
      if purged_job is not null then
        purged := purged || purged_job;
      end if;
    end loop;
    if needs_orders then
      answer := answer || ',"orders":' || orders_for(me, racing, purged);
    end if;

    if room_json is not null then
      result := claim(me, json_populate_record(null::room, room_json));
      me.hungry := result.hungry;
      must_flush := must_flush or result.must_flush;
      answer := concat(answer, ',"work":[', array_to_string(result.work, ','), ']',
                       case when result.contended then ',"contended":true' end);
      if result.environments is not null then
        answer := answer || ',"environments":' || (
          select json_agg(json_build_array(id, variables)) from environment
          where id = any (result.environments));
      end if;
    end if;
  end if;
  answer := concat(answer, ',"dropped":' || to_json(dropped), '}');

  if more_work then
    perform wake_agents(agent_id);
  end if;
  update agent set sequence = sequence_number, reply = answer, hungry = me.hungry,
                   lapsed = me.lapsed, lease_until = clock_timestamp() + lease
  where id = agent_id;

  -- With nothing reported there is nothing to acknowledge, so the tasks start without waiting for
  -- the disk. The agent follows with a flush, and declares them again if a crash came first.
  if must_flush is not true then
    standing := set_config('synchronous_commit', 'off', true);
  end if;
  return answer;
end $$;
