-- Spaces of both kinds, and the takes that are tied to attempts. A space's id is its advisory lock.

-- Removes it with all that it holds. A shared value's file is kept under minus its space's id.
create or replace function remove_space(space_id bigint) returns boolean language plpgsql as $$
declare
  listings bigint[];
begin
  perform pg_advisory_xact_lock(space_id);
  delete from space where id = space_id;
  if not found then
    return false;
  end if;
  perform pg_notify('faust_' || watcher, caller::text) from tuple_waiter where space = space_id;
  delete from tuple_waiter where space = space_id;
  delete from tuple_offer where space = space_id;
  delete from tuple_receipt where space = space_id;
  delete from tuple where space = space_id;
  delete from tuple_key where space = space_id;
  with untied as (delete from tie where space = space_id returning id)
  delete from tuple_hold where tie = any (array(select id from untied));
  if exists (select from replica where space = space_id) then
    perform pg_advisory_xact_lock(placement_lock()), call_shard_hosts(space_id);
    delete from replica where space = space_id;
    delete from tuple_errand where space = space_id;
  end if;
  with freed as (delete from value_listing where job = -space_id returning listing)
  select array_agg(listing) into listings from freed;
  if listings is not null then
    perform pg_advisory_xact_lock(environment_lock()), forget_files(listings);
  end if;
  return true;
end $$;

create or replace function drop_space(space_id bigint) returns boolean
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_space(space_id);
  select remove_space(space_id)
$$;

-- Returns the space with the name in `wanted`, which it makes if there is none and `may_create`.
-- That of a gang's earlier start makes way.
create or replace function open_space(wanted json, may_create boolean) returns json
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  w space := json_populate_record(null::space, wanted);
  s space;
begin
  w.owner := user_of((wanted ->> 'task_of')::bigint);
  select * into s from space where owner = w.owner and name = w.name;
  if may_create and w.generation is not null and s.id is not null then
    if s.generation > w.generation then
      perform refuse('the modules have been started again, so this start is over');
    elsif s.generation < w.generation then
      perform remove_space(s.id);
      s := null;
    end if;
  end if;
  if s.id is not null or not may_create then
    return case when s.id is not null then to_json(s) end;
  end if;
  w.created_at := now();
  w.secret := case when w.shards is not null then concat(gen_random_uuid(), gen_random_uuid()) end;
  insert into space select (w).*;
  if w.shards is not null then
    perform host_new_space(w);
  end if;
  return to_json(w);
end $$;

create or replace function find_space(space_id bigint) returns json
language sql stable security definer set search_path = faust, pg_temp as $$
  select to_json(s) from space s where id = space_id and acts_for(owner)
$$;

create or replace function read_spaces(task_of bigint) returns table (space json, tuples bigint, waiters bigint)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select to_json(s), (select sum(back - front)::bigint from tuple_key where space = s.id),
         (select count(*) from tuple_waiter where space = s.id and until > now())
  from space s where owner = user_of(task_of) order by name
$$;

-- The caller goes on to deposit the listing's file.
create or replace function keep_for_space(space_id bigint, listings json) returns void
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_space(space_id);
  select pg_advisory_xact_lock(space_id), intern_listings(listings, null);
  insert into value_listing select -space_id, listing from json_populate_recordset(null::made, listings)
  where exists (select from space where id = space_id) on conflict do nothing
$$;

create or replace function is_task_canceled(job_id bigint, at bigint) returns boolean
language sql security definer set search_path = faust, pg_temp as $$
  select expect_job(job_id);
  select any_in(job_id, at, at + 1, '{canceled}')
$$;

-- Whether the attempt has succeeded; null while it may yet.
create or replace function fate_of(t tie) returns boolean language sql stable as $$
  select coalesce(
    (select bool_or(cause = 'success' and not stale) from attempt
     where job = t.job and hi > t.position and hi <= t.position + 512 and lo <= t.position
       and (generation, number, agent) = (t.generation, t.number, t.agent)),
    case when not exists (select from agent a where id = t.agent and is_living(a))
           or not exists (select from (select * from span where job = t.job and hi > t.position order by hi limit 1) s
                          where generation = t.generation and (state < 'done' or agent = t.agent))
         then false end)
$$;

create or replace function open_tie(space_id bigint, task start, host_name text) returns bigint
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  agent_id bigint := (select id from agent where host = host_name and ended_at is null);
  tie_id bigint;
begin
  perform expect_space(space_id), expect_job(task.job), expect_own_host(host_name);
  if agent_id is null then
    perform refuse('this attempt was given up for lost, so no take can be tied to it');
  end if;
  insert into tie (space, job, position, generation, number, agent)
  values (space_id, task.job, task.position, task.generation, task.number, agent_id)
  on conflict on constraint tie_is_unique do update set space = space_id returning id into tie_id;
  return tie_id;
end $$;

-- Ends the ties of the attempts that have ended, of these jobs or of all. What one that did not
-- succeed has taken goes back. A hosted space's agents do that when they hear of it.
create or replace function settle_ties(jobs bigint[]) returns void language plpgsql as $$
declare
  t tie;
  taken item[];
begin
  for t in
    select * from tie where ended_at is null and (jobs is null or job = any (jobs)) and fate_of(tie) is not null
    order by space, id desc
  loop
    perform pg_advisory_xact_lock(t.space);
    update tie set succeeded = fate_of(tie), ended_at = now() where id = t.id and ended_at is null and fate_of(tie) is not null
    returning * into t;
    continue when not found;
    for taken in
      with freed as (delete from tuple_hold where tie = t.id returning *) select items from freed where not t.succeeded order by id desc
    loop
      perform add_tuples(t.space, taken, true);
    end loop;
    if not t.succeeded then
      perform call_shard_hosts(t.space);
    end if;
  end loop;
end $$;

create or replace function tend_spaces() returns void language plpgsql as $$
declare
  space_id bigint;
begin
  perform settle_ties(null);
  for space_id in select distinct space from tuple_offer where until < now() order by 1 loop
    if pg_try_advisory_xact_lock(space_id) then
      perform withdraw_late_offers(space_id, 0);
    end if;
  end loop;
  if exists (select from replica) then
    -- The memory of a gang that has ended is of no more use.
    perform remove_space(s.id) from space s join gang g on g.id = s.job
    where s.job is not null and shards is not null and generation is not null
      and not exists (select from rows_of(g.id) where ended_at is null);
    perform place_shards(false);
    delete from tuple_errand where at < now() - interval '10 minutes';
  end if;
  -- These have no index by age, which would cost every operation.
  if random() < 0.01 then
    delete from tuple_waiter where ctid = any (array(select ctid from tuple_waiter where until < now() for update skip locked));
    delete from tuple_receipt where ctid = any (array(
      select ctid from tuple_receipt where at < now() - interval '1 day' for update skip locked));
    delete from tie where ended_at < now() - interval '1 day';
  end if;
end $$;
