-- Where files' contents are: on hosts, and in the store itself.

create or replace function is_stored(of_digest text) returns boolean language sql stable as $$
  select exists (select from content where digest = of_digest and received = size)
$$;

-- Pieces come in order, and one that is there already changes nothing.
create or replace function put_piece(of_digest text, total bigint, at bigint, bytes bytea)
returns void language plpgsql as $$
begin
  insert into content values (of_digest, total, 0) on conflict do nothing;
  update content set received = at + length(bytes) where digest = of_digest and received = at and at < size;
  if found then
    insert into piece values (of_digest, at, bytes);
    update copy set pinned = false, deposit = 0
    where digest = of_digest and (pinned or deposit > 0) and at + length(bytes) = total;
  end if;
end $$;

-- Only the call that completes a file waits for the disk.
create or replace function put_pieces(pieces json, blobs bytea[]) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  p record;
  completes boolean := false;
begin
  for p in
    select * from rows from (json_to_recordset(pieces) as (digest text, size bigint, start bigint),
                             unnest(blobs)) r(digest, size, start, data) order by digest, start
  loop
    perform put_piece(p.digest, p.size, p.start, p.data);
    completes := completes or p.start + length(p.data) = p.size;
  end loop;
  if not completes then
    perform set_config('synchronous_commit', 'off', true);
  end if;
end $$;

-- How much the store has of each.
create or replace function bytes_received(digests json) returns setof bigint
language sql stable security definer set search_path = faust, pg_temp as $$
  select coalesce((select received from content where digest = d), 0)
  from json_array_elements_text(digests) with ordinality t(d, n) order by n
$$;

