-- A task that does not fit yet books room on a host. Narrower ones start only if they do not delay it.

create or replace function room_after(r room, c class, n bigint) returns room language plpgsql immutable as $$
begin
  r.cores := r.cores - n * c.cores;
  r.memory := r.memory - n * c.memory;
  r.gpus := r.gpus - n * c.gpus;
  if c.resources <> '{}' then
    r.resources := r.resources || (
      select jsonb_object_agg(key, coalesce((r.resources ->> key)::bigint, 0) - n * value::bigint)
      from jsonb_each_text(c.resources));
  end if;
  return r;
end $$;

create or replace function fits_when_idle(c class, host_name text) returns boolean language sql stable as $$
  select how_many_fit(c, (cores, memory, gpus, resources, 0, 0, 0, null, null, null, null, null, null, null, null)::room) > 0
  from host where name = host_name
$$;

-- When there will be room for `needs`. A task with no estimate, or past it, is taken to be half way.
-- Such a task that started after `since` gives no leeway, so a stream of them cannot put the start off.
create or replace function leeway_for(me agent, r room, needs class, of_priority integer, since timestamptz)
returns leeway language plpgsql stable as $$
declare
  speed float8 := speed_of(me.host);
  l leeway := (of_priority, r, 0, 60);
  held record;
begin
  for held in
    select c, s.hi - s.lo as tasks, expected is null as is_guess, case
      when s.state = 'canceled' then 0
      when s.state = 'suspended' then 1e9
      when expected > elapsed then expected - elapsed
      when s.started_at < since then elapsed - coalesce(expected, 0) end as remaining
    from span s join job j on j.id = s.job join class c on c.id = s.class,
         expected_seconds(j, speed) expected, cast(extract(epoch from now() - s.started_at) as float8) elapsed
    where s.agent = me.id and s.state <> 'reserved' order by remaining
  loop
    for n in 1..held.tasks loop
      exit when how_many_fit(needs, l.spare) > 0;
      l.spare := room_after(l.spare, held.c, -1);
      l.wait := coalesce(held.remaining, 0);
      l.unknown := case when held.is_guess then 10 else 60 end;
    end loop;
  end loop;
  l.spare := room_after(l.spare, needs, 1);
  return l;
end $$;

create or replace function head_of(c class, host_name text) returns span language sql stable as $$
  select head.s from unnest(array['', host_name]) wanted, lateral (
    select span as s from span where state = 'ready' and class = c.id and lane = wanted
      and coalesce(not_before <= now(), true)
    order by priority desc, rank desc, job, hi limit 1) head
  order by (head.s).priority desc, (head.s).rank desc, (head.s).job limit 1
$$;

-- Books for one of the `wide` classes, if its turn has come before that of `narrow`. Now and then
-- it books out of turn, as a wide task would otherwise wait for all that was submitted before it.
create or replace function book(me agent, r room, wide class[], narrow span, out made booking, out allows leeway)
language plpgsql stable as $$
declare
  w record;
begin
  for w in
    select c, s from unnest(wide) c, head_of(c, me.host) s
    where s.priority >= narrow.priority and fits_when_idle(c, me.host)
      and (me.ends_at is null or (select ends_in_time(me, j, s.lasted) from job j where id = s.job))
      and (c.id = (me.booking).class or (s.priority, s.rank, -s.job) > (narrow.priority, narrow.rank, -narrow.job)
           or coalesce(me.books_after < now(), true)
              and (select count(distinct submitted_at) from job where id in (s.job, narrow.job)) = 2)
    order by s.priority desc, c.id is not distinct from (me.booking).class desc, s.rank desc, s.job
  loop
    made := ((w.c).id, case when (w.c).id = (me.booking).class then (me.booking).since else now() end, null);
    allows := leeway_for(me, r, w.c, (w.s).priority, made.since);
    made.until := now() + make_interval(secs => least(allows.wait, 1e9));
    if (w.s).priority > narrow.priority then
      allows.unknown := 'infinity';
    end if;
    -- As many hosts book as there are tasks, and those that expect to have room first.
    if (w.s).lane <> '' or (
      select count(*) from agent a where ended_at is null and id <> me.id and lease_until > now()
        and not draining and drained is not true and (a.booking).class = made.class and (a.booking).until < made.until
    ) < (select sum(hi - lo) from (
           select * from span where state = 'ready' and class = made.class and lane = '' limit 1000) waiting) then
      return;
    end if;
  end loop;
  made := null;
  allows := null;
end $$;
