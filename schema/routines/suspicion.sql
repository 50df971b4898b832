-- Telling a broken host, which fails whatever it gets, from tasks that fail anywhere.

create or replace function is_quick_failure(r attempt) returns boolean language sql immutable as $$
  select r.cause not in ('success', 'time_limit', 'preempted', 'lost', 'canceled', 'input_lost', 'exception',
                         'requeued', 'held', 'removed', 'aborted', 'outdated', 'waiting')
         and coalesce(r.wall[1], 0) < 10
$$;

create or replace function is_set_aside(a agent) returns boolean language sql stable as $$
  select exists (select from suspicion where agent = a.id and verdict <> 'cleared' and until > now())
$$;

-- The agents, but for one, that take work and have not just failed.
create or replace function sound_agents(but bigint) returns setof agent language sql stable as $$
  select * from agent a
  where ended_at is null and id <> but and lease_until > now() and not draining and drained is not true
    and (strikes is null or struck_at < now() - interval '1 minute') and not is_set_aside(a)
    and (select cores from host where name = a.host) > 0
$$;

create or replace function could_run(c class, a agent) returns boolean language plpgsql stable as $$
begin
  return may_run_on(c, a) and fits_when_idle(c, a.host) and c.members = 0
    and (not needs_match(c, a) or exists (select from match where agent = a.id and class = c.id and allowed));
end $$;

-- A host that fails a task at once would be the first to ask for it again. Another gets a head start,
-- if it is idle or the cause is likely to be the host's.
create or replace function retry_elsewhere(s span, r attempt) returns void language plpgsql as $$
declare
  other agent;
begin
  select a.* into other from sound_agents(r.agent) a, class c
  where c.id = s.class and c.id > 0 and could_run(c, a) and serves(a, c.owner)
    and (a.hungry and how_many_fit(c, a.room) > 0 or r.cause in ('launch_failed', 'input_failed', 'output_failed'))
  order by a.hungry desc, random() limit 1;
  if found then
    update span set lane = other.host, helpers = null, open_at = coalesce(s.not_before, now()) + interval '5s'
    where job = s.job and hi = s.hi;
    perform pg_notify('faust_' || other.id, '');
  end if;
end $$;

-- Takes back the failures that were the host's.
create or replace function refund(suspect bigint, strikes tasks[]) returns void language plpgsql as $$
declare
  t tasks;
begin
  perform from job where id = any (array(select job from unnest(strikes))) order by id for update;
  foreach t in array strikes loop
    update span set failures = greatest(failures - 1, 0) where job = t.job and hi = t.hi and state < 'done';
    perform revive(array[t], array[s.cause]) from span s, last_attempt_of(s) failed
    where s.job = t.job and s.hi = t.hi and s.state = 'failed' and failed.agent = suspect
      and (select no_rerun from job where id = t.job) is not true;
  end loop;
  perform wake_agents(suspect);
end $$;

create or replace function convict(s suspicion) returns void language plpgsql as $$
begin
  update suspicion set verdict = 'guilty', until = now() + interval '10 minutes' where agent = s.agent;
  perform refund(s.agent, s.strikes);
end $$;

create or replace function program_of(j job) returns bytea language sql immutable as $$
  select substring(j.command for position('\x00' in j.command))
$$;

-- Success elsewhere speaks against a suspect, if it is of work that the suspect might have had.
create or replace function weigh_success(me agent, jobs bigint[]) returns void language plpgsql as $$
declare
  s suspicion;
begin
  delete from suspicion where agent = me.id and verdict = 'open';
  for s in select * from suspicion where verdict = 'open' and until > now() for update loop
    if exists (select from job j, job struck where j.id = any (jobs) and struck.id = (s.strikes[1]).job
               and (j.submitted_at <= s.since or program_of(j) = program_of(struck))) then
      perform convict(s);
    end if;
  end loop;
end $$;

-- Returns the agent's strikes.
create or replace function weigh_failures(me agent, failures tasks[]) returns tasks[] language plpgsql as $$
declare
  s suspicion;
begin
  failures := array(
    select f from unnest(failures) f where exists (
      select from spans_in(f.job, f.lo, f.hi) t join class c on c.id = t.class,
                  agent a
      where a.ended_at is null and a.id <> me.id and a.lease_until > now() and could_run(c, a)));
  if cardinality(failures) = 0 then
    return me.strikes;
  end if;

  select * into s from suspicion where agent = me.id and until > now() for update;
  if s.verdict in ('open', 'guilty') then
    update suspicion set strikes = (strikes || failures)[:4096] where agent = me.id;
    if s.verdict = 'guilty' then
      perform refund(me.id, failures);
    end if;
    return failures;
  end if;

  -- The fault is the tasks' if they fail here too, or if no host is left that does better.
  perform nudge_host(host) from agent where id in (
    select agent from suspicion where agent <> me.id and verdict <> 'cleared'
      and (strikes && failures or verdict = 'open' and not exists (select from sound_agents(me.id))));
  update suspicion set verdict = 'cleared', until = now() + interval '5 minutes'
  where agent <> me.id and verdict <> 'cleared'
    and (strikes && failures or verdict = 'open' and not exists (select from sound_agents(me.id)));

  failures := (me.strikes || failures)[:256];
  if s.agent is null and (select count(distinct f) from unnest(failures) f) >= 3
     and exists (select from sound_agents(me.id)) then
    s := (me.id, 'open', failures, now(), now() + interval '1 minute');
    delete from suspicion where agent = me.id;
    insert into suspicion select (s).*;
    if exists (select from sound_agents(me.id)
               where succeeded_at > (select submitted_at from job where id = (failures[1]).job)) then
      perform convict(s);
    end if;
  end if;
  return failures;
end $$;
