-- An agent's life: registering, leases, housekeeping and leaving.

create or replace function post_absence(host_name text, state text) returns void language sql as $$
  select advert_put('/resources/' || host_name || '/monitor', jsonb_build_object('state', state), null),
         keep_sample(host_name, jsonb_build_object('state', state)), tell_of_host(host_name, state)
$$;

create or replace function retire(agent_id bigint) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  me agent;
begin
  perform expect_own_agent(agent_id);
  update agent set ended_at = clock_timestamp(), hungry = false, reply = '{"status":"replaced"}'
  where id = agent_id and ended_at is null returning * into me;
  if found then
    perform take_all(agent_id);
    perform post_absence(me.host, 'down'), place_shards(false);
  end if;
end $$;

-- Returns the host's name. A name that the user did not choose is numbered if it is taken.
-- Registering again under the same id only updates the description.
create or replace function register(agent_id bigint, offer jsonb) returns text
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  h host := jsonb_populate_record(null::host, offer);
  wanted text := h.name;
  term interval := make_interval(secs => (offer ->> 'lease')::float8);
  holder host;
  n integer := 1;
begin
  perform expect_own_agent(agent_id);
  lock table host in share row exclusive mode;
  h.owner := session_user;
  h.head := null;
  h.shares := coalesce(h.shares, (select shares from host where name = (
    select p.host from allocation a join pool p on p.name = a.pool where a.id = (offer ->> 'allocation')::bigint)),
    exists (select from member where name = session_user and role = 'agent'));
  h.guests := guests_of(h);
  loop
    select * into holder from host where name = h.name;
    exit when not found or (holder.owner, holder.machine) = (h.owner, h.machine) and (
      holder.folder = h.folder or (select bool_and(sequence < 0) from agent where host = h.name));  -- restored elsewhere
    if (offer ->> 'chosen_name')::boolean then
      exit when holder.owner = h.owner and not exists (
        select from agent where host = h.name and ended_at is null and lease_until > clock_timestamp());
      perform refuse(format('the host name "%s" is in use on %s; choose another with --name',
                            h.name, holder.machine));
    end if;
    n := n + 1;
    h.name := wanted || '-' || n;
  end loop;

  insert into host select (h).* on conflict (name) do update
  set machine = h.machine, folder = h.folder, cores = h.cores, memory = h.memory, gpus = h.gpus,
      resources = h.resources, site = h.site, shares = h.shares, guests = h.guests, problem = null, removed = null;
  update agent set lease = term, site = h.site where id = agent_id;
  if not found then
    perform retire(id) from agent where host = h.name and ended_at is null;
    insert into agent (id, host, machine, site, drained, lease, lease_until)
    values (agent_id, h.name, case when not (offer ->> 'is_remote')::boolean then h.machine end, h.site,
            holder.drained, term, clock_timestamp() + term);
    update host set endpoint = h.endpoint where name = h.name;
    perform tell_of_host(h.name, 'up');
    if offer ? 'allocation' then
      perform join_allocation(agent_id, h, offer);
    end if;
    update gang set try_at = null where id = any (array(
      select id from gang where phase = 'waiting' and try_at is not null for update skip locked));
    perform call_steward(h.name) where exists (select from pool where host = h.name);
    -- Agents that had no one to serve files to have now.
    perform call_courier(name) from host where endpoint is null and removed is not true and reach_of(name) = 'up'
      and (machine <> h.machine or (offer ->> 'is_remote')::boolean);
    if h.endpoint is null then
      perform call_courier(h.name) from read_company(h.name) where has_company;
    end if;
    perform call_courier(h.name) where exists (select from copy where host = h.name and (deposit > 0 or is_replica))
      or exists (select from chunk_order where host = h.name);
    perform answer(path, version, 'not run: it was meant for an earlier agent') from advert
    where is_under(path, '/resources/' || h.name || '/commands') and not attributes ? 'reply';
  end if;
  update agent set is_choosy = offer -> 'facts' ?| '{requirements,rank,start,suspend,vacate}', cores = h.cores,
                   guests = h.guests, is_shared = h.guests <> '{}', push_key = offer ->> 'push_key',
                   power = h.cores * coalesce(power / nullif(cores, 0), 1) where id = agent_id;
  delete from match where agent = agent_id;
  perform nudge_host(h.name) where exists (select from span where agent = agent_id);
  perform outdate_plan() where has_unfinished_jobs();
  perform advert_put('/resources/' || h.name || '/description', jsonb_build_object(
    'machine', h.machine, 'cores', h.cores::text, 'memory', h.memory::text, 'gpus', h.gpus::text,
    'pid', offer ->> 'pid', 'version', offer ->> 'version') || (offer -> 'facts') || (
    select coalesce(jsonb_object_agg('resource.' || key, value), '{}')
    from jsonb_each_text(h.resources)), null);
  return h.name;
