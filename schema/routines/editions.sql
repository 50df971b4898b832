-- The contents of replicated files: how they are written, appended to, read and let go.

create or replace function lease_term() returns interval language sql stable as $$
  select coalesce(min(lease), '30s') from agent where ended_at is null
$$;

-- Drops those that no name and no lease refers to. The caller holds fs_lock().
create or replace function release_editions(ids bigint[]) returns void language plpgsql as $$
begin
  with gone as (
    delete from edition e where id = any (ids) and not exists (select from fs_entry where edition = e.id)
      and not exists (select from fs_lease where edition = e.id) returning id),
  records as (delete from appended where edition = any (array(select id from gone))),
  extents as (delete from extent where edition = any (array(select id from gone)) returning digest)
  update chunk set due_at = now() where digest = any (array(select digest from extents));
  if found then
    perform place_due_chunks(64);
  end if;
end $$;

create or replace function end_leases(tokens bigint[]) returns void
language plpgsql as $$
declare
  editions bigint[];
begin
  perform pg_advisory_xact_lock(fs_lock());
  with ended as (delete from fs_lease where token = any (tokens) returning edition) select array_agg(edition) into editions from ended;
  perform release_editions(editions);
end $$;

create or replace function close_file(lease bigint) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select set_config('synchronous_commit', 'off', true), end_leases(array[lease])
$$;

-- Returns the term, in seconds.
create or replace function renew_leases(tokens json) returns float8
language sql security definer set search_path = faust, pg_temp as $$
  select set_config('synchronous_commit', 'off', true);
  update fs_lease set until = now() + lease_term()
  where token = any (array(select json_array_elements_text(tokens)::bigint)) and until is not null;
  select extract(epoch from lease_term())::float8
$$;

-- Its attempt can no longer win.
create or replace function is_spent(l fs_lease) returns boolean language sql stable as $$
  select not exists (select from spans_in(l.job, l.position, l.position + 1) s
                     where s.generation = l.generation and (s.state < 'done' or s.cause = 'lost'))
    or exists (select from attempt t where t.job = l.job and t.hi = l.position + 1 and t.generation = l.generation
                 and t.number = l.number and t.cause not in ('success', 'lost'))
$$;

-- Writing ----------------------------------------------------------------------------------------

-- The lease's token is the new edition's id. With no replicas, it has as many as the file that it replaces.
create or replace function open_draft(job_id bigint, terms json, copies integer, scratch boolean, must_be_new boolean)
returns integer language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  l fs_lease := json_populate_record(null::fs_lease, terms);
begin
  perform expect_job(l.job);
  perform pg_advisory_xact_lock(fs_lock());
  if not exists (select from fs_lease where token = l.token) then
    l.owner := user_of(job_id);
    l.edition := l.token;
    l.until := case when l.job is null then now() + lease_term() end;
    perform expect_place_for_file(l.owner, l.path, l.job is not null), set_config('synchronous_commit', 'off', true);
    perform expect_absent(l.path) where must_be_new;
    perform end_leases(array[token]) from fs_lease
    where job = l.job and position = l.position and (generation, number, host, path) = (l.generation, l.number, l.host, l.path);
    insert into edition (id, is_scratch, replicas) values (l.token, scratch, coalesce(
      copies, (select replicas from fs_entry f join edition e on e.id = f.edition where path = l.path), 3));
    insert into fs_lease select (l).*;
  end if;
  return (select replicas from edition where id = l.token);
end $$;

-- Only the commit waits for the disk, so a crash can take back chunks that the writer has added.
create or replace function own_draft(lease bigint, at text, least_size bigint) returns fs_lease language plpgsql as $$
declare
  l fs_lease;
begin
  select * into l from fs_lease where token = lease and edition = lease and path is not null and least_size <= (select size from edition where id = lease);
  if not found then
    raise exception using errcode = 'FA005',
      message = format('the lease on fs:%s ran out, or the store crashed meanwhile, so the file is as it was; write it again', at);
  end if;
  return l;
end $$;

-- The chunk is in the cache of `holder`. Unless it `stays`, that host is no likelier than another to keep it.
create or replace function add_chunk(
  lease bigint, at text, first bigint, of_digest text, of_size bigint, of_sums bytea, holder text, stays boolean)
returns void language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  l fs_lease;
  is_new boolean;
