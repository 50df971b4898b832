-- Handing tasks to an agent.

create or replace function how_many_fit(c class, r room) returns bigint language plpgsql as $$
declare
  n bigint := least(r.cores / nullif(c.cores, 0), r.memory / nullif(c.memory, 0), r.gpus / nullif(c.gpus, 0));
begin
  if c.resources <> '{}' then
    n := least(n, (select min(coalesce((r.resources ->> key)::bigint, 0) / value::bigint)
                   from jsonb_each_text(c.resources)));
  end if;
  return n;
end $$;

create or replace function may_run_on(c class, a agent) returns boolean language sql immutable as $$
  select case when a.only_job is null then c.hosts = '{}' or c.hosts && array[a.host, a.site, a.pool]
              else c.hosts = array[a.pool] end and (not c.only_shared or a.is_shared is true)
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
  return format('[%s,%s,%s,%s,"%s",%s,%s]', s.lo, s.hi, s.generation, number, new_state,
                (s.losses >= suspect_losses())::text, s.failures);
end $$;

create or replace function may_prefetch(j job, s span) returns boolean language sql immutable as $$
  select (not s.cautious or j.form is not null and s.losses = 0) and s.lasted is null and j.no_rerun is not true
         and (j.scheme is not null or coalesce(j.walltime, 0) < 1) and j.has_callees is null
$$;

-- `after` is a job that must succeed on this agent first, or 0. A gang comes with its first member.
create or replace function work_item(
  j job, c class, grants text, a bigint, b bigint, after bigint, gang json default null)
returns text language plpgsql as $$
begin
  return format('{"grants":[%s],"class":[%s,%s,%s,%s,%s,%s,%s],"job":%s,"parameters":%s,"after":%s%s}',
                grants, c.id, c.cores, c.memory, c.gpus, c.resources, c.nice::text, (c.owner <> session_user)::text, launch_of(j),
                case when j.columns is null and j.argument_size is null then 'null' else cells_of(j.id, a, b) end, after,
                ',"gang":' || gang);
end $$;

-- The submitter's own goes only to the submitter's machine.
create or replace function environments_to_send(j job, me agent, known bigint[]) returns bigint[]
language sql immutable as $$
  select case when j.environment <> all (known) and j.machine = me.machine
                   or j.added_environment <> all (known) and j.added_environment is not null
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
  where job.id = tail and size = 1 and widest_edge = 0 and form is null and agent is not distinct from me.id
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
      and category is null
    for update skip locked;
    exit when not found;
    select * into s from span where job = j.id;
    exit when s.state <> 'blocked' or s.class <> c.id or c.members > 0 or s.lane not in ('', me.host)
              or j.form is not null or not may_prefetch(j, s);
    work := work || work_item(j, c, grant_tasks(me.id, s, 1, 'reserved'), s.lo, s.hi, tail);
    environments := environments || environments_to_send(j, me, r.environments);
    tail := j.id;
  end loop;
end $$;

-- The first ready tasks of each class that are for any host or planned for this one, in order.
create or replace function own_offers(me agent, r room, classes class[], lanes text[], most integer)
returns offer[] language plpgsql as $$
begin
  return array(
    select (head.s, k)::offer from unnest(classes) k cross join unnest(lanes) wanted left join lateral (
      select span as s from span
      where state = 'ready' and class = k.id and lane = wanted and (r.suspects > 0 or losses < suspect_losses())
        and (not_before is null or not_before <= now())
      order by priority desc, rank desc, job, hi limit most
      for update skip locked) head on true
    order by (head.s).priority desc nulls last, k.id is not distinct from (me.booking).class desc,
             case when me.is_choosy then (select host_preference from match where agent = me.id and class = k.id) end desc,
             (head.s).rank desc, (head.s).job, (head.s).hi);
end $$;

-- Waits for a ready task that another has locked, which costs less than hundreds that ask again and again.
create or replace function await_offer(me agent, classes class[], lanes text[]) returns boolean
language plpgsql as $$
declare
  wanted span := (
    select head.s from unnest(classes) k, unnest(lanes) l, lateral (
      select span as s from span where state = 'ready' and class = k.id and lane = l and (not_before is null or not_before <= now())
      order by priority desc, rank desc, job, hi limit 1) head limit 1);
begin
  if wanted.job is null then
    return false;
  end if;
  perform pass_turnstile(me.id);
  perform from job where id = wanted.job for update;  -- in one line with those that report
  perform from span where job = wanted.job and hi = wanted.hi and state = 'ready' for update;
  return found;
end $$;

