-- Tasks that start jobs of their own, the joining of results, and how cancellation spreads.

-- A new job as it is when a task has started it. Deeper ones go first, so that few callers wait.
create or replace function as_callee(j job) returns job language plpgsql as $$
declare
  p job;
begin
  select * into p from job where id = j.caller for update;
  if not found then
    perform refuse(format('job %s was purged, so its tasks can start no more', j.caller));
  end if;
  update job set has_callees = true where id = p.id and has_callees is null;
  if j.application <> p.application then
    j.class := (select class_like(jsonb_populate_record(c, jsonb_build_object('only_shared', a.owner <> session_user)), a.owner)
                from class c, application a where c.id = j.class and a.id = p.application);
  end if;
  j.application := p.application;
  j.machine := p.machine;
  j.environment := p.environment;
  j.rank := j.rank + case when p.role is null then greatest(p.rank, 1e6) + 1
                          else greatest((select rank from span where job = p.id) - coalesce(p.walltime, 0), 0) end;
  j.priority := coalesce(nullif(j.priority, 0), p.priority);
  if j.folder = '' then
    j.folder := p.folder;
    j.folder_mark := p.folder_mark;
    j.travels := p.travels;
  end if;
  if j.form < 'all' then
    j.program := p.program;
    j.setup := coalesce(j.setup, p.setup);
    j.added_environment := coalesce(j.added_environment, p.added_environment);
    j.input_listing := coalesce(j.input_listing, p.input_listing);
  end if;
  return j;
end $$;

create or replace function source_lock(source text) returns bigint language sql stable as $$
  select hashtextextended(session_user || '/' || source, 0)
$$;

-- Cancels a new job if its caller or its source has been canceled already.
create or replace function check_wanted(j job) returns void language plpgsql as $$
begin
  if any_in(j.caller, j.caller_position, j.caller_position + 1, '{failed,canceled}') then
    insert into unwanted (job, lo, hi, why) values (j.id, 0, upper(j.positions), 'caller');
  elsif j.cancellation is not null then
    perform pg_advisory_xact_lock_shared(source_lock(j.cancellation));
    insert into unwanted (job, lo, hi, why) select j.id, 0, upper(j.positions), 'canceled'
    from canceled_source where owner = session_user and name = j.cancellation;
  end if;
end $$;

-- Marks what these tasks have started, and what the job still waits for if it joins results.
create or replace function disown(j job, wanted int8multirange, member_cause cause) returns void
language plpgsql as $$
begin
  insert into unwanted (job, lo, hi, why)
  select id, 0, upper(positions), 'caller'::cause from job
  where j.has_callees and caller = j.id and caller_position >= lower(wanted) and caller_position < upper(wanted)
    and caller_position <@ wanted and (ended_at is null or has_callees)
  union all
  select parent, lower(r), upper(r), member_cause from (
    select parent, range_agg(int8range(greatest(lo, 0), hi)) as ranges from edge
    where j.form >= 'fold' and child = j.id and state = 'waiting' group by parent) members, unnest(ranges) r;
end $$;

-- A tree may be deeper than any stack, and its jobs are in no order of locks. So they queue here,
-- and those that are busy are left to a later call, unless the caller may wait.
create or replace function cancel_unwanted(may_wait boolean) returns void language plpgsql as $$
declare
  next unwanted;
  j job;
  seen bigint := 0;
begin
  loop
    select * into next from unwanted where id > seen order by id limit 1 for update skip locked;
    exit when not found;
    seen := next.id;
    if may_wait then
      select * into j from job where id = next.job for update;
    else
      select * into j from job where id = next.job for update skip locked;
      continue when not found and exists (select from job where id = next.job);
    end if;
    delete from unwanted where id = next.id;
    if j.role > 'node' and next.why = 'caller' then
      perform wind_up(j);
    elsif settle(cancel_tasks(next.job, int8multirange(int8range(next.lo, next.hi)), next.why)) then
      perform announce_work();
    end if;
  end loop;
end $$;