begin
  perform expect_holder(holder);
  perform pg_advisory_xact_lock(fs_lock());
  l := own_draft(lease, at, first);
  update edition set size = first + of_size, chunked = first + of_size where id = lease and size = first;
  if not found then
    return;
  end if;
  perform expect_room(at, first + of_size - size_below(at));
  if l.job is null then
    perform set_config('synchronous_commit', 'off', true);
  end if;
  is_new := not exists (select from copy where digest = of_digest and host = holder and is_replica);
  insert into chunk (digest, size, sums, owner) values (of_digest, of_size, of_sums, l.owner) on conflict do nothing;
  insert into extent values (lease, first, of_digest);
  -- Its agent looks after its chunks from the first on.
  perform call_host(holder, false) where not exists (select from copy where host = holder and is_replica);
  perform keep_replica(of_digest, holder), survey_shelves(), place_chunk(of_digest, case when is_new and not stays then holder end);
end $$;

-- Of the chunks from `first` on: where the first one begins that is still being copied, the fewest
-- copies that one before it has, and why a host could not take one.
create or replace function draft_progress(lease bigint, at text, first bigint, written bigint, out settled bigint, out copies bigint, out problem text)
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
begin
  perform own_draft(lease, at, written);
  settled := coalesce((select start from extent where edition = lease and start >= first and is_unsettled(digest) order by start limit 1),
                      (select size from edition where id = lease));
  select min(greatest(live_copies(x.digest), is_stored(x.digest)::integer)),
         min((select min(o.host || ': ' || o.problem) from chunk_order o where o.digest = x.digest))
  into copies, problem from extent x where edition = lease and start >= first and start < settled;
end $$;

create or replace function commit_draft(lease bigint, at text, written bigint) returns void language plpgsql as $$
declare
  l fs_lease := own_draft(lease, at, written);
begin
  perform expect_right(l.owner, at, 2), expect_room(at, size - size_below(at)) from edition where id = lease;
  delete from fs_lease where token = lease;
  perform install(l.owner, at, lease);
end $$;

-- The files of the attempt that has won. Their leases have kept their places and their room.
create or replace function publish_drafts(me agent, m made) returns void language plpgsql as $$
declare
  l fs_lease;
begin
  if exists (select from fs_lease where job = m.job and position = m.position) then
    perform pg_advisory_xact_lock(fs_lock());
    for l in delete from fs_lease where job = m.job and position = m.position and generation = m.generation and number = m.number
               and host = me.host returning * loop
      perform install(l.owner, l.path, l.edition);
    end loop;
  end if;
end $$;

-- Appending --------------------------------------------------------------------------------------

create or replace function new_edition_id() returns bigint language sql volatile as $$
  select ('x' || left(md5(gen_random_uuid()::text), 15))::bit(60)::bigint
$$;

-- The file's edition, which no snapshot shares any longer.
create or replace function own_edition(at text) returns edition language plpgsql as $$
declare
  e edition;
  shared bigint := (select edition from fs_entry where path = at);
begin
  select * into e from edition where id = shared;
  if exists (select from fs_entry where edition = shared and path <> at) then
    e.id := new_edition_id();
    insert into edition select (e).*;
    insert into extent select e.id, start, digest from extent where edition = shared;
    insert into appended select e.id, start, data from appended where edition = shared;
    update fs_entry set edition = e.id where path = at;
  end if;
  return e;
end $$;

-- The store holds the new chunk until hosts do.
create or replace function seal_records(e edition, who name) returns void language plpgsql as $$
declare
  bytes bytea := (select string_agg(data, '' order by start) from appended where edition = e.id);
  of_digest text := encode(sha256(bytes), 'hex');
begin
  for at in 0..length(bytes) - 1 by 1 << 20 loop
    perform put_piece(of_digest, length(bytes), at, substr(bytes, at + 1, 1 << 20));
  end loop;
  insert into chunk (digest, size, owner) values (of_digest, length(bytes), who) on conflict do nothing;
  insert into extent values (e.id, e.chunked, of_digest);
  delete from appended where edition = e.id;
  update edition set chunked = size, records = 0 where id = e.id;
  perform survey_shelves(), place_chunk(of_digest, null);
end $$;

create or replace function append_record(who name, at text, record bytea, copies integer) returns bigint
language plpgsql as $$
declare
  e edition;
begin
  perform expect_place_for_file(who, at, false), expect_room(at, length(record));
  if not exists (select from fs_entry where path = at) then
    insert into edition (id, replicas, is_scratch) values (new_edition_id(), coalesce(copies, 3), false) returning * into e;
    perform install(who, at, e.id);
  end if;
  e := own_edition(at);
  if length(record) > 0 then
    insert into appended values (e.id, e.size, record);
    update edition set size = size + length(record), records = records + 1 where id = e.id returning * into e;
    update fs_entry set modified_at = now() where path = at;
    perform count_usage(at, length(record));
    perform seal_records(e, who) where e.size - e.chunked >= 4 << 20 or e.records >= 16384;
  end if;
  return e.size - length(record);
