-- The feed of events, and how long history is kept. Triggers may fire with any search path.

-- Its caller reads the base, so that a statement does so once.
create or replace function next_event_id(base numeric) returns numeric language sql as $$
  select (base + pg_current_xact_id()::text::numeric) * 1000000000 + nextval('faust.event_number')
$$;

create or replace function tell_of_submission() returns trigger language plpgsql as $$
begin
  insert into faust.event (id, kind, job, part) select faust.next_event_id((select event_base from faust.identity)), 'job_submitted', id, id from added where id = leader;
  return null;
end $$;

create or replace function tell_of_end() returns trigger
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  insert into faust.event (id, kind, job, part, tasks, detail)
  values (faust.next_event_id((select event_base from faust.identity)), case when new.ended_at is null then 'job_revived' else 'job_ended' end, new.leader, new.id,
          case when new.role is null then new.size end,
          case when new.ended_at is null then null when new.failed > 0 then 'failed' when new.canceled > 0 then 'canceled' else 'done' end);
  return null;
end $$;

create or replace function tell_of_attempts() returns trigger language plpgsql as $$
begin
  insert into faust.event (id, kind, job, part, first_index, tasks, host, detail)
  select faust.next_event_id((select event_base from faust.identity)), 'attempt_ended', j.leader, j.id, j.first_index + t.lo * j.index_step, t.hi - t.lo,
         (select host from faust.agent where id = t.agent), t.cause
  from added t, lateral (select * from faust.job where id = t.job offset 0) j
  where not t.stale and t.cause <> 'waiting' and j.role is distinct from 'overseer';
  return null;
end $$;

create or replace function tell_of_allocation() returns trigger language plpgsql as $$
begin
  insert into faust.event (id, kind, host, detail) values (faust.next_event_id((select event_base from faust.identity)), 'allocation_' || new.state, new.pool, new.id);
  return null;
end $$;

create trigger submission after insert on job referencing new table as added
for each statement execute function tell_of_submission();
-- At the commit, so that it follows the attempt that caused it.
create constraint trigger ending after update of ended_at on job deferrable initially deferred
for each row when ((old.ended_at is null) <> (new.ended_at is null) and (new.role is null or new.role = 'overseer'))
execute function tell_of_end();
create trigger attempts after insert on attempt referencing new table as added
for each statement execute function tell_of_attempts();
create trigger progress after update of state on allocation
for each row when (old.state <> new.state and new.state in ('queued', 'running', 'ended')) execute function tell_of_allocation();

create or replace function tell_of_host(host_name text, state text) returns void language sql as $$
  insert into event (id, kind, host) values (next_event_id((select event_base from identity)), 'host_' || state, host_name)
$$;

-- What stays of these jobs, which are about to be purged.
create or replace function remember_jobs(ids bigint[]) returns void language sql as $$
  insert into past_usage as p
  select day, owner, application, host, sum(attempts), sum(core_seconds), sum(cpu_seconds)
  from attempt_usage where part = any (ids) group by 1, 2, 3, 4 order by 1, 2, 3, 4
  on conflict (day, owner, application, host) do update set
    attempts = p.attempts + excluded.attempts, core_seconds = p.core_seconds + excluded.core_seconds,
    cpu_seconds = p.cpu_seconds + excluded.cpu_seconds;
  insert into event (id, kind, job, part) select next_event_id((select event_base from identity)), 'job_purged', id, id from job where id = any (ids) and id = leader
$$;

-- A null leaves a term as it is, and 0 is for ever. Returns the terms, in the same way.
create or replace function set_retention(inout job_seconds float8, inout event_seconds float8)
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  if coalesce(job_seconds, event_seconds) is not null then
    perform expect_administrator();
    update identity set keeps_jobs = nullif(coalesce(make_interval(secs => job_seconds), keeps_jobs), '0'),
                        keeps_events = coalesce(make_interval(secs => event_seconds), keeps_events);
  end if;
  select coalesce(extract(epoch from keeps_jobs), 0), extract(epoch from keeps_events) into job_seconds, event_seconds from identity;
end $$;

create or replace function prune_events(before timestamptz) returns void language sql as $$
  with oldest as (select id, bool_and(at < before) over (order by id) as is_old from (select id, at from event order by id limit 20000) e
                  where (select at < before from event order by id limit 1)),
  gone as (delete from event where id = any (array(select id from oldest where is_old)) returning id)
  update identity set events_pruned_to = (select max(id) from gone) where exists (select from gone)
$$;

-- A job stays as long as one that waited for it does. Ids follow the order of submission.
create or replace function prune_jobs(before timestamptz) returns void language plpgsql as $$
declare
  next_job record;
  leaders bigint[];
  one bigint;
begin
  for next_job in select id, submitted_at, ended_at from job where id = leader and caller is null order by id loop
    exit when next_job.submitted_at >= before or cardinality(leaders) = 500;
    continue when next_job.ended_at is null or exists (
      select from job m where m.leader = next_job.id and (coalesce(m.ended_at >= before, true) or exists (
        select from edge e join job c on c.id = e.child where e.parent = m.id and coalesce(c.ended_at >= before, true))));
    leaders := next_job.id || leaders;
  end loop;
  if leaders is not null and not try_to_purge(leaders) then
    foreach one in array leaders loop
      perform try_to_purge(array[one]);
    end loop;
  end if;
end $$;

create or replace function try_to_purge(leaders bigint[]) returns boolean language plpgsql as $$
begin
  perform purge(array(select (id, 0, upper(positions))::tasks from job where leader = any (leaders) order by id for update nowait));
  return true;
exception when sqlstate 'FA001' or lock_not_available then
  return false;
end $$;

-- An old snapshot keeps the queue's dead rows from being cleared away, and so slows everyone down.
create or replace function end_long_readings() returns void language plpgsql as $$
begin
  perform pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and usename in (select name from reader)
    and xact_start < now() - case when state = 'active' then interval '60s' else interval '5s' end;
exception when insufficient_privilege then
  null;
end $$;

create or replace function sweep() returns void language plpgsql as $$
declare
  terms identity;
begin
  select * into terms from identity;
  perform end_long_readings() where exists (select from reader);
  perform prune_events(now() - terms.keeps_events) where terms.keeps_events > '0';
  perform prune_jobs(now() - terms.keeps_jobs) where terms.keeps_jobs is not null;
end $$;
