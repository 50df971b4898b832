-- Which agents have the shards of hosted spaces, and the way to them through the store.

-- An agent that has shards listens under this token too. Agents' own are odd.
create or replace function shard_channel(agent_id bigint) returns text language sql immutable as $$
  select 'faust_' || (agent_id - 1)
$$;

create or replace function call_shard_hosts(space_id bigint) returns void language sql as $$
  select pg_notify(shard_channel(agent), '1') from replica where space = space_id group by agent
$$;

-- After a crash of the store, an agent that is well can be lapsed until its next exchange.
create or replace function is_living(a agent) returns boolean language sql stable as $$
  select a.ended_at is null and not (a.lapsed and a.lease_until < now())
$$;

create or replace function is_staying(a agent) returns boolean language sql stable as $$
  select is_living(a) and not a.draining and a.drained is not true
$$;

-- Puts a copy on the best agent that has none, if there is one. Hosts that run tasks come first, as
-- the others may be laptops; and nodes last, as they end.
create or replace function add_replica(s space, number integer, is_first boolean, is_new boolean) returns boolean
language plpgsql as $$
declare
  chosen agent;
begin
  select a.* into chosen from agent a join host h on h.name = a.host
  where a.ended_at is null and a.lease_until > now() and a.owner = s.owner
    -- Modules go on while their hosts are drained.
    and (is_staying(a) or is_first and s.generation is not null)
    and (s.hosts is null or s.is_pinned or s.hosts && array[a.host, a.site, a.pool])
    and not exists (select from replica where space = s.id and shard = number and agent = a.id)
  order by is_staying(a) desc, (s.is_pinned and a.host = s.hosts[number + 1]) is true desc, h.cores = 0, a.allocation is not null,
           exists (select from replica r join agent o on o.id = r.agent join host oh on oh.name = o.host
                   where space = s.id and shard = number and oh.machine = h.machine),
           (select count(*) from replica where agent = a.id and is_primary = is_first), a.host
  limit 1;
  if not found then
    return false;
  end if;
  insert into replica (space, shard, agent, is_primary, is_whole, epoch) values (s.id, number, chosen.id, is_first, is_new, 1);
  insert into nudge (host, for_shards) select chosen.host, true
  where not exists (select from nudge where host = chosen.host and for_shards and xmin = pg_current_xact_id()::xid);
  perform pg_notify('faust_' || chosen.id, '');
  return true;
end $$;

create or replace function host_new_space(s space) returns void language plpgsql as $$
begin
  perform pg_advisory_xact_lock(placement_lock());
  for copy in 1..s.replicas loop
    for number in 0..s.shards - 1 loop
      if not add_replica(s, number, copy = 1, true) then
        perform refuse(format(case when copy = 1
          then 'no host that may hold the space "%s" is up and not drained; see `faust host ls`'
          else 'two copies of the space "%s" need two hosts, and one is up; add another, or keep one copy' end, s.name));
      end if;
    end loop;
  end loop;
end $$;

create or replace function fill_shard(s space, number integer) returns void language plpgsql as $$
begin
  while (select count(*) from replica r join agent a on a.id = r.agent
         where space = s.id and shard = number and is_staying(a)) < s.replicas loop
    exit when not add_replica(s, number, false, false);
  end loop;
end $$;

-- One step towards the shard having its copies on agents that stay.
create or replace function mend_shard(s space, number integer) returns void language plpgsql as $$
declare
  head replica;
  holder agent;
  heir replica;
