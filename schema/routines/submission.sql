create or replace function intern_application(application_name text) returns integer
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  insert into application (name) select application_name
  where not exists (select from application where owner = session_user and name = application_name)
  on conflict do nothing;
  return (select id from application where owner = session_user and name = application_name);
end $$;

create or replace function intern_environment(content bytea) returns bigint
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  content_digest bytea := sha256(content);
begin
  insert into environment (digest, variables) values (content_digest, content) on conflict do nothing;
  return (select id from environment where owner = session_user and digest = content_digest);
end $$;

create or replace function class_like(w class, who name) returns integer language plpgsql as $$
declare
  class_id integer;
begin
  w.only_shared := w.only_shared is true;
  loop
    select id into class_id from class where owner = who
      and (cores, memory, gpus, resources, hosts, members, md5(requirements), md5(preference), md5(attributes),
           nice, md5(folder), folder_mark, machine, only_shared)
          = (w.cores, w.memory, w.gpus, w.resources, w.hosts, w.members, md5(w.requirements), md5(w.preference), md5(w.attributes),
             w.nice, md5(w.folder), w.folder_mark, w.machine, w.only_shared);
    exit when found;
    w.id := nextval(pg_get_serial_sequence('class', 'id')) * case when w.cores = 0 then -1 else 1 end;
    w.owner := who;
    insert into class overriding system value select (w).* on conflict do nothing;
  end loop;
  return class_id;
end $$;

create or replace function intern_class(wanted jsonb) returns integer
language sql security definer set search_path = faust, pg_temp as $$
  select class_like(jsonb_populate_record(null::class, wanted), session_user)
$$;

-- Adds jobs, all or none. Within the request, a job is known as minus its place, from -1.
-- The request has the first. After the parameters' blobs come arrays of how the others differ from it.
-- Replies with [id, leader, first index, found by key, differs from the one found] for each.
create or replace function submit(request submission, blobs bytea[]) returns text
language plpgsql as $$
declare
  jobs job[] := array[json_populate_record(null::job, request.job)];
  edges edge[];
  fresh job[];
  ids bigint[];
  leaders bigint[];
  is_new boolean[];
  replies text[];
  j job;
  known job;
  may_be_unwanted boolean;
  locked text := pg_advisory_xact_lock_shared(environment_lock());
