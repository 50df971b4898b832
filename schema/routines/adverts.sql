-- The advert tree. Folders are implied by the paths of the entries in them.

create or replace function is_under(path text, folder text) returns boolean
language sql immutable as $$
  select path = folder or starts_with(path, rtrim(folder, '/') || '/')
$$;

create or replace function advert_note(changed text, content jsonb) returns bigint
language plpgsql as $$
declare
  new_version bigint := nextval('advert_version');
begin
  insert into advert_change (version, path, attributes) values (new_version, changed, content);
  perform pg_notify('faust_' || token, '') from advert_watcher
  where is_under(changed, path) and until > clock_timestamp();
  return new_version;
end $$;

create or replace function advert_lock(path text) returns void language sql as $$
  select pg_advisory_xact_lock(x'66617573'::integer, hashtext(path))
$$;

create or replace function advert_put(target text, content jsonb, expiry timestamptz)
returns bigint language plpgsql as $$
declare
  new_version bigint;
begin
  perform advert_lock(target);
  new_version := advert_note(target, content);
  insert into advert (path, attributes, version, expires_at)
  values (target, content, new_version, expiry)
  on conflict (path) do update set attributes = content, version = new_version, expires_at = expiry;
  return new_version;
end $$;

-- Replies with the new version, or 0 if `if_version` (0 for "absent") did not hold.
create or replace function advert_set(request jsonb) returns text language plpgsql as $$
declare
  target text := request ->> 'path';
  content jsonb := request -> 'attributes';
  commanded text := substring(target from '^/resources/([^/]+)/commands(?:/|$)');
  old advert;
begin
  perform expect_own_host(substring(target from '^/resources/([^/]+)')) where starts_with(target, '/resources/');
  perform advert_lock(target);
  select * into old from advert
  where path = target and (expires_at is null or expires_at > clock_timestamp()) for update;
  if (request ->> 'if_version')::bigint <> coalesce(old.version, 0) then
    return 0;
  end if;
  if not (request ->> 'replace')::boolean then
    content := coalesce(old.attributes, '{}') || content;
  end if;
  if commanded is not null then
    if not exists (select from host where name = commanded) then
      perform refuse(format('no host is named "%s"; `faust advert ls /resources` lists them', commanded));
    end if;
    content := content - 'reply';
    perform nudge_host(commanded);
  end if;
  return advert_put(target, content, coalesce(
    clock_timestamp() + make_interval(secs => (request ->> 'lifetime')::float8),
    case when not (request ->> 'replace')::boolean then old.expires_at end));
end $$;

create or replace function advert_remove(request jsonb) returns text language plpgsql as $$
declare
  target text := request ->> 'path';
  gone advert;
  total bigint := 0;
begin
  for gone in
    delete from advert where path >= target and path < rtrim(target, '/') || '0'
      and (path = target or (request ->> 'recursive')::boolean and is_under(path, target))
    returning *
  loop
    perform expect_own_host(substring(gone.path from '^/resources/([^/]+)'));
    perform advert_note(gone.path, null);
    total := total + (gone.expires_at is null or gone.expires_at > clock_timestamp())::integer;
  end loop;
  return total;
end $$;

create or replace function advert_expire() returns void language plpgsql as $$
declare
  gone text;
begin
  for gone in delete from advert where expires_at <= now() returning path loop
    perform advert_note(gone, null);
  end loop;
  delete from advert_watcher where until < now();
  if (select at from advert_change order by version limit 1) < now() - interval '1 hour' then
    delete from advert_change where version = any (array(
      select version from (select * from advert_change order by version limit 1000) oldest
      where at < now() - interval '1 hour'));
  end if;
end $$;

create or replace function advert_entries(folder text, recursive boolean)
returns table (path text, version bigint, attributes jsonb)
language sql stable security definer set search_path = faust, pg_temp as $$
  select path, version, attributes from advert
  where path >= folder and path <= case when recursive then rtrim(folder, '/') || '0' else folder end
    and is_under(path, folder) and (expires_at is null or expires_at > statement_timestamp())
  order by path
$$;

-- The changes under a folder that the snapshot `seen` did not have, and the snapshot to ask with next.
create or replace function advert_changes(watcher bigint, folder text, seen pg_snapshot)
returns json language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform set_config('synchronous_commit', 'off', true);
  -- In a call of its own, since a snapshot cannot tell whether it has seen its own transaction.
  if seen is not null and exists (select from advert where expires_at <= now()) then
    perform advert_expire();
    return json_build_array(seen, '[]'::json);
  end if;
  insert into advert_watcher values (watcher, folder, now() + interval '1 minute')
  on conflict (token, path) do update set until = excluded.until
  where advert_watcher.until < now() + interval '30 seconds';
  return (select json_build_array(pg_current_snapshot(), array(
    select json_build_array(path, version, attributes) from advert_change
    where made_in >= pg_snapshot_xmin(seen) and not pg_visible_in_snapshot(made_in, seen)
      and is_under(path, folder)
    order by version)));
end $$;
