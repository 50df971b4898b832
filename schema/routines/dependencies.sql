-- How the end of a task reaches those that wait for it, and how a retry takes that back.

create or replace function verdict(e edge) returns edge_state language plpgsql as $$
begin
  return case
    when any_in(e.parent, e.lo, e.hi, unended_states()) then 'waiting'
    when e.kind = 'done' and any_in(e.parent, e.lo, e.hi, '{failed,canceled}') then 'broken'
    else 'met' end;
end $$;

-- Returns the child as it then is, or null if the edge has changed since it was read.
create or replace function set_edge(e edge, new_state edge_state) returns job language plpgsql as $$
declare
  j job;
begin
  update edge set state = new_state
  where parent = e.parent and lo = e.lo and child = e.child and hi = e.hi and kind = e.kind
    and state = e.state;
  if not found then
    return null;
  end if;
  update job set unmet = unmet + (new_state <> 'met')::integer - (e.state <> 'met')::integer,
                 broken = broken + (new_state = 'broken')::integer - (e.state = 'broken')::integer
  where id = e.child returning * into j;
  return j;
end $$;

create or replace function shifted(positions int8multirange, shift bigint) returns int8multirange
language sql immutable as $$
  select coalesce(range_agg(int8range(lower(r) + shift, upper(r) + shift)), '{}')
  from unnest(positions) r
$$;

create or replace function advance_each(j job, a bigint, b bigint) returns ending[]
language plpgsql as $$
declare
  free int8multirange := positions_in(j.id, a, b, '{blocked}');
  waiting int8multirange := '{}';
  doomed int8multirange;
  endings ending[];
  e edge;
  r int8range;
begin
  for e in select * from edge where child = j.id and kind = 'each' loop
    e.lo := greatest(e.lo, a - e.shift);
    e.hi := least(e.hi, b - e.shift);
    continue when e.lo >= e.hi;
    waiting := waiting + shifted(positions_in(e.parent, e.lo, e.hi, unended_states()), e.shift);
    doomed := free * shifted(positions_in(e.parent, e.lo, e.hi, '{failed,canceled}'), e.shift);
    free := free - doomed;
    for r in select unnest(doomed) loop
      endings := endings || cancel_tasks(j.id, lower(r), upper(r), 'dependency', e.parent);
    end loop;
  end loop;
  for r in select unnest(free - waiting) loop
    perform cut(j.id, lower(r)), cut(j.id, upper(r));
    update span set state = case when j.throttle is null then 'ready'::task_state else 'throttled' end
    where job = j.id and hi > lower(r) and hi <= upper(r);
  end loop;
  return endings;
end $$;

-- Moves on the blocked tasks in [a, b) as far as their parents allow.
create or replace function advance(j job, a bigint, b bigint) returns ending[]
language plpgsql as $$
declare
  endings ending[];
begin
  if j.broken > 0 then
    return cancel_tasks(j.id, a, b, 'dependency',
                        (select parent from edge where child = j.id and state = 'broken' limit 1));
  elsif j.unmet > 0 then
    return null;
  elsif j.elementwise then
    endings := advance_each(j, a, b);
  else
    update span set state = case when j.throttle is null then 'ready'::task_state else 'throttled' end
    where job = j.id and state = 'blocked';
  end if;
  if j.throttle is not null then
    perform admit(j);
  end if;
  return endings;
end $$;

-- Tells children of their parents' endings, a generation at a time: a loop, because a chain may be
-- longer than any stack. Children are locked in order of id, so that agents do not deadlock.
-- Returns whether any child was touched.
create or replace function settle(endings ending[]) returns boolean language plpgsql as $$
declare
  next_endings ending[];
  more ending[];
  one ending;
  c record;
  e edge;
  j job;
  new_state edge_state;
  touched boolean := false;
begin
  while cardinality(endings) > 0 loop
    next_endings := null;
    for c in
      select link.e, n.lo, n.hi, n.job_state from unnest(endings) n, lateral (
        select edge as e from edge
        where parent = n.job and lo < case when n.job_state is null then n.hi else 1::bigint << 62 end
          and lo >= case when n.job_state is null then n.lo - n.widest_edge else 0 end
          and (n.job_state is not null or hi > n.lo) and state = 'waiting'
        offset 0) link
      order by (link.e).child
    loop
      e := c.e;
      more := null;
      if e.kind = 'each' then
        select * into j from job where id = e.child for update;
        if greatest(c.lo, e.lo) < least(c.hi, e.hi) then
          more := advance(j, greatest(c.lo, e.lo) + e.shift, least(c.hi, e.hi) + e.shift);
        end if;
      else
        new_state := case when c.job_state = 'done' then 'met' else verdict(e) end;
        continue when new_state = 'waiting';
        j := set_edge(e, new_state);
        continue when j.id is null or j.ended_at is not null;
        more := advance(j, 0, upper(j.positions));
      end if;
      touched := true;
      foreach one in array coalesce(more, '{}') loop
        next_endings := next_endings || one;
      end loop;
    end loop;
    endings := next_endings;
  end loop;
  return touched;
