-- What functions return.

-- Successes of neighbouring tasks, some of which are no longer this agent's. Each counts if it is the first.
create or replace function record_late_values(r attempt) returns ending[] language plpgsql as $$
declare
  n bigint;
begin
  perform isolate(r.job, int8multirange(int8range(r.lo, r.hi)));
  with holders as (
    select distinct a.id, a.host, s.state from spans_in(r.job, r.lo, r.hi) s join agent a on a.id = s.agent
    where s.state < 'done' and s.generation = r.generation and a.id <> r.agent),
  nudged as (
    insert into nudge (host, taken) select host, case when state = 'reserved' then (r.job, r.lo, r.hi)::tasks end
    from holders)
  select count(pg_notify('faust_' || id, '')) into n from holders;

  update span set agent = null
  where job = r.job and hi > r.lo and hi <= r.hi and state = 'canceled' and agent is not distinct from r.agent;
  if found then
    perform tell_watchers(j) from job j where id = r.job and watchers is not null;
  end if;
  with won as (
    update span set state = 'done', cause = 'success', agent = null, last_attempt = r.id,
                    attempts = greatest(attempts, r.number)
    where job = r.job and hi > r.lo and hi <= r.hi and generation = r.generation and state < 'done'
    returning hi - lo as size)
  select sum(size) into n from won;
  if n is null then
    return null;
  end if;
  insert into attempt select (r).*;
  return tally(r.job, r.lo, r.hi, n, 0, 0);
end $$;

-- For a worker, which goes on to deposit the listing's file.
create or replace function keep_value(job_id bigint, listings json) returns void
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(job_id);
  select intern_listings(listings, null);
  insert into value_listing select job_id, listing from json_populate_recordset(null::made, listings)
  where exists (select from job where id = job_id) on conflict do nothing
$$;

create or replace function has_result(job_id bigint, a bigint, b bigint) returns boolean
language sql stable as $$
  select not any_in(job_id, a, b, '{failed,canceled}') and (
    (select form in ('map', 'loop') from job where id = job_id) or exists (
      select from spans_in(job_id, a, b) s, last_attempt_of(s) t where t.has_result))
$$;

-- The values of the done tasks from about position a on, up to about so many bytes. Those of [lo, hi)
-- count, of the ones that `value` has for [first, last). Numbers are text, as the rows are read raw.
create or replace function read_values(job_id bigint, a bigint, b bigint, bytes bigint)
returns table (form text, size text, lo text, hi text, first text, last text, value bytea)
language plpgsql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
  perform expect_job(job_id);
  select j.form, j.size into form, size from job j where id = job_id;
  if not found then
    raise exception using errcode = 'FA002', message = format('job %s was purged, with its results', job_id);
  end if;
  return query
    select form, size, page.lo::text, page.hi::text, page.first::text, page.last::text, page.value from (
      select s.lo, s.hi, t.lo as first, t.hi as last, t.value,
             sum(length(t.value)) over (order by s.hi) - length(t.value) as before
      from (select o as whole, o.lo, o.hi from span o
            where o.job = job_id and o.hi > a and o.lo < b and o.state = 'done'
              and o.hi <= coalesce((select min(e.hi) from span e where e.job = job_id and e.hi >= b), b)
            order by o.hi limit least(bytes / 1024 + 1, 4096)) s, last_attempt_of(s.whole) t) page
    where before < bytes order by page.hi;
end $$;

-- The task that says most about why these did not succeed.
create or replace function worst_in(job_id bigint, a bigint, b bigint, out s span, out place integer)
language sql stable as $$
  select o, case when state = 'failed' then 0 when cause = 'dependency' then 1
                 when cause in ('canceled', 'caller') then 2 else 3 end
  from spans_in(job_id, a, b) o where state in ('failed', 'canceled') order by 2, hi limit 1
$$;

-- The task at the root of these tasks' failure; no row if none has failed or been canceled.
create or replace function read_culprit(job_id bigint, a bigint, b bigint)
returns table (label text, command bytea, cause cause, exit_code integer, message text, host text, value bytea, stderr_end bytea)
language plpgsql stable security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
declare
  s span := (worst_in(job_id, a, b)).s;
  earlier record;
begin
  perform expect_job(job_id);
  while s.cause = 'dependency' loop
    select w.s, e.lo into earlier from edge e, worst_in(e.parent, e.lo, e.hi) w
    where e.child = s.job and e.kind <> 'any' and w.place is not null order by w.place, e.parent, e.lo limit 1;
    exit when not found;
    s := earlier.s;
    a := earlier.lo;
  end loop;
  return query
    select concat(j.leader, case when j.is_array then '.' || j.first_index + greatest(s.lo, a) * j.index_step end),
           j.command, s.cause, t.exit_code, t.message, (select n.host from agent n where n.id = t.agent), t.value, end_of(t.stderr)
    from job j left join last_attempt_of(s) t on s.state = 'failed' where j.id = s.job;
end $$;
