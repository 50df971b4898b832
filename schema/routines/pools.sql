-- Pools and reservations as users manage and see them.

create or replace function call_steward(host_name text) returns void language plpgsql as $$
begin
  insert into nudge (host, for_steward) values (host_name, true);
  perform pg_notify('faust_' || id, '') from agent where host = host_name and ended_at is null;
end $$;

create or replace function seconds_since(moment timestamptz) returns float8 language sql stable as $$
  select extract(epoch from now() - moment)::float8
$$;

create or replace function node_seconds(a allocation) returns float8 language sql stable as $$
  select a.nodes * least(coalesce(extract(epoch from coalesce(a.ended_at, now()) - a.started_at), 0), a.walltime)
$$;

create or replace function allocation_json(a allocation) returns jsonb language sql stable as $$
  select to_jsonb(a) - '{token,submitted_at,started_at,ends_at,ended_at}'::text[] || jsonb_build_object(
    'age', seconds_since(a.submitted_at),
    'running_for', case when a.started_at is not null then node_seconds(a) / a.nodes end,
    'left', -seconds_since(a.ends_at),
    'hosts', coalesce(jsonb_agg(host order by host) filter (where ended_at is null and not lapsed), '[]'),
    'joined', count(*),
    'joined_ago', seconds_since(max(started_at)),
    'worked_ago', seconds_since(max(succeeded_at)),
    'is_used_up', a.only_job is not null and bool_or(drained),
    'is_busy', bool_or(exists (select from span where span.agent = agent.id)))
  from agent where allocation = a.id
$$;

-- Of one head, or of all; with the allocations that have not ended.
create or replace function read_pools(host_name text) returns setof jsonb
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select to_jsonb(p) || jsonb_build_object(
    'allocations', coalesce(live.listed, '[]'),
    'census_age', seconds_since(p.counted_at),
    'used', p.spent + coalesce(live.used, 0),
    'wait', greatest(p.wait, live.longest_wait),
    'state', (select state from pool_standing where name = p.name))
  from pool p, lateral (
    select jsonb_agg(allocation_json(a) order by id) as listed, sum(node_seconds(a)) as used,
           max(seconds_since(submitted_at)) filter (where state = 'queued') as longest_wait
    from allocation a where pool = p.name and state <> 'ended') live
  where p.owner = session_user and p.host = coalesce(host_name, p.host) order by p.name
$$;

-- The latest of a pool, or the one with that id.
create or replace function read_allocations(pool_name text, allocation_id bigint) returns setof jsonb
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_own_pool(pool_name), expect_own_allocation(allocation_id);
  select allocation_json(a) from allocation a where id in (
    select id from allocation where pool = pool_name or id = allocation_id order by id desc limit 100)
  order by id
$$;

create or replace function is_free_name(wanted text) returns boolean language sql stable as $$
  select not exists (select from pool where name = wanted)
     and not exists (select from host where wanted in (name, site) and removed is not true)
$$;

-- Adds a pool, or changes and resumes the one that is meant: the one with that name, or that host's
-- for the same queue. With no name it takes `stem`, numbered if need be. Returns the name.
create or replace function put_pool(settings jsonb, stem text) returns text
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  w pool := jsonb_populate_record(null::pool, settings);
  known pool;
  n integer := 1;
