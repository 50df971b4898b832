-- The names of replicated files, and who may do what with them. Paths come in their plain form.

create or replace function parent_of(at text) returns text language sql immutable as $$
  select coalesce(nullif(regexp_replace(at, '/[^/]*$', ''), ''), '/')
$$;

-- From the root down to the path itself.
create or replace function way_to(at text) returns text[] language sql immutable as $$
  select '/'::text || array(select array_to_string(names[:n], '/') from string_to_array(rtrim(at, '/'), '/') names,
                                   generate_series(2, cardinality(names)) n order by n)
$$;

-- What comes before the first name with a wildcard.
create or replace function fixed_part(pattern text) returns text language sql immutable as $$
  select coalesce(nullif(regexp_replace(pattern, '/[^/]*[*?[].*', ''), ''), '/')
$$;

create or replace function subtree(at text) returns setof fs_entry language sql stable as $$
  select * from fs_entry where path >= at and path < rtrim(at, '/') || '0' and is_under(path, at)
$$;

create or replace function size_below(at text) returns bigint language sql stable as $$
  select coalesce(sum((select size from edition where id = e.edition)), 0)::bigint from subtree(at) e
$$;

create or replace function existing(at text) returns fs_entry language plpgsql stable as $$
declare
  e fs_entry;
begin
  select * into e from fs_entry where path = at;
  if not found then
    raise exception using errcode = 'FA002', message = format('there is no fs:%s; `faust fs ls %s` shows what there is', at,
      (select max(path) from fs_entry where path = any (way_to(at)) and edition is null));
  end if;
  return e;
end $$;

-- Rights -----------------------------------------------------------------------------------------

-- 0 none, 1 read, 2 write, 3 all. Anyone may take a name at the top that is free.
create or replace function right_to(who name, at text) returns integer language sql stable as $$
  select case
    when exists (select from pg_roles where rolname = who and pg_has_role(oid, current_user, 'member')) then 3
    when at = '/' then 1
    when count(*) = 0 then 2
    when bool_or(owner = who) then 3
    else coalesce((array_agg(array_position('{none,read,write}', coalesce(access ->> who, access ->> '*')) - 1 order by path desc)
                   filter (where access ?| array[who::text, '*']))[1], 0) end
  from fs_entry where path = any ((way_to(at))[2:])
$$;

create or replace function expect_right(who name, at text, wanted integer) returns void language sql as $$
  select refuse(format('%s may not %s fs:%s; ask %s, who owns fs:%s%s', who, (array['read', 'write', 'manage'])[wanted], at, owner, path,
                       case when wanted < 3 and edition is null and path <> '/' then format(
                         ', for `faust fs access %s %s=%s`', path, who, (array['read', 'write'])[wanted]) end))
  from (select * from fs_entry where path = any (way_to(at)) and (edition is null or parent = '/') order by path desc limit 1) nearest
  where right_to(who, at) < wanted
$$;

create or replace function expect_right_below(who name, at text, wanted integer) returns void language sql as $$
  select expect_right(who, at, wanted);
  select expect_right(who, path, wanted) from subtree(at) where access is not null
$$;

create or replace function owner_for(who name, at text) returns name language sql stable as $$
  select coalesce((select owner from fs_entry where path = any (way_to(parent_of(at))) and path <> '/' order by path desc limit 1), who)
$$;

-- Room -------------------------------------------------------------------------------------------

-- Files that are being written count too.
create or replace function expect_room(at text, growth bigint) returns void language sql as $$
  select refuse(format('fs:%s does not fit: the folder fs:%s would have %s bytes, and its quota is %s; remove files there, or have %s raise it with `faust fs quota`',
                       at, f.path, f.used + drafts.size + growth, f.quota, f.quota_by))
  from fs_entry f, lateral (
    select coalesce(sum(e.size), 0) as size from fs_lease l join edition e on e.id = l.edition
    where l.path is not null and l.path <> at and is_under(l.path, f.path)) drafts
  where growth > 0 and f.path = any (way_to(at)) and f.quota is not null and f.used + drafts.size + growth > f.quota
$$;

create or replace function count_usage(at text, growth bigint) returns void language sql as $$
  update fs_entry set used = used + growth where growth <> 0 and path = any (way_to(parent_of(at))) and quota is not null
$$;

-- Changes ----------------------------------------------------------------------------------------

-- No one is writing a file here, above or, if asked, below. Attempts do not keep each other out.
create or replace function expect_no_writer(at text, or_below boolean, is_attempt boolean default false) returns void
language plpgsql as $$
declare
  l fs_lease;
begin
  for l in
    select * from fs_lease where path = any (way_to(at))
    union all
    select * from fs_lease where or_below and path > at || '/' and path < at || '0'
  loop
    if l.until < now() or l.job is not null and is_spent(l) then
      perform end_leases(array[l.token]);
    elsif not (is_attempt and l.job is not null and l.path = at) then
      perform refuse(format('fs:%s is being written by %s; try again when that has ended%s', l.path, l.holder,
                            ', or ' || ceil(-seconds_since(l.until)) || ' s from now if it is dead'));
    end if;
  end loop;
