-- Which files tasks take and make, and what happens when one is lost.

create or replace function add_listing(
  listing_id bigint, files listed_file[], holder text, deposit_up_to bigint) returns void
language plpgsql as $$
begin
  perform pg_advisory_xact_lock_shared(environment_lock());
  insert into listing values (listing_id) on conflict do nothing;
  if found then
    insert into file select listing_id, ordinality, name, mode, size, digest
    from unnest(files) with ordinality;
  elsif exists (select from member) and exists (
    select place::bigint, name, size, digest from file where listing = listing_id
    except select ordinality, name, size, digest from unnest(files) with ordinality)
  then
    raise exception using errcode = 'FA004', message = 'the store lists other files under the id of these; tell its administrator';
  end if;
  perform put_piece(digest, size, 0, data) from unnest(files) where data is not null order by digest;
  insert into copy
  select distinct digest, holder, coalesce(path, ''), path is null,
         (path is null and size <= deposit_up_to)::integer
  from unnest(files) f where size > 0 and holder is not null and (path is not null or not is_stored(digest))
  order by digest
  on conflict (digest, host, md5(path)) do update
  set pinned = true, deposit = greatest(copy.deposit, excluded.deposit) where excluded.pinned;
end $$;

-- For an application, whose files lie where the agent of `holder` can read them.
create or replace function intern_listings(listings json, holder text) returns void
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
begin
  perform expect_holder(holder);
  perform add_listing(listing, files, holder, 0) from json_populate_recordset(null::made, listings);
end $$;

-- A listing that a purge has taken meanwhile replaces nothing.
create or replace function replace_inputs(job_id bigint, common bigint, own json) returns void
language sql security definer set search_path = faust, pg_temp set jit = off as $$
  select expect_job(job_id, true);
  select from job where id = job_id for update;
  select pg_advisory_xact_lock_shared(environment_lock());
  update job set input_listing = common where id = job_id and exists (select from listing where id = common);
  update input set listing = n.listing from json_populate_recordset(null::input, own) n
  where input.job = job_id and input.position = n.position and input.listing <> n.listing
    and exists (select from listing where id = n.listing)
$$;

create or replace function hands_on_files(j job) returns boolean language sql immutable as $$
  select j.outputs is not null or j.data_volume is not null
$$;

-- Publishes a task's files, if this is the attempt that won. Returns whether some are to be deposited.
create or replace function record_made(me agent, m made) returns boolean language plpgsql as $$
declare
  largest_deposit constant bigint := 64 << 20;
  is_final boolean;
  goes_home boolean;
  attempt_id bigint;
begin
  select widest_edge is null, condor is not null into is_final, goes_home from job where id = m.job;
  select t.id into attempt_id from spans_in(m.job, m.position, m.position + 1) s, last_attempt_of(s) t
  where (s.state = 'done' or goes_home) and s.generation = m.generation and t.agent = me.id and t.number = m.number;
  if not found then
    perform nudge_host(me.host, 0);
    return false;
  end if;
  if goes_home then
    is_final := me.machine is null;
    insert into homeward values (m.job, m.position, attempt_id) on conflict (job, position) do update set attempt = attempt_id;
  end if;
  perform publish_drafts(me, m);
  perform add_listing(m.listing, m.files, me.host, case when is_final then largest_deposit else 0 end);
  delete from output where job = m.job and position = m.position;
  insert into output values (m.job, m.position, m.generation, m.listing, me.host, m.folder);
  if not is_final and exists (select from unnest(m.files) where is_worth_staging(size)) then
    perform stage_outputs(me, m);
  end if;
  return is_final and exists (select from unnest(m.files) where data is null and path is null and size > 0);
end $$;

create or replace function listed_files(listing_id bigint) returns setof file
language sql stable security definer set search_path = faust, pg_temp as $$
  select * from file where listing = listing_id order by place
$$;

-- What a task gets beside its job's listing: its own files, then its parents', the newest last.
create or replace function inputs_of(job_id bigint, at bigint)
returns table (
  name bytea, mode integer, size bigint, digest text, producer bigint, "position" bigint,
  generation integer, label text, may_rerun boolean, host text, folder bytea, is_current boolean)
