-- What a flow asks of the store, beside files and calls. It works in a folder /.flow-ID, which has
-- `in`, `work`, and `kept` if its result has no name.

create or replace function claim_flow_folder(job_id bigint, at text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  select expect_job(job_id);
  select pg_advisory_xact_lock(fs_lock()), expect_right(user_of(job_id), at, 2), make_folders(user_of(job_id), at);
  update fs_entry set job = job_id where path = at
$$;

create or replace function clear_folder(at text) returns void language sql as $$
  select end_leases(array(select token from fs_lease where path > at || '/' and path < at || '0')), drop_entries(at)
$$;

-- A flow that did not succeed keeps its inputs for a retry.
create or replace function clear_flow_folders() returns void language plpgsql as $$
declare
  f record;
begin
  for f in
    select e.path, j.id is null as is_orphan, j.done > 0 as is_done from fs_entry e left join job j on j.id = e.job
    where e.parent = '/' and e.path > '/.flow-' and e.path < '/.flow.' and case
      when e.job is null then e.modified_at < now() - interval '1 day' else j.id is null or j.ended_at is not null end
  loop
    if f.is_orphan or f.is_done and not exists (select from fs_entry where path = f.path || '/kept') then
      perform clear_folder(f.path);
    else
      perform clear_folder(path) from fs_entry where path = f.path || '/work' or f.is_done and path = f.path || '/in';
    end if;
  end loop;
end $$;

create or replace function expect_earlier_output(at text) returns void
language sql stable security definer set search_path = faust, pg_temp as $$
  select refuse(format('fs:%s is there already, and is no earlier output; choose another name, or remove it with `faust fs rm -r`', at))
  where exists (select from subtree(at) where case when path = at then edition is not null or at = '/'
                                                   else edition is null or path !~ '/(part-[0-9]+|_SUCCESS)$' end)
$$;

-- Makes a folder of these [name, edition], all at once.
create or replace function assemble(who name, at text, request jsonb) returns void language plpgsql as $$
declare
  part jsonb;
begin
  if exists (select from fs_entry where path = at and made_by = request ->> 'flow') then
    return;
  elsif (request ->> 'replaces')::boolean and exists (select from fs_entry where path = at) then
    perform expect_earlier_output(at), remove_entry(who, at, true);
  end if;
  perform expect_right(who, at, 2), expect_absent(at), expect_no_writer(at, true), make_folders(who, at);
  update fs_entry set made_by = request ->> 'flow' where path = at;
  for part in select jsonb_array_elements(request -> 'parts') loop
    perform expect_room(at, size), install(who, at || '/' || (part ->> 0), id) from edition where id = (part ->> 1)::bigint;
    if not found then
      perform refuse(format('a part of fs:%s was removed before the flow ended; run the flow again', at));
    end if;
  end loop;
end $$;

-- Those of the editions that cannot be read now.
create or replace function lost_editions(editions json) returns setof bigint
language sql stable security definer set search_path = faust, pg_temp set jit = off as $$
  select wanted::bigint from json_array_elements_text(editions) wanted
  where not exists (select from edition where id = wanted::bigint) or exists (
    select from extent x where edition = wanted::bigint and not is_stored(x.digest)
      and not exists (select from copy where digest = x.digest and reach_of(host) = 'up'))
$$;

-- Lets a held map go. Its stragglers may be duplicated, and each task that has a home, [edition, start,
-- bytes], is directed to the least busy host with that chunk. Others may take it once it is late.
create or replace function start_stage(job_id bigint, homes json) returns void
language plpgsql security definer set search_path = faust, pg_temp set jit = off as $$
declare
  c class;
  home record;
  holders text[];
  chosen record;
  backlogs jsonb := '{}';
begin
  perform expect_job(job_id);
  perform from job where id = job_id for update;
  if not found or not exists (select from span where job = job_id and state = 'held') then
    return;
  end if;
  update job set duplicates = no_rerun is not true where id = job_id;
  select * into c from class where id = (select class from job where id = job_id);
  for home in select n - 1 as position, x.digest, (one ->> 2)::float8 as bytes
              from json_array_elements(homes) with ordinality h(one, n), chunk_at((one ->> 0)::bigint, (one ->> 1)::bigint) x order by n loop
    holders := array(select host from copy where digest = home.digest and path = '');
    select a.host, a.cores, coalesce((backlogs ->> a.host)::float8, 0) as backlog into chosen from agent a
    where a.host = any (holders) and a.ended_at is null and a.lease_until > now() and a.drained is not true
      and a.cores >= c.cores and serves(a, c.owner) and may_run_on(c, a)
    order by 3, 1 limit 1;
    continue when not found;
    backlogs := backlogs || jsonb_build_object(chosen.host, chosen.backlog + home.bytes / chosen.cores);
    perform isolate_task(job_id, home.position);
    update span set lane = chosen.host, helpers = holders, open_at = now() + least(3 + chosen.backlog / 25e6, 30) * interval '1s'
    where job = job_id and hi = home.position + 1;
  end loop;
  insert into supermaster (job) select id from job where id = job_id and duplicates on conflict do nothing;
  perform move_tasks(job_id, positions, '{held}', 'blocked') from job where id = job_id;
  perform settle(advance(j, 0, upper(j.positions))) from job j where id = job_id;
  perform wake_agents();
end $$;