-- For content that turned out not to match its digest.
create or replace function discard_content(of_digest text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  delete from content where digest = of_digest;
  delete from piece where digest = of_digest
$$;

create or replace function read_piece(of_digest text, at bigint) returns bytea
language sql stable security definer set search_path = faust, pg_temp as $$
  select substring(data from (at - start + 1)::integer) from piece
  where digest = of_digest and start <= at order by start desc limit 1
$$;

create or replace function server_of(h host) returns text language sql stable as $$
  select case when h.head is null or reach_of(h.name) = 'up' then h.name else h.head end
$$;

create or replace function path_on(h host, c copy) returns bytea language sql immutable as $$
  select coalesce(nullif(c.path, ''), h.folder || '/cache/' || c.digest::bytea)
$$;

-- For each digest: whether the store holds it, its content if that is small, and some of its copies
-- as [host, path, its agent's folder, endpoint, reach]. A head serves those of a node that is gone.
create or replace function locate(digests json) returns table (stored boolean, data bytea, copies json)
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select is_stored(d), (select read_piece(d, 0) from content where digest = d and received = size and size <= 65536),
         (select coalesce(json_agg(json_build_array(name, path, folder, endpoint, reach)), '[]') from (
            select h.name, case when h.name <> own.name then path_on(own, c) else c.path end as path,
                   h.folder, h.endpoint, reach_of(h.name) as reach
            from (select * from copy where digest = d limit 256) c join host own on own.name = c.host
            join host h on h.name = server_of(own)
            order by reach_of(h.name) desc, random() limit 8) found)
  from json_array_elements_text(digests) with ordinality t(d, n) order by n
$$;

create or replace function forget_copy(of_digest text, holder text, at_path bytea) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  replicas text[] := array(select digest from copy where digest = of_digest and host = holder and path = at_path and is_replica);
begin
  perform note_lost_replicas(holder, replicas);
  delete from copy where digest = of_digest and host = holder and md5(path) = md5(at_path);
  delete from copy c using host h
  where c.digest = of_digest and h.name = c.host and h.head = holder and path_on(h, c) = at_path;
  perform place_chunk(digest, null), call_host(holder, true) from unnest(replicas) digest;
end $$;

create or replace function forget_spare_copies(holder text, digests json) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_own_host(holder);
  delete from copy where digest = any (array(select json_array_elements_text(digests))) and host = holder
    and path = '' and not pinned and not is_replica
$$;

create or replace function note_transfers(receiver text, transfers json) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  t transfer;
begin
  perform expect_holder(receiver);
  perform set_config('synchronous_commit', 'off', true);
  for t in select * from json_populate_recordset(null::transfer, transfers) order by digest loop
    insert into transfer (digest, source, target, route, start, bytes, seconds)
    values (t.digest, t.source, receiver, t.route, t.start, t.bytes, t.seconds) returning id into t.id;
    if receiver is not null then
      insert into copy values (t.digest, receiver, '', false, 0) on conflict do nothing;
    end if;
    -- A small one measures little but the latency.
    if receiver is not null and t.source is not null and t.bytes >= 1 << 20 and t.seconds > 0 then
      perform note_link(t.source, receiver, 'transfer', t.route, t.bytes / t.seconds, null);
    end if;
  end loop;
  delete from transfer where id = any (array(
    select id from transfer where id <= t.id - 10000 for update skip locked));
end $$;

-- Once the user has these tasks' files and no child is waiting for them, caches may let them go.
-- Contents that another task has made too stay.
create or replace function note_fetched(job_id bigint, fetched json) returns void
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  positions bigint[] := array(select (one ->> 0)::bigint from json_array_elements(fetched) one
                              where exists (select from output where job = job_id and position = (one ->> 0)::bigint
                                            and generation = (one ->> 1)::integer));
  of_digest text;
begin
  perform expect_job(job_id);
  if exists (select from edge e join job c on c.id = e.child where e.parent = job_id and c.ended_at is null and c.role is null) then
    return;
  end if;
  for of_digest in
    select distinct digest from file where listing = any (array(
      select listing from output where job = job_id and position = any (positions))) order by 1
  loop
    continue when not exists (select from copy where digest = of_digest and pinned);
    continue when exists (select from file f join output o on o.listing = f.listing
                          where f.digest = of_digest and (o.job <> job_id or o.position <> all (positions)));
    update copy set pinned = false, deposit = 0 where digest = of_digest and pinned;
  end loop;
end $$;

-- For each file in a host's cache: 'unwanted', 'spare' or 'pinned'. A chunk that turns up there while
-- no host has it, as when a disk is back, is ordered from that host itself.
create or replace function cache_standings(holder text, digests json) returns setof text
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_own_host(holder);
  with found as (
    insert into chunk_order (digest, host) select k.digest, holder from json_array_elements_text(digests) d join chunk k on k.digest = d
    where k.is_short and not is_stored(d) and not exists (select from copy where digest = d and reach_of(host) = 'up')
    on conflict (digest, host) do update set problem = null returning host)
  select call_courier(host) from found group by host;
  select case when exists (select from chunk_order where digest = d and host = holder and problem is null) then 'pinned' else
    coalesce((select case when pinned or is_replica then 'pinned' else 'spare' end from copy
              where digest = d and host = holder and md5(path) = md5('')),
             -- It may belong to the store that a restore has replaced.
             (select 'spare' from identity where restored_at > now() - interval '7 days'), 'unwanted') end
  from json_array_elements_text(digests) with ordinality t(d, n) order by n
$$;

-- The next files that a host is to send to the store, which takes up to 4 GiB that it need not.
create or replace function deposits_due(holder text) returns table (digest text, path bytea, size bigint)
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_own_host(holder);
  update copy c set deposit = 0 where host = holder and deposit = 1
    and (select sum(k.size) from content k where k.size > 16384) > 4::bigint << 30;
  return query
    select c.digest, c.path, f.size from copy c, lateral (
      select file.size from file where file.digest = c.digest union all select k.size from chunk k where k.digest = c.digest limit 1) f
    where host = holder and deposit > 0 and not is_stored(c.digest) limit 32;
end $$;
