-- Steps that every change of tasks is made of. The caller holds the job's lock.

create or replace function refuse(message text) returns void language plpgsql as $$
begin
  raise exception using errcode = 'FA001', message = message;
end $$;

-- Makes `at` a border between spans.
create or replace function cut(job_id bigint, at bigint) returns void language plpgsql as $$
declare
  s span;
begin
  -- Locking waits for an agent that is taking the front of this span, which may move the border.
  loop
    select * into s from span where job = job_id and hi > at order by hi limit 1;
    if not found or s.lo >= at then
      return;
    end if;
    update span set lo = at where job = job_id and hi = s.hi and lo = s.lo and state = s.state;
    exit when found;
  end loop;
  s.hi := at;
  insert into span select (s).*;
end $$;

-- Gives the positions spans of their own, and keeps agents from claiming them. Each old span is
-- written once: a row that one transaction updates n times takes n * n to reach.
create or replace function isolate(job_id bigint, wanted int8multirange) returns void
language plpgsql as $$
declare
  last_hi bigint := (select min(hi) from span where job = job_id and hi >= upper(wanted));
  border record;
  s span;
begin
  perform from span where job = job_id and state = 'ready' and hi > lower(wanted)
    and hi <= coalesce(last_hi, upper(wanted)) for update;
  for border in
    select around.s, at, lag(at, 1, (around.s).lo) over pieces as previous,
           lead(at) over pieces is null as is_last
    from unnest(wanted) r, unnest(array[lower(r), upper(r)]) at, lateral (
      select span as s from span where job = job_id and hi > at order by hi limit 1) around
    where (around.s).lo < at window pieces as (partition by (around.s).hi order by at)
  loop
    s := border.s;
    if border.is_last then
      update span set lo = border.at where job = job_id and hi = s.hi;
    end if;
    s.lo := border.previous;
    s.hi := border.at;
    insert into span select (s).*;
  end loop;
end $$;

-- A reserved task counts as what the user has made of it since.
create or replace function intended_state(s span) returns task_state language sql immutable as $$
  select case when s.state = 'reserved' then coalesce(s.recalled_to, s.state) else s.state end
$$;

-- The positions in [a, b) whose state is among those given, which may not include 'done'.
create or replace function positions_in(job_id bigint, a bigint, b bigint, states task_state[])
returns int8multirange language plpgsql as $$
declare
  last_hi bigint := coalesce((select min(hi) from span where job = job_id and hi >= b), b);
begin
  return coalesce((
    select range_agg(int8range(s.lo, s.hi)) from unnest(states) wanted, lateral (
      select lo, hi from span
      where job = job_id and state = wanted and state <> 'done' and hi > a and hi <= last_hi
      offset 0) s
  ), '{}') * int8multirange(int8range(a, b));
end $$;

create or replace function any_in(job_id bigint, a bigint, b bigint, states task_state[])
returns boolean language plpgsql as $$
begin
  return exists (
    select from unnest(states) wanted, lateral (
      select lo from span where job = job_id and state = wanted and state <> 'done' and hi > a
      order by hi limit 1) s
    where s.lo < b);
end $$;

create or replace function unended_states() returns task_state[] language sql immutable as $$
  select '{blocked,throttled,ready,reserved,running,held,suspended}'::task_state[]
$$;

create or replace function ended_state(failed bigint, canceled bigint) returns task_state
language sql immutable as $$
  select case when failed > 0 then 'failed'::task_state
              when canceled > 0 then 'canceled'::task_state else 'done'::task_state end
$$;

create or replace function wake_agents(except_agent bigint default 0) returns void
language plpgsql as $$
begin
  perform pg_notify('faust_' || id, '') from agent
  where ended_at is null and id <> except_agent and (
    hungry or (room).with_nice is not null
    or machine is not null and exists (select from span where state = 'ready' and class < 0));
end $$;

-- Among many agents with room, ready tasks wake twice as many as could take them, and first those that
-- they are planned for. Whatever is left is found by polling, which is soon where so many poll.
create or replace function announce_work(except_agent bigint default 0) returns void
language plpgsql as $$
declare
  c class;
  waiting record;
begin
  if not exists (select from agent where ended_at is null and hungry offset 16) then
    perform wake_agents(except_agent);
    return;
  end if;
  c.id := 2147483647;
  loop
    select * into c from class
    where id = (select class from span where state = 'ready' and class < c.id order by class desc limit 1);
    exit when not found;
    if c.cores = 0 then
      perform pg_notify('faust_' || id, '') from agent where ended_at is null and id <> except_agent and machine is not null;
      return;
    end if;
    select coalesce(sum(hi - lo), 0) as tasks, array_agg(lane) as lanes, array_agg(helpers[1]) as helpers into waiting
    from (select * from span where state = 'ready' and class = c.id and lane <> '?' limit 1000) s;
    continue when waiting.tasks = 0;
    waiting.tasks := case when c.members > 0 then 1 else waiting.tasks end;  -- any one agent finds a gang's seats
    perform pg_notify('faust_' || id, '') from (
      select id, is_unsure, row_number() over (
        order by is_unsure, host = any (waiting.lanes) desc, host = any (waiting.helpers) is true desc, random()) as place
      from agent a, lateral (select needs_match(c, a) or (room).with_nice is not null as is_unsure) match
      where ended_at is null and id <> except_agent and serves(a, c.owner) and may_run_on(c, a)
        and (hungry and how_many_fit(c, room) > 0 or (room).with_nice is not null)) takers
    where is_unsure or place <= 2 * waiting.tasks;
  end loop;
