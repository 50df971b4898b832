-- What applications read. Nothing here changes a task.

-- The states that users know.
create or replace function public_state(state task_state) returns text language sql immutable as $$
  select case when state < 'running' then 'pending' else state::text end
$$;

-- The rows of the jobs with this id, with this name, or of the last job; with neither, of all. Jobs
-- that tasks have started are found by id or name only.
create or replace function find_jobs(
  application_name text, job_id bigint, job_name text, newest integer, only_overseers boolean) returns setof job
language plpgsql stable as $$
declare
  applications integer[] := array(
    select id from application
    where (owner = session_user or job_id is not null and is_administrator()) and (application_name is null or name = application_name));
  leaders bigint[];
  whole bigint[];
begin
  if job_id is not null then
    leaders := array[job_id];
  elsif job_name is not null then
    return query
      with named as (select * from job where name = job_name and application = any (applications))
      select * from named
      union all
      select m.* from named o join job m on m.leader = o.id and m.leader <> m.id
      where o.role = 'overseer' and not only_overseers and m.name is distinct from job_name
      order by leader, first_index, id;
    return;
  else
    leaders := array(
      select recent.id from unnest(applications) a, lateral (
        select id from job where application = a and leader = id and caller is null order by id desc limit newest) recent
      order by 1 desc limit newest);
  end if;
  whole := case when not only_overseers then leaders
                else array(select id from job where id = any (leaders) and role is distinct from 'overseer') end;
  return query
    select * from (
      select * from job where id = any (leaders) and leader = id
      union all
      select * from job where leader = any (whole) and leader <> id) parts
    where application = any (applications) order by leader, first_index, id;
end $$;

create or replace function read_jobs(
  application_name text, job_id bigint, job_name text, newest integer, only_overseers boolean)
returns table (
  launch json, name text, key text, positions json, class json, priority integer, walltime float8, throttle bigint,
  retries integer, max_fails bigint, requeue_exits json, no_rerun boolean, submitted_held boolean,
  comm_ratio float8, comm_pattern text, cancellation text, retry_delay float8, caller text, application text,
  submitted_at float8, elapsed float8)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select launch_of(j), j.name, j.key,
         (select json_agg(array[lower(r), upper(r)]) from unnest(j.positions) r),
         wishes_of(c), j.priority, j.walltime, j.throttle,
         j.retries, j.max_fails, to_json(coalesce(j.requeue_exits, '{}')), j.no_rerun,
         j.submitted_held, j.comm_ratio, j.comm_pattern, j.cancellation, j.retry_delay,
         (select concat(p.id, case when p.is_array then '.' || p.first_index + j.caller_position * p.index_step end)
          from job p where p.id = j.caller),
         (select a.name from application a where a.id = j.application),
         extract(epoch from j.submitted_at)::float8,
         extract(epoch from coalesce(j.ended_at, now()) - j.submitted_at)::float8
  from find_jobs(application_name, job_id, job_name, newest, only_overseers) j,
       lateral (select k as c from class k where id = j.class offset 0) needs
$$;

create or replace function find_key(application_name text, job_key text) returns bigint
language sql stable security definer set search_path = faust, pg_temp as $$
  select leader from job where key = job_key and key_part = 0 and application = (
    select id from application where owner = session_user and name = application_name)
$$;

create or replace function read_environment(environment_id bigint) returns bytea
language sql stable security definer set search_path = faust, pg_temp as $$
  select variables from environment where id = environment_id and owner = session_user
$$;

create or replace function spans_in(job_id bigint, a bigint, b bigint) returns setof span
language sql stable as $$
  select * from span where job = job_id and hi > a and lo < b
    and hi <= coalesce((select min(hi) from span where job = job_id and hi >= b), b)
$$;

-- For each selection, by its place from 1, how many tasks are in each state. A whole job is
-- counted from its tallies and its few spans that are not simply pending.
create or replace function count_tasks(selection json)
returns table (place bigint, state text, tasks bigint)
language plpgsql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  t record;
  j job;
  rest bigint;