end $$;

create or replace function expect_folders(at text) returns void language sql as $$
  select refuse(format('fs:%s is a file, so nothing can be in it; choose another name', path))
  from fs_entry where path = any (way_to(at)) and edition is not null
$$;

create or replace function make_folders(who name, at text) returns void language sql as $$
  select expect_folders(at);
  insert into fs_entry (path, parent, owner) select step, parent_of(step), owner_for(who, at || '/')
  from unnest(way_to(at)) step where not exists (select from fs_entry where path = step)
$$;

create or replace function expect_place_for_file(who name, at text, is_attempt boolean) returns void language sql as $$
  select expect_right(who, at, 2), expect_folders(parent_of(at));
  select refuse(format('fs:%s is a folder; name a file in it, or remove it first', at)) from fs_entry where path = at and edition is null;
  select expect_no_writer(at, true, is_attempt)
$$;

create or replace function expect_absent(at text) returns void language sql as $$
  select refuse(format('fs:%s is there already; choose another name, or remove it with `faust fs rm`', at)) from fs_entry where path = at
$$;

-- Gives the path this content, in place of any other.
create or replace function install(who name, at text, content bigint) returns void language plpgsql as $$
declare
  former bigint := (select edition from fs_entry where path = at);
begin
  perform make_folders(who, parent_of(at)), count_usage(at, (select size from edition where id = content) - size_below(at));
  insert into fs_entry (path, parent, owner, edition) values (at, parent_of(at), owner_for(who, at), content)
  on conflict (path) do update set edition = content, modified_at = now();
  perform release_editions(array[former]) where former is not null;
end $$;

create or replace function drop_entries(at text) returns void language plpgsql as $$
declare
  editions bigint[];
begin
  perform count_usage(at, -size_below(at));
  with gone as (delete from fs_entry where path = any (array(select path from subtree(at))) returning edition)
  select array_agg(edition) into editions from gone where edition is not null;
  perform release_editions(editions);
end $$;

create or replace function remove_entry(who name, at text, recursive boolean) returns void language plpgsql as $$
begin
  if at = '/' then
    perform refuse('fs:/ cannot be removed; name what is in it');
  end if;
  perform expect_right_below(who, at, 2), existing(at), expect_no_writer(at, true);
  perform expect_right(who, path, 3) from subtree(at) where access is not null or edition is null and parent = '/';
  perform expect_quota_is_theirs(who, e) from subtree(at) e where quota is not null;
  if not recursive and exists (select from fs_entry where parent = at) then
    perform refuse(format('fs:%s is a folder with something in it; add -r to remove it all', at));
  end if;
  perform drop_entries(at);
end $$;

-- A rename or a snapshot. A file takes the place of another; a folder takes no one's.
create or replace function copy_entries(who name, source text, target text, moves boolean) returns void
language plpgsql as $$
declare
  top fs_entry;
  entries fs_entry[];
  size bigint := size_below(source);
  former bigint := (select edition from fs_entry where path = target);
begin
  perform expect_right_below(who, source, case when moves then 2 else 1 end), expect_right(who, target, 2);
  top := existing(source);
  if source = '/' or is_under(target, source) then
    perform refuse(format('fs:%s cannot go into itself; choose a name outside it', source));
  elsif not (moves and top.edition is not null and former is not null) then
    perform expect_absent(target);
  end if;
  perform expect_no_writer(target, true), make_folders(who, parent_of(target));
  entries := array(select e from subtree(source) e);
  if moves then
    perform expect_no_writer(source, true), count_usage(source, -size);
    perform expect_right(who, path, 3) from unnest(entries) where access is not null or edition is null and parent = '/';
    perform expect_quota_is_theirs(who, e) from unnest(entries) e where quota is not null;
    delete from fs_entry where path = any (array(select path from unnest(entries)));
  end if;
  size := size - size_below(target);
  perform expect_room(target, size), count_usage(target, size);
  delete from fs_entry where path = target;
  insert into fs_entry (path, parent, owner, edition, modified_at, access, quota, quota_by, used)
  select n.path, parent_of(n.path), case when moves and e.owner <> top.owner then e.owner else owner_for(who, target) end,
         e.edition, e.modified_at, e.access, kept.*
  from unnest(entries) e cross join lateral (select target || substr(e.path, length(source) + 1) as path) n
  left join lateral (select e.quota, e.quota_by, e.used) kept on moves;
  perform release_editions(array[former]) where former is not null;
end $$;

-- An owner cannot lift a quota that someone above has set.
create or replace function expect_quota_is_theirs(who name, f fs_entry) returns void language sql as $$
  select refuse(format('%s set the quota of fs:%s; ask them', f.quota_by, f.path))
  where f.quota_by <> who and right_to(who, coalesce(f.parent, '/')) < 3
$$;

create or replace function manage_folder(who name, at text, request jsonb) returns void language plpgsql as $$
declare
  f fs_entry;
  named text;
