-- The planner's lease, and how its directions reach the tasks and the hosts.

create or replace function nudge_planner() returns void language plpgsql as $$
declare
  chosen agent;
begin
  select a.* into chosen from planner p join agent a using (owner)
  where p.owner = session_user and p.wanted and a.ended_at is null and a.lease_until > now()
  order by a.id is not distinct from p.agent desc, a.machine is null, a.allocation is not null,
           a.started_at limit 1;
  if found and not exists (select from nudge where host = chosen.host and for_planner) then
    insert into nudge (host, for_planner) values (chosen.host, true);
    perform pg_notify('faust_' || chosen.id, '');
  end if;
end $$;

-- The next heartbeat starts the planner, unless it is at work.
create or replace function want_plan() returns void language plpgsql as $$
begin
  if not exists (select from planner where owner = session_user and wanted) then
    insert into planner (wanted) values (true) on conflict (owner) do update set wanted = true;
  end if;
end $$;

create or replace function outdate_plan() returns void language plpgsql as $$
begin
  update planner set basis = null, wanted = true where owner = session_user;
  perform nudge_planner();
end $$;

-- Keeps these jobs' ready tasks for the plan that their submitter is about to make, if they could
-- otherwise start on the wrong host right now. It is for 3 s at most, in case that program dies.
-- A plan for more than 5,000 spans would take longer, and is left to an agent.
create or replace function await_plan(jobs bigint[]) returns void language plpgsql as $$
begin
  if (select count(*) > 1 and bool_or(hungry) from agent a join host h on h.name = a.host
      where a.ended_at is null and serves(a, session_user) and a.lease_until > now() and h.cores > 0)
     and not exists (select from planner where owner = session_user and cost > 0.2 * sqrt(cardinality(jobs))
                       and planned_at + make_interval(secs => 5 * cost) > now())
     and not exists (select from span where state <> 'done' and state < 'done' offset 5000) then
    update span s set lane = '?', open_at = clock_timestamp() + interval '3s', helpers = null, not_before = null
    where job = any (jobs) and state = 'ready'
      and exists (select from job where id = s.job and form is distinct from 'loop' and (caller is null or condor is not null))
      and exists (select from class where id = s.class and cores > 0 and members = 0 and preference = '');
  end if;
end $$;

create or replace function plan_is_awaited() returns boolean
language sql stable security definer set search_path = faust, pg_temp as $$
  select exists (select from span where lane = '?' and state = 'ready' and open_at > now())
$$;

-- Takes or renews the lease. With no seconds, gives it up: there is nothing left to plan.
create or replace function hold_planner(agent_id bigint, seconds float8) returns boolean
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_agent(agent_id);
  perform set_config('synchronous_commit', 'off', true);
  update planner p set agent = agent_id, until = now() + make_interval(secs => seconds), wanted = seconds is not null
  where owner = session_user and (p.agent = agent_id or p.until is null or p.until < now() or not exists (
    select from agent where id = p.agent and ended_at is null and lease_until > now()));
  return found;
end $$;