begin
  perform expect_own_host(w.host);
  lock table pool in share row exclusive mode;
  select * into known from pool where case
    when w.name is not null then name = w.name
    when w.queue is not null then (host, queue) = (w.host, w.queue)
    else (host, system, partition, arguments, cores, memory, gpus) is not distinct from
         (w.host, w.system, w.partition, w.arguments, w.cores, w.memory, w.gpus) and removed is null end
  order by name limit 1;
  if found and (known.host <> w.host or known.system not in ('', w.system)) then
    perform refuse(format('the pool "%s" is %s via %s; choose another name, or remove that pool first',
                          known.name, known.system, known.host));
  elsif not found and not is_free_name(w.name) then
    perform refuse(format('"%s" is the name of a host or a site; give the pool another', w.name));
  end if;
  w.name := coalesce(known.name, w.name);
  while w.name is null loop
    w.name := stem || case when n > 1 then '-' || n else '' end;
    w.name := case when is_free_name(w.name) then w.name end;
    n := n + 1;
  end loop;

  insert into pool as p (name, host, queue, system, partition, arguments, walltime, max_nodes, nodes_per_allocation,
                         idle, budget, cores, memory, gpus, survey_interval, request)
  values (w.name, w.host, w.queue, w.system, w.partition, w.arguments, w.walltime, w.max_nodes, w.nodes_per_allocation,
          w.idle, w.budget, w.cores, w.memory, w.gpus, w.survey_interval, nextval('pool_request'))
  on conflict (name) do update set
    system = w.system, partition = w.partition, arguments = w.arguments, walltime = w.walltime,
    max_nodes = w.max_nodes, nodes_per_allocation = w.nodes_per_allocation, idle = w.idle, budget = w.budget,
    cores = w.cores, memory = w.memory, gpus = w.gpus, survey_interval = w.survey_interval,
    request = excluded.request, refusal = null, removed = null, failures = 0, problem = null,
    node = case when (p.partition, p.arguments, p.cores, p.memory, p.gpus) is not distinct from
                     (w.partition, w.arguments, w.cores, w.memory, w.gpus)
                then p.node || case when p.walltime = w.walltime then '{}' else '{"lost": 0}'::jsonb end end;
  perform call_steward(w.host);
  return w.name;
end $$;

create or replace function pool_named(pool_name text) returns pool language plpgsql as $$
declare
  p pool;
begin
  select * into p from pool where name = pool_name and owner = session_user for update;
  if not found then
    raise exception using errcode = 'FA002',
      message = format('no pool is named "%s"; `faust pool ls` lists them', pool_name);
  end if;
  return p;
end $$;

create or replace function resume_pool(pool_name text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select call_steward(host) from pool_named(pool_name);
  update pool set failures = 0, problem = null, refusal = null, node = null, request = nextval('pool_request')
  where name = pool_name
$$;

-- Its nodes stop their tasks and leave, and its head cancels it. Returns whether it did so.
create or replace function release_allocation(allocation_id bigint, only_if_idle boolean) returns boolean
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_allocation(allocation_id);
  perform from allocation where id = allocation_id and state < 'releasing' for update;
  if not found then
    return false;
  end if;
  perform from agent where allocation = allocation_id and ended_at is null order by id for update;
  if only_if_idle and exists (select from agent a join span s on s.agent = a.id where a.allocation = allocation_id) then
    return false;
  end if;
  update allocation set state = case when state = 'wanted' then 'ended'::allocation_state else 'releasing' end,
                        ended_at = case when state = 'wanted' then now() end
  where id = allocation_id;
  perform shorten_allocation(allocation_id, now());
  perform call_steward(p.host) from allocation a join pool p on p.name = a.pool where a.id = allocation_id;
  return true;
end $$;

-- It is gone once its last allocation has ended.
create or replace function remove_pool(pool_name text) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_host(host) from pool where name = pool_name;
  update pool set removed = true where name = pool_name and owner = session_user;
  perform release_allocation(id, false) from allocation where pool = pool_name and state < 'releasing' order by id;
  delete from pool where name = pool_name and removed
    and not exists (select from allocation where pool = pool_name and state <> 'ended');
end $$;

-- Asks for nodes by hand. The same token again gives the same allocation.
create or replace function reserve(pool_name text, node_count integer, seconds float8, idle_limit float8, call_token bigint)
returns bigint language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  p pool := pool_named(pool_name);
  promised float8 := p.spent + (
    select coalesce(sum(nodes * walltime), 0) from allocation where pool = p.name and state <> 'ended');
begin
  if not exists (select from allocation where token = call_token) then
    if p.removed then
      perform refuse(format('the pool "%s" is being removed', p.name));
    elsif node_count > p.max_nodes then
      perform refuse(format('the pool "%s" may have %s nodes at most; reserve fewer, or raise its --max-nodes',
                            p.name, p.max_nodes));
    elsif promised + node_count * seconds > p.budget then
      perform refuse(format(
        'that takes %s node hours, and the pool "%s" has %s left; reserve less, or raise its --budget',
        round((node_count * seconds / 3600)::numeric, 2), p.name,
        round((greatest(p.budget - promised, 0) / 3600)::numeric, 2)));
    end if;
    insert into allocation (token, pool, state, nodes, walltime, idle, by_hand)
    values (call_token, p.name, 'wanted', node_count, seconds, idle_limit, true);
    perform call_steward(p.host);
  end if;
  return (select id from allocation where token = call_token);
end $$;