begin
  perform expect_right(who, at, 3);
  f := existing(at);
  if f.edition is not null then
    perform refuse(format('fs:%s is a file, and has its folder''s owner, access list and quota; name the folder', at));
  elsif at = '/' and not request ? 'quota' then
    perform refuse('fs:/ is open to all users; name a folder in it');
  end if;
  for named in select key from jsonb_each_text(request -> 'access') where value is not null and key <> '*'
               union select request ->> 'owner' where request ? 'owner' loop
    if named <> current_user and not exists (select from member where name = named) then
      raise exception using errcode = 'FA002', message = format('no user is named %s; `faust user ls` lists them', named);
    end if;
  end loop;
  if request ? 'quota' then
    perform expect_quota_is_theirs(who, f);
    update fs_entry set quota = (request ->> 'quota')::bigint, used = size_below(at),
                        quota_by = case when request ->> 'quota' is not null then who end where path = at;
  elsif request ? 'owner' then
    update fs_entry set owner = request ->> 'owner' where path = any (array(select path from subtree(at) where owner = f.owner));
  else
    update fs_entry set access = nullif(jsonb_strip_nulls(coalesce(access, '{}') || (request -> 'access')), '{}') where path = at;
  end if;
end $$;

-- Replies with where the record begins, for an append.
create or replace function change_files(request jsonb, blobs bytea[]) returns text language plpgsql as $$
declare
  who name := user_of((request ->> 'job')::bigint);
  at text := request ->> 'path';
begin
  perform pg_advisory_xact_lock(fs_lock());
  case request ->> 'action'
    when 'append' then return append_record(who, at, blobs[1], (request ->> 'replicas')::integer);
    when 'commit' then perform commit_draft((request ->> 'token')::bigint, at, (request ->> 'size')::bigint);
    when 'make_folder' then perform expect_right(who, at, 2), expect_no_writer(at, false), make_folders(who, at);
    when 'remove' then perform remove_entry(who, at, (request ->> 'recursive')::boolean);
    when 'rename' then perform copy_entries(who, at, request ->> 'to', true);
    when 'snapshot' then perform copy_entries(who, at, request ->> 'to', false);
    when 'manage' then perform manage_folder(who, at, request);
    when 'replicate' then perform set_replicas(who, at, (request ->> 'replicas')::integer);
    when 'assemble' then perform assemble(who, at, request);
  end case;
  return '0';
end $$;

-- Reading ----------------------------------------------------------------------------------------

-- The path itself and, by depth, nothing more (0), what is in it (1) or all below it that has the prefix (2).
-- `copies` is the least that any chunk has on hosts that are up; what the store holds counts as all that are wanted.
create or replace function list_entries(job_id bigint, at text, depth integer, prefix text, after text, most integer)
returns table (
  path text, edition bigint, size bigint, owner name, modified_at float8, replicas integer, copies bigint,
  hosts json, chunks bigint, unsettled bigint, access jsonb, quota bigint, used bigint)
language plpgsql stable security definer set search_path = faust, pg_temp set jit = off as $$
declare
  who name := user_of(job_id);
  sees_all boolean := right_to(who, at) = 3;
begin
  perform expect_right(who, at, 1), existing(at);
  return query
    select e.path::text collate "default",
           case when sees_all or e.edition is null or right_to(who, e.path) > 0 then e.edition else -1 end, d.size, e.owner, extract(epoch from e.modified_at)::float8, d.replicas,
           coalesce(k.copies, d.replicas), to_json(array(
             select distinct c.host from extent x join copy c on c.digest = x.digest and c.is_replica where x.edition = d.id order by 1)),
           k.chunks, k.unsettled, e.access, e.quota, e.used
    from (
      select * from (
        select * from fs_entry f where f.path = at and f.path > after
        union all
        (select * from fs_entry f where depth = 1 and f.parent = at and f.path > after order by f.path limit most)
        union all
        (select * from subtree(at) f where depth = 2 and f.path > greatest(at collate "C", after)
           and f.path >= prefix and f.path < prefix || chr(1114111)
           and (sees_all or right_to(who, f.path) > 0) order by f.path limit most)) found
      order by 1 limit most) e
    left join edition d on d.id = e.edition, lateral (
      select min(case when is_stored(x.digest) then d.replicas else live_copies(x.digest) end) as copies, count(*) as chunks,
             count(*) filter (where is_unsettled(x.digest)) as unsettled
      from extent x where x.edition = d.id) k
    order by e.path;
end $$;

-- Those of the paths that are not there.
create or replace function absent_paths(job_id bigint, paths json) returns setof text
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_right(user_of(job_id), at, 1) from json_array_elements_text(paths) at;
  select at from json_array_elements_text(paths) at where not exists (select from fs_entry where path = at)
$$;

create or replace function expect_writable(job_id bigint, at text) returns void
language sql stable security definer set search_path = faust, pg_temp as $$
  select expect_right(user_of(job_id), at, 2), expect_folders(parent_of(at))
$$;
