-- What users do to tasks that are in the store.

-- Returns how many tasks moved.
create or replace function move_tasks(
  job_id bigint, wanted int8multirange, from_states task_state[], to_state task_state)
returns bigint language plpgsql as $$
declare
  n bigint;
begin
  perform isolate(job_id, wanted);
  perform nudge_holders(job_id, lower(wanted), upper(wanted));
  with moved as (
    update span set recalled_to = nullif(to_state, 'blocked'), hold_reason = null, changed_at = now(),
      state = case when state = 'reserved' then state
                   when state = 'suspended' and agent is not null then 'running' else to_state end
    where job = job_id and hi > lower(wanted) and hi <= upper(wanted) and lo <@ wanted
      and intended_state(span) = any (from_states)
    returning hi - lo as size)
  select coalesce(sum(size), 0) into n from moved;
  return n;
end $$;

-- Replies with the number of tasks that the action changed.
create or replace function control(request jsonb) returns text language plpgsql as $$
declare
  action text := request ->> 'action';
  selection tasks[] := array(select s from jsonb_populate_recordset(null::tasks, request -> 'tasks') s);
  causes cause[] := array(select jsonb_array_elements_text(request -> 'causes')::cause);
  job_id bigint;
  wanted int8multirange;
  j job;
  more ending[];
  endings ending[];
  moved bigint;
  released bigint[];
  total bigint := 0;
  asked bigint[] := array(select job from unnest(selection));
  winding_up bigint[];
begin
  perform expect_job(id, action = 'edit' or caller is null) from job where id = any (asked) and not is_founder();
  if action in ('hold', 'release', 'suspend', 'resume') then
    selection := selection || array(
      select (id, 0, upper(positions))::tasks from job where id = any (with_callees(array(
        select c.id from job n join job c on c.caller = n.id where n.id = any (asked) and n.ended_at is null
          and (n.role is not null or n.form is not null and n.command = 'flow\000')))));
  end if;
  perform from job where id = any (array(select job from unnest(selection))) order by id for update;
  if action = 'purge' then
    return purge(selection);
  elsif action = 'retry' then
    total := revive(selection, coalesce(nullif(causes, '{}'), array_remove(enum_range(null::cause), 'success')));
    perform revive_overseers(selection);
    selection := null;
  end if;

  for job_id, wanted in
    select job, range_agg(int8range(lo, hi)) from unnest(selection) group by 1 order by 1
  loop
    select * into j from job where id = job_id;
    continue when not found;
    more := null;
    if action = 'cancel' and (j.role = 'final' and j.leader = any (winding_up) or j.role = 'overseer'
                              and not exists (select from halt where job = j.id and not is_abort)) then
      winding_up := winding_up || j.leader;
      delete from halt where job = j.id and j.ended_at is null;
      perform wind_up(j);
    elsif action = 'cancel' then
      more := cancel_tasks(job_id, wanted, coalesce(causes[1], 'canceled'));
      total := total + (select canceled from job where id = job_id) - j.canceled;
    else
      moved := case action
        when 'hold' then move_tasks(job_id, wanted, '{blocked,throttled,ready,reserved}', 'held')
        when 'release' then move_tasks(job_id, wanted, '{held}', 'blocked')
        when 'suspend' then
          move_tasks(job_id, wanted, '{blocked,throttled,ready,reserved,running}', 'suspended')
        when 'resume' then move_tasks(job_id, wanted, '{suspended}', 'blocked')
        when 'edit' then edit(j, wanted, request -> 'changes') end;
      total := total + case when j.role is distinct from 'overseer' and (j.caller is null or j.id = any (asked)) then moved else 0 end;
      if action = 'release' and moved > 0
         and coalesce(j.walltime, j.widest_edge, j.input_listing, j.more_inputs::integer) is not null then
        released := released || job_id;
      end if;
      select * into j from job where id = job_id;
      more := advance(j, lower(wanted), upper(wanted));
    end if;
    if more is not null then
      endings := endings || more[1];
    end if;
  end loop;
  perform settle(endings), cancel_unwanted(true);
  if released is not null then
    perform await_plan(released);
  end if;
  perform wake_agents(), outdate_plan();
  return total;
end $$;

create or replace function edited_class(class_id integer, changes jsonb) returns integer
language sql as $$
  select class_like(jsonb_populate_record(c, changes || jsonb_build_object(
    'resources', jsonb_strip_nulls(resources || coalesce(changes -> 'resources', '{}')))), owner)
  from class c where id = class_id
$$;

-- Needs and priority belong to tasks, the rest to the whole job. Attempts under way are left alone.
create or replace function edit(j job, wanted int8multirange, changes jsonb) returns bigint
language plpgsql as $$
declare
  edited job;
  class_id integer;
  e edge;
