-- Hosts as users manage and see them.

-- Whether a host's files are to be had: 'up', 'down' for what may be a moment, or else 'away'.
create or replace function reach_of(host_name text) returns text language sql stable as $$
  select coalesce((select case when lease_until > now() then 'up' else 'away' end from agent
                   where host = host_name and ended_at is null), 'down')
$$;

create or replace function read_hosts(of_all_users boolean)
returns table (
  name text, state text, cores integer, memory bigint, gpus integer, resources jsonb, site text,
  machine text, problem text, description jsonb, monitor jsonb, head text, pool text, only_job bigint,
  time_left float8, pools json, users json)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select h.name, (select state from host_standing where name = h.name), h.cores, h.memory, h.gpus, h.resources, h.site, h.machine,
         coalesce(d.problem, h.problem, (
           select format('it failed %s tasks in a row%s; it gets work again by itself at %s UTC',
                         cardinality(strikes),
                         case when verdict = 'guilty' then ', while another host succeeded' end,
                         to_char(until at time zone 'UTC', 'HH24:MI:SS'))
           from suspicion where agent = a.id and verdict <> 'cleared'),
           (select attributes ->> 'flock.problem' from advert where path = '/resources/' || h.name || '/monitor')),
         coalesce((select attributes from advert where path = '/resources/' || h.name || '/description'), '{}'),
         coalesce((select attributes from advert where path = '/resources/' || h.name || '/monitor'), '{}'),
         h.head, a.pool, a.only_job, -seconds_since(a.ends_at),
         to_json(array(select name from pool where host = h.name and removed is null and owner = session_user)),
         to_json(h.owner || h.guests)
  from host h left join agent a on a.host = h.name and a.ended_at is null
  left join deployment d on d.host = h.name
  where (h.owner = session_user or session_user = any (h.guests) or of_all_users) and h.removed is not true and (h.head is null or a.id is not null) order by h.name
$$;

create or replace function read_samples(host_name text, most integer) returns table (at float8, state jsonb)
language sql stable security definer set search_path = faust, pg_temp as $$
  select extract(epoch from at)::float8, state
  from (select * from host_sample where host = host_name order by at desc limit most) latest order by at
$$;

create or replace function keep_sample(host_name text, monitor jsonb) returns void language sql as $$
  insert into host_sample values (host_name, clock_timestamp(), monitor) on conflict do nothing;
  delete from host_sample where host = host_name
    and at <= (select at from host_sample where host = host_name order by at desc offset 2880 limit 1)
$$;

-- A transfer replaces what a probe found, and is averaged with earlier ones.
create or replace function note_link(
  source_name text, target_name text, how link_origin, way text, rate float8, delay float8)
returns void language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_host(target_name);
  insert into host_link as l values (source_name, target_name, how, way, rate, delay)
  on conflict (target, source, (origin = 'declared')) do update set
    bandwidth = case when l.origin <> 'transfer' or l.route <> way then rate
                     when how = 'transfer' then (l.bandwidth + rate) / 2 else l.bandwidth end,
    origin = case when l.origin = 'transfer' and l.route = way then l.origin else how end,
    latency = coalesce(delay, l.latency), route = way, at = now()
$$;

create or replace function read_links()
returns table (source text, target text, origin link_origin, route text, bandwidth float8, latency float8)
language sql stable security definer set search_path = faust, pg_temp as $$
  select source, target, origin, route, bandwidth, latency from host_link order by 1, 2, 3
$$;

-- The key by which agents know each other, whether this one has any to serve, and a few hosts from
-- which it has not measured lately, as [name, endpoint]. It measures from 32 at most, or the
-- probes of a large store would never end. A node's links are taken to be its head's.
create or replace function read_company(host_name text) returns table (key text, has_company boolean, unprobed json)
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_own_host(host_name);
  with others as (
    select h.name, h.endpoint, coalesce(h.head, me.head) is null as is_measured from host me, host h
    where me.name = host_name and h.name <> me.name and h.removed is not true and reach_of(h.name) = 'up'
      and (h.machine <> me.machine or exists (
        select from agent where host in (h.name, me.name) and ended_at is null and machine is null)))
  select peer_key, exists (select from others), (
    select coalesce(json_agg(json_build_array(name, endpoint)), '[]') from (
      select * from others o where is_measured and not exists (
        select from host_link where target = host_name and source = o.name and origin <> 'declared'
          and latency is not null and at > now() - interval '6 hours')
      order by random() limit least(8, greatest(0, 32 - (
        select count(*) from host_link where target = host_name and origin <> 'declared'
          and latency is not null and at > now() - interval '6 hours')))) few)
  from identity
$$;

create or replace function post_endpoint(host_name text, address text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_host(host_name);
  update host set endpoint = address where name = host_name
$$;

-- A drained host takes no more tasks, sends the store the files that only it has, and hands its
-- shards and chunks to others. Returns how many of each it still holds.
create or replace function drain_host(host_name text, wanted boolean)
returns table (tasks bigint, files bigint, is_up boolean, moving bigint, stranded bigint)
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  chunks bigint;
begin
  perform expect_own_host(host_name);
  update agent set drained = wanted, hungry = false
  where host = host_name and ended_at is null and coalesce(drained, false) <> wanted;
  if found then
    perform nudge_host(host_name), outdate_plan();
  end if;
  update host set drained = wanted where name = host_name and coalesce(drained, false) <> wanted;
  chunks := move_chunks(host_name, found);
  if wanted then
    update copy set deposit = 2 where host = host_name and pinned and deposit < 2;
    if found then
      perform call_courier(host_name);
    end if;
  else
    delete from suspicion where agent in (select id from agent where host = host_name);
  end if;
  perform place_shards(true);
  return query select
    (select coalesce(sum(hi - lo), 0)::bigint from span
     where agent = (select id from agent where host = host_name and ended_at is null)),
    (select count(*) from copy where host = host_name and pinned and not is_stored(digest)) + chunks,
    reach_of(host_name) = 'up', s.moving, s.stranded
  from shards_on((select id from agent where host = host_name and ended_at is null)) s;
end $$;

-- Its agent finds itself replaced, and exits. What its tasks did stays on record.
-- Returns how many logs stay on it.
create or replace function remove_host(host_name text) returns bigint
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_host(host_name);
  perform end_allocation(a.id, null, false) from pool p join allocation a on a.pool = p.name
  where p.host = host_name and a.state <> 'ended';
  perform pg_notify('faust_' || id, ''), retire(id) from agent where host = host_name and ended_at is null;
  update host set removed = true, drained = null, problem = null, endpoint = null where name = host_name;
  delete from deployment where host = host_name
    and (route is null or answered = request and state = 'running');
  update deployment set wanted = false, given_up_at = now() + interval '1 day' where host = host_name;
  delete from pool where host = host_name;
  perform note_lost_replicas(host_name, array(select digest from copy where host = host_name and is_replica));
  delete from copy where host = host_name;
  delete from staging where host = host_name;
  delete from host_sample where host = host_name;
  delete from host_link where host_name in (source, target);
  perform advert_remove(jsonb_build_object('path', '/resources/' || host_name, 'recursive', true));
  perform pg_notify('faust_' || token, '') from keeper;
  if exists (select from host where name = host_name and head is not null) then
    return 0;
  end if;
  return (select count(*) from attempt t join agent a on a.id = t.agent join host h on h.name = a.host
          where host_name in (h.name, h.head) and a.machine is null
            and ((t.stdout).size > length((t.stdout).tail) or (t.stderr).size > length((t.stderr).tail)));
end $$;
