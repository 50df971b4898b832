-- Which hosts keep the chunks of replicated files. Unless it takes fs_lock() itself, a routine's caller holds it.

create or replace function live_copies(of_digest text) returns bigint language sql stable as $$
  select count(*) from copy where digest = of_digest and is_replica and reach_of(host) = 'up'
$$;

create or replace function is_unsettled(of_digest text) returns boolean language sql stable as $$
  select exists (select from chunk_order where digest = of_digest and problem is null)
    or exists (select from chunk where digest = of_digest and due_at <= now())
    or exists (select from copy where digest = of_digest and is_replica and checked_at is null and reach_of(host) = 'up')
$$;

create or replace function keep_replica(of_digest text, holder text) returns void language sql as $$
  insert into copy values (of_digest, holder, '', false, 0, true, clock_timestamp())
  on conflict (digest, host, md5(path)) do update set is_replica = true, checked_at = clock_timestamp();
  delete from chunk_order where digest = of_digest and host = holder
$$;

-- Once in a transaction.
create or replace function call_host(host_name text, to_sweep boolean) returns void language plpgsql as $$
begin
  if not exists (select from nudge where host = host_name and xmin = pg_current_xact_id()::xid
                   and case when to_sweep then purged_job = 0 else for_courier end) then
    perform case when to_sweep then nudge_host(host_name, 0) else call_courier(host_name) end;
  end if;
end $$;

create or replace function review_host(host_name text) returns void language sql as $$
  update chunk set due_at = now() where digest = any (array(
    select digest from copy where host = host_name and is_replica union all select digest from chunk_order where host = host_name))
$$;

-- Nodes of pools come and go, and a host with no cores is likely a laptop: it keeps chunks only if no other can.
create or replace function present_shelves() returns setof shelf language sql stable as $$
  with able as (
    select h.*, reach_of(h.name) = 'up' as is_up, h.cores > 0 or exists (select from pool where host = h.name) as is_lasting
    from host h where head is null and removed is not true and drained is not true and (
      reach_of(h.name) = 'up' or reach_of(h.name) = 'down' and exists (
        select from agent a where a.host = h.name and not a.lapsed and greatest(a.ended_at, pg_postmaster_start_time()) + a.lease > now())))
  select name, coalesce(site, ''), machine, greatest(cores, 1), is_up, 0::float8, owner || guests
  from able where is_lasting or not exists (select from able where is_lasting)
$$;

create or replace function survey_shelves() returns void language plpgsql as $$
declare
  present shelf[] := array(select s from present_shelves() s);
  changed text[] := array(
    select host from shelf was full join unnest(present) s using (host)
    where (was.site, was.machine, was.users, was.cores, was.is_up) is distinct from (s.site, s.machine, s.users, s.cores, s.is_up));
  lowest float8 := (select min(turn) from shelf);
begin
  if changed <> '{}' then
    delete from shelf where host = any (changed);
    insert into shelf select host, site, machine, cores, is_up, coalesce(lowest, 0), users from unnest(present) where host = any (changed);
    perform review_host(host) from unnest(changed) host;
    update chunk set due_at = now() where is_short;
    perform call_host(host, false) from shelf s where host = any (changed) and is_up and exists (select from copy where host = s.host and is_replica);
  end if;
end $$;

-- Lets the caches of hosts that are up, or with `everywhere` of all, drop it, unless a job needs it there.
create or replace function drop_replicas(of_digest text, but text[], everywhere boolean) returns void language plpgsql as $$
declare
  c copy;
begin
  for c in update copy set is_replica = false, deposit = deposit * pinned::integer
           where digest = of_digest and path = '' and host <> all (but) and (everywhere or is_replica and reach_of(host) = 'up')
           returning * loop
    continue when c.pinned and exists (select from file where digest = of_digest);
    delete from copy where digest = of_digest and host = c.host and path = '';
    perform call_host(c.host, true);
  end loop;
end $$;

-- Unless a job has it too. False if a submission is under way, which may be about to.
create or replace function drop_stored(of_digest text) returns boolean language plpgsql as $$
begin
  if not exists (select from content where digest = of_digest) then
    return true;
  elsif not pg_try_advisory_xact_lock(environment_lock()) then
    return false;
  end if;
  perform discard_content(of_digest) where not exists (select from file where digest = of_digest);
  return true;
end $$;

