-- What becomes of a task when an attempt starts, ends or is lost. The caller holds the job's lock.

-- From this many lost attempts on, an agent runs one such task at a time, to tell them apart.
create or replace function suspect_losses() returns integer language sql immutable as 'select 2';
create or replace function guilty_losses() returns integer language sql immutable as 'select 5';

-- What isolate() does, at less cost for one task.
create or replace function isolate_task(job_id bigint, at bigint) returns void language plpgsql as $$
begin
  perform cut(job_id, at), cut(job_id, at + 1);
  perform from span where job = job_id and hi = at + 1 for update;
end $$;

-- An attempt that was given up for lost has turned up after all.
create or replace function forgive_loss(
  agent_id bigint, job_id bigint, at bigint, of_generation integer, of_number integer)
returns void language plpgsql as $$
begin
  delete from attempt where job = job_id and hi = at + 1 and agent = agent_id and cause = 'lost'
    and generation = of_generation and number = of_number;
  if found then
    update span set losses = greatest(losses - 1, 0)
    where job = job_id and hi = at + 1 and generation = of_generation;
  end if;
end $$;

-- Decides a single task's fate from an attempt that counts.
create or replace function decide(r attempt) returns ending[] language plpgsql as $$
declare
  j job;
  s span;
  again boolean;
  is_retry boolean;
begin
  select * into j from job where id = r.job;
  select * into s from span where job = r.job and hi = r.hi;
  if r.cause in ('success', 'exception', 'removed', 'aborted') then
    again := false;
  elsif r.cause = 'waiting' then
    s.not_before := (select not_before from step where job = j.id);
    s.losses := 0;
    again := true;
  elsif r.cause = 'outdated' then
    j := make_step(j);
    again := true;
  elsif r.cause in ('requeued', 'held') then
    s.failures := s.failures + 1;
    is_retry := j.class < 0 and r.cause = 'requeued';
    s.not_before := case when s.failures > 10 then now() + interval '1s' end;
    again := true;
  elsif r.cause = 'lost' then
    s.losses := s.losses + 1;
    again := j.no_rerun is not true and s.losses < guilty_losses();
    r.cause := case when s.losses < guilty_losses() then r.cause else 'killed_agent' end;
  elsif r.cause in ('preempted', 'canceled') then
    s.preemptions := s.preemptions + 1;
    s.lasted := greatest(s.lasted, time_in_vain(j, r));
    again := j.no_rerun is not true;
  elsif r.cause = 'input_lost' then
    s.preemptions := s.preemptions + 1;
    again := (select count(*) < 10 from attempt
              where job = r.job and hi = r.hi and generation = r.generation and cause = r.cause);
  elsif r.cause = 'exit_code' and r.exit_code = any (j.requeue_exits) then
    s.preemptions := s.preemptions + 1;
    again := true;
  else
    s.failures := s.failures + 1;
    again := s.failures <= coalesce(j.retries, 0);
    is_retry := true;
    if j.retry_delay is not null then
      s.not_before := now() + make_interval(
        secs => least(j.retry_delay * 2 ^ least(s.failures - 1, 20), greatest(j.retry_delay, 3600)));
    end if;
    if again and j.gang_size is null and is_quick_failure(r) then
      perform retry_elsewhere(s, r);
    end if;
  end if;

  update span set
    state = case when r.cause = 'held' then 'held'
                 when again and intended_state(span) not in ('reserved', 'running') then intended_state(span)
                 when again and j.role is not null and j.unmet > 0 then 'blocked'
                 when again then 'ready'
                 when r.cause = 'success' then 'done'
                 when r.cause = 'removed' then 'canceled' else 'failed' end,
    hold_reason = case when r.cause = 'held' then r.message end,
    holds = case when r.cause = 'held' then coalesce(holds, 0) + 1 else holds end,
    cause = case when not again then r.cause end,
    agent = null, last_attempt = r.id, attempts = greatest(attempts, r.number),
    failures = s.failures, losses = s.losses, preemptions = s.preemptions, lasted = s.lasted,
    cautious = cautious or r.cause = 'lost', not_before = s.not_before
  where job = r.job and hi = r.hi;
  if j.has_callees and not again and r.cause <> 'success' then
    perform disown(j, int8multirange(int8range(r.lo, r.hi)), null);
  end if;
  if again and j.gang_size is not null then
    if r.cause <> 'preempted' or not lets_mates_leave(j) then
      perform regroup(j.leader);
    end if;
    update gang set shunned = shunned || (select host from agent where id = r.agent)
    where id = j.leader and is_quick_failure(r) and s.failures > 0;
  elsif again and j.throttle is not null then
    perform admit(j);
  elsif again and j.category is not null and is_retry then
    update span set state = 'blocked' where job = j.id and state = 'ready';
    perform end_turn(j), ask_turn(j);
  end if;
  return case when not again then tally(
    r.job, r.lo, r.hi, (r.cause = 'success')::integer, (r.cause not in ('success', 'removed'))::integer,
    (r.cause = 'removed')::integer) end;
