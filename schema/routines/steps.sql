-- Steps do for a submit file or a DAG what needs the submitter's machine. framework/condor runs them.

create or replace function errands_at_once() returns integer language sql immutable as 'select 32';

create or replace function claim_errands(me agent, known bigint[], out work text[], out environments bigint[])
language plpgsql as $$
declare
  c class;
  s span;
  j job;
  free bigint;
  n bigint;
begin
  c.id := 0;
  loop
    select * into c from class where id = (
      select class from span where state = 'ready' and class < c.id order by class desc limit 1);
    exit when not found;
    continue when c.owner <> me.owner or c.only_shared or c.hosts <> array[me.host];
    free := errands_at_once() - (select coalesce(sum(hi - lo), 0) from span where agent = me.id and class = c.id);
    for s in
      select * from span where state = 'ready' and class = c.id and lane = '' and coalesce(not_before <= now(), true)
      order by priority desc, rank desc, job, hi limit greatest(free, 0) for update skip locked
    loop
      exit when free = 0;
      select * into j from job where id = s.job;
      n := least(free, s.hi - s.lo);
      work := work || work_item(j, c, grant_tasks(me.id, s, n, 'running'), s.lo, s.lo + n, 0);
      environments := environments || environments_to_send(j, me, coalesce(known, '{}'));
      free := free - n;
    end loop;
  end loop;
end $$;

create or replace function reserve_ids(amount integer) returns setof bigint
language sql security definer set search_path = faust, pg_temp as $$
  select nextval('job_id') from generate_series(1, amount)
$$;

-- Locks the job, and refuses an attempt that is no longer the current one.
create or replace function current_step(job_id bigint, of_generation integer, of_number integer) returns job
language plpgsql as $$
declare
  j job;
begin
  select * into j from job where id = job_id for update;
  if not exists (select from span s join class c on c.id = s.class where s.job = job_id and c.owner = session_user
                   and s.generation = of_generation and s.attempts = of_number and s.state in ('running', 'suspended')) then
    perform refuse('this attempt of the step has been given up');
  end if;
  return j;
end $$;

create or replace function read_step(job_id bigint, of_generation integer, of_number integer)
returns table (step bytea, memory bytea, leader bigint, role job_role, name text, application text, home text, priority integer)
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select j.step, (select memory from step where job = j.id and generation = of_generation), j.leader, j.role, j.name,
         (select a.name from application a where id = j.application), (select hosts[1] from class where id = j.class), j.priority
  from current_step(job_id, of_generation, of_number) j
$$;

-- `news` has the step's memory and, unless it goes on, how its attempt is to count. With the cause
-- 'waiting' it runs again when the `awaited` tasks have ended, or after so many `seconds`.
create or replace function note_step(job_id bigint, of_generation integer, of_number integer, news jsonb)
returns void language plpgsql security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
declare
  awaited tasks[] := array(select t from jsonb_populate_recordset(null::tasks, news -> 'awaited') t);
  told step := jsonb_populate_record(null::step, news);
  moment timestamptz := now() + make_interval(secs => (news ->> 'seconds')::float8);
  e edge;
begin
  perform expect_job(job) from unnest(awaited);
  perform from job where id = any (array(select job from unnest(awaited))) order by id for update;
  perform current_step(job_id, of_generation, of_number);
  delete from step where job = job_id;
  insert into step values (
    job_id, of_generation, told.memory, of_number, told.cause, told.exit_code, told.message,
    case when awaited = '{}' then moment end, case when awaited <> '{}' then moment end);
  delete from edge where child = job_id and kind = 'any';
  for e in
    select t.job, job_id, case when t.hi - t.lo = p.size then -1 else t.lo end, t.hi, 0, 'any', 'waiting'
    from unnest(awaited) t join job p on p.id = t.job
  loop
    insert into edge select (e).*;
    perform attach(e);
  end loop;
  perform recount_edges(job_id);
end $$;

create or replace function as_told(r attempt) returns attempt language plpgsql as $$
declare
  told step;
begin
  select * into told from step where job = r.job and generation = r.generation and number = r.number and cause is not null;
  if found then
    r.cause := told.cause;
    r.exit_code := told.exit_code;
    r.message := told.message;
  end if;
  return r;
end $$;

-- The caller holds the job's lock.
create or replace function wake_step(job_id bigint) returns void language plpgsql as $$
begin
  update step set wake_at = null where job = job_id and wake_at is not null;
  delete from edge where child = job_id and kind = 'any';
  perform settle(advance(recount_edges(job_id), 0, 1));