language sql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set jit = off as $$
  select expect_job(job_id);
  select f.name, f.mode, f.size, f.digest, o.job, o.position, o.generation,
         concat(p.leader, case when p.is_array then '.' || p.first_index + o.position * p.index_step end),
         p.no_rerun is not true, o.host, o.folder,
         exists (select from spans_in(o.job, o.position, o.position + 1) s
                 where s.state = 'done' and s.generation = o.generation)
  from (
    select null, null, null, listing, null, null, '-infinity' from input
    where job = job_id and position = at
    union all
    select distinct o.* from edge e join output o on o.job = e.parent
      and o.position >= case when e.kind = 'each' then at - e.shift else e.lo end
      and o.position < case when e.kind = 'each' then at - e.shift + 1 else e.hi end
    where e.child = job_id and (e.kind = 'done' or e.kind = 'each' and at - e.shift between e.lo and e.hi - 1)
      and not exists (select from spans_in(o.job, o.position, o.position + 1) s
                      where s.state = 'done' and s.generation <> o.generation)
  ) o(job, position, generation, listing, host, folder, made_at)
  join file f on f.listing = o.listing left join job p on p.id = o.job
  join job c on c.id = job_id and (o.job is null or is_taken(c, f.name))
  order by o.made_at, o.job, o.position, f.place
$$;

-- Has tasks, which are queued again, wait while their parents make lost files once more.
create or replace function await_producers(lost lost_input[]) returns ending[] language plpgsql as $$
declare
  child record;
  j job;
  endings ending[];
begin
  lost := array(
    select l from unnest(lost) l, lateral (
      select from span where job = l.job and hi = l.position + 1 and lo = l.position
        and state in ('blocked', 'throttled', 'ready') for update) queued
    where exists (select from job where id = l.producer));
  perform revive(array_agg(distinct (l.producer, l.producer_position, l.producer_position + 1)::tasks), '{success}')
  from unnest(lost) l, spans_in(l.producer, l.producer_position, l.producer_position + 1) s
  where s.state = 'done' and s.generation = l.producer_generation;

  insert into edge
  select l.producer, l.job, l.producer_position, l.producer_position + 1, l.position - l.producer_position,
         'each', 'waiting' from unnest(lost) l on conflict do nothing;
  update job set widest_edge = greatest(widest_edge, 1) where id = any (array(select producer from unnest(lost)));
  for child in select distinct job, position from unnest(lost) order by 1, 2 loop
    update job set each_width = greatest(each_width, 1) where id = child.job returning * into j;
    update span set state = 'blocked' where job = child.job and hi = child.position + 1;
    endings := endings || advance(j, child.position, child.position + 1);
  end loop;
  return endings;
end $$;

-- The files of up to `most` done tasks from position a on. A task that made none has a row of nulls.
create or replace function read_outputs(job_id bigint, a bigint, b bigint, most integer)
returns table (
  name bytea, mode integer, size bigint, digest text, "position" bigint, generation integer,
  folder bytea)
language sql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set jit = off as $$
  select expect_job(job_id);
  select f.name, f.mode, f.size, f.digest, o.position, o.generation, o.folder
  from (
    select * from output o where job = job_id and position >= a and position < b
      and exists (select from spans_in(job, position, position + 1) s
                  where s.state = 'done' and s.generation = o.generation)
    order by position limit most) o
  left join file f on f.listing = o.listing order by o.position, f.place
$$;

-- Removes what no job refers to any longer. The caller holds environment_lock() alone.
create or replace function forget_files(listings bigint[]) returns void language plpgsql as $$
declare
  digests text[];
begin
  with gone as (
    delete from listing l where id = any (listings)
      and not exists (select from job where input_listing = l.id)
      and not exists (select from job where program = l.id)
      and not exists (select from value_listing where listing = l.id)
      and not exists (select from input where listing = l.id)
      and not exists (select from output where listing = l.id)
      and not exists (select from checkpoint where listing = l.id)
      and not exists (select from checkpoint where fallback = l.id)
    returning id),
  files as (delete from file where listing = any (array(select id from gone)) returning digest)
  select array_agg(distinct digest) into digests from files;
  digests := array(select d from unnest(digests) d where not exists (select from file where digest = d));
  update copy set pinned = false where digest = any (array(select digest from chunk where digest = any (digests)));
  digests := array(select d from unnest(digests) d where not exists (select from chunk where digest = d));

  delete from content where digest = any (digests);
  delete from piece where digest = any (digests);
  perform nudge_host(host, 0) from copy where digest = any (digests) and path = '' group by host;
  delete from copy where digest = any (digests);
end $$;