begin
  select * into head from replica where space = s.id and shard = number and is_primary;
  select * into holder from agent where id = head.agent;
  if is_living(holder) then
    perform fill_shard(s, number);
  end if;
  select r.* into heir from replica r join agent a on a.id = r.agent
  where space = s.id and shard = number and not is_primary and is_whole and is_living(a)
  order by is_staying(a) desc, r.id limit 1;
  -- One that is leaving stays until all the copies that can be made are whole.
  if heir.id is not null and (not is_living(holder) or not is_staying(holder) and (
       select bool_and(is_whole) from replica r join agent a on a.id = r.agent
       where space = s.id and shard = number and is_staying(a))) then
    delete from replica where id = head.id;
    update replica set is_primary = true, epoch = head.epoch + 1 where id = heir.id;
  elsif not is_living(holder) then
    -- A silent agent may come back, and so may its followers.
    delete from replica r using agent a
    where space = s.id and shard = number and not is_primary and a.id = r.agent and a.ended_at is not null;
    return;
  end if;

  -- A follower that is leaving still counts until another is whole.
  delete from replica r using agent a
  where space = s.id and shard = number and not is_primary and a.id = r.agent and not is_staying(a)
    and (not is_living(a) or not is_whole or s.replicas <= (
      select count(*) from replica o join agent oa on oa.id = o.agent
      where o.space = s.id and o.shard = number and o.is_whole and is_staying(oa)));
  -- One too many is left if a host is no longer drained.
  delete from replica where id in (
    select r.id from replica r join agent a on a.id = r.agent where space = s.id and shard = number and is_staying(a)
    order by is_primary desc, is_whole desc, r.id offset s.replicas);
  perform fill_shard(s, number);
end $$;

-- Whoever has locked an agent does not wait for the lock. What it leaves undone, tend() does.
create or replace function place_shards(may_wait boolean) returns void language plpgsql as $$
declare
  amiss record;
  before text;
  agents bigint[];
begin
  if may_wait then
    perform pg_advisory_xact_lock(placement_lock());
  elsif not exists (select from replica) or not pg_try_advisory_xact_lock(placement_lock()) then
    return;
  end if;
  for amiss in
    select s, shard from (
      select space, shard, count(*) as copies, bool_and(is_staying(a)) as all_stay,
             bool_and(a.ended_at is not null) as is_lost
      from replica r join agent a on a.id = r.agent group by space, shard) shards join space s on s.id = shards.space
    where (shards.copies <> s.replicas or not all_stay) and not is_lost order by s.id, shard
  loop
    select array_agg(agent), array_agg(r order by id)::text into agents, before
    from replica r where space = (amiss.s).id and shard = amiss.shard;
    perform mend_shard(amiss.s, amiss.shard);
    perform pg_notify(shard_channel(told), '1')
    from (select array_agg(agent) as now, array_agg(r order by id)::text as after
          from replica r where space = (amiss.s).id and shard = amiss.shard) changed, unnest(agents || now) told
    where after <> before;
  end loop;
end $$;

-- How many of its shards are on their way to other agents, and how many have nowhere to go.
create or replace function shards_on(agent_id bigint, out moving bigint, out stranded bigint)
language sql stable as $$
  select count(*) filter (where has_heir), count(*) filter (where not has_heir and not has_copy)
  from replica own, lateral (
    select coalesce(bool_or(not is_whole), false) as has_heir, count(*) > 0 as has_copy
    from replica r join agent a on a.id = r.agent
    where (space, shard) = (own.space, own.shard) and r.id <> own.id and is_staying(a)) others
  where own.agent = agent_id
$$;