end $$;

-- With a purged job, or 0 for none, the agent also clears its cache of files that no job has.
create or replace function nudge_host(host_name text, purged bigint default null) returns void
language plpgsql as $$
begin
  insert into nudge values (host_name, purged);
  perform pg_notify('faust_' || id, '') from agent where host = host_name and ended_at is null;
end $$;

create or replace function call_courier(host_name text) returns void language plpgsql as $$
begin
  insert into nudge values (host_name, null, true);
  perform pg_notify('faust_' || id, '') from agent where host = host_name and ended_at is null;
end $$;

create or replace function nudge_holders(job_id bigint, a bigint, b bigint) returns void
language plpgsql as $$
begin
  perform nudge_host(host) from agent where id = any (array(
    select s.agent from span s
    where s.job = job_id and s.state in ('reserved', 'running', 'suspended') and s.state <> 'done'
      and s.hi > a and s.hi <= b and s.agent is not null));
end $$;

-- A plain success needs no second look, so the notification says so, with a function's value if that
-- is short. Anything else is a hint.
create or replace function news_of_success(job_id bigint, value bytea) returns text language sql stable as $$
  select concat(job_id, case when length(value) < 2000 then ' \x' || encode(value, 'hex') end)
$$;

-- Returns an empty text, so that it can be part of an expression.
create or replace function notify_all(watchers bigint[], news text) returns text language plpgsql as $$
declare
  watcher bigint;
  told text;
begin
  foreach watcher in array coalesce(watchers, '{}') loop
    told := pg_notify('faust_' || watcher, news);
  end loop;
  return '';
end $$;

create or replace function tell_watchers(j job) returns void language plpgsql as $$
declare
  value bytea;
  told text;
begin
  if j.size = 1 and j.done = 1 and j.form is not null then
    select t.value into value from span s, last_attempt_of(s) t where s.job = j.id;
  end if;
  told := notify_all(j.watchers, case when j.done = j.size then news_of_success(j.id, value) else '' end);
end $$;

-- Lets throttled tasks become ready, as far as the array's limit allows.
create or replace function admit(j job) returns void language plpgsql as $$
declare
  free bigint := coalesce(j.throttle, j.size) - (
    select coalesce(sum(hi - lo), 0) from span
    where job = j.id and state in ('ready', 'reserved', 'running', 'suspended') and state <> 'done'
      and (state <> 'suspended' or agent is not null));
  s span;
begin
  while free > 0 loop
    select * into s from span where job = j.id and state = 'throttled' order by hi limit 1;
    exit when not found;
    s.hi := least(s.hi, s.lo + free);
    perform cut(j.id, s.hi);
    update span set state = 'ready' where job = j.id and hi = s.hi;
    free := free - (s.hi - s.lo);
  end loop;
end $$;

-- Counts tasks in [a, b) that ended, or that were revived if the numbers are negative.
-- Returns what the job's children must be told, for settle(): one ending, or null.
create or replace function tally(
  job_id bigint, a bigint, b bigint, more_done bigint, more_failed bigint, more_canceled bigint)
returns ending[] language plpgsql as $$
declare
  j job;
begin
  update job set
    done = done + more_done, failed = failed + more_failed, canceled = canceled + more_canceled,
    ended_at = case when done + failed + canceled + more_done + more_failed + more_canceled = size
                    then clock_timestamp() end
  where id = job_id returning * into j;

  if j.gang_size is not null and more_failed + more_canceled > 0 then
    perform break_gang(j);
    if j.ended_at is null then
      return cancel_tasks(job_id, j.positions, 'gang');
    end if;
  end if;
  if j.watchers is not null and (j.ended_at is not null or j.form = 'calls') then
    perform tell_watchers(j);
  end if;
  if j.ended_at is not null then
    if j.scheme is not null or j.duplicates then
      delete from supermaster where job = j.id;
    elsif j.category is not null then
      perform end_turn(j);
    end if;
  elsif more_failed > 0 and j.failed >= j.max_fails then
    return cancel_tasks(job_id, j.positions, 'max_fails');
  elsif j.throttle is not null then
    perform admit(j);
  end if;

  if j.widest_edge is null or (j.ended_at is null and j.widest_edge = 0) then
    return null;
  end if;
  return array[(job_id, a, b, j.widest_edge,
                case when j.ended_at is not null then ended_state(j.failed, j.canceled) end)::ending];
end $$;

create or replace function cancel_tasks(
  job_id bigint, wanted int8multirange, why cause, parent_id bigint default null)
returns ending[] language plpgsql as $$
declare
  n bigint;
begin
  perform isolate(job_id, wanted);
  perform nudge_holders(job_id, lower(wanted), upper(wanted));
  with canceled as (
    update span set state = 'canceled', cause = why, failed_parent = parent_id,
                    agent = case when state <> 'reserved' then agent end
    where job = job_id and hi > lower(wanted) and hi <= upper(wanted) and lo <@ wanted
      and state < 'done'
    returning hi - lo as size)
  select sum(size) into n from canceled;
  perform disown(j, wanted, case when why = 'dependency' then 'sibling' else why end)
  from job j where id = job_id and (has_callees or form >= 'fold');
  return case when n > 0 then tally(job_id, lower(wanted), upper(wanted), 0, 0, n) end;
end $$;
