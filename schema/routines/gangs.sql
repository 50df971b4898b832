-- Gangs: an agent finds seats for all members, each seat's agent acknowledges once it has the room,
-- and the last to do so starts them all. A host has seats for one gang at a time, so none deadlock.

create or replace function rows_of(leader_id bigint) returns setof job language sql stable as $$
  select * from job where id = leader_id union all select * from job where leader = leader_id and leader <> id
$$;

create or replace function gang_mates(jobs bigint[]) returns bigint[] language sql stable as $$
  select array(select m.id from (select distinct leader from job where id = any (jobs) and gang_size is not null) g,
               rows_of(g.leader) m)
$$;

create or replace function is_assembled(gang_id bigint) returns boolean language sql stable as $$
  select not exists (select from rows_of(gang_id) m join span s on s.job = m.id where s.state <> 'ready')
$$;

-- The first gangs of each class that wait for nothing but room, so those that fit nowhere hide no others.
create or replace function assembled_gangs(class_ids integer[]) returns bigint[] language sql stable as $$
  select array(
    select leader from unnest(class_ids) k, lateral (
      select * from (
        select (select leader from job where id = s.job), max(priority) as priority from (
          select * from span where state = 'ready' and class = k and lane = ''
          order by priority desc, rank desc, job, hi limit 256) s
        group by 1 order by 2 desc, 1 offset 0) waiting
      where is_assembled(leader) limit 8) first
    group by leader order by max(priority) desc, leader)
$$;

create or replace function unseat(gang_id bigint, next_phase gang_phase default 'waiting') returns void
language sql as $$
  update gang set phase = next_phase, try_at = null, awaited_until = null, hosts = null, peers = null, key = null,
                  ends_at = null, is_leaving = null
  where id = gang_id;
  delete from seat where gang = gang_id
$$;

-- Whether this agent is to look for seats, and whether it should take nothing until some are found.
create or replace function gang_turn(class_ids integer[], out must_seat boolean, out must_wait boolean)
language plpgsql as $$
declare
  ids bigint[] := assembled_gangs(class_ids);
begin
  update gang set try_at = now() + interval '5s', awaited_until = case when try_at is null then now() + interval '1s' end
  where id = any (array(select id from gang where id = any (ids) and coalesce(try_at <= now(), true) for update skip locked));
  must_seat := found;
  must_wait := exists (select from gang where id = any (ids) and (try_at is null or awaited_until > now()));
end $$;

-- Replaces all seatings. Each is {gang, hosts, peers, start}, with no hosts if there are none for it.
create or replace function seat_gangs(seatings jsonb) returns void
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  one record;
begin
  perform pg_advisory_xact_lock(seating_lock());
  for one in
    select g.id, g.hosts as had, n.*
    from gang g left join jsonb_to_recordset(seatings) n(gang bigint, hosts text[], peers text[], start float8)
      on n.gang = g.id
    where g.phase <= 'seated' and (n.gang is not null or g.phase = 'seated')
      and g.id = any (array(select id from gang where phase <= 'seated' and try_at is not null
                            union select (s ->> 'gang')::bigint from jsonb_array_elements(seatings) s))
    order by g.id for update of g
  loop
    continue when not may_seat(one.id, one.hosts, one.peers);
    if one.hosts is distinct from one.had then
      perform unseat(one.id);
      insert into seat (gang, job, position, agent)
      select one.id, m.id, p, a.id from rows_of(one.id) m, generate_series(0, m.size - 1) p, agent a
      where a.host = one.hosts[m.first_index + p + 1] and a.ended_at is null;
      update gang set phase = 'seated', seated_at = now(), hosts = one.hosts, peers = one.peers
      where id = one.id and one.hosts is not null;
    end if;
    update gang set try_at = now() + interval '5s', awaited_until = null,
                    start_at = least(case when one.hosts = one.had then start_at end,
                                     now() + make_interval(secs => least(one.start, 1e9)))
    where id = one.id;
  end loop;
  perform pg_notify('faust_' || agent, '') from seat where not acknowledged group by agent;
  perform announce_work();
end $$;

