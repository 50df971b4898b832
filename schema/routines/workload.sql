-- What the planner reads, as of one moment.

-- The hosts that have all these files.
create or replace function holders_of(digests text[]) returns text[] language sql stable as $$
  select array(select host from copy where digest = any (digests) group by host
               having count(distinct digest) = cardinality(digests) order by host)
$$;

-- Files that exist, and the tasks that need them, as [job, lo, hi, listing, bytes, holders, age].
create or replace function stocks_for(j job) returns setof json language sql stable as $$
  select json_build_array(j.id, needed.lo, needed.hi, needed.listing, files.bytes, holders_of(files.digests),
                          extract(epoch from now() - needed.made_at))
  from (
    select 0 as lo, upper(j.positions) as hi, j.input_listing as listing, j.submitted_at as made_at, false as is_made
    where j.input_listing is not null
    union all
    select i.position, i.position + 1, i.listing, j.submitted_at, false from input i
    where j.more_inputs and i.job = j.id and any_in(j.id, i.position, i.position + 1, '{blocked,throttled,ready,held}')
    union all
    select case when e.kind = 'each' then o.position + e.shift else 0 end,
           case when e.kind = 'each' then o.position + e.shift + 1 else upper(j.positions) end, o.listing, o.made_at, true
    from edge e join output o on o.job = e.parent and o.position >= e.lo and o.position < e.hi
    where j.more_inputs and e.child = j.id and e.kind <> 'any'
    limit 5000) needed,
  lateral (select sum(size) as bytes, array_agg(distinct digest::text collate "default") as digests from file
           where listing = needed.listing and is_worth_staging(size) and (not is_made or is_taken(j, name))) files
  where files.bytes > 0
$$;

-- The same for replicated files, whose paths stand in the job's listings. Chunks on the same hosts are one stock.
create or replace function replicated_stocks_for(j job) returns setof json language sql stable as $$
  select json_build_array(j.id, lo, hi, hashtextextended(min(digest), 0), sum(size), holders, 0)
  from (
    select needed.lo, needed.hi, c.digest, c.size, holders_of(array[c.digest::text collate "default"]) as holders
    from (
      select 0 as lo, upper(j.positions) as hi, j.input_listing as listing
      union all
      select i.position, i.position + 1, i.listing from input i
      where j.more_inputs and i.job = j.id and any_in(j.id, i.position, i.position + 1, '{blocked,throttled,ready,held}')) needed
    join file f on f.listing = needed.listing and get_byte(f.name, 0) = ascii('/'),
    lateral (select convert_from(f.name, 'UTF8') as pattern) named, subtree(fixed_part(pattern)) e
    join extent x using (edition) join chunk c using (digest)
    where pattern = fixed_part(pattern) or e.path like translate(regexp_replace(pattern, '\[.*', '*'), '*?\', '%__') || '%'
    limit 20000) chunks
  group by lo, hi, holders
$$;

-- The first 100,000 spans that have not ended; or, for seating, the running ones and the gangs'.
create or replace function read_workload(for_seating boolean) returns json
language plpgsql stable security definer set search_path = faust, pg_temp
set enable_seqscan = off set jit = off as $$
declare
  gangs bigint[] := assembled_gangs(array(select id from class where members > 0 and (owner = session_user or for_seating)));
  spans span[];
begin
  if for_seating then
    spans := array(
      select s from span s where agent is not null and state in ('running', 'suspended')
      union all
      select s from unnest(gangs) g, rows_of(g) m join span s on s.job = m.id);
  else
    spans := array(select s from span s where state <> 'done' and state < 'done'
                     and class = any (array(select id from class where owner = session_user))
                   order by job, state, hi limit 100000);
  end if;
  return (
    with jobs as materialized (
      select j, waits, coalesce(known_command(j), 0) as command, kind_hash(j) as kind
      from (select job, bool_or(agent is null) as waits from unnest(spans) group by job) s
      join job j on j.id = s.job),
    learned as materialized (
      select command, kind, experience_of(nullif(command, 0), kind) as e from jobs group by command, kind)
    select json_build_object(
      'gangs', gangs,
      'plan', (select json_build_array(basis, extract(epoch from now() - planned_at)) from planner where owner = session_user),
      'classes', array(select wishes_of(c) from class c where id = any (array(select distinct class from unnest(spans)))),
      'jobs', array(
        select json_build_array(
          (j).id, (j).leader, (j).first_index, (j).index_step, (j).is_array, expected_work((j).walltime, e),
          (j).walltime is not null, case when hands_on_files(j) then coalesce((j).data_volume, (e).bytes) end,
          (j).gang_size, (j).comm_ratio, (j).comm_pattern, (j).throttle,
          coalesce((j).name, case when not for_seating then left(encode(program_of(j), 'escape'), -4) else '' end),
          case when (j).gang_size is not null then (select shunned from gang where id = (j).leader) end,
          (j).checkpoints is not null, least_time(j, null))
        from jobs join learned using (command, kind)),
      'folder', (select json_build_array((j).folder, (j).folder_mark, (j).machine) from jobs
                 where not for_seating or owner_of((j).id) = session_user
                 group by (j).folder, (j).folder_mark, (j).machine order by count(*) desc limit 1),
      'spans', array(
        select json_build_array(
          job, lo, hi, state, class, priority, rank, (select host from agent where id = s.agent),
          extract(epoch from now() - started_at), lane, planned_host,
          extract(epoch from planned_start - now()), extract(epoch from planned_finish - now()), lasted)
        from unnest(spans) s order by job, hi),
      'edges', array(
        select json_build_array(parent, lo, hi, child, edge.kind, shift, bytes) from jobs join edge on child = (j).id
        where not for_seating and waits and state = 'waiting'),
      'stocks', array(
        select stock from jobs, lateral (
          select * from stocks_for(j) union all select * from replicated_stocks_for(j) where exists (select from chunk)) stocks(stock)
        where not for_seating and waits and ((j).input_listing is not null or (j).more_inputs) limit 200000)));
end $$;