begin
  -- The needs of a step's jobs are in their submit file, and a node's name is in its DAG.
  if j.class < 0 then
    changes := jsonb_strip_nulls(jsonb_build_object('priority', changes -> 'priority', 'name', changes -> 'name'));
  end if;
  changes := changes - case when j.role < 'overseer' then 'name' else '' end;
  edited := jsonb_populate_record(j, changes);
  if changes ? 'cores' then
    update attempt t set cores = (select cores from class where id = (
      select class from span where job = t.job and hi >= t.hi order by hi limit 1))
    where job = j.id and cores is null;
    update job set has_edited_cores = true where id = j.id;
  end if;
  if j.gang_size is not null and edited.throttle is not null then
    perform refuse(format('job %s is a gang, whose tasks all run at once; leave out --max-running', j.leader));
  elsif wanted @> j.positions then
    edited.rank := greatest(j.rank - coalesce(j.walltime, 0), 0) + coalesce(edited.walltime, 0);
    update job set
      class = edited_class(j.class, changes), priority = edited.priority, name = edited.name,
      walltime = edited.walltime, rank = edited.rank, time_limit = edited.time_limit,
      retries = edited.retries, max_fails = edited.max_fails, throttle = edited.throttle,
      comm_ratio = edited.comm_ratio, comm_pattern = edited.comm_pattern, setup = edited.setup
    where id = j.id;
    if edited.rank > j.rank then
      insert into rank_change values (j.id) on conflict do nothing;
    end if;
  elsif changes - '{cores,memory,gpus,resources,hosts,requirements,preference,priority}'::text[] <> '{}' then
    perform refuse(format(
      'only needs and priority can differ within a job; select all of job %s to change the rest',
      j.leader));
  end if;

  -- Reserved tasks carry the old description, and a new limit or parent applies to ready ones.
  perform move_tasks(j.id, wanted, '{reserved,ready,throttled}', 'blocked');
  perform unseat(id) from gang where id = j.leader and phase <= 'seated';
  for class_id in select distinct class from span where job = j.id and lo <@ wanted loop
    update span set class = (select edited_class(class_id, changes)), rank = edited.rank, lane = '', not_before = null,
                    lasted = case when not changes ?| '{walltime,cores,gpus}' then lasted end,
                    priority = coalesce((changes ->> 'priority')::integer, priority)
    where job = j.id and lo <@ wanted and class = class_id;
  end loop;

  for e in select * from jsonb_populate_recordset(null::edge, changes -> 'parents') loop
    e.child := j.id;
    e.state := 'waiting';
    perform add_parent(j, e);
  end loop;
  perform propagate_ranks(64);
  return (select coalesce(sum(hi - lo), 0) from span where job = j.id and lo <@ wanted);
end $$;

-- The ids from `ancestor` down to `descendant`, or null if no edges lead there.
create or replace function path_between(ancestor bigint, descendant bigint) returns bigint[]
language plpgsql as $$
declare
  below bigint[] := array(
    with recursive reached(id) as (
      select ancestor union select child from reached join edge on parent = reached.id)
    select id from reached);
begin
  if descendant <> all (below) then
    return null;
  end if;
  return array(
    with recursive way as materialized (
      select child, min(parent) as parent from edge join unnest(below) id on parent = id
      group by child),
    climb(id, step) as (
      select descendant, 0
      union all
      select way.parent, step + 1 from climb join way on way.child = climb.id
      where climb.id <> ancestor and step < 1000)
    select id from climb order by step desc);
end $$;

create or replace function add_parent(j job, e edge) returns void language plpgsql as $$
declare
  cycle bigint[];
begin
  perform expect_job(e.parent, true);
  -- One at a time, or two edits could each add half of a cycle.
  perform pg_advisory_xact_lock(cycle_lock());
  cycle := path_between(e.child, e.parent);
  if cycle is not null then
    perform refuse(format(
      'job %s cannot wait for job %s: that makes a cycle, %s; drop one of these dependencies',
      j.leader, (select leader from job where id = e.parent),
      (select string_agg((select leader::text from job where id = step.id), ' -> ' order by n)
       from unnest(cycle || e.child) with ordinality step(id, n))));
  elsif j.done > 0 or exists (select from span where job = j.id and agent is not null) then
    perform refuse(format('job %s has started, so it is too late for it to wait for another', j.leader));
  end if;
  insert into edge select (e).* on conflict do nothing;
  if found then
    perform attach(e);
    perform recount_edges(j.id);
  end if;
end $$;