create or replace function cancel_source(source text) returns void
language plpgsql security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
begin
  perform pg_advisory_xact_lock(source_lock(source));
  insert into canceled_source (name) values (source) on conflict do nothing;
  insert into unwanted (job, lo, hi, why)
  select j.id, 0, upper(positions), 'canceled' from job j join application a on a.id = j.application
  where cancellation = source and owner = session_user and (ended_at is null or has_callees) order by j.id;
  perform cancel_unwanted(true);
end $$;

create or replace function is_source_canceled(source text) returns boolean
language sql stable security definer set search_path = faust, pg_temp as $$
  select exists (select from canceled_source where owner = session_user and name = source)
$$;

-- Ends a job that joins its parents' results, if they allow that yet.
create or replace function join_results(j job) returns ending[] language plpgsql as $$
declare
  r attempt;
  culprit bigint;
begin
  -- Members that ended without a result may have been retried since.
  if j.form = 'first' and j.unmet = 0 then
    update edge set state = verdict(edge) where child = j.id and any_in(parent, lo, hi, unended_states());
    j := recount_edges(j.id);
  end if;
  if j.broken = 0 and j.unmet > 0 or not any_in(j.id, 0, 1, '{blocked}') then
    return null;
  elsif j.form = 'first' and j.broken > 0 then
    r.value := (select '\xc172'::bytea || convert_to(parent || ' ' || lo, 'UTF8') from edge
                where child = j.id and state = 'broken' order by parent, lo limit 1);
    perform disown(j, j.positions, 'outrun');
  elsif j.form = 'first' or j.broken > 0 then
    culprit := (select parent from edge where child = j.id and (j.form = 'first' or state = 'broken')
                  and any_in(parent, lo, hi, '{failed,canceled}') limit 1);
    if culprit is not null or j.broken > 0 then
      return cancel_tasks(j.id, j.positions, 'dependency', culprit);
    end if;
  else
    r.value := j.arguments;
  end if;
  update span set state = 'done', cause = 'success', last_attempt = nextval('attempt_id') where job = j.id
  returning last_attempt, generation into r.id, r.generation;
  insert into attempt (id, job, lo, hi, generation, number, agent, cause, stale, reported_at, started_ago, value, has_result)
  values (r.id, j.id, 0, 1, r.generation, 1, 0, 'success', false, clock_timestamp(), '{0}',
          coalesce(r.value, '\xc0'), r.value is not null);
  return tally(j.id, 0, 1, 1, 0, 0);
end $$;

-- The futures that earlier attempts of a task have made, and that are still of use to it.
create or replace function read_callees(job_id bigint, at bigint, of_generation integer)
returns table (fingerprint bigint, job bigint, "position" bigint, size bigint)
language sql stable security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
  select expect_job(job_id);
  select f.fingerprint, j.id, f.n - 1, j.size
  from job j, unnest(j.fingerprints) with ordinality f(fingerprint, n)
  where j.caller = job_id and j.caller_position = at and (j.failed + j.canceled = 0 or not exists (
    select from spans_in(j.id, f.n - 1, case when j.form = 'calls' then f.n else j.size end) s
    where s.state > 'done' and s.cause <> 'outrun'
      and (s.cause in ('canceled', 'caller') or j.caller_generation <> of_generation)))
$$;

-- The jobs directly below these tasks in their tree, and the parts of them that count.
create or replace function read_branches(job_id bigint, a bigint, b bigint, most integer)
returns table (job bigint, lo bigint, hi bigint, total bigint)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(job_id);
  select *, count(*) over () from (
    select id, 0::bigint, upper(positions) from job c
    where caller = job_id and caller_position >= a and caller_position < b and coalesce(form < 'fold', true)
    union all
    select parent, lower(r), upper(r) from (
      select parent, range_agg(int8range(greatest(lo, 0), hi)) as ranges from edge
      where child = job_id and (select form >= 'fold' from job where id = job_id) group by parent) members, unnest(ranges) r
  ) below order by 1, 2 limit most
$$;

create or replace function with_callees(roots bigint[]) returns bigint[] language sql stable as $$
  with recursive tree(id) as (
    select unnest(roots) union select c.id from tree join job c on c.caller = tree.id)
  select array_agg(id) from tree
$$;