-- Sites and machines apart come first, then what is ordered or there already, then the host whose turn it is.
create or replace function choose_keepers(c chunk, wanted integer, scratch boolean, shunned text) returns text[]
language plpgsql as $$
declare
  chosen shelf[] := '{}';
  next shelf;
begin
  for n in 1..wanted loop
    select s.* into next from (
      select * from shelf where c.owner = any (users)
      union all
      select h.name, '', h.machine, 1, true, 0, null from copy k join host h on h.name = k.host
      where scratch and k.digest = c.digest and k.is_replica and h.drained is not true and reach_of(h.name) = 'up') s
    left join copy k on k.digest = c.digest and k.host = s.host and k.path = '' and s.host is distinct from shunned
    left join chunk_order o on o.digest = c.digest and o.host = s.host
    where s.host not in (select host from unnest(chosen)) and o.problem is null and (s.is_up or k.is_replica)
    order by (select count(*) from unnest(chosen) where site = s.site), (select count(*) from unnest(chosen) where machine = s.machine),
             o.host is null, k.is_replica is not true, k.host is null, k.checked_at desc, s.turn, s.host
    limit 1;
    exit when not found;
    chosen := chosen || next;
  end loop;
  return array(select host from unnest(chosen));
end $$;

-- Orders the copies that a chunk lacks, drops those that are too many once the others are made, and
-- collects it if no file has it. `shunned` has a copy that is to count for nothing in the choice.
create or replace function place_chunk(of_digest text, shunned text) returns void language plpgsql as $$
declare
  c chunk;
  wanted integer;
  scratch boolean;
  keepers text[];
  lacking text[];
  must_return boolean;
  has_source boolean := is_stored(of_digest) or exists (select from copy where digest = of_digest and reach_of(host) = 'up');
begin
  select max(replicas + extra), bool_and(is_scratch) into wanted, scratch
  from extent x join edition e on e.id = x.edition where digest = of_digest;
  if wanted is null then
    delete from chunk_order where digest = of_digest;
    perform drop_replicas(of_digest, '{}', true);
    if drop_stored(of_digest) then
      delete from chunk where digest = of_digest;
    end if;
    return;
  end if;
  select * into c from chunk where digest = of_digest;
  delete from chunk_order where digest = of_digest and problem is not null and at < now() - lease_term() / 2;
  keepers := choose_keepers(c, wanted, scratch, shunned);
  lacking := array(select unnest(keepers) except select host from copy where digest = of_digest and is_replica);
  delete from chunk_order where digest = of_digest and problem is null and case when has_source then host <> all (lacking) else reach_of(host) <> 'up' end;
  with ordered as (insert into chunk_order (digest, host) select of_digest, unnest(lacking) where has_source on conflict do nothing returning host)
  update shelf set turn = turn + (c.size + 65536.0) / cores where host in (select host from ordered) or host = shunned and host = any (keepers);
  perform call_host(host, false) from unnest(lacking) host where has_source;

  -- No copy goes for the sake of one that has not been read since there were too many.
  c.surplus_since := case when is_stored(of_digest) or exists (
    select from copy where digest = of_digest and is_replica and host <> all (keepers) and reach_of(host) = 'up')
    then coalesce(c.surplus_since, now()) end;
  perform doubt_copy(of_digest, host) from copy
  where digest = of_digest and host = any (keepers) and is_replica and checked_at < c.surplus_since;

  if keepers = '{}' and is_stored(of_digest) then
    perform drop_replicas(of_digest, '{}', false);
  elsif keepers = '{}' then
    update copy k set deposit = 2 where digest = of_digest and is_replica and (select drained from host where name = k.host);
    perform call_host(host, false) from copy where digest = of_digest and deposit > 0;
  elsif lacking = '{}' and not exists (select from unnest(keepers) host where reach_of(host) <> 'up')
        and not exists (select from copy where digest = of_digest and host = any (keepers) and is_replica and checked_at is null) then
    perform drop_replicas(of_digest, keepers, false);
    must_return := not drop_stored(of_digest);
    c.surplus_since := case when must_return then c.surplus_since end;
  end if;
  update chunk set is_short = cardinality(keepers) < wanted or not has_source, surplus_since = c.surplus_since, due_at = case
    when must_return or exists (select from chunk_order where digest = of_digest) or exists (select from copy where digest = of_digest and deposit > 0)
    then now() + lease_term() / 2 end
  where digest = of_digest;
