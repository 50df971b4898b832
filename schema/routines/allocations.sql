-- What a head's agent and its nodes do with allocations.

create or replace function answer_pool(pool_name text, number bigint, found_system text, why text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_pool(pool_name);
  update pool set answered = number, system = found_system, refusal = why where name = pool_name and request = number
$$;

create or replace function note_census(pool_name text, counts jsonb, why_not text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_pool(pool_name);
  update pool set census = case when why_not is null then counts else census end,
                  counted_at = case when why_not is null then now() else counted_at end, silence = why_not
  where name = pool_name
$$;

create or replace function note_silence(pool_name text, why text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_pool(pool_name);
  update pool set silence = why where name = pool_name
$$;

-- Comes before the batch system is asked, so a head that dies then knows what to look for.
-- `wanted` has a reservation's id, or else a token. Returns the id, or null if it is no longer wanted.
create or replace function open_allocation(wanted jsonb) returns bigint
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  w allocation := jsonb_populate_record(null::allocation, wanted);
begin
  perform expect_own_pool(w.pool), expect_own_allocation(w.id), expect_own_pool((select pool from allocation where token = w.token));
  perform from pool where name = w.pool and removed is null for update;
  if found and w.id is null then
    insert into allocation (token, pool, state, nodes, walltime, idle, by_hand, only_job)
    values (w.token, w.pool, 'wanted', w.nodes, w.walltime, w.idle, false, w.only_job) on conflict do nothing;
  end if;
  update allocation set state = 'submitting', submitted_at = now(), margin = w.margin
  where (id = w.id or token = w.token) and state <= 'submitting' returning id into w.id;
  return w.id;
end $$;

create or replace function shorten_allocation(allocation_id bigint, moment timestamptz) returns void
language sql as $$
  update allocation set ends_at = moment where id = allocation_id and ends_at > moment;
  with told as (
    update agent set ends_at = moment where allocation = allocation_id and ended_at is null and ends_at > moment
    returning host)
  select nudge_host(host) from told;
  -- Only if all its members are told, as the others would run on with no end.
  update gang g set ends_at = moment where phase = 'started' and ends_at > moment and not exists (
    select from rows_of(g.id) m join span s on s.job = m.id join agent a on a.id = s.agent
    where a.ends_at is null or a.ends_at > moment + interval '2s')
$$;

-- What the batch system says of an allocation that it still has.
create or replace function note_allocation(allocation_id bigint, job_id text, words text, seconds_left float8)
returns void language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  a allocation;
  moment timestamptz;
begin
  perform expect_own_allocation(allocation_id);
  perform from pool where name = (select pool from allocation where id = allocation_id) for update;
  update allocation set state = greatest(state, 'queued'), batch_id = coalesce(batch_id, job_id), reason = words
  where id = allocation_id and state <> 'ended' returning * into a;
  moment := now() + make_interval(secs => least(seconds_left, 1e9) - a.margin);
  -- A slow prolog, or a limit that was lowered. The margin covers less than that.
  if moment < a.ends_at - interval '2s' then
    perform shorten_allocation(a.id, moment);
    update pool set node = node || jsonb_build_object('lost', a.walltime - extract(epoch from moment - a.started_at))
    where name = a.pool and a.started_at > now() - interval '1 minute' and a.only_job is null and a.walltime = walltime;
  end if;
end $$;

-- For register(). The offer has the allocation's id, its id in the batch system, and for how many
-- seconds the node has been running.
create or replace function join_allocation(agent_id bigint, h host, offer jsonb) returns void
language plpgsql as $$
declare
  p pool;
  a allocation;
  lost float8;
  began timestamptz := now() - make_interval(secs => (offer ->> 'age')::float8);
begin
  perform expect_own_allocation((offer ->> 'allocation')::bigint);
  select * into p from pool where name = (select pool from allocation where id = (offer ->> 'allocation')::bigint)
  for update;
  select * into a from allocation where id = (offer ->> 'allocation')::bigint for update;
  if not found or a.state > 'running' then
    perform refuse('its allocation has been released');
  elsif a.started_at is null then
    update allocation set state = 'running', batch_id = coalesce(batch_id, offer ->> 'batch_id'), started_at = began,
                          ends_at = began + make_interval(secs => walltime - margin)
    where id = a.id returning * into a;
    p.wait := (coalesce(p.wait, seconds_since(a.submitted_at)) + seconds_since(a.submitted_at)) / 2;
    lost := case when a.walltime = p.walltime then a.walltime + seconds_since(a.ends_at) end;
  end if;
  update pool set wait = p.wait, node = case when a.only_job is not null then node else jsonb_build_object(
    'cores', h.cores, 'memory', h.memory, 'gpus', h.gpus, 'facts', offer -> 'facts',
    'lost', coalesce(lost, (node ->> 'lost')::float8, 0)) end
  where name = p.name;
  update host set head = p.host where name = h.name;
  update agent set allocation = a.id, only_job = a.only_job, ends_at = a.ends_at,
                   pool = case when a.only_job is null then p.name else 'batch:' || p.name end
  where id = agent_id;
  perform nudge_host(h.name);
end $$;

-- The files that only its nodes have, as its head is about to move them to its own cache.
create or replace function bequeathed_files(allocation_id bigint) returns table (folder bytea, digest text)
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_allocation(allocation_id);
  with wanted as (
    select h.folder, h.head, c.digest, c.deposit
    from agent a join host h on h.name = a.host join copy c on c.host = h.name
    where a.allocation = allocation_id and c.pinned and c.path = ''),
  promised as (
    insert into copy select digest, head, '', true, 0 from wanted group by digest, head order by digest
    on conflict (digest, host, md5(path)) do update set pinned = true)
  select folder, digest from wanted
$$;

-- The batch system no longer has it. `why` is set if it failed, and `counts` if that may pause its pool.
create or replace function end_allocation(allocation_id bigint, why text, counts boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  p pool;
  a allocation;
  members text[] := array(select host from agent where allocation = allocation_id);
begin
  perform expect_own_allocation(allocation_id);
  -- In the order of register().
  lock table host in row exclusive mode;
  select * into p from pool where name = (select pool from allocation where id = allocation_id) for update;
  update allocation set state = 'ended', problem = coalesce(why, problem), ended_at = least(now(), (
    select max(coalesce(ended_at, heard_at)) + interval '1s' from agent where allocation = allocation_id))
  where id = allocation_id and state <> 'ended' returning * into a;
  if not found then
    return;
  end if;
  perform retire(id) from agent where allocation = a.id and ended_at is null order by id;
  insert into copy select digest, p.host, '', true, max(deposit) from copy
  where host = any (members) and pinned and path = '' group by digest order by digest
  on conflict (digest, host, md5(path)) do update set pinned = true, deposit = greatest(copy.deposit, excluded.deposit);
  -- What its tasks left in a shared folder is the head's to serve too.
  insert into copy select distinct digest, p.host, path, false, 0 from copy where host = any (members) and path <> ''
  order by digest on conflict do nothing;
  perform remove_host(member) from unnest(members) member;
  delete from nudge where host = any (members);
  perform call_courier(p.host), outdate_plan();

  update pool set spent = spent + node_seconds(a), problem = case when why is not null or a.started_at is null then coalesce(why, problem) end,
                  failures = case when counts then failures + 1 when why is null and a.started_at is not null then 0 else failures end,
                  failed_at = case when why is not null then now() else failed_at end
  where name = p.name;
  delete from allocation where pool = p.name and state = 'ended'
    and id < (select id from allocation where pool = p.name order by id desc offset 1000 limit 1);
  delete from pool where name = p.name and removed
    and not exists (select from allocation where pool = p.name and state <> 'ended');
end $$;

-- An allocation that came after a pool's last failure has got work done.
create or replace function clear_failures(pool_name text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_pool(pool_name);
  update pool p set failures = 0, problem = null where name = pool_name and exists (
    select from allocation a join agent n on n.allocation = a.id
    where a.pool = p.name and a.state = 'running' and a.started_at > p.failed_at and n.ended_at is null
      and (n.succeeded_at is not null or n.heard_at > n.started_at + interval '1 minute'))
$$;

-- Nodes cannot renew their leases while their head's relay is away. They get ten terms for that, and
-- one more when it is back.
create or replace function excuse_nodes(moment timestamptz) returns void language sql as $$
  update agent set lease_until = moment + lease where id = any (array(
    select n.id from agent n join host h on h.name = n.host
    where n.allocation is not null and n.ended_at is null and not n.lapsed and n.heard_at > moment - 9 * n.lease
      and not exists (select from agent head where head.host = h.head and head.ended_at is null
                        and head.heard_at > moment - n.lease / 2 and head.started_at < moment - n.lease / 2)
    for update of n skip locked))
$$;

-- The ready tasks that pools might serve, in their turn: those of a class that need the same time
-- together, but each gang and each job for a queue apart. Only a class's first 2,000 spans count.
create or replace function read_backlog() returns setof json
language plpgsql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set jit = off as $$
declare
  classes integer[];
  below integer := 2147483647;
begin
  loop
    select class into below from span where state = 'ready' and class < below order by class desc limit 1;
    exit when not found or below < 0;
    classes := classes || below;
  end loop;
  return query
    select json_build_object(
      'class', wishes_of(c), 'tasks', g.tasks, 'least_time', g.least_time, 'job', g.leader, 'gang_size', c.members,
      'front', g.front, 'time_limit', g.time_limit,
      'seconds', (select avg(expected_seconds(j, 1)) from job j where id = any (g.jobs[:8])))
    from class c, lateral (
      select case when c.members > 0 or starts_with(c.hosts[1], 'batch:') then j.leader end as leader,
             max(least_time(j, s.lasted)) as least_time, sum(s.hi - s.lo) as tasks, max(j.time_limit) as time_limit,
             array_agg(j.id) as jobs, min(array[j.id, s.lo])::text as front, max(s.priority) as priority
      from (select * from span where state = 'ready' and class = c.id limit 2000) s join job j on j.id = s.job
      group by 1, case when c.members = 0 then least_time(j, s.lasted) end
      order by min(j.id) limit 200) g
    where c.id = any (classes) and not c.nice and (c.owner = session_user or exists (
      select from pool p join host h on h.name = p.host where p.owner = session_user and c.owner = any (h.guests)))
      and (c.members = 0 or is_assembled(g.leader))
    order by g.priority desc, g.jobs[1];
end $$;