end $$;

-- The fence. An attempt counts if its task has not ended since, nor been retried; a late one that
-- failed also gives way to a newer attempt.
create or replace function record_single(r attempt, out endings ending[], out dropped bytea[])
language plpgsql as $$
declare
  s span;
  j job;
begin
  perform isolate_task(r.job, r.lo);
  select * into s from span where job = r.job and hi = r.hi;
  if s.class < 0 and r.cause = 'exit_code' then
    r := as_told(r);
  end if;
  if not found then
    r.stale := true;
  elsif s.agent = r.agent and s.generation = r.generation then
    if s.state = 'canceled' then
      update span set agent = null, last_attempt = r.id where job = r.job and hi = r.hi;
      select * into j from job where id = r.job;
      if j.watchers is not null then
        perform tell_watchers(j);
      end if;
    else
      endings := decide(r);
    end if;
  else
    perform forgive_loss(r.agent, r.job, r.lo, r.generation, r.number);
    r.stale := s.generation <> r.generation or r.cause = 'canceled'
      or (select gang_size is not null from job where id = r.job)
      or (s.state >= 'done' and (s.cause <> 'lost' or r.cause in ('lost', 'preempted')))
      or (r.cause <> 'success' and (s.agent is not null or s.attempts > r.number));
    if not r.stale then
      if s.state = 'failed' then
        perform revive(array[(r.job, r.lo, r.hi)::tasks], '{lost}');
      end if;
      perform nudge_holders(r.job, r.lo, r.hi);
      endings := decide(r);
    end if;
  end if;

  -- What a gang's other members wrote may tell why one failed.
  if r.stale and (r.cause <> 'canceled' or (select gang_size from job where id = r.job) is null) then
    dropped := array_remove(array[(r.stdout).file, (r.stderr).file], null);
    r.stdout := null;
    r.stderr := null;
    r.value := null;
  end if;
  -- A step may wake for years, mostly with nothing to say.
  if s.job is not null and (r.cause <> 'waiting' or (r.stdout).size > 0 or (r.stderr).size > 0) then
    insert into attempt select (r).*;
    -- Before its next attempt can start. A success is in no hurry, and is left to tend().
    perform settle_ties(array[r.job]) where exists (select from tie where job = r.job and position = r.lo and ended_at is null);
  end if;
end $$;

create or replace function record_attempt(r attempt, out endings ending[], out dropped bytea[])
language plpgsql as $$
declare
  one attempt;
  result record;
begin
  r.id := nextval('attempt_id');
  r.stale := false;
  if r.cause = 'success' then
    update span set state = 'done', cause = 'success', agent = null, last_attempt = r.id,
                    attempts = greatest(attempts, r.number)
    where job = r.job and hi = r.hi and lo = r.lo and agent is not distinct from r.agent
      and generation = r.generation and state < 'done';
    if not found then
      perform cut(r.job, r.lo), cut(r.job, r.hi);
      update span set state = 'done', cause = 'success', agent = null, last_attempt = r.id,
                      attempts = greatest(attempts, r.number)
      where job = r.job and hi > r.lo and hi <= r.hi and r.hi - r.lo = (
        select sum(hi - lo) from span
        where job = r.job and hi > r.lo and hi <= r.hi and agent is not distinct from r.agent
          and generation = r.generation and state < 'done');
    end if;
    if found then
      insert into attempt select (r).*;
      endings := tally(r.job, r.lo, r.hi, r.hi - r.lo, 0, 0);
      return;
    elsif r.value is not null and r.hi - r.lo > 1 then
      endings := record_late_values(r);
      return;
    end if;
  end if;

  for n in 1..r.hi - r.lo loop
    one := r;
    one.lo := r.lo + n - 1;
    one.hi := r.lo + n;
    one.started_ago := r.started_ago[n:n];
    one.wall := r.wall[n:n];
    one.cpu := r.cpu[n:n];
    one.peak_memory := r.peak_memory[n:n];
    result := record_single(one);
    endings := endings || result.endings;
    dropped := dropped || result.dropped;
  end loop;
end $$;

-- Records in one statement the successes of single jobs that nothing waits for, at a third of the
-- cost of one by one. Returns the other attempts.
create or replace function record_plain(agent_id bigint, ended attempt[], moment timestamptz)
returns attempt[] language plpgsql as $$
declare
  others attempt[];
