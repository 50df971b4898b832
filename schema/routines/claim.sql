-- Handing tasks to an agent.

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

create or replace function may_run_on(c class, a agent) returns boolean language sql immutable as $$
  select c.hosts = '{}' or c.hosts && array[a.host, a.site]
$$;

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
                    recalled_to = null, started_at = clock_timestamp()
    where job = s.job and hi = s.hi;
  else
    update span set lo = lo + n where job = s.job and hi = s.hi;
    s.hi := s.lo + n;
    s.state := new_state;
    s.agent := agent_id;
    s.recalled_to := null;
    s.started_at := clock_timestamp();
    insert into span select (s).*;
  end if;
  return format('[%s,%s,%s,%s,"%s",%s]', s.lo, s.hi, s.generation, number, new_state,
                (s.losses >= suspect_losses())::text);
end $$;

create or replace function may_prefetch(j job, s span) returns boolean language sql immutable as $$
  select not s.cautious and j.no_rerun is not true and coalesce(j.walltime, 0) < 1
$$;

-- `after` is a job that must succeed on this agent first, or 0.
create or replace function work_item(j job, c class, grants text, a bigint, b bigint, after bigint)
returns text language plpgsql as $$
begin
  return format('{"grants":[%s],"class":[%s,%s,%s,%s,%s],"job":%s,"parameters":%s,"after":%s}',
                grants, c.id, c.cores, c.memory, c.gpus, c.resources, launch_of(j),
                case when j.columns is null then 'null' else parameters_of(j.id, a, b) end, after);
end $$;

-- The submitter's own goes only to the submitter's machine.
create or replace function environments_to_send(j job, me agent, r room) returns bigint[]
language sql immutable as $$
  select case when j.environment <> all (r.environments) and j.machine = me.machine
                   or j.added_environment <> all (r.environments) and j.added_environment is not null
              then array[case when j.machine = me.machine then j.environment end, j.added_environment] end
$$;

-- Reserves the chain of single tasks that follows one which the agent holds, each the only child of
-- the one before and waiting for nothing else. The agent then runs them with no exchange between.
create or replace function follow_chain(
  me agent, tail bigint, r room, most integer, out work text[], out environments bigint[])
language plpgsql as $$
declare
  c class;
  child_ids bigint[];
  j job;
  s span;
begin
  perform from job join span on span.job = job.id
  where job.id = tail and size = 1 and widest_edge = 0 and agent is not distinct from me.id
    and state in ('reserved', 'running');
  if not found then
    return;
  end if;
  select * into c from class where id = r.reserve_class;
  for hop in 1..most loop
    child_ids := array(select case when kind = 'done' and state = 'waiting' then child end
                       from edge where parent = tail limit 2);
    exit when cardinality(child_ids) <> 1;
    select * into j from job
    where id = child_ids[1] and size = 1 and unmet = 1 and each_width is null and more_inputs is not true
    for update skip locked;
    exit when not found;
    select * into s from span where job = j.id;
    exit when s.state <> 'blocked' or s.class <> c.id or not may_prefetch(j, s);
    work := work || work_item(j, c, grant_tasks(me.id, s, 1, 'reserved'), s.lo, s.hi, tail);
    environments := environments || environments_to_send(j, me, r);
    tail := j.id;
  end loop;
end $$;

-- Fills the room with ready tasks, by priority, then rank, then age. Looks at the head of each
-- class that has any, so tasks that do not fit cost nothing however many they are. An agent that is
-- set aside gets only the tasks that are for it alone.
create or replace function claim(
  me agent, aside boolean, inout r room, out work text[], out environments bigint[],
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
  tail bigint;
  chain record;
begin
  c.id := 0;
  loop
    select * into c from class
    where id = (select class from span where state = 'ready' and class > c.id order by class limit 1);
    exit when not found;
    if c.owner = me.owner and may_run_on(c, me) and (not aside or c.hosts = array[me.host])
       and (how_many_fit(c, r) > 0 or r.reserve > 0 and c.id = r.reserve_class) then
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
        if c.id = r.reserve_class and may_prefetch(j, s) then
          n := least(r.reserve, s.hi - s.lo);
          grants := concat_ws(',', grants, grant_tasks(me.id, s, n, 'reserved'));
          s.lo := s.lo + n;
          r.reserve := r.reserve - n;
        else
          r.reserve := 0;  -- nothing is prefetched past a task that should run first
        end if;
      end if;

      if grants is not null then
        work := work || work_item(j, c, grants, first_lo, s.lo, 0);
        if j.widest_edge = 0 then
          r.tails := r.tails || j.id;
        end if;
        environments := environments || environments_to_send(j, me, r);
      end if;
      exit when r.cores = 0 and r.reserve = 0;
    end loop;
  end if;

  if r.reserve > 0 and r.tails is not null then
    foreach tail in array r.tails loop
      chain := follow_chain(me, tail, r, r.reserve / cardinality(r.tails));
      work := work || chain.work;
      environments := environments || chain.environments;
    end loop;
  end if;
end $$;

-- Gives a new job of one task straight to an agent that had room a moment ago, which saves an
-- exchange. The work travels in the notification, and again in the next reply in case that is lost.
create or replace function push(j job) returns boolean language plpgsql as $$
declare
  taker record;
  item text;
begin
  select a.id, a.sequence, c into taker from agent a, class c
  where a.ended_at is null and a.hungry and a.pushed is null and a.owner = c.owner and c.id = j.class
    and a.lease_until - a.lease > clock_timestamp() - interval '100ms'
    and j.environment = any ((a.room).environments) and how_many_fit(c, a.room) > 0 and may_run_on(c, a)
  limit 1 for update of a skip locked;
  if not found then
    return false;
  end if;
  item := format('{"after_exchange":%s,"work":[%s]}', taker.sequence,
                 work_item(j, taker.c, '[0,1,0,1,"reserved",false]', 0, 1, 0));
  if octet_length(item) >= 8000 then
    return false;
  end if;
  update agent set pushed = item where id = taker.id;
  insert into span (job, lo, hi, rank, class, priority, state, agent)
  values (j.id, 0, 1, j.rank, j.class, j.priority, 'reserved', taker.id);
  return pg_notify('faust_' || taker.id, item) is not null;
end $$;

create or replace function launch_of(j job) returns json language sql stable as $$
  select json_build_array(
    j.id, j.leader, j.first_index, j.index_step, j.is_array, j.command, j.columns, j.folder,
    j.subfolder, j.shell, j.setup, j.output, j.error_output, j.machine, j.environment,
    j.added_environment, j.umask, j.time_limit, j.warning_signal, j.warning_lead, j.data_volume,
    j.folder_mark, j.inputs, j.outputs, j.input_listing, j.more_inputs, j.travels, j.purged_parent)
$$;

create or replace function parameters_of(job_id bigint, a bigint, b bigint) returns text
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  return (
    select json_agg(json_build_array(lo, hi, cells) order by hi) from parameter
    where job = job_id and hi > a
      and hi <= coalesce((select min(hi) from parameter where job = job_id and hi >= b), b));
end $$;