end $$;

create or replace function wake_due_steps() returns void language plpgsql as $$
begin
  perform wake_step(id) from (
    select id from job where id = any (array(select job from step where wake_at < now())) for update skip locked) due;
  if found then
    perform announce_work();
  end if;
end $$;

-- A node whose submit file has changed since it was read becomes a step, which reads it again.
create or replace function make_step(j job) returns job language plpgsql as $$
begin
  update job set (class, command) = (select class, command from job where id = j.leader), condor = null, retries = null,
                 time_limit = null, requeue_exits = null, checkpoints = null, input_listing = null, added_environment = null
  where id = j.id returning * into j;
  update span set class = j.class, lane = '' where job = j.id;
  return j;
end $$;

-- What an overseer or a FINAL node has yet to wait for. Nodes with no children come first and alone,
-- since a second child would keep a node from being prefetched with its chain.
create or replace function read_unfinished(job_id bigint) returns table (job bigint, size bigint)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(job_id);
  with left_over as materialized (
    select m.id, m.size, m.ended_at, m.has_callees from job me join job m on m.leader = me.leader and m.leader <> m.id
    where me.id = job_id and m.id <> me.id and (m.ended_at is null or m.has_callees and m.done = 0)),
  ends as (
    select id, size from left_over where ended_at is null
      and not exists (select from edge where parent = left_over.id and kind = 'done' offset 0) order by id desc limit 64)
  select * from ends
  union all
  (select id, size from (
     select id, size from left_over where ended_at is null
     union all
     select c.id, c.size from left_over l join job c on c.caller = l.id where l.ended_at is not null and c.ended_at is null) rest
   where not exists (select from ends) order by id desc limit 64)
$$;

-- As count_tasks(), for all the rows below an overseer together.
create or replace function count_overseen(leader_id bigint) returns table (state text, tasks bigint)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(leader_id);
  with below as materialized (
    select id, size, done, failed, canceled, has_callees and role is not null as has_jobs
    from job where leader = leader_id and leader <> id),
  counts(state, tasks) as (
    select v.* from (select sum(done) as d, sum(failed) as f, sum(canceled) as c from below) t,
      lateral (values ('done', d), ('failed', f), ('canceled', c)) v
    union all
    select coalesce(
             (select public_state(min(o.state)) from job c join span o on o.job = c.id and o.state <> 'done'
              where m.has_jobs and s.state = 'blocked' and c.caller = m.id and o.state in ('running', 'held')),
             public_state(intended_state(s))), s.hi - s.lo
    from below m join span s on s.job = m.id and s.state <> 'done' and s.state < 'done'
    where m.size > m.done + m.failed + m.canceled)
  select state, sum(tasks)::bigint from counts group by 1 having sum(tasks) > 0
$$;

create or replace function read_halt(leader_id bigint) returns setof halt
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_job(leader_id);
  select * from halt where job = leader_id
$$;

-- A node that was canceled by itself has failed, and one that waited for such a node is futile.
create or replace function read_nodes(leader_id bigint) returns table (name text, is_final boolean, standing text)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(leader_id);
  select m.name, m.role = 'final', case
    when s.state = 'done' then 'done'
    when s.state = 'failed' or s.cause = 'removed' or s.cause = 'canceled' and not exists (select from halt where job = leader_id) then 'failed'
    when s.state = 'canceled' then 'futile'
    when m.has_callees or m.condor is not null and s.state between 'ready' and 'running' then 'queued' else 'waiting' end
  from job m join span s on s.job = m.id where m.leader = leader_id and m.leader <> m.id order by m.id
$$;

create or replace function abort_dag(job_id bigint, of_generation integer, of_number integer, code integer)
returns void language plpgsql security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
declare
  dag bigint := (current_step(job_id, of_generation, of_number)).leader;
begin
  insert into halt values (dag, true, code) on conflict do nothing;
  insert into unwanted (job, lo, hi, why)
  select id, 0, 1, 'aborted' from rows_of(dag) where role = 'node' and id <> job_id and ended_at is null order by id desc;
  perform cancel_unwanted(true), wake_agents();
end $$;

-- In place of being canceled, an overseer ends its job in good order.
create or replace function wind_up(j job) returns void language plpgsql as $$
begin
  if j.ended_at is null then
    insert into halt values (j.leader, false, null) on conflict do nothing;
    perform move_tasks(j.id, j.positions, '{held,suspended}', 'blocked');
    perform wake_step(j.id), wake_agents();
  end if;