-- The tasks planned for other hosts that this one may take. framework/scheduler/directions.hpp has the rule.
create or replace function others_offers(me agent, r room, classes class[]) returns offer[]
language plpgsql as $$
begin
  return array(
    select (locked.s, open.k)::offer from (
      select s.job, s.hi, k from unnest(classes) k, lateral (
        select * from span where state = 'ready' and class = k.id and lane > '' and lane <> me.host limit 2000) s
      left join agent a on a.host = s.lane and a.ended_at is null and a.lease_until > now()
                           and not a.draining and a.drained is not true
      where (r.suspects > 0 or s.losses < suspect_losses()) and (s.failures = 0 or coalesce(s.not_before <= now(), true))
        and (s.open_at <= now() or a.id is null and s.lane <> '?'
             or me.host = any (s.helpers) and not (a.hungry and how_many_fit(k, a.room) > 0))
      order by s.priority desc, me.host = any (s.helpers) is true desc, s.rank desc, s.job, s.hi limit r.cores) open,
    lateral (select span as s from span where job = open.job and hi = open.hi and state = 'ready'
             for update skip locked) locked);
end $$;

-- The classes that have ready tasks for this agent, by what it can do about them. Tasks that do
-- not fit cost nothing, however many they are. An agent that is set aside gets only the tasks that
-- are for it alone.
create or replace function ready_classes(
  me agent, aside boolean, r room, within scope, out fitting class[], out wide class[], out of_gangs integer[],
  out to_judge json[], out has_lanes boolean, out has_nice boolean)
language plpgsql as $$
declare
  c class;
  below integer := 2147483647;
  last_lane text;
  verdict record;
begin
  loop
    select class, lane into below, last_lane from span where state = 'ready' and class < below
    order by class desc, lane desc limit 1;
    exit when not found or below < 0;
    select * into c from class where id = below;
    continue when not serves(me, c.owner) or may_run_on(c, me) is not true or aside and c.hosts <> array[me.host];
    if c.members > 0 then
      of_gangs := of_gangs || c.id;
      continue;
    elsif needs_match(c, me) then
      verdict := judge(c, me);
      if verdict.must_ask and coalesce(cardinality(to_judge), 0) < 32 then
        to_judge := array_append(to_judge, wishes_of(c));
      end if;
      continue when not verdict.may_take;
    end if;
    if c.nice or within.nice or within.owner is not null or within.displaces then
      has_nice := has_nice or c.nice;
      continue when c.nice <> coalesce(within.nice, false) or c.owner <> within.owner
                    or within.displaces and has_room_elsewhere(c, me);
    end if;
    has_lanes := has_lanes or last_lane <> '';
    if how_many_fit(c, r) > 0 or r.reserve > 0 and c.id = r.reserve_class then
      fitting := fitting || c;
    else
      wide := wide || c;
    end if;
  end loop;
end $$;

-- Fills the room with ready tasks, by priority, then rank, then age. `made` and `allows` come in if
-- a gang has booked room. `more` is the rest of the reply. Only a caller that has locked no task may wait.
create or replace function claim(
  me agent, aside boolean, inout r room, inout made booking, allows leeway, within scope, may_wait boolean default false,
  out work text[], out environments bigint[], out more text, out must_flush boolean, out knows_gangs boolean, out has_nice boolean)
language plpgsql as $$
declare
  classes record := ready_classes(me, aside, r, within);
  result record;
  lanes text[];
  offers offer[];
  o offer;
  c class;
  s span;
  j job;
  n bigint;
  grants text;
  first_lo bigint;
  tail bigint;
  contended boolean;