begin
  for t in select * from json_populate_recordset(null::tasks, selection) with ordinality loop
    if not is_founder() then
      perform expect_job(t.job);
    end if;
    place := t.ordinality;
    select * into j from job where id = t.job;
    continue when not found;
    if t.lo > lower(j.positions) or t.hi < upper(j.positions) then
      return query
        select place, public_state(intended_state(s)),
               sum(least(s.hi, t.hi) - greatest(s.lo, t.lo))::bigint
        from spans_in(t.job, t.lo, t.hi) s group by 2;
      continue;
    end if;
    rest := j.size - j.done - j.failed - j.canceled;
    -- A node that waits for its own jobs is as they are.
    if rest > 0 and j.role < 'overseer' and j.has_callees and any_in(j.id, 0, 1, '{blocked}') then
      select public_state(min(s.state)) into state from job c join span s on s.job = c.id and s.state <> 'done'
      where c.caller = j.id and s.state in ('running', 'held');
      tasks := 1;
      rest := case when state is null then 1 else 0 end;
      if rest = 0 then
        return next;
      end if;
    elsif rest > 0 then
      for state, tasks in
        select intended_state(s), sum(s.hi - s.lo) from span s
        where s.job = t.job and s.state in ('reserved', 'running', 'held', 'suspended')
          and s.state <> 'done' and intended_state(s) <> 'reserved'
        group by 1
      loop
        rest := rest - tasks;
        return next;
      end loop;
    end if;
    return query
      select place, v.* from (values
        ('pending', rest), ('done', j.done), ('failed', j.failed), ('canceled', j.canceled)) v
      where column2 > 0;
  end loop;
end $$;

-- Passes over the selections that are over, and asks for word when the next one is. Returns the
-- state of each that it passed. A canceled task is over once its processes are gone.
create or replace function await(selection json, watcher bigint) returns text[]
language plpgsql security definer set search_path = faust, pg_temp
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  t tasks;
  j job;
  states text[] := '{}';
begin
  for t in select * from json_populate_recordset(null::tasks, selection) loop
    if not is_founder() then
      perform expect_job(t.job);
    end if;
    select * into j from job where id = t.job;
    if not found then
      raise exception using errcode = 'FA002', message = format('job %s was purged', t.job);
    elsif j.done = j.size then
      states := states || 'done'::text;
    elsif any_in(t.job, t.lo, t.hi, unended_states()) or j.canceled > 0 and exists (
      select from (select * from span where agent is not null offset 0) s
      where job = t.job and lo < t.hi and hi > t.lo)
    then
      if watcher <> all (coalesce(j.watchers, '{}')) then
        perform set_config('synchronous_commit', 'off', true);
        update job set watchers = watcher || watchers[:15] where id = t.job returning * into j;
        if j.ended_at is not null or j.form = 'calls' then
          perform tell_watchers(j);
        end if;
      end if;
      exit;
    else
      states := states || ended_state(any_in(t.job, t.lo, t.hi, '{failed}')::integer,
                                      any_in(t.job, t.lo, t.hi, '{canceled}')::integer)::text;
    end if;
  end loop;
  return states;
end $$;

create or replace function last_attempt_of(s span) returns setof attempt language sql stable as $$
  select * from attempt
  where s.last_attempt is not null and job = s.job and hi >= s.hi and hi <= s.hi + 512
    and id = s.last_attempt
  order by hi limit 1
$$;

-- Enough of a stream's end to say why a task failed.
create or replace function end_of(s stream) returns bytea language sql immutable as $$
  select substring(s.tail from greatest(length(s.tail) - 1023, 1))
$$;

-- The tasks from position a on, each with the attempt that is running or that decided it last.
create or replace function read_tasks(
  job_id bigint, a bigint, b bigint, most integer, only_states task_state[])
returns table (
  "position" bigint, state text, cause cause, failed_parent bigint, attempts integer, host text,
  exit_code integer, signal integer, message text, started_at float8, wall float8, cpu float8,
  peak_memory bigint, stderr_end bytea)
language sql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
  select expect_job(job_id);
  select p, public_state(intended_state(s.whole)), s.cause,
         (select leader from job where id = s.failed_parent), s.attempts,
         (select host from agent where id = case when live then s.agent else t.agent end),
         t.exit_code, t.signal, case when s.cause in ('removed', 'aborted') and s.cause <> t.cause then null else t.message end,
         case when live then extract(epoch from s.started_at)::float8
              else extract(epoch from t.reported_at)::float8 - t.started_ago[part] end,
         case when live then extract(epoch from now() - s.started_at)::float8
              else t.wall[part] end,
         t.cpu[part], t.peak_memory[part],
         case when t.cause <> 'success' then end_of(t.stderr) end
  from (
    select span as whole, * from span
    where job = job_id and hi > a and (only_states is null or state = any (only_states))
      and hi <= coalesce((select min(hi) from span where job = job_id and hi >= b), b)
    order by hi limit most) s
  cross join lateral (select s.agent is not null and s.state <> 'reserved' as live) held
  left join lateral last_attempt_of(s.whole) t on not live
  cross join lateral generate_series(greatest(s.lo, a), least(s.hi, b, greatest(s.lo, a) + most) - 1) p
  cross join lateral (select least(p - t.lo + 1, cardinality(t.started_ago)) as part) own
  limit most
$$;