create or replace function note_plan(hosts text, seconds float8, from_application boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform set_config('synchronous_commit', 'off', true);
  update planner set basis = hosts, planned_at = now(), cost = seconds, wanted = true where owner = session_user;
  if from_application then
    update span set lane = '' where (job, hi) in (
      select job, hi from span where lane = '?' and state = 'ready' and open_at < now() for update skip locked);
    perform nudge_planner();
  end if;
end $$;

create or replace function is_taken(j job, file_name bytea) returns boolean language sql immutable as $$
  select j.takes is null or position('\x00'::bytea || file_name || '\x00'::bytea in '\x00'::bytea || j.takes) > 0
$$;

-- Smaller files are in the store, and cost no more than a call.
create or replace function is_worth_staging(size bigint) returns boolean language sql immutable as $$
  select size > 16384
$$;

create or replace function stage(wanted staging[]) returns void language plpgsql as $$
begin
  wanted := array(
    select w from unnest(wanted) w where not exists (select from copy where digest = w.digest and host = w.host)
    order by w.host, w.digest, w.job);
  insert into staging select * from unnest(wanted) on conflict do nothing;
  perform call_courier(host) from unnest(wanted) group by host;
end $$;

-- Sends a task's files on to the hosts that its children are planned for.
create or replace function stage_outputs(me agent, m made) returns void language sql as $$
  select stage(array(
    select (s.lane, f.digest, c.id, f.size, min(s.planned_start))::staging
    from edge e join job c on c.id = e.child, unnest(m.files) f,
         spans_in(c.id, case when e.kind = 'each' then m.position + e.shift else 0 end,
                  case when e.kind = 'each' then m.position + e.shift + 1 else upper(c.positions) end) s
    where e.parent = m.job and e.kind <> 'any' and e.lo <= m.position and e.hi > m.position
      and is_worth_staging(f.size) and is_taken(c, f.name) and s.state <= 'ready' and s.lane not in ('', '?', me.host)
    group by s.lane, f.digest, c.id, f.size))
$$;

create or replace function next_staging(host_name text) returns table (digest text, size bigint)
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  one staging;
begin
  perform expect_own_host(host_name);
  perform set_config('synchronous_commit', 'off', true);
  loop
    delete from staging where ctid = (
      select ctid from staging where host = host_name order by due limit 1 for update skip locked)
    returning * into one;
    exit when not found;
    continue when exists (select from copy c where c.digest = one.digest and c.host = host_name) or not exists (
      select from span where job = one.job and state <= 'running' and state <> 'done' and lane = host_name);
    return query select one.digest::text collate "default", one.size;
    exit;
  end loop;
end $$;

-- Times count from now. It waits for no lock, and returns how many directions it had to pass over.
create or replace function direct(directions json) returns integer
language plpgsql security definer set search_path = faust, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  d direction;
  s span;
  missed integer := 0;
  wanted staging[];
begin
  perform expect_job(job) from json_populate_recordset(null::direction, directions) where not is_founder() group by job;
  perform set_config('synchronous_commit', 'off', true);
  for d in select * from json_populate_recordset(null::direction, directions) loop
    -- Loops schedule themselves, and the order of calls within calls keeps the waiting ones few.
    continue when exists (select from job where id = d.job and (form = 'loop' or caller is not null or has_callees)
                            and role is null and condor is null);
    select * into s from span where job = d.job and hi > d.lo order by hi limit 1;
    if s.lo < d.lo or s.hi > d.hi then
      perform from job where id = d.job for update skip locked;
      if found then
        perform cut(d.job, d.lo), cut(d.job, d.hi);
      end if;
    end if;
    update span set
      rank = coalesce(d.rank, rank), lane = coalesce(d.lane, ''), helpers = d.helpers, planned_host = d.host,
      not_before = greatest(now() + d.not_before * interval '1s', case when failures > 0 or class < 0 then not_before end),
      open_at = now() + d.open_at * interval '1s',
      planned_start = now() + d.start * interval '1s', planned_finish = now() + d.finish * interval '1s',
      due_start = case when state = 'running' then due_start else now() + d.start * interval '1s' end,
      due_finish = case when state = 'running' then due_finish else now() + d.finish * interval '1s' end
    where job = d.job and hi = any (array(
      select hi from span where job = d.job and hi > d.lo and hi <= d.hi and lo >= d.lo and state < 'done'
      for update skip locked));
    if not found then
      missed := missed + (s.state <= 'ready' is true)::integer;
    elsif d.lane <> s.lane then
      wanted := wanted || array(
        select distinct (d.lane, f.digest, j.id, f.size, now() + d.start * interval '1s')::staging
        from job j, lateral (
          select digest::text collate "default", size from file where listing = j.input_listing and j.travels
          union all
          select i.digest, i.size from generate_series(d.lo, least(d.hi, d.lo + 16) - 1) p, inputs_of(j.id, p) i
          where j.more_inputs) f
        where j.id = d.job and is_worth_staging(f.size));
    end if;
  end loop;
  perform stage(wanted), announce_work();
  return missed;
end $$;