begin
  knows_gangs := me.knows_gangs;
  has_nice := classes.has_nice;
  more := ',"judge":' || to_json(classes.to_judge);
  if classes.of_gangs is not null then
    result := gang_turn(classes.of_gangs);
    more := concat(more, case when result.must_seat then ',"seating":true' end);
    knows_gangs := true;
    if result.must_wait or me.knows_gangs is not true then
      more := more || ',"contended":true';
      return;
    end if;
  end if;
  if classes.fitting is null or me.is_choosy and classes.to_judge is not null and r.matches is null then
    if made.class is null and (me.booking).class in (select id from unnest(classes.wide)) then
      made := me.booking;
    end if;
  else
    lanes := case when classes.has_lanes then array['', me.host] else '{""}' end;
    n := r.cores + r.reserve + case when classes.wide is null and made.class is null then 0 else 32 end;
    offers := case when me.ends_at is null then own_offers(me, r, classes.fitting, lanes, n::integer)
                   else timely_offers(me, r, classes.fitting, lanes, n::integer) end;
    if may_wait and ((offers[1]).s).job is null and me.ends_at is null and await_offer(me, classes.fitting, lanes) then
      offers := own_offers(me, r, classes.fitting, lanes, n::integer);
    end if;
    if classes.wide is not null and made.class is null and within.nice is not true then
      result := book(me, r, classes.wide, (offers[1]).s);
      made := result.made;
      allows := result.allows;
    end if;
  end if;
  if made.class is not null then
    r.reserve := 0;
  end if;

  for pass in 1..2 loop
    exit when offers is null;
    foreach o in array offers loop
      s := o.s;
      c := o.c;
      if s.job is null then
        contended := r.suspects > 0 and classes.has_lanes is not true;
        continue;
      end if;
      n := least(how_many_fit(c, r), s.hi - s.lo, within.most,
                 case when s.losses >= suspect_losses() then r.suspects end);
      continue when n <= 0 and (r.reserve = 0 or c.id <> r.reserve_class);
      select * into j from job where id = s.job;
      if pass = 2 and me.ends_at is not null then
        continue when not ends_in_time(me, j, s.lasted);
      end if;
      if s.priority <= allows.priority
         or me.is_shared and allows.priority is not null and c.owner <> (select owner from class where id = made.class) then
        if coalesce(expected_seconds(j, speed_of(me.host)), allows.unknown) > allows.wait then
          n := greatest(least(n, how_many_fit(c, allows.spare)), 0);
          allows.spare := room_after(allows.spare, c, n);
        end if;
      end if;
      first_lo := s.lo;
      grants := null;

      if j.scheme is not null and allows.priority is null and may_prefetch(j, s) and within.most is null and not c.nice
         and within.displaces is not true then
        result := grant_chunks(me, j, c, s, r);
        r := result.r;
        s.lo := result.lo;
        grants := result.grants;
        contended := contended or grants is null and n > 0;
      elsif n > 0 then
        grants := grant_tasks(me.id, s, n, 'running');
        s.lo := s.lo + n;
        r := room_after(r, c, n);
        r.suspects := r.suspects - (s.losses >= suspect_losses())::integer;
        must_flush := must_flush or s.cautious or j.no_rerun;
      end if;

      if r.reserve > 0 and s.lo < s.hi then
        if c.id = r.reserve_class and may_prefetch(j, s) and j.scheme is null and pass = 1 then
          -- Processes cost a hundred times what a quick function does, and arguments are not to swell the reply.
          r.reserve := least(r.reserve, case when j.form is null then 4096 else 1 + 2e6 / coalesce(j.argument_size, 1) end);
          n := least(r.reserve, case when s.hi - s.lo = 1 then 1 else share_of_array(me, c, s.hi - s.lo) end);
          grants := concat_ws(',', grants, grant_tasks(me.id, s, n, 'reserved'));
          s.lo := s.lo + n;
          r.reserve := case when s.lo = s.hi then r.reserve - n else 0 end;
        else
          r.reserve := 0;  -- nothing is prefetched past a task that should run first
        end if;
      end if;

      if grants is not null then
        work := work || work_item(j, c, grants, first_lo, s.lo, 0);
        if j.widest_edge = 0 then
          r.tails := r.tails || j.id;
        end if;
        environments := environments || environments_to_send(j, me, r.environments);
      end if;
      exit when r.cores = 0 and r.reserve = 0 or within.most is not null and work is not null;
    end loop;
    exit when within.most is not null and work is not null or pass = 2 or r.cores <= 0 or classes.has_lanes is not true;
    offers := others_offers(me, r, classes.fitting);
    more := concat(more, ',"wake_in":' || (
      select extract(epoch from min(not_before) - now()) from unnest(classes.fitting) k, lateral (
        select not_before from span where state = 'ready' and class = k.id and lane = me.host limit 64) own
      where not_before > now()));
  end loop;
  if contended then
    more := concat(more, ',"contended":true', ',"wake_in":' || (
      select extract(epoch from min(not_before) - now()) from unnest(classes.fitting) k, lateral (
        select not_before from span where state = 'ready' and class = k.id and lane = '' limit 64) waiting
      where not_before > now()));
  end if;

  if r.reserve > 0 and r.tails is not null then
    foreach tail in array r.tails loop
      result := follow_chain(me, tail, r, r.reserve / cardinality(r.tails));
      work := work || result.work;
      environments := environments || result.environments;
    end loop;
  end if;
end $$;

create or replace function launch_of(j job) returns json language sql stable as $$
  select json_build_array(
    j.id, j.leader, j.first_index, j.index_step, j.is_array, j.command, j.columns, j.folder,
    j.subfolder, j.shell, j.setup, j.output, j.error_output, j.machine, j.environment,
    j.added_environment, j.umask, j.time_limit, j.warning_signal, j.warning_lead, j.data_volume,
    j.folder_mark, j.inputs, j.outputs, j.input_listing, j.more_inputs, j.travels, j.purged_parent,
    j.gang_size, j.is_mpi, j.checkpoints, j.checkpoint_every, j.program, j.scheme, j.condor, j.role,
    case when j.form is not null then json_build_array(j.form, j.arguments, j.end_index, j.duplicates, j.callee_hosts) end)
$$;

create or replace function cells_of(job_id bigint, a bigint, b bigint) returns text language plpgsql as $$
begin
  return (
    select json_agg(json_build_array(lo, hi, cells) order by hi) from parameter
    where job = job_id and hi > a
      and hi <= coalesce((select min(hi) from parameter where job = job_id and hi >= b), b));
end $$;