begin
  with finished as (
    update span s set state = 'done', cause = 'success', agent = null,
                      last_attempt = nextval('attempt_id'), attempts = greatest(attempts, r.number)
    from unnest(ended) with ordinality r, lateral (
      select from job where id = r.job and size = 1 and widest_edge is null and watchers is null
      offset 0) plain
    where r.cause = 'success' and s.job = r.job and s.hi = r.hi and s.state < 'done'
      and s.agent is not distinct from agent_id and s.generation = r.generation
    returning r.*, s.last_attempt),
  recorded as (
    insert into attempt (id, job, lo, hi, generation, number, agent, cause, exit_code, stale,
                         reported_at, started_ago, wall, cpu, peak_memory, message, stdout, stderr, value, has_result)
    select last_attempt, job, lo, hi, generation, number, agent_id, cause, exit_code, false,
           moment, started_ago, wall, cpu, peak_memory, message, stdout, stderr, value, has_result
    from finished),
  tallied as (
    update job set done = 1, ended_at = clock_timestamp() where id = any (array(select job from finished)))
  select array_agg(ended[n] order by n) into others from generate_subscripts(ended, 1) n
  where n not in (select ordinality from finished);
  return others;
end $$;

-- An agent says that it runs a task which it had prefetched, or which the store took from it while
-- it was out of touch. Returns the task's state if the agent now holds it, 'racing' if another
-- agent does and the first to finish wins, or null if the attempt must stop.
create or replace function record_start(agent_id bigint, t start, reported_at timestamptz)
returns text language plpgsql as $$
declare
  s span;
begin
  perform isolate_task(t.job, t.position);
  select * into s from span where job = t.job and hi = t.position + 1 and generation = t.generation;
  if not found or s.state >= 'done' and s.cause <> 'lost' then
    return null;
  elsif s.agent <> agent_id or s.state = 'failed' then
    return 'racing';
  elsif s.agent is null then
    perform forgive_loss(agent_id, t.job, t.position, t.generation, t.number);
  end if;
  update span set state = case when intended_state(span) = 'suspended' then 'suspended'
                               else 'running'::task_state end,
                  agent = agent_id, attempts = greatest(attempts, t.number),
                  started_at = reported_at - make_interval(secs => t.started_ago)
  where job = t.job and hi = t.position + 1 returning * into s;
  return s.state;
end $$;

-- An agent gives back tasks that it never started.
create or replace function take_back(agent_id bigint, t unstarted) returns void language plpgsql as $$
declare
  j job;
begin
  select * into j from job where id = t.job;
  perform cut(t.job, t.lo), cut(t.job, t.hi);
  update span set agent = null, attempts = attempts - (state <> 'reserved')::integer,
    state = case when intended_state(span) not in ('reserved', 'running') then intended_state(span)
                 when j.unmet > 0 then 'blocked' else 'ready' end
  where job = t.job and hi > t.lo and hi <= t.hi and agent is not distinct from agent_id
    and generation = t.generation;
  if found and j.gang_size is not null and j.failed + j.canceled = 0 then
    perform regroup(j.leader);
  elsif j.throttle is not null then
    perform admit(j);
  end if;
end $$;

create or replace function take_back_reserved(agent_id bigint) returns void language plpgsql as $$
declare
  t unstarted;
begin
  perform from job where id = any (array(select job from span where agent = agent_id))
  order by id for update;
  for t in select job, lo, hi, generation from span where agent = agent_id and state = 'reserved' loop
    perform take_back(agent_id, t);
  end loop;
end $$;

-- Takes all tasks from an agent that is gone or silent.
create or replace function take_all(agent_id bigint) returns void language plpgsql as $$
declare
  s span;
  r attempt;
  endings ending[];
  held bigint[] := array(select job from span where agent = agent_id);
begin
  perform from job where id = any (held || gang_mates(held)) order by id for update;
  update span set cautious = true where agent = agent_id and state = 'reserved';
  perform take_back_reserved(agent_id);

  r.agent := agent_id;
  r.cause := 'lost';
  r.reported_at := clock_timestamp();
  for s in select * from span where agent = agent_id loop
    r.job := s.job;
    r.lo := s.lo;
    r.hi := s.hi;
    r.generation := s.generation;
    r.number := s.attempts;
    r.started_ago := array_fill(extract(epoch from r.reported_at - s.started_at)::float8,
                                array[(s.hi - s.lo)::integer]);
    r.wall := array_fill(greatest(extract(epoch from (select heard_at from agent where id = agent_id) - s.started_at), 0)::float8,
                         array[(s.hi - s.lo)::integer]);
    endings := endings || (record_attempt(r)).endings;
  end loop;
  perform settle(endings);
  perform unseat(id) from gang where id = any (array(select gang from seat where agent = agent_id)) and phase = 'seated';
  delete from seat where agent = agent_id;
  delete from match where agent = agent_id;
  perform close_accounts(agent_id);
  perform wake_agents(agent_id), nudge_planner();
end $$;
