-- The store as the supermaster of loops and arrays.

-- The next chunk, for an asker of that power among all. `rule` is static, gss, fss, tss, or dtss,
-- whose step is not rounded. With powers of 1 these are the plain schemes.
create or replace function next_chunk(
  inout l supermaster, rule text, remaining bigint, total float8, power float8, out size bigint)
language plpgsql immutable as $$
declare
  first float8;
  step float8;
begin
  if coalesce(abs(l.power - total) > 0.01 * total, true) then
    l := (l.job, total, remaining, 0, null);
  end if;
  if rule = 'fss' and (l.unit is null or l.served > total - 1e-6) then
    l.served := 0;
    l.unit := ceil(remaining / (2 * total));
  elsif rule in ('tss', 'dtss') then
    first := greatest(floor(l.size / (2 * total)), 1);
    step := (first - 1) / greatest(ceil(2 * l.size / (first + 1)) - 1, 1);
    step := case when rule = 'tss' then floor(step) else step end;
  end if;
  size := least(remaining, greatest(1, round(power * case rule
    when 'static' then ceil(l.size / total)
    when 'gss' then ceil(remaining / total)
    when 'fss' then l.unit
    else greatest(first - step * (l.served + (power - 1) / 2), 1) end)));
  l.served := l.served + power;
end $$;

-- How many of the class's tasks can run at once, and how many workers of average power this agent has.
create or replace function workforce(me agent, c class, out workers float8, out own float8)
language sql stable as $$
  select greatest(sum(cores / c.cores), 1),
         coalesce(me.power / nullif(me.cores, 0) * (me.cores / c.cores) * sum(cores / c.cores)
                  / nullif(sum(power / cores * (cores / c.cores)), 0), 1)
  from (select cores, power from agent a
        where ended_at is null and id <> me.id and serves(a, c.owner) and not lapsed and not draining
          and drained is not true and may_run_on(c, a)
        union all select me.cores, me.power) live
  where cores >= c.cores
$$;

-- An array with no scheme of its own goes by HDGSS, though an agent takes no more than it prefetches.
create or replace function share_of_array(me agent, c class, remaining bigint) returns bigint
language plpgsql stable as $$
declare
  force record := workforce(me, c);
begin
  return (next_chunk(null, 'gss', remaining, force.workers, force.own)).size;
end $$;

-- Reserves chunks from the front of a locked, ready span: one for each idle worker, or with two
-- levels one for the agent. `lo` is the span's new start. No grants if another agent is at it.
create or replace function grant_chunks(
  me agent, j job, c class, s span, inout r room, out grants text, out lo bigint)
language plpgsql as $$
declare
  has_masters boolean := j.scheme = 'auto' or starts_with(j.scheme, 'h');
  rule text := case when j.scheme = 'auto' then 'fss' when j.scheme like '%dtss' then 'dtss' else ltrim(j.scheme, 'hd') end;
  idle bigint := how_many_fit(c, r);
  force record := workforce(me, c);
  remaining bigint := (select sum(o.hi - o.lo) from span o where job = j.id and state = 'ready' and state <> 'done');
  power float8 := case when has_masters then force.own
                       when starts_with(j.scheme, 'd') then force.own / greatest(me.cores / c.cores, 1) else 1 end;
  l supermaster;
  chunk record;
  n bigint;
begin
  lo := s.lo;
  insert into supermaster select j.id where not exists (select from supermaster where job = j.id) on conflict do nothing;
  select * into l from supermaster where job = j.id for update skip locked;
  if not found then
    return;
  end if;
  for turn in 1..case when has_masters then 1 else idle end loop
    chunk := next_chunk(l, rule, remaining, force.workers, power);
    l := chunk.l;
    -- Unless a scheme was asked for, no chunk is so short that the agent would wait for the next.
    n := least(s.hi - s.lo, greatest(chunk.size, case when j.scheme = 'auto' then
                 greatest(r.reserve, least(idle, ceil(remaining * power / force.workers))) end));
    -- Tasks' own arguments travel with their chunk.
    n := least(n, 1 + 2e6 / coalesce(j.argument_size, case when j.columns is not null then 100 end));
    grants := concat_ws(',', grants, grant_tasks(me.id, s, n, 'reserved'));
    s.lo := s.lo + n;
    remaining := remaining - n;
    r := room_after(r, c, least(idle, case when has_masters then n else 1 end));
    r.reserve := 0;
    exit when s.lo = s.hi;
  end loop;
  lo := s.lo;
  update supermaster set power = l.power, size = l.size, served = l.served, unit = l.unit where job = j.id;
end $$;

-- Gives an idle agent the far end of the chunks that others have yet to get through. They are told,
-- and may run some of it too. From one that is silent it takes all.
create or replace function take_over_chunks(me agent, j job, c class, inout r room, out grants text)
language plpgsql as $$
declare
  held record;
  n bigint;