end $$;

-- Reading ----------------------------------------------------------------------------------------

create or replace function review_edition(id bigint) returns void language sql as $$
  update chunk set due_at = now() where digest = any (array(select digest from extent where edition = id))
$$;

create or replace function set_replicas(who name, at text, copies integer) returns void language plpgsql as $$
declare
  file text;
  own bigint;
begin
  perform expect_right_below(who, at, 2), existing(at);
  for file in select path from subtree(at) where edition is not null loop
    own := (own_edition(file)).id;
    update edition set replicas = copies where id = own;
    perform review_edition(own);
  end loop;
  perform survey_shelves(), place_due_chunks(256);
end $$;

-- One more copy from 16 recent openings on, and another for each doubling.
create or replace function weigh_demand(edition_id bigint, openings integer) returns void language plpgsql as $$
declare
  e edition;
  wanted integer;
begin
  update edition set demand = demand * 0.5 ^ least(greatest(seconds_since(demand_at), 0) / 600, 50) + openings, demand_at = now()
  where id = edition_id returning * into e;
  wanted := greatest(floor(log(2, greatest(round(e.demand), 1)::numeric)) - 3, 0);
  -- A copy that was made stays while half of its demand does.
  if wanted > e.extra or wanted < e.extra - 1 or e.demand < 8 and e.extra > 0 then
    update edition set extra = wanted where id = edition_id;
    perform review_edition(edition_id);
  end if;
end $$;

create or replace function open_file(job_id bigint, lease bigint, at text, out edition bigint, out size bigint)
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform pg_advisory_xact_lock_shared(fs_lock());
  perform expect_right(user_of(job_id), at, 1), set_config('synchronous_commit', 'off', true);
  edition := (existing(at)).edition;
  if edition is null then
    perform refuse(format('fs:%s is a folder; name a file in it', at));
  end if;
  insert into fs_lease (token, edition, owner, holder, until) values (lease, open_file.edition, session_user, '', now() + lease_term())
  on conflict (token) do update set edition = excluded.edition where fs_lease.path is null and fs_lease.owner = session_user;
  perform weigh_demand(edition, 1);
  size := (select e.size from edition e where id = open_file.edition);
end $$;

create or replace function chunk_at(edition_id bigint, at bigint) returns setof extent language sql stable as $$
  select * from extent where edition = edition_id and start <= at order by start desc limit 1
$$;

-- For each [edition, from, to]: its chunks, with the sums of the blocks that the range touches, or
-- with no digest its appended bytes. Numbers are text, as the rows are read raw.
create or replace function read_extents(ranges json)
returns table (place text, start text, size text, digest text, data bytea)
language sql stable security definer set search_path = faust, pg_temp set jit = off set enable_seqscan = off as $$
  select r.n::text, part.start::text, part.size::text, part.digest, part.data
  from json_array_elements(ranges) with ordinality r(range, n),
  lateral (select (range ->> 0)::bigint as id, (range ->> 1)::bigint as a, (range ->> 2)::bigint as b) w,
  lateral (
    select x.start, c.size, x.digest::text collate "default" as digest,
           substring(c.sums from (greatest(a - x.start, 0) / 65536 * 8 + 1)::integer for (((least(b - x.start, c.size) - 1) / 65536 - greatest(a - x.start, 0) / 65536 + 1) * 8)::integer) as data
    from extent x join chunk c using (digest)
    where x.edition = w.id and x.start >= coalesce((select start from chunk_at(w.id, a)), 0) and x.start < b and x.start + c.size > a
    union all
    select min(start), sum(length(data)), null, string_agg(data, '' order by start) from appended
    where edition = w.id and start >= coalesce((select max(start) from appended where edition = w.id and start <= a), 0) and start < b
    having count(*) > 0) part
  order by r.n, part.start
$$;

-- Where each chunk of these editions begins.
create or replace function read_chunk_starts(editions json) returns setof json
language sql stable security definer set search_path = faust, pg_temp as $$
  select to_json(array(select start from extent where edition = id::bigint order by start))
  from json_array_elements_text(editions) with ordinality e(id, n) order by n
$$;

create or replace function tend_files(was_away boolean) returns void language plpgsql as $$
begin
  if was_away then
    update fs_lease set until = clock_timestamp() + lease_term() where until is not null;
  end if;
  if pg_try_advisory_xact_lock(fs_lock()) then
    perform end_leases(array(select token from fs_lease l where until < now() or job is not null and is_spent(l)));
    perform weigh_demand(id, 0) from edition where extra > 0 and demand_at < now() - interval '1 minute';
    perform clear_flow_folders(), survey_shelves(), place_due_chunks(1000);
  end if;
end $$;