end $$;

create or replace function answer(command_path text, command_version bigint, reply text)
returns void language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_host(substring(command_path from '^/resources/([^/]+)'));
  perform advert_put(path, attributes || jsonb_build_object('reply', reply), expires_at)
  from advert where path = command_path and version = command_version;
end $$;

create or replace function post_state(agent_id bigint, monitor jsonb, is_sample boolean) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  me agent;
begin
  perform expect_own_agent(agent_id);
  update agent set draining = monitor ->> 'state' <> 'up' where id = agent_id and ended_at is null
  returning * into me;
  if found then
    perform advert_put('/resources/' || me.host || '/monitor', monitor, null);
    if is_sample then
      perform keep_sample(me.host, monitor);
    end if;
    if me.draining then
      perform place_shards(true);
    end if;
  end if;
end $$;

-- Housekeeping, which every agent offers with its heartbeat and one at a time does.
-- Returns the shortest lease in seconds, which says how often it is needed.
create or replace function tend() returns float8 language plpgsql security definer
set search_path = faust, pg_temp set enable_seqscan = off set jit = off as $$
declare
  moment timestamptz := clock_timestamp();
  last pulse;
  silent agent;
  shortest float8;
begin
  select * into last from pulse where at not between moment - interval '100ms' and moment
  for update skip locked;
  if not found then
    return (select shortest_lease from pulse);
  end if;
  shortest := (select extract(epoch from min(lease)) from agent where ended_at is null and not lapsed);
  update pulse set at = moment, server_started_at = pg_postmaster_start_time(), shortest_lease = shortest;

  -- While the store was away no agent could renew its lease, so each gets a full term again.
  if extract(epoch from moment - last.at) > shortest / 2 or last.server_started_at <> pg_postmaster_start_time() then
    update agent set lease_until = moment + lease, heard_at = moment where id = any (array(
      select id from agent where ended_at is null and not lapsed
        and (moment - last.at > lease / 2 or last.server_started_at <> pg_postmaster_start_time())
      for update skip locked));
  end if;

  if exists (select from deployment) then
    perform excuse_outages(moment);
    delete from deployment where given_up_at < moment;
  end if;

  if exists (select from pool) then
    perform excuse_nodes(moment), regroup_left_gangs();
  end if;

  for silent in
    select * from agent where ended_at is null and lease_until < moment
      and (not lapsed or exists (select from span where span.agent = agent.id))
    for update skip locked
  loop
    update agent set lapsed = true, hungry = false where id = silent.id;
    perform take_all(silent.id);
    perform post_absence(silent.host, 'lost');
  end loop;

  if exists (select from planner where wanted and coalesce(until < moment, true)) then
    perform nudge_planner();
  end if;
  perform propagate_ranks(2000), cancel_unwanted(false);
  if exists (select from supermaster) then
    perform recall_chunks();
  end if;
  if exists (select from space) then
    perform tend_spaces();
  end if;
  if exists (select from step where wake_at < moment) then
    perform wake_due_steps();
  end if;
  if exists (select from fs_entry where parent = '/') or exists (select from edition) or exists (select from chunk) then
    perform tend_files(moment - last.at > lease_term() / 2 or last.server_started_at <> pg_postmaster_start_time());
  end if;
  perform advert_expire();
  if exists (select from checkpoint) or exists (select from spent_listing) then
    perform forget_checkpoints();
  end if;
  if last.swept_at not between moment - interval '3s' and moment then
    update pulse set swept_at = moment;
    perform sweep();
  end if;
  delete from receipt where at < moment - interval '1 day';
  delete from suspicion where until < moment;
  delete from parcel where asked_at < moment - interval '10 minutes';
  return shortest;
end $$;
