-- How a retry takes back the end of tasks, and of those that were canceled on their account.

-- Starts a new generation of the wanted tasks that ended for one of the causes, and returns how many
-- of them are then alive.
create or replace function revive_tasks(job_id bigint, wanted int8multirange, causes cause[])
returns bigint language plpgsql as $$
declare
  a bigint := lower(wanted);
  b bigint := upper(wanted);
  was record;
  j job;
begin
  perform from job where id = job_id for update;
  perform isolate(job_id, wanted);
  select coalesce(sum(hi - lo) filter (where state = 'done'), 0)::bigint as done,
         coalesce(sum(hi - lo) filter (where state = 'failed'), 0)::bigint as failed,
         coalesce(sum(hi - lo) filter (where state = 'canceled'), 0)::bigint as canceled into was
  from span where job = job_id and hi > a and hi <= b and lo <@ wanted and cause = any (causes);
  if was.done + was.failed + was.canceled = 0 then
    return 0;
  end if;
  update span set state = 'blocked', cause = null, failed_parent = null, agent = null,
                  generation = generation + 1, failures = 0, losses = 0
  where job = job_id and hi > a and hi <= b and lo <@ wanted and cause = any (causes);
  perform tally(job_id, a, b, -was.done, -was.failed, -was.canceled);

  select * into j from job where id = job_id;
  perform settle(advance(j, a, b));
  return was.done + was.failed + was.canceled
         - ((select canceled from job where id = job_id) - j.canceled);
end $$;

-- Makes children wait again for revived parents, and returns the tasks that may now be revived too.
-- A child that has been let go stays so.
create or replace function reopen_edges(revived tasks[]) returns tasks[] language plpgsql as $$
declare
  c record;
  e edge;
  j job;
  children tasks[];
begin
  for c in
    select (link.e).child, array_agg(link.e) filter (where (link.e).kind <> 'each') as edges,
           min(greatest((link.e).lo, t.lo) + (link.e).shift) filter (where (link.e).kind = 'each') as lo,
           max(least((link.e).hi, t.hi) + (link.e).shift) filter (where (link.e).kind = 'each') as hi
    from unnest(revived) t, lateral (
      select edge as e from edge where parent = t.job and lo < t.hi and hi > t.lo offset 0) link
    group by 1 order by 1
  loop
    select * into j from job where id = c.child for update;
    if c.edges is not null and (j.unmet > 0 or j.form = 'first' and j.done = 0) then
      foreach e in array c.edges loop
        update edge set state = verdict(e)
        where parent = e.parent and lo = e.lo and child = e.child and hi = e.hi and kind = e.kind;
      end loop;
      j := recount_edges(j.id);
      c.lo := 0;
      c.hi := upper(j.positions);
    end if;
    if j.broken = 0 and c.lo is not null then
      children := children || (j.id, c.lo, c.hi)::tasks;
    end if;
  end loop;
  return children;
end $$;

create or replace function revive(selection tasks[], causes cause[]) returns bigint
language plpgsql as $$
declare
  one record;
  revived tasks[];
  members tasks[];
  j job;
  n bigint;
  total bigint := 0;
begin
  while selection is not null loop
    revived := null;
    for one in
      select job, range_agg(int8range(lo, hi)) as wanted from unnest(selection) group by 1 order by 1
    loop
      select * into j from job where id = one.job;
      if j.gang_size is not null then
        members := revive_gang(j, one.wanted, causes);
        total := total + case when members is null then 0 else j.gang_size end;
        revived := revived || members;
        continue;
      end if;
      n := revive_tasks(one.job, one.wanted, causes);
      if n > 0 then
        total := total + n;
        revived := revived || (one.job, lower(one.wanted), upper(one.wanted))::tasks;
      end if;
    end loop;
    selection := reopen_edges(revived);
    causes := '{dependency}';
  end loop;
  return total;
end $$;
