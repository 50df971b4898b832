-- Tasks on hosts whose time runs out.

-- How long a host must have left for the task to start there. Guesses have no part in it, since
-- a task that needs more than any host has is kept waiting.
create or replace function least_time(j job, lasted float8) returns float8 language sql immutable as $$
  select least(j.time_limit, greatest(0, lasted * 1.02 + 2, case
    when j.checkpoints is not null then least(j.walltime, coalesce(j.warning_lead, 0) + 1)
    when j.walltime is not null then j.walltime
    when j.no_rerun and j.time_limit is not null then j.time_limit
    else j.warning_lead + 1 end))
$$;

-- What like tasks took counts in the second half of an allocation.
create or replace function ends_in_time(me agent, j job, lasted float8) returns boolean
language plpgsql stable as $$
declare
  left_over float8 := extract(epoch from me.ends_at - now());
begin
  if left_over <= least_time(j, lasted) or j.leader <> me.only_job then
    return false;
  end if;
  return j.checkpoints is not null or me.ends_at - now() > now() - me.started_at
         or coalesce(expected_seconds(j, speed_of(me.host)) < left_over, true);
end $$;

-- What own_offers() is to other agents. Shorter tasks are sought among a class's first 2,000 spans.
create or replace function timely_offers(me agent, r room, classes class[], lanes text[], most integer)
returns offer[] language plpgsql as $$
begin
  return array(
    select (head.s, k)::offer from unnest(classes) k cross join unnest(lanes) wanted left join lateral (
      select locked.s from (
        select job, hi, lasted from span
        where state = 'ready' and class = k.id and lane = wanted and (r.suspects > 0 or losses < suspect_losses())
          and (not_before is null or not_before <= now())
        order by priority desc, rank desc, job, hi limit 2000) first,
      lateral (select from job j where id = first.job and ends_in_time(me, j, first.lasted) offset 0) timely,
      lateral (select span as s from span where job = first.job and hi = first.hi and state = 'ready'
               for update skip locked) locked
      limit most) head on true
    order by (head.s).priority desc nulls last, k.id is not distinct from (me.booking).class desc,
             (head.s).rank desc, (head.s).job, (head.s).hi);
end $$;

-- For a preempted attempt: how long it had, if its allocation ran out and it saved nothing. A job
-- that takes a signal in the submitter's folder may keep its own checkpoints there.
create or replace function time_in_vain(j job, r attempt) returns float8 language sql stable as $$
  select r.wall[1] + coalesce(j.warning_lead, 0) from agent n join allocation a on a.id = n.allocation
  where n.id = r.agent and a.state = 'running'
    and a.ends_at < r.reported_at + make_interval(secs => coalesce(j.warning_lead, 0) + 2)
    and (j.checkpoints is not null or j.warning_signal is null or j.travels)
    and not exists (select from checkpoint where number = r.number and (
      job = r.job and position = r.lo or job = any (gang_mates(array[j.id]))))
$$;

-- A gang's members get their signal at one moment, and each may take its time to save. Returns
-- whether the gang is not to be queued again yet, for that reason.
create or replace function lets_mates_leave(j job) returns boolean language plpgsql as $$
begin
  update gang set is_leaving = true
  where id = j.leader and phase = 'started' and ends_at < now() + make_interval(secs => coalesce(j.warning_lead, 0) + 2)
    and exists (select from rows_of(j.leader) m join span s on s.job = m.id where s.agent is not null);
  return found;
end $$;

-- For those whose last member to end was done.
create or replace function regroup_left_gangs() returns void language sql as $$
  select regroup(id), wake_agents() from gang g where is_leaving and phase = 'started' and not exists (
    select from rows_of(g.id) m join span s on s.job = m.id where s.agent is not null)
$$;