create or replace function start_gang(g gang) returns void language plpgsql as $$
declare
  place seat;
  s span;
begin
  if (select count(*) from seat join agent a on a.id = seat.agent
      where gang = g.id and acknowledged and a.ended_at is null and not a.lapsed) < cardinality(g.hosts)
     or (select coalesce(sum(hi - lo), 0) from (
           select lo, hi from span where job = any (array(select id from rows_of(g.id))) and state = 'ready'
           for update skip locked) locked) < cardinality(g.hosts) then
    return;
  end if;
  for place in select * from seat where gang = g.id order by job, position loop
    select * into s from span where job = place.job and hi > place.position order by hi limit 1;
    perform grant_tasks(place.agent, s, 1, 'running');
  end loop;
  update gang set phase = 'started', key = replace(gen_random_uuid()::text || gen_random_uuid(), '-', ''),
                  ends_at = (select min(a.ends_at) from seat join agent a on a.id = seat.agent where gang = g.id)
  where id = g.id;
  perform pg_notify('faust_' || agent, '') from seat where gang = g.id group by agent;
  update gang set try_at = null where id = any (array(
    select id from gang where phase = 'waiting' and try_at is not null for update skip locked));
end $$;

create or replace function seated_needs(gang_id bigint, agent_id bigint) returns class language plpgsql stable as $$
declare
  total room := (0, 0, 0, '{}', 0, 0, 0, null, null, null);
  c class;
begin
  for c in
    select k.* from seat, spans_in(job, position, position + 1) s join class k on k.id = s.class
    where gang = gang_id and seat.agent = agent_id
  loop
    total := room_after(total, c, -1);
  end loop;
  c.cores := total.cores;
  c.memory := total.memory;
  c.gpus := total.gpus;
  c.resources := total.resources;
  return c;
end $$;

create or replace function send_members(g gang, me agent, inout r room, out work text[], out environments bigint[])
language plpgsql as $$
declare
  m record;
begin
  for m in
    with sent as (delete from seat where gang = g.id and agent = me.id returning job, position)
    select j, s, c from sent join job j on j.id = sent.job join span s on s.job = j.id and s.hi = sent.position + 1
    join class c on c.id = s.class where s.agent = me.id
  loop
    work := work || work_item(
      m.j, m.c, format('[%s,%s,%s,%s,"running",false]', (m.s).lo, (m.s).hi, (m.s).generation, (m.s).attempts),
      (m.s).lo, (m.s).hi, 0, case when work is null then json_build_array(g.key, g.hosts, g.peers, -seconds_since(g.ends_at)) end);
    environments := environments || environments_to_send(m.j, me, coalesce(r.environments, '{}'));
    r := room_after(r, m.c, 1);
    if (m.s).state <> 'running' then
      perform nudge_host(me.host);
    end if;
  end loop;
end $$;

-- A gang gives way to its user's tasks of higher priority, and takes turns with older ones. Another user's go by the shares.
create or replace function is_gangs_turn(me agent, r room, gang_id bigint, who name, of_priority integer) returns boolean
language sql stable as $$
  select not exists (
    select from ready_classes(me, false, r, null) ready, unnest(ready.fitting || ready.wide) c, head_of(c, me.host) s
    where fits_when_idle(c, me.host)
      and (me.ends_at is null or (select ends_in_time(me, j, s.lasted) from job j where id = s.job))
      and case when c.owner <> who then (in_turn(array[c.owner, who]))[1] = c.owner
               else s.priority > of_priority or s.priority = of_priority and s.job < gang_id and me.books_after > now() end)
$$;

-- Acknowledges this agent's seats or books room for them, and hands it the members that have started.
-- The gangs stay locked, so none starts on room that the rest of the exchange gives away.
create or replace function meet_gangs(
  me agent, inout r room, out work text[], out environments bigint[], out made booking, out allows leeway)
language plpgsql as $$
declare
  g gang;
  needs class;
  sent record;
  of_priority integer;
  has_turn boolean;