create or replace function read_attempts(job_id bigint, at bigint)
returns table (
  number integer, host text, cause cause, exit_code integer, signal integer, message text,
  wall float8, cpu float8, peak_memory bigint, stale boolean, started_at float8)
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_job(job_id);
  select number, (select host from agent where id = t.agent), cause, exit_code, signal, message,
         wall[part], cpu[part], peak_memory[part], stale, extract(epoch from reported_at)::float8 - started_ago[part]
  from attempt t, least(at - lo + 1, cardinality(started_ago)) part
  where agent <> 0 and job = job_id and hi > at and hi <= at + 512 and lo <= at order by number, id
$$;

-- The output of tasks from position a on, leaving out those that wrote nothing. For an attempt
-- under way, `size` is null and the rest says where its agent keeps the file.
create or replace function read_streams(
  job_id bigint, a bigint, b bigint, most integer, errors boolean, of_attempt integer)
returns table (
  "position" bigint, generation integer, number integer, host text, machine text, folder bytea,
  size bigint, tail bytea, file bytea, file_size bigint)
language sql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
  select expect_job(job_id);
  select o.p, o.generation, o.number, h.name, h.machine,
         coalesce((select folder from host where name = h.head), h.folder), (o.stream).*
  from (select s as whole, * from spans_in(job_id, a, b) s order by hi) s
  cross join lateral (
    select s.agent is not null and s.state <> 'reserved'
           and coalesce(of_attempt = s.attempts, true) as live) held
  cross join lateral (
    select p, s.generation, s.attempts as number, s.agent, null::stream as stream
    from generate_series(greatest(s.lo, a), least(s.hi, b) - 1) p where live
    union all
    select t.lo, t.generation, t.number, t.agent, case when errors then t.stderr else t.stdout end
    from attempt t
    where not live and t.job = job_id and t.hi = s.hi
      and case when of_attempt is null then t.id = s.last_attempt else t.number = of_attempt end
      and (case when errors then t.stderr else t.stdout end).size > 0) o
  cross join lateral (
    select * from host where name = (
      select server_of(own) from agent a join host own on own.name = a.host where a.id = o.agent) offset 0) h
  limit most
$$;

-- Why the selected tasks are as they are: a row for each set that shares a reason.
create or replace function read_conditions(job_id bigint, a bigint, b bigint)
returns table (
  state task_state, cause cause, failed_parent bigint, host text, tasks bigint, ahead bigint,
  class json, planned_hosts json, planned_in float8, booked_hosts json, kept_for bigint,
  least_time float8, was_cut_short boolean, hold_reason text)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(job_id);
  select g.state, g.cause, (select leader from job where id = g.failed_parent),
         (select host from agent where id = g.agent), g.tasks,
         case when g.state = 'ready' then (
           select coalesce(sum(hi - lo), 0)::bigint from span o where o.state = 'ready'
             and (-o.priority::bigint, -o.rank, o.job) < (-g.priority::bigint, -g.rank, job_id)) end,
         wishes_of(c), to_json(coalesce(g.lanes, '{}')), extract(epoch from g.planned_start - now())::float8,
         to_json(array(
           select distinct unnest(hosts) from gang
           where id = (select leader from job where id = job_id) and phase = 'seated'
           union
           select host from agent where ended_at is null and (booking).class = c.id and c.members = 0 order by 1)),
         (select (select leader from job where id = (head_of(k, a.host)).job)
          from agent a join class k on k.id = (a.booking).class
          where g.state = 'ready' and a.ended_at is null and k.id <> c.id and a.hungry and may_run_on(c, a)
            and how_many_fit(c, a.room) > 0 limit 1),
         (select least_time(j, g.lasted) from job j where id = job_id), g.lasted is not null, g.hold_reason
  from (
    select state, cause, failed_parent, agent, class, max(priority) as priority, max(rank) as rank,
           sum(least(hi, b) - greatest(lo, a))::bigint as tasks, min(planned_start) as planned_start,
           array_agg(distinct lane) filter (where lane not in ('', '?')) as lanes, min(lasted) as lasted, hold_reason
    from spans_in(job_id, a, b) group by 1, 2, 3, 4, 5, lasted is null, hold_reason) g
  join class c on c.id = g.class order by g.state, g.tasks desc
$$;

create or replace function read_parents(job_id bigint)
returns table (parent bigint, kind edge_kind, met boolean, node text)
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_job(job_id);
  select p.leader, e.kind, bool_and(case when e.kind = 'each' then p.done = p.size else e.state = 'met' end),
         case when p.role < 'overseer' then p.name end
  from edge e join job p on p.id = e.parent where e.child = job_id group by 1, 2, 4 order by 1, 4
$$;

create or replace function has_unfinished_jobs() returns boolean
language sql stable security definer set search_path = faust, pg_temp as $$
  select exists (select from span where state <> 'done' and state < 'done')
$$;

create or replace function parameters_of(job_id bigint, a bigint, b bigint) returns text
language sql security definer set search_path = faust, pg_temp as $$
  select expect_job(job_id);
  select cells_of(job_id, a, b)
$$;