-- Removes ended jobs with all their records. Replies with the number of tasks removed.
create or replace function purge(selection tasks[]) returns text language plpgsql as $$
declare
  ids bigint[] := with_callees(array(select distinct job from unnest(selection)));
  problem text;
  orphans bigint[];
  listings bigint[];
  total bigint;
begin
  select case
    when j.ended_at is null then format('job %s has not ended; cancel it first', j.leader)
    else format('only whole jobs can be purged; select all of job %s', j.leader) end
  into problem from unnest(selection) t join job j on j.id = t.job
  where j.ended_at is null or t.lo > lower(j.positions) or t.hi < upper(j.positions) limit 1;
  if problem is null then
    select format('job %s, which a task of job %s started, has not ended; cancel it first', id, caller)
    into problem from job where id = any (ids) and ended_at is null limit 1;
  end if;
  if problem is null then
    select format('job %s still waits for tasks or files of job %s; purge it later', c.leader, link.parent)
    into problem from edge link join job c on c.id = link.child
    where link.parent = any (ids) and c.ended_at is null
      and (link.kind = 'each' or c.form is not null
           or link.kind = 'done' and exists (select from output where job = link.parent))
    limit 1;
  end if;
  if problem is null then
    select format('the result of job %s is made of that of job %s; purge them together', c.id, link.parent)
    into problem from edge link join job c on c.id = link.child
    where link.parent = any (ids) and c.id <> all (ids) and c.done > 0
      and (c.form = 'all' or c.form = 'first' and link.state = 'broken') limit 1;
  end if;
  if problem is not null then
    perform refuse(problem);
  end if;

  perform settle_ties(ids), remember_jobs(ids);
  perform remove_space(id) from space where job = any (ids) order by id;

  orphans := array(select child from edge where parent = any (ids) and state = 'broken'
                   except select unnest(ids) order by 1);
  perform nudge_host(host, job) from (
    select distinct a.job, coalesce(h.head, h.name) as host
    from attempt a join agent on agent.id = a.agent join host h on h.name = agent.host
    where a.job = any (ids)
      and (a.cause = 'lost' or (a.stdout).file is not null or (a.stderr).file is not null)) litter;

  update job c set purged_parent = link.parent from edge link
  where link.parent = any (ids) and link.kind <> 'any' and c.id = link.child
    and exists (select from output where job = link.parent);
  with inputs as (delete from input where job = any (ids) returning listing),
       outputs as (delete from output where job = any (ids) returning listing),
       saved as (delete from checkpoint where job = any (ids) returning listing, fallback),
       large as (delete from value_listing where job = any (ids) returning listing)
  select array(select listing from inputs union select listing from outputs union select listing from large
               union select unnest(array[listing, fallback]) from saved
               union select unnest(array[input_listing, program]) from job where id = any (ids)) into listings;
  delete from edge where parent = any (ids);
  delete from edge where child = any (ids);
  perform recount_edges(id) from unnest(orphans) id;
  delete from seat where gang = any (ids);
  delete from gang where id = any (ids);
  delete from staging where job = any (ids);
  delete from step where job = any (ids);
  delete from halt where job = any (ids);
  delete from homeward where job = any (ids);
  delete from category where job = any (ids);
  delete from attempt where job = any (ids);
  delete from parameter where job = any (ids);
  delete from span where job = any (ids);
  with removed as (delete from job where id = any (ids) returning size, role)
  select coalesce(sum(size) filter (where role is distinct from 'overseer'), 0) into total from removed;

  if pg_try_advisory_xact_lock(environment_lock()) then
    delete from environment where id in (
      select id from environment
      except select unnest(array[environment, added_environment]) from job);
    perform forget_files(listings || array(select id from listing where used_at < now() - interval '1 day'));
  end if;
  return total;
end $$;

-- Every change that an application makes comes through here, under a token of its choosing.
-- If the first try committed, a second finds the receipt, or collides with it and is undone.
create or replace function change_v1(
  call_token uuid, repeated boolean, operation text, request json, blobs bytea[])
returns text language plpgsql security definer
set search_path = faust, pg_temp set enable_seqscan = off set enable_bitmapscan = off
set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  answer text;
begin
  if repeated then
    select reply into answer from receipt where token = call_token;
    if found then
      return answer;
    end if;
  end if;
  case operation
    when 'push' then answer := coalesce(push(request), submit(json_populate_record(null::submission, request), blobs));
    when 'submit' then answer := submit(json_populate_record(null::submission, request), blobs);
    when 'control' then answer := control(request::jsonb);
    when 'files' then answer := change_files(request::jsonb, blobs);
    when 'advert_set' then answer := advert_set(request::jsonb);
    when 'advert_remove' then answer := advert_remove(request::jsonb);
  end case;
  insert into receipt values (call_token, now(), answer);
  return answer;
end $$;