begin
  for g in
    select * from gang where id = any (array(select gang from seat where agent = me.id))
    order by phase = 'seated', id for update
  loop
    if g.phase = 'seated' and not is_assembled(g.id) then
      perform unseat(g.id);
    elsif g.phase = 'seated' and r.cores is not null then
      needs := seated_needs(g.id, me.id);
      continue when needs.cores = 0;  -- it got other seats while this waited for the lock
      of_priority := (select priority from span where job = g.id order by hi limit 1);
      has_turn := is_gangs_turn(me, r, g.id, needs.owner, of_priority);
      update seat set acknowledged = not acknowledged
      where gang = g.id and agent = me.id and acknowledged <> (has_turn and how_many_fit(needs, r) > 0);
      perform start_gang(g);
      select * into g from gang where id = g.id;
      if g.phase = 'seated' and has_turn then
        allows := leeway_for(me, r, needs, of_priority, g.seated_at);
        allows.wait := greatest(allows.wait, extract(epoch from g.start_at - now()));
        made := (needs.id, g.seated_at, g.start_at);
      end if;
    end if;
    if g.phase > 'seated' then
      sent := send_members(g, me, r);
      r := sent.r;
      work := work || sent.work;
      environments := environments || sent.environments;
    end if;
  end loop;
end $$;

-- After tasks were let into the room that was kept for seats.
create or replace function review_seats(me agent) returns void language sql as $$
  update seat set acknowledged = false where agent = me.id and acknowledged
    and gang = (select g.id from gang g where g.id = any (array(select gang from seat where agent = me.id))
                and g.phase = 'seated' and how_many_fit(seated_needs(g.id, me.id), me.room) <= 0 limit 1)
$$;

-- Stops what is left of a start and queues all members again, done ones too, with the same counts.
create or replace function regroup(gang_id bigint) returns void language plpgsql as $$
declare
  ids bigint[] := array(select id from rows_of(gang_id));
  most record;
  m job;
begin
  perform from job where id = any (ids) order by id for update;
  perform unseat(gang_id);
  select max(generation) as generation, max(attempts) as attempts, max(failures) as failures,
         max(losses) as losses, max(preemptions) as preemptions into most from span where job = any (ids);
  for m in select * from job where id = any (ids) loop
    perform nudge_holders(m.id, 0, m.size);
    update span set state = case when state in ('running', 'done') then 'ready' else state end,
                    cause = null, agent = null, generation = most.generation + 1, attempts = most.attempts,
                    failures = most.failures, losses = most.losses, preemptions = most.preemptions
    where job = m.id and state <= 'done';
    if m.done > 0 then
      perform tally(m.id, 0, m.size, -m.done, 0, 0), reopen_edges(array[(m.id, 0, m.size)::tasks]);
    end if;
  end loop;
end $$;

-- One of j's tasks has failed for good, or was canceled. Cancels the members in the other rows.
create or replace function break_gang(j job) returns void language plpgsql as $$
declare
  m job;
begin
  delete from seat where gang = (select id from gang where id = j.leader and phase = 'seated' for update);
  update gang set phase = 'broken' where id = j.leader and phase <> 'broken';
  if found then
    for m in select * from job where id = any (gang_mates(array[j.id])) and id <> j.id order by id for update loop
      perform settle(cancel_tasks(m.id, m.positions, 'gang'));
    end loop;
  end if;
end $$;

-- Revives all members for the sake of the wanted ones. Returns those that are then alive.
create or replace function revive_gang(j job, wanted int8multirange, causes cause[]) returns tasks[]
language plpgsql as $$
declare
  m job;
begin
  if not exists (select from span where job = j.id and int8range(lo, hi) && wanted and cause = any (causes)) then
    return null;
  end if;
  perform unseat(j.leader, 'broken');
  for m in select * from rows_of(j.leader) order by id loop
    perform revive_tasks(m.id, m.positions, enum_range(null::cause));
  end loop;
  if exists (select from rows_of(j.leader) where canceled > 0) then
    perform settle(cancel_tasks(id, positions, 'gang')) from rows_of(j.leader);
    return null;
  end if;
  perform regroup(j.leader);
  return array(select (id, 0, size)::tasks from rows_of(j.leader));
end $$;