-- An agent says where it listens, which of its followers have caught up, and for which ties it
-- holds tuples. It gets its replicas, and the ties that have ended.
create or replace function attend_shards(agent_id bigint, address text, caught_up json, ties bigint[], is_leaving boolean)
returns json language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
begin
  perform expect_own_agent(agent_id);
  if not exists (select from shard_host where agent = agent_id) then
    delete from shard_host h where exists (select from agent where id = h.agent and ended_at is not null);
    insert into shard_host values (agent_id, address) on conflict do nothing;
    perform call_shard_hosts(space) from replica where agent = agent_id group by space;
  end if;
  update agent set draining = true where is_leaving and id = agent_id and not draining;
  if json_array_length(caught_up) > 0 or is_leaving then
    perform pg_advisory_xact_lock(placement_lock());
    update replica r set is_whole = true from json_array_elements(caught_up) c
    where r.id = (c ->> 0)::bigint and exists (
      select from replica where (space, shard, agent, epoch) = (r.space, r.shard, agent_id, (c ->> 1)::integer) and is_primary);
    perform place_shards(true);
  end if;
  return json_build_object(
    'spaces', array(select to_json(s) from space s where id in (select space from replica where agent = agent_id)),
    'replicas', array(
      select json_build_array(id, space, shard, is_primary, epoch, array(
        select json_build_array(f.id, f.agent, coalesce(h.endpoint, ''), f.is_whole)
        from replica f left join shard_host h using (agent)
        where own.is_primary and (f.space, f.shard) = (own.space, own.shard) and not f.is_primary))
      from replica own where agent = agent_id),
    'ties', array(select json_build_array(asked, coalesce(succeeded, false)) from unnest(ties) asked
                  left join tie on id = asked where id is null or ended_at is not null),
    'moving', (shards_on(agent_id)).moving);
end $$;

-- Each shard's primary, and the hosts that have all of it. No rows if the space is gone. A caller
-- that gets no answers tends the store, as no agent may be left to.
create or replace function locate_shards(space_id bigint, is_in_trouble boolean)
returns table (agent bigint, host text, endpoint text, is_lost boolean, followers json, is_whole boolean)
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
begin
  perform expect_space(space_id);
  if is_in_trouble then
    perform tend();
  end if;
  return query
    select a.id, a.host, h.endpoint, not is_living(a) and others.hosts is null, to_json(coalesce(others.hosts, '{}')),
           coalesce(others.are_all, true)
    from replica r join agent a on a.id = r.agent left join shard_host h on h.agent = a.id, lateral (
      select array_agg(fa.host) filter (where f.is_whole) as hosts, bool_and(f.is_whole) as are_all
      from replica f join agent fa on fa.id = f.agent
      where (f.space, f.shard) = (r.space, r.shard) and not f.is_primary and is_living(fa)) others
    where r.space = space_id and r.is_primary order by r.shard;
end $$;

create or replace function post_errand(errand_id bigint, agent_id bigint, space_id bigint, token bigint, content bytea)
returns void language sql security definer set search_path = faust, pg_temp as $$
  select expect_space(space_id);
  insert into tuple_errand values (errand_id, agent_id, space_id, token, content) on conflict do nothing;
  select pg_notify(shard_channel(agent_id), '')
$$;

create or replace function take_errands(agent_id bigint) returns table (errand text, space_id text, content bytea)
language plpgsql security definer set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
begin
  perform expect_own_agent(agent_id);
  return query
    with waiting as (select id, request, at from tuple_errand where agent = agent_id and request is not null order by at limit 16),
    taken as (
      update tuple_errand e set request = null from waiting w where e.id = w.id returning e.id, space, w.request, w.at)
    select id::text, space::text, request from taken order by at;
end $$;

create or replace function answer_errands(ids bigint[], replies bytea[]) returns void
language sql security definer set search_path = faust, pg_temp set enable_seqscan = off as $$
  with answered as (
    update tuple_errand set reply = a.content from unnest(ids, replies) a(errand, content) where id = a.errand
    returning id, watcher)
  select pg_notify('faust_' || watcher, id::text) from answered
$$;

-- No row while it is on its way. A null if it is lost, or given up.
create or replace function collect_errand(errand_id bigint, gives_up boolean) returns setof bytea
language plpgsql security definer set search_path = faust, pg_temp set enable_seqscan = off as $$
declare
  answer bytea;
begin
  if gives_up or not exists (select from tuple_errand e join agent a on a.id = e.agent
                             where e.id = errand_id and e.reply is null and is_living(a)) then
    delete from tuple_errand where id = errand_id returning reply into answer;
    return next answer;
  end if;
end $$;