begin
  for n in coalesce(cardinality(request.parameters), 0) + 1..coalesce(cardinality(blobs), 0) loop
    foreach j in array array(
      select json_populate_record(jobs[1], one) from json_array_elements(convert_from(blobs[n], 'utf8')::json) one)
    loop
      jobs := jobs || j;
    end loop;
  end loop;
  if request.edges is not null then
    edges := array(select json_populate_record(null::edge, one) from json_array_elements(request.edges) one);
  end if;
  if (select count(*) from environment where id = any (request.environments))
     < cardinality(request.environments)
     or request.listings is not null
        and (select count(*) from listing where id = any (request.listings)) < cardinality(request.listings) then
    raise exception using errcode = 'FA003', message = 'an environment or a file was purged; send it again';
  elsif not is_founder() then
    perform expect_own_terms(request.application, jobs, edges);
  end if;

  for n in 1..cardinality(jobs) loop
    j := jobs[n];
    j.application := request.application;
    if j.caller is not null then
      j := as_callee(j);
    end if;
    known := null;
    if j.key is not null then
      select * into known from job
      where application = j.application and key = j.key and key_part = j.key_part;
      if known.positions <> j.positions then
        perform refuse(format(
          'key "%s" belongs to job %s, which has other tasks (%s, not %s); use a new key, or purge that job',
          j.key, known.leader, known.size, j.size));
      end if;
    end if;
    is_new[n] := known.id is null;
    if known.id is null then
      j.id := coalesce(j.id, nextval('job_id'));
      j.leader := coalesce(leaders[-j.leader], j.id);
      j.submitted_at := now();
      j.broken := 0;
      j.done := 0;
      j.failed := 0;
      j.canceled := 0;
      j.watchers := case when request.watcher is not null then array[request.watcher] end;
      fresh := fresh || j;
      replies[n] := format('[%s,%s,%s,false,false]', j.id, j.leader, j.first_index);
    else
      replies[n] := format('[%s,%s,%s,true,%s]', known.id, known.leader, known.first_index,
                           ((known.command, known.folder) <> (j.command, j.folder))::text);
      j := known;
    end if;
    ids[n] := j.id;
    leaders[n] := j.leader;
  end loop;

  insert into job select * from unnest(fresh);
  if request.value_listings is not null then
    insert into value_listing select ids[-v.job], v.listing from unnest(request.value_listings) v
    where is_new[-v.job] on conflict do nothing;
  end if;
  insert into span (job, lo, hi, rank, class, priority, state)
  select f.id, lower(r), upper(r), f.rank, f.class, f.priority, case
    when f.submitted_held then 'held'::task_state
    when f.unmet > 0 or f.form >= 'all' or f.each_width is not null or f.category is not null then 'blocked'
    when f.throttle is not null then 'throttled' else 'ready' end
  from unnest(fresh) f, unnest(f.positions) r;

  if request.parameters is not null then
    insert into parameter select ids[-p.job], p.lo, p.hi, p.cells
    from rows from (unnest(request.parameters), unnest(blobs)) p(job, lo, hi, cells)
    where is_new[-p.job];
  end if;

  if request.inputs is not null then
    insert into input select ids[-i.job], i.position, i.listing from unnest(request.inputs) i where is_new[-i.job];
  end if;

  if request.categories is not null and is_new[1] then
    insert into category select id, leaders[1], most from unnest(request.categories);
  end if;

  if edges is not null then
    perform link(edges, ids, is_new);
  end if;

  foreach j in array coalesce(fresh, '{}') loop
    if j.throttle is not null then
      perform admit(j);
    elsif j.gang_size is not null and j.id = j.leader then
      insert into gang (id) values (j.id);
    elsif j.form >= 'all' and j.unmet = 0 then
      perform join_results(j);
    elsif j.category is not null and j.unmet = 0 then
      perform ask_turn(j);
    end if;
    if j.caller is not null or j.cancellation is not null then
      perform check_wanted(j);
    end if;
    may_be_unwanted := may_be_unwanted or j.form >= 'fold' or j.caller is not null or j.cancellation is not null;
  end loop;
  if may_be_unwanted then
    perform cancel_unwanted(false);
  end if;
  if request.awaits_plan or edges is not null and j.form is null then
    perform want_plan();
  end if;
  if request.awaits_plan and fresh is not null then
    perform await_plan(array(select id from unnest(fresh)));
  end if;
  perform announce_work();
  return '[' || array_to_string(replies, ',') || ']';
end $$;

create or replace function link(edges edge[], ids bigint[], is_new boolean[]) returns void
language plpgsql as $$
declare
  e edge;
  to_old edge[];
  child_id bigint;
  j job;
begin
  insert into edge
  select coalesce(ids[-n.parent], n.parent), ids[-n.child], n.lo, n.hi, n.shift, n.kind, 'waiting', n.bytes
  from unnest(edges) n where is_new[-n.child];

  for e in
    select coalesce(ids[-n.parent], n.parent), ids[-n.child], n.lo, n.hi, n.shift, n.kind, 'waiting', n.bytes
    from unnest(edges) n where is_new[-n.child] and is_new[-n.parent] is not true order by 1
  loop
    perform attach(e);
    to_old := to_old || e;
  end loop;

  if to_old is not null then
    for child_id in select distinct child from unnest(to_old) order by child loop
      j := recount_edges(child_id);
      perform settle(advance(j, 0, upper(j.positions)));
    end loop;
    perform propagate_ranks(64);
  end if;
end $$;
