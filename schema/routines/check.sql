-- What must be true of the store between any two transactions. Returns a line for each breach.
create or replace function check_store() returns setof text
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  with tallies as (
    select job, range_agg(int8range(lo, hi)) as positions, sum(hi - lo) as size,
           coalesce(sum(hi - lo) filter (where state = 'done'), 0) as done,
           coalesce(sum(hi - lo) filter (where state = 'failed'), 0) as failed,
           coalesce(sum(hi - lo) filter (where state = 'canceled'), 0) as canceled,
           coalesce(sum(hi - lo) filter (where state = 'throttled'), 0) as throttled,
           coalesce(sum(hi - lo) filter (
             where state in ('ready', 'reserved', 'running')
                or state = 'suspended' and agent is not null), 0) as admitted,
           bool_or(state = 'blocked') as blocked,
           bool_or(state in ('throttled', 'ready', 'running')) as let_go,
           min(hi - lo) as narrowest
    from span group by job),
  waits as (
    select child, count(*) filter (where state <> 'met') as unmet,
           count(*) filter (where state = 'broken') as broken
    from edge where kind <> 'each' group by child)
  select format('job %s: %s', coalesce(j.id, t.job), problem)
  from job j full join tallies t on t.job = j.id left join waits w on w.child = j.id,
  lateral (values
    ('its spans do not cover its tasks exactly once',
     (t.positions, t.size) is distinct from (j.positions, j.size) or t.narrowest < 1),
    ('its tallies differ from its spans', (t.done, t.failed, t.canceled) <> (j.done, j.failed, j.canceled)),
    ('its count of unmet parents differs from its edges',
     (coalesce(w.unmet, 0), coalesce(w.broken, 0)) <> (j.unmet, j.broken)),
    ('it is blocked by nothing', t.blocked and j.unmet = 0 and j.each_width is null),
    ('it was let go before its parents ended', t.let_go and j.unmet > 0 and (j.class > 0 or t.admitted = 0)),
    ('it outlives a failed parent', j.broken > 0 and j.ended_at is null and coalesce(j.form < 'all', true)),
    ('it is throttled below its limit', t.throttled > 0 and t.admitted < coalesce(j.throttle, j.size) and j.category is null),
    ('its environment is missing', j.id is not null and j.environment not in (select id from environment))
  ) checks(problem, holds) where holds
  union all
  select format('job %s: its edge to job %s is %s, but should be %s', parent, child, state, verdict(edge))
  from edge where kind <> 'each' and state <> 'met' and state <> verdict(edge)
  union all
  select format('a category of job %s has %s of its %s turns taken, with %s in line', k.job, t.taken, k.most, t.waiting)
  from category k, lateral (
    select count(*) filter (where admitted) as taken, count(*) filter (where s.state = 'throttled') as waiting
    from turn join span s using (job) where category = k.id) t
  where t.taken > k.most or t.taken < k.most and t.waiting > 0
  union all
  select format('an edge joins job %s to job %s, and one is missing', parent, child) from edge
  where not exists (select from job where id = parent) or not exists (select from job where id = child)
  union all
  select format('job %s: position %s is blocked, though its parents'' tasks are done', s.job, s.lo)
  from span s join job j on j.id = s.job
  where s.state = 'blocked' and j.unmet = 0 and j.each_width is not null and not exists (
    select from edge e where e.child = j.id and e.kind = 'each'
      and any_in(e.parent, s.lo - e.shift, s.lo - e.shift + 1, unended_states()))
  union all
  select format('job %s: position %s is %s, and its agent is %s', job, lo, state, coalesce((select host from agent where id = span.agent), 'none'))
  from span left join agent a on a.id = span.agent and a.ended_at is null
  where case when state in ('reserved', 'running') then a.id is null
             when state in ('suspended', 'canceled') then a.id is distinct from span.agent
             else span.agent is not null end
  union all
  select format('job %s: position %s is done, but no attempt succeeded', job, lo) from span s
  where state = 'done'
    and not exists (select from last_attempt_of(s) t where t.cause = 'success' and not t.stale)
  union all
  select format('job %s: position %s is done, but has no value', s.job, s.lo)
  from span s join job j on j.id = s.job, last_attempt_of(s) t
  where s.state = 'done' and j.form is not null and t.value is null
  union all
  select format('job %s: a listing of its files is missing', job) from (
    select job, listing from input union all select job, listing from output
    union all select job, listing from checkpoint union all select job, fallback from checkpoint where fallback is not null
    union all select job, listing from value_listing union all select id, program from job where program is not null
    union all select id, input_listing from job where input_listing is not null) used
  where not exists (select from listing where id = used.listing)
  union all
  select format('job %s: its gang has started in part', leader) from job j join span s on s.job = j.id
  where gang_size is not null and leader not in (select id from gang where is_leaving) group by leader
  having bool_or(state = 'running') and (bool_or(state in ('ready', 'failed', 'canceled')) or count(distinct generation) > 1)
  union all
  select format('%s has seats for two gangs', (select host from agent where id = seat.agent)) from seat join gang g on g.id = seat.gang
  where phase = 'seated' group by agent having count(distinct gang) > 1
  union all
  select format('the agent of %s outlives its allocation', n.host) from agent n
  where n.allocation is not null and n.ended_at is null
    and not exists (select from allocation a where a.id = n.allocation and a.state in ('running', 'releasing'))
  union all
  select format('a key of the space %s does not have its tuples without a gap', space) from tuple_key k
  full join (select space, key, min(place) as front, max(place) + 1 as back, count(*) from tuple group by 1, 2) t using (space, key)
  where (k.front, k.back, k.back - k.front) is distinct from (t.front, t.back, t.count)
  union all
  select format('the space %s has tuples that one of its waiters wants', space) from tuple_waiter w
  where exists (select from tuple_key where space = w.space and key >= w.key and key < end_of_keys(w.key, w.is_prefix))
  union all
  select format('the space %s is gone, and has left something behind', space) from (
    select space from tuple_key union select space from tuple_waiter union select space from tuple_offer
    union select space from tuple_hold union select space from tuple_receipt union select space from replica
    union select -job from value_listing where job < 0) used
  where not exists (select from space where id = used.space)
  union all
  select format('a shard of the space %s has no primary, or two', id) from space s
  where shards <> (select count(*) from replica where space = s.id and is_primary)
  union all
  select format('the parts of the edition %s do not add up', id) from edition e
  where (chunked, size - chunked) <> (
    (select coalesce(sum(c.size), 0) from extent x join chunk c using (digest) where x.edition = e.id),
    (select coalesce(sum(length(data)), 0) from appended where edition = e.id))
  union all
  select format('the edition %s has no name and no lease', id) from edition
  where id not in (select edition from fs_entry where edition is not null union all select edition from fs_lease)
  union all
  select format('fs:%s has lost its folder or its content, or has miscounted its use', path) from fs_entry e
  where path <> '/' and not exists (select from fs_entry where path = e.parent and edition is null)
     or edition is not null and not exists (select from edition where id = e.edition) or quota is not null and used <> size_below(path)
  union all
  select format('%s keeps %s, which is no chunk', host, digest) from copy c
  where is_replica and not exists (select from chunk where digest = c.digest)
  union all
  select format('the pieces of the file %s do not add up', digest) from content c
  where received <> (select coalesce(sum(length(data)), 0) from piece where digest = c.digest)
$$;
