-- The files from which a task's next attempt goes on.

-- Only from the attempt that holds the task. The caller has locked the job.
-- Returns whether some files are to be deposited.
create or replace function record_checkpoint(me agent, m made) returns boolean language plpgsql as $$
declare
  -- What a node keeps is on its cluster's file system, and so outlives it.
  largest_deposit bigint := case when me.allocation is null then 1::bigint << 60 else 64 << 20 end;
  before checkpoint;
  earlier bigint;
begin
  perform from spans_in(m.job, m.position, m.position + 1) s
  where s.generation = m.generation and s.state <> 'done' and s.attempts <= m.number
    and coalesce(s.agent = me.id, s.state < 'done');
  if not found then
    perform nudge_host(me.host, 0);
    return false;
  end if;
  perform add_listing(m.listing, m.files, me.host, largest_deposit);
  select * into before from checkpoint where job = m.job and position = m.position;
  if before.listing is distinct from m.listing then
    earlier := case when is_listing_stored(m.listing) then null
                    when is_listing_stored(before.listing) then before.listing else before.fallback end;
    delete from checkpoint where job = m.job and position = m.position;
    insert into checkpoint values (m.job, m.position, m.listing, m.folder, earlier, m.number, now());
    insert into spent_listing select id from unnest(array[before.listing, before.fallback]) id
    where id is not null on conflict do nothing;
    -- A task that gets on is not the one that kills its hosts, and needs no more time at a stretch.
    update span set losses = 0, lasted = null
    where (job = m.job and hi = m.position + 1 or job = any (gang_mates(array[m.job])))
      and (losses > 0 or lasted is not null);
  end if;
  return not is_listing_stored(m.listing);
end $$;

create or replace function is_listing_stored(listing_id bigint) returns boolean language sql stable as $$
  select not exists (select from file where listing = listing_id and size > 0 and not is_stored(digest))
$$;

-- The latest checkpoint's files, then its fallback's.
create or replace function read_checkpoint(job_id bigint, at bigint)
returns table (name bytea, mode integer, size bigint, digest text, is_fallback boolean, folder bytea, age float8)
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_job(job_id);
  select f.name, f.mode, f.size, f.digest, f.listing <> c.listing, c.folder, seconds_since(c.saved_at)
  from checkpoint c join file f on f.listing in (c.listing, c.fallback)
  where c.job = job_id and c.position = at order by 5, f.place
$$;

-- A failed or canceled task keeps its checkpoint, for `retry`.
create or replace function forget_checkpoints() returns void language plpgsql as $$
declare
  spent bigint[];
begin
  with gone as (
    delete from checkpoint c where (job, position) in (
      select job, position from checkpoint k
      where not exists (select from spans_in(k.job, k.position, k.position + 1) s where s.state <> 'done')
        and not exists (select from job where id = any (gang_mates(array[k.job])) and done < size)
      for update skip locked)
    returning listing, fallback)
  insert into spent_listing select id from gone, unnest(array[listing, fallback]) id
  where id is not null on conflict do nothing;
  if exists (select from spent_listing) and pg_try_advisory_xact_lock(environment_lock()) then
    with taken as (delete from spent_listing returning id) select array_agg(id) into spent from taken;
    perform forget_files(spent);
  end if;
end $$;
