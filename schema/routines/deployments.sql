-- Applications say which hosts they want, and keepers say what became of them.

create or replace function store_id() returns text
language sql stable security definer set search_path = faust, pg_temp as 'select id from identity';

create or replace function add_host(host_name text, site_name text) returns void language sql as $$
  insert into host (name, machine, folder, cores, memory, gpus, resources, site)
  values (host_name, '', '', 0, 0, 0, '{}', site_name) on conflict (name) do update set removed = null
$$;

-- Returns the request's number. A host given by name alone is asked for again as it is.
create or replace function want_hosts(hosts jsonb, links jsonb, watcher_token bigint) returns bigint
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  number bigint;
  h record;
begin
  lock table host in share row exclusive mode;
  number := nextval('deployment_request');
  for h in
    select * from jsonb_to_recordset(hosts)
      as (name text, site text, keeper text, description text, access jsonb, wanted boolean)
  loop
    perform expect_own_host(h.name);
    if h.description is null then
      update deployment set request = number, watcher = watcher_token, wanted = h.wanted,
                            access = access || h.access where host = h.name;
      continue;
    elsif reach_of(h.name) = 'up' and not exists (select from deployment where host = h.name)
          and not (h.description like '%fork://%'
                   and starts_with(h.keeper, (select machine || ':' from host where name = h.name))) then
      perform refuse(format('the host name "%s" is in use on %s; choose another name', h.name,
                            (select machine from host where name = h.name)));
    end if;
    perform add_host(h.name, h.site);
    insert into deployment (host, keeper, description, access, wanted, request, watcher)
    values (h.name, h.keeper, h.description, h.access, true, number, watcher_token)
    on conflict (host) do update set keeper = h.keeper, description = h.description, access = h.access,
                                     wanted = true, given_up_at = null, request = number, watcher = watcher_token;
  end loop;
  perform note_link(source, target, 'declared', null, bandwidth, latency)
  from jsonb_populate_recordset(null::host_link, links);
  perform pg_notify('faust_' || token, '') from keeper;
  return number;
end $$;

create or replace function read_deployments()
returns table (
  host text, keeper text, description text, access jsonb, wanted boolean, request bigint,
  answered bigint, state deployment_state, problem text, route text, copied bigint)
language sql stable security definer set search_path = faust, pg_temp as $$
  select host, keeper, description, access, wanted, request, answered, state, problem, route, copied
  from deployment d where not exists (select from host where name = d.host and owner <> session_user) order by host
$$;

-- While there was no keeper its hosts could not renew their leases, so each gets a full term again.
create or replace function register_keeper(keeper_name text, listener bigint) returns void
language sql security definer set search_path = faust, pg_temp as $$
  insert into keeper values (keeper_name, listener) on conflict (name) do update set token = listener;
  update agent set lease_until = greatest(lease_until, clock_timestamp() + lease)
  where ended_at is null and not lapsed and lease_until > clock_timestamp() - lease
    and host in (select host from deployment where keeper = keeper_name and route = 'tunnel')
$$;

-- A keeper whose tunnels are all silent has more likely lost its own network than all its hosts.
create or replace function excuse_outages(moment timestamptz) returns void language sql as $$
  update agent set lease_until = moment + lease where id = any (array(
    select id from agent where id in (
      select unnest(array_agg(a.id) filter (where a.heard_at > moment - 9 * a.lease))
      from agent a join deployment d on d.host = a.host and d.route = 'tunnel'
      where a.ended_at is null and not a.lapsed group by d.keeper
      having count(*) > 1 and bool_and(a.heard_at < moment - a.lease / 2))
    for update skip locked))
$$;

create or replace function report_deployment(
  host_name text, keeper_name text, number bigint, new_state deployment_state, why text, way text,
  bytes bigint) returns void language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  asker bigint;
begin
  perform expect_own_host(host_name);
  update deployment set answered = number, state = new_state, problem = why,
                        route = coalesce(way, route), copied = coalesce(bytes, copied)
  where host = host_name and keeper = keeper_name returning watcher into asker;
  delete from deployment where host = host_name and given_up_at is not null and state = 'running';
  if found then
    perform pg_notify('faust_' || token, '') from keeper where name = keeper_name;
  elsif asker is not null then
    perform pg_notify('faust_' || asker, '');
  end if;
end $$;

-- From an agent whose description does not fit its machine.
create or replace function report_misfit(host_name text, why text) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_host(host_name);
  perform add_host(host_name, null);
  update host set problem = why where name = host_name;
  perform advert_put('/resources/' || host_name || '/monitor',
                     jsonb_build_object('state', 'failed', 'problem', why), null);
end $$;