begin
  for held in
    select s.*, a.host, a.power, silent from span s join agent a on a.id = s.agent,
           lateral (select a.heard_at < now() - interval '3s' as silent) heard
    where job = j.id and state = 'reserved' and state <> 'done' and recalled_to is null and a.id <> me.id
      and (duplicated is null or silent)
    order by silent desc, hi - lo desc limit how_many_fit(c, r)
  loop
    n := ceil((held.hi - held.lo) * case when held.silent then 1
      else coalesce(me.power / nullif(me.power + held.power, 0), 0.5) end);
    continue when n = 0;
    perform cut(j.id, held.hi - n);
    update span set agent = me.id, duplicated = nullif(n <= how_many_fit(c, r), false) where job = j.id and hi = held.hi;
    insert into nudge (host, taken) values (held.host, (j.id, held.hi - n, held.hi));
    perform pg_notify('faust_' || held.agent, '');
    grants := concat_ws(',', grants, format('[%s,%s,%s,%s,"reserved",false]', held.hi - n, held.hi, held.generation, held.attempts + 1));
    r := room_after(r, c, least(n, how_many_fit(c, r)));
    exit when how_many_fit(c, r) = 0;
  end loop;
end $$;

-- Has an idle agent race, once, the tasks that take twice as long as usual. They stay their holders'.
create or replace function duplicate_stragglers(j job, c class, usual float8, inout r room, out grants text)
language plpgsql as $$
declare
  s span;
begin
  for s in
    update span set duplicated = true where job = j.id and hi = any (array(
      select hi from span where job = j.id and state = 'running' and state <> 'done' and duplicated is null
        and started_at < now() - make_interval(secs => greatest(2 * usual, case when j.form = 'loop' then 0.25 else 2 end)) and usual is not null
      order by started_at limit how_many_fit(c, r)))
    returning *
  loop
    grants := concat_ws(',', grants, format('[%s,%s,%s,%s,"reserved",false]', s.lo, s.hi, s.generation, s.attempts + 1));
    r := room_after(r, c, least(s.hi - s.lo, how_many_fit(c, r)));
  end loop;
end $$;

-- What an agent that found no ready work can do for the loops that have none left.
create or replace function help_with_loops(
  me agent, inout r room, out work text[], out environments bigint[], out wake_in float8)
language plpgsql as $$
declare
  j job;
  c class;
  result record;
  usual float8;
begin
  for j in select o.* from supermaster join job o on o.id = supermaster.job where duplicates or form is distinct from 'loop'
           order by o.priority desc, o.id loop
    select * into c from class where id = j.class;
    continue when not serves(me, c.owner) or c.nice or may_run_on(c, me) is not true or how_many_fit(c, r) = 0
      or needs_match(c, me) and not (judge(c, me)).may_take
      or me.ends_at is not null and not ends_in_time(me, j, null)
      or exists (select from span where job = j.id and state = 'ready' and state <> 'done' and coalesce(not_before <= now(), true));
    if j.duplicates is null then
      -- An array's task is not to run twice, so its holder has to give it back.
      perform nudge_host(host) from agent a where id <> me.id and ended_at is null
        and exists (select from span where job = j.id and state = 'reserved' and state <> 'done' and agent = a.id);
      continue;
    end if;
    perform from job where id = j.id for update skip locked;
    if not found then
      wake_in := 0.005;
      continue;
    end if;
    usual := (select avg(wall[1]) from (
      select wall from attempt where job = j.id and cause = 'success' order by hi desc limit 32) recent);
    if j.form = 'loop' then
      result := take_over_chunks(me, j, c, r);
    else
      select r, null::text as grants into result;
    end if;
    if result.grants is null then
      result := duplicate_stragglers(j, c, usual, r);
    end if;
    r := result.r;
    if result.grants is not null then
      -- A map's tasks come with their arguments.
      work := work || array(
        select work_item(j, c, one::text, (one ->> 0)::bigint, (one ->> 1)::bigint, 0)
        from json_array_elements(('[' || result.grants || ']')::json) one);
      environments := environments || environments_to_send(j, me, r.environments);
    end if;
    if exists (select from span where job = j.id and state in ('reserved', 'running') and state <> 'done' and duplicated is null) then
      wake_in := least(wake_in, greatest(coalesce(usual / 4, 1), 0.05));
    end if;
  end loop;
end $$;

-- An agent keeps a loop's chunk however long that takes, so it is asked for it when there is more urgent work.
create or replace function recall_chunks() returns void language sql as $$
  select nudge_host(a.host) from agent a where a.ended_at is null and exists (
    select from supermaster l join span s on s.job = l.job and s.state = 'reserved' and s.state <> 'done' and s.agent = a.id
    join class c on serves(a, c.owner) and not c.nice and c.cores between 1 and a.cores and may_run_on(c, a)
    where exists (select from span where state = 'ready' and class = c.id and lane in ('', a.host)
                    and (priority > s.priority or c.owner <> (select owner from class where id = s.class))))
$$;