end $$;

-- Starts a new generation of the tasks in [a, b) that ended for one of the causes, and returns
-- how many of them are then alive.
create or replace function revive_tasks(job_id bigint, a bigint, b bigint, causes cause[])
returns bigint language plpgsql as $$
declare
  was record;
  j job;
  canceled_before bigint;
begin
  perform from job where id = job_id for update;
  perform cut(job_id, a), cut(job_id, b);
  select coalesce(sum(hi - lo) filter (where state = 'done'), 0)::bigint as done,
         coalesce(sum(hi - lo) filter (where state = 'failed'), 0)::bigint as failed,
         coalesce(sum(hi - lo) filter (where state = 'canceled'), 0)::bigint as canceled into was
  from span where job = job_id and hi > a and hi <= b and cause = any (causes);
  if was.done + was.failed + was.canceled = 0 then
    return 0;
  end if;
  update span set state = 'blocked', cause = null, failed_parent = null, agent = null,
                  generation = generation + 1, failures = 0, losses = 0
  where job = job_id and hi > a and hi <= b and cause = any (causes);
  perform tally(job_id, a, b, -was.done, -was.failed, -was.canceled);

  select * into j from job where id = job_id;
  canceled_before := j.canceled;
  perform settle(advance(j, a, b));
  return was.done + was.failed + was.canceled
         - ((select canceled from job where id = job_id) - canceled_before);
end $$;

-- Revives tasks, and the descendants that were canceled on their account.
create or replace function revive(job_id bigint, a bigint, b bigint, causes cause[])
returns bigint language plpgsql as $$
declare
  total bigint := revive_tasks(job_id, a, b, causes);
  queue tasks[] := array[(job_id, a, b)::tasks];
  head integer := 1;
  parent_tasks tasks;
  child_tasks tasks;
  e edge;
  j job;
  n bigint;
begin
  while total > 0 and head <= cardinality(queue) loop
    parent_tasks := queue[head];
    head := head + 1;
    for e in
      select * from edge
      where parent = parent_tasks.job and lo < parent_tasks.hi and hi > parent_tasks.lo order by child
    loop
      select * into j from job where id = e.child for update;
      if e.kind = 'each' then
        child_tasks := (j.id, greatest(e.lo, parent_tasks.lo) + e.shift,
                        least(e.hi, parent_tasks.hi) + e.shift);
      else
        -- A child that has been let go stays so. One that still waits, waits for this too.
        continue when j.unmet = 0 or verdict(e) <> 'waiting';
        j := set_edge(e, 'waiting');
        continue when j.id is null or j.broken > 0;
        child_tasks := (j.id, 0::bigint, upper(j.positions));
      end if;
      n := revive_tasks(j.id, child_tasks.lo, child_tasks.hi, '{dependency}');
      if n > 0 then
        total := total + n;
        queue := queue || child_tasks;
      end if;
    end loop;
  end loop;
  return total;
end $$;

-- Joins a child to a parent that is already in the store, and may be ending at this moment.
-- The caller has inserted the edge as 'waiting', and then advances the child.
create or replace function attach(e edge) returns void language plpgsql as $$
declare
  p job;
begin
  update job set widest_edge = greatest(widest_edge, case
    when e.kind <> 'each' and e.lo = 0 and e.hi >= upper(positions) then 0 else e.hi - e.lo end)
  where id = e.parent returning * into p;
  if not found then
    perform refuse(format('job %s was purged, so nothing can wait for it', e.parent));
  end if;
  if e.kind <> 'each' then
    perform set_edge(e, verdict(e));
  end if;
  insert into rank_change select id from job where id = e.child and rank > 0 and p.ended_at is null
  on conflict do nothing;
end $$;

-- Carries grown ranks up the graph. A submission pays for a few steps and tend() does the rest,
-- so that a long chain submitted job by job costs no more than its length.
create or replace function propagate_ranks(budget integer) returns void language plpgsql as $$
declare
  child_id bigint;
  child_rank float8;
  p record;
begin
  for step in 1..budget loop
    delete from rank_change where job = (
      select job from rank_change order by job desc limit 1 for update skip locked)
    returning job into child_id;
    exit when not found;
    select rank into child_rank from job where id = child_id;
    for p in
      update job set rank = coalesce(walltime, 0) + child_rank
      where id = any (array(select parent from edge where child = child_id))
        and ended_at is null and rank < coalesce(walltime, 0) + child_rank
      returning id, rank
    loop
      update span set rank = p.rank where job = p.id and state <> 'done';
      insert into rank_change values (p.id) on conflict do nothing;
    end loop;
  end loop;
end $$;