end $$;

create or replace function place_due_chunks(most integer) returns void language sql as $$
  select place_chunk(digest, null) from (select digest from chunk where due_at <= now() order by due_at limit most) due
$$;

create or replace function note_lost_replicas(holder text, digests text[]) returns void language plpgsql as $$
begin
  if digests <> '{}' then
    perform pg_advisory_xact_lock(fs_lock());
    update chunk set due_at = now(), lost_from = array_remove(lost_from, holder) || holder where digest = any (digests);
  end if;
end $$;

create or replace function read_lost_from(of_digest text) returns setof text
language sql stable security definer set search_path = faust, pg_temp as $$
  select unnest(lost_from) from chunk where digest = of_digest order by 1
$$;

-- Has a host that is being drained move its chunks. Returns how many it still has.
create or replace function move_chunks(host_name text, is_news boolean) returns bigint language plpgsql as $$
begin
  if exists (select from chunk) then
    perform pg_advisory_xact_lock(fs_lock());
    perform review_host(host_name) where is_news;
    update chunk set due_at = now() where digest = any (array(
      select digest from copy where host = host_name and is_replica limit 256)) and is_stored(digest);
    perform survey_shelves(), place_due_chunks(256);
  end if;
  -- A host that is away loses nothing by going if others have its chunks.
  return (select count(*) from copy where host = host_name and is_replica
            and (reach_of(host_name) = 'up' or live_copies(digest) = 0 and not is_stored(digest)));
end $$;

-- For agents -------------------------------------------------------------------------------------

-- The next chunks that a host is to fetch, or else one of its own to read through, as it does weekly.
create or replace function chunk_duties(holder text) returns table (digest text, size bigint, is_held boolean)
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_own_host(holder);
  select digest::text collate "default", size, is_held from (
    (select digest, false as is_held from chunk_order where host = holder and problem is null order by at limit 8)
    union all
    (select digest, true from copy where host = holder and is_replica and checked_at is null limit 8)
    union all
    (select digest, true from copy where host = holder and is_replica and checked_at < now() - interval '7 days' limit 1)) due
  join chunk using (digest)
$$;

create or replace function report_chunk(holder text, of_digest text, failure text) returns void
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
begin
  perform expect_own_host(holder);
  perform pg_advisory_xact_lock(fs_lock());
  if not exists (select from chunk where digest = of_digest) then
    delete from chunk_order where digest = of_digest;
    perform call_host(holder, true);
    return;
  elsif not exists (select from chunk_order where digest = of_digest and host = holder
                    union all select from copy where digest = of_digest and host = holder and is_replica) then
    perform call_host(holder, true);
  elsif failure is null then
    perform keep_replica(of_digest, holder);
  else
    update chunk_order set problem = failure, at = now() where digest = of_digest and host = holder;
  end if;
  perform place_chunk(of_digest, null);
  perform pg_notify('faust_' || l.watcher, '') from extent x join fs_lease l using (edition) where x.digest = of_digest and l.watcher is not null;
end $$;

create or replace function replicas_on(holder text, after text, most integer) returns setof text
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_own_host(holder);
  select digest from copy where host = holder and is_replica and digest > after order by digest limit most
$$;

-- Has the holders read through their copies of a file's or a folder's chunks.
create or replace function doubt_files(job_id bigint, at text) returns void
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select pg_advisory_xact_lock(fs_lock()), expect_right(user_of(job_id), at, 1), existing(at);
  with doubted as (
    update copy set checked_at = null where is_replica and digest = any (array(
      select digest from subtree(at) join extent using (edition) where right_to(user_of(job_id), path) > 0))
    returning host)
  select call_courier(host) from doubted group by host
$$;

-- For a reader that found it damaged where it lies, which may not be the place that its holder means.
create or replace function doubt_copy(of_digest text, holder text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  with doubted as (update copy set checked_at = null where digest = of_digest and host = holder and is_replica returning host)
  select call_courier(host) from doubted
$$;

-- A reader has put it in its host's cache, whose agent is to count it.
create or replace function note_cached(holder text, of_digest text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_holder(holder);
  select set_config('synchronous_commit', 'off', true), nudge_host(holder, 0);
  insert into copy select digest, holder, '', false, 0 from chunk where digest = of_digest for share on conflict do nothing
$$;
