-- How the end of a task reaches those that wait for it.

create or replace function verdict(e edge) returns edge_state language plpgsql as $$
begin
  return case
    when any_in(e.parent, e.lo, e.hi, unended_states()) then 'waiting'
    when e.kind = 'done' and any_in(e.parent, e.lo, e.hi, '{failed,canceled}') then 'broken'
    when e.kind = 'choice' and has_result(e.parent, e.lo, e.hi) then 'broken'
    else 'met' end;
end $$;

create or replace function recount_edges(job_id bigint) returns job language plpgsql as $$
declare
  j job;
begin
  update job set (unmet, broken) = (
    select count(*) filter (where state <> 'met'), count(*) filter (where state = 'broken')
    from edge where child = job_id and kind <> 'each')
  where id = job_id returning * into j;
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
  blocked int8multirange := positions_in(j.id, a, b, '{blocked}');
  waiting int8multirange;
  doomed int8multirange;
  free int8multirange;
  failed_parent_id bigint;
begin
  if isempty(blocked) then
    return null;
  end if;
  select coalesce(range_agg(r) filter (where not bad), '{}'),
         coalesce(range_agg(r) filter (where bad), '{}') * blocked, min(e.parent) filter (where bad)
  into waiting, doomed, failed_parent_id
  from edge e, unnest('{f,t}'::boolean[]) bad, unnest(shifted(positions_in(
    e.parent, greatest(e.lo, a - e.shift), least(e.hi, b - e.shift),
    case when bad then '{failed,canceled}' else unended_states() end), e.shift)) r
  where e.child = j.id and e.kind = 'each' and e.lo + e.shift < b
    and e.hi + e.shift > a and e.hi + e.shift < b + j.each_width;

  free := blocked - waiting - doomed;
  if not isempty(free) then
    perform isolate(j.id, free);
    update span set state = case when j.throttle is null then 'ready'::task_state else 'throttled' end
    where job = j.id and state = 'blocked' and hi > lower(free) and hi <= upper(free) and lo <@ free;
  end if;
  return case when not isempty(doomed) then cancel_tasks(j.id, doomed, 'dependency', failed_parent_id) end;
end $$;

-- Moves on the blocked tasks in [a, b) as far as their parents allow.
create or replace function advance(j job, a bigint, b bigint) returns ending[]
language plpgsql as $$
declare
  endings ending[];
begin
  if j.form >= 'all' then
    return join_results(j);
  elsif j.broken > 0 then
    return cancel_tasks(j.id, j.positions, 'dependency',
                        (select parent from edge where child = j.id and state = 'broken' limit 1));
  elsif j.unmet > 0 then
    return null;
  elsif j.each_width is not null then
    endings := advance_each(j, a, b);
  elsif j.category is not null then
    perform ask_turn(j);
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
-- Returns whether any child may have moved on.
create or replace function settle(endings ending[]) returns boolean language plpgsql as $$
declare
  next_endings ending[];
  more ending[];
  c record;
  e edge;
  j job;
  met integer := 0;
  broke integer := 0;
  paired int8range := 'empty';
  touched boolean := false;
begin
  while cardinality(endings) > 0 loop
    next_endings := null;
    for c in
      select link.e, n.lo, n.hi, n.job_state,
             (link.e).child is distinct from lead((link.e).child) over (order by (link.e).child) as is_last
      from unnest(endings) n, lateral (
        select edge as e from edge
        where parent = n.job and lo < case when n.job_state is null then n.hi else 1::bigint << 62 end
          and lo >= case when n.job_state is null then greatest(n.lo - n.widest_edge, 0) else -1 end
          and (n.job_state is not null or hi > n.lo) and state = 'waiting'
        offset 0) link
    loop
      e := c.e;
      if e.kind <> 'each' then
        e.state := case when c.job_state = 'done' and e.kind <> 'choice' then 'met' else verdict(e) end;
        update edge set state = e.state
        where parent = e.parent and lo = e.lo and child = e.child and hi = e.hi and kind = e.kind
          and state = 'waiting' and e.state <> 'waiting';
        met := met + (found and e.state = 'met')::integer;
        broke := broke + (found and e.state = 'broken')::integer;
      elsif c.lo < e.hi and e.lo < c.hi then
        paired := range_merge(
          paired, int8range(greatest(c.lo, e.lo) + e.shift, least(c.hi, e.hi) + e.shift));
      end if;
      continue when not c.is_last or (met + broke = 0 and isempty(paired));

      if met + broke > 0 then
        update job set unmet = unmet - met, broken = broken + broke where id = e.child
        returning * into j;
        paired := range_merge(j.positions);
      else
        select * into j from job where id = e.child for update;
      end if;
      if j.id is not null and j.ended_at is null then
        more := advance(j, lower(paired), upper(paired));
        touched := touched or j.unmet = 0 or j.broken > 0 or j.form is not null;
        if more is not null then
          next_endings := next_endings || more[1];
        end if;
      end if;
      met := 0;
      broke := 0;
      paired := 'empty';
    end loop;
    endings := next_endings;
  end loop;
  return touched;
end $$;

-- Joins a child to a parent that is already in the store, and may be ending at this moment.
-- The caller has inserted the edge, and then recounts the child's edges and advances it.
create or replace function attach(e edge) returns void language plpgsql as $$
declare
  width bigint := case when e.lo < 0 then 0 else e.hi - e.lo end;
  p job;
begin
  select * into p from job where id = e.parent for update;
  if not found then
    perform refuse(format('job %s was purged, so nothing can wait for it', e.parent));
  end if;
  update job set widest_edge = width where id = p.id and coalesce(widest_edge < width, true);
  if e.kind in ('done', 'each') and hands_on_files(p) then
    update job set more_inputs = true where id = e.child and more_inputs is not true;
  end if;
  update edge set state = verdict(e)
  where parent = e.parent and lo = e.lo and child = e.child and hi = e.hi and kind = e.kind
    and kind <> 'each';
  insert into rank_change select id from job where id = e.child and rank > 0 and caller is null and p.ended_at is null
  on conflict do nothing;
end $$;

-- Carries grown ranks up the graph. A submission pays for a few steps and tend() does the rest, so
-- that a long chain submitted job by job costs no more than its length. It goes against the order
-- of locks, so it waits for none: a busy parent is left for the next time.
create or replace function propagate_ranks(budget integer) returns void language plpgsql as $$
declare
  child_id bigint := 1::bigint << 62;
  child_rank float8;
  parent_id bigint;
  raised float8;
  complete boolean;
begin
  while budget > 0 loop
    select job into child_id from rank_change where job < child_id order by job desc limit 1
    for update skip locked;
    exit when not found;
    select rank into child_rank from job where id = child_id;
    complete := true;
    budget := budget - 1;
    for parent_id in
      select id from job where id = any (array(select parent from edge where child = child_id))
        and ended_at is null and rank < coalesce(walltime, 0) + child_rank
    loop
      update job set rank = greatest(rank, coalesce(walltime, 0) + child_rank)
      where id = (select id from job where id = parent_id for update skip locked)
      returning rank into raised;
      complete := complete and found;
      continue when not found;
      update span set rank = raised where job = parent_id and state <> 'done';
      insert into rank_change select parent_id where exists (select from edge where child = parent_id)
      on conflict do nothing;
    end loop;
    delete from rank_change where job = child_id and complete;
  end loop;
end $$;