end $$;

-- A retry of any part of a job has its FINAL node and its overseer run again after it.
create or replace function revive_overseers(selection tasks[]) returns void language plpgsql as $$
declare
  m job;
begin
  for m in
    select r.* from job o, rows_of(o.id) r
    where o.id in (select j.leader from unnest(selection) t join job j on j.id = t.job) and o.role = 'overseer'
      and r.role > 'node' and (select bool_or(ended_at is null) from rows_of(o.id)) order by r.id
  loop
    delete from halt where job = m.id;
    perform revive_tasks(m.id, m.positions, enum_range(null::cause));
  end loop;
end $$;

-- The tasks of a cluster that are not done.
create or replace function read_procs(leader_id bigint)
returns table (
  job bigint, lo bigint, hi bigint, state text, cause cause, starts integer, completions integer, holds integer,
  hold_reason text, age float8, attempt bigint, exit_code integer, signal integer, message text, peak_memory bigint, wall float8)
language sql stable security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
  select expect_job(leader_id);
  select s.job, s.lo, s.hi, public_state(intended_state(s)), s.cause, s.attempts, s.failures, s.holds, s.hold_reason,
         seconds_since(case when s.state = 'running' then s.started_at else greatest(s.changed_at, t.reported_at, m.submitted_at) end),
         t.id, t.exit_code, t.signal, case when s.cause is distinct from t.cause then null else t.message end, t.peak_memory[1],
         (select sum(wall[1]) from attempt where s.attempts > 0 and job = s.job and hi = s.hi)
  from rows_of(leader_id) m join span s on s.job = m.id and s.state <> 'done' left join lateral last_attempt_of(s) t on true
  where m.condor is not null order by s.job, s.hi
$$;

-- Holds tasks for a reason, or with none puts them back in the queue. Running ones are stopped.
create or replace function stop_procs(job_id bigint, a bigint, b bigint, reason text) returns void
language plpgsql security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
declare
  j job;
begin
  perform from job where id = any (job_id || gang_mates(array[job_id])) order by id for update;
  select * into j from job where id = job_id and (select owner from class where id = job.class) = session_user;
  if not found then
    return;
  elsif j.gang_size is not null and any_in(j.id, a, b, '{running}') then
    perform regroup(j.leader);
  end if;
  perform isolate(j.id, int8multirange(int8range(a, b))), nudge_holders(j.id, a, b);
  update span set state = 'blocked', agent = null, generation = generation + 1, preemptions = preemptions + 1
  where job = j.id and hi > a and hi <= b and state in ('running', 'suspended');
  if reason is not null then
    perform move_tasks(j.id, int8multirange(int8range(a, b)), '{blocked,throttled,ready,reserved}', 'held');
    update span set hold_reason = reason, holds = coalesce(holds, 0) + 1
    where job = j.id and hi > a and hi <= b and intended_state(span) = 'held';
  end if;
  perform settle(advance(j, a, b)), wake_agents();
end $$;

-- A task that made no files has a row of nulls.
create or replace function read_homeward(leader_id bigint, most integer)
returns table (
  name bytea, mode integer, size bigint, digest text, job bigint, "position" bigint, generation integer, attempt bigint,
  host text, cause cause, exit_code integer, signal integer, started_at float8, wall float8, cpu float8)
language sql stable security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
  select expect_job(leader_id);
  select f.name, f.mode, f.size, f.digest, h.job, h.position, o.generation, h.attempt, o.host, t.cause, t.exit_code, t.signal,
         extract(epoch from t.reported_at)::float8 - t.started_ago[part], t.wall[part], t.cpu[part]
  from (select w.* from rows_of(leader_id) m join homeward w on w.job = m.id order by w.attempt limit most) h
  join output o on o.job = h.job and o.position = h.position
  cross join lateral (select * from attempt where job = h.job and hi > h.position and hi <= h.position + 512 and id = h.attempt limit 1) t
  cross join lateral (select h.position - t.lo + 1 as part) own
  left join file f on f.listing = o.listing order by h.attempt, h.position, f.place
$$;

create or replace function note_home(arrived json) returns void
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(job) from json_populate_recordset(null::homeward, arrived) group by job;
  delete from homeward h using json_populate_recordset(null::homeward, arrived) a
  where (h.job, h.position, h.attempt) = (a.job, a.position, a.attempt)
$$;
