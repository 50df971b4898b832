-- Backups. advert/backup.cpp moves the rows.

create or replace function read_holdings(out jobs bigint, out files_on_hosts bigint, out hosted_spaces bigint, out is_empty boolean)
language sql stable security definer set search_path = faust, pg_temp as $$
  select refuse(format('only %s, who made this store, can back it up or replace it; ask them', current_user)) where not is_founder();
  select (select count(*) from job where id = leader and caller is null),
         (select count(distinct digest) from copy where (pinned or is_replica) and not is_stored(digest)),
         (select count(*) from space where shards is not null),
         not exists (select from job union all select from space union all select from fs_entry where path <> '/'
                     union all select from deployment union all select from member where name <> current_user
                     union all select from advert where not is_under(path, '/resources'))
$$;

-- Fits the rows of a backup to the server that they are now in.
create or replace function settle_restored(old_founder name) returns void language plpgsql as $$
declare
  c record;
begin
  if old_founder <> current_user then
    if exists (select from member where name = current_user) then
      perform refuse(format('%s is a user in the backup; restore it as %s, or as a role that it does not have', current_user, old_founder));
    end if;
    for c in select attrelid::regclass as owner, attname, atttypid = 'name'::regtype as is_single from pg_attribute join pg_class t on t.oid = attrelid
             where relnamespace = 'faust'::regnamespace and relkind = 'r' and atttypid in ('name'::regtype, 'name[]'::regtype) loop
      execute format(case when c.is_single then 'update %s set %2$I = $2 where %2$I = $1'
                          else 'update %s set %2$I = array_replace(%2$I, $1, $2) where $1 = any (%2$I)' end, c.owner, c.attname)
      using old_founder, current_user;
    end loop;
    update fs_entry set access = access - old_founder::text where access ? old_founder;
  end if;
  -- The clock has outrun the transactions of the store that was backed up, even those since.
  update identity set restored_at = now(), event_base = greatest(
    div(greatest(events_pruned_to, (select max(id) from event)), 1000000000) + 1, round(extract(epoch from clock_timestamp()) * 1000000));
  insert into event (id, kind) values (next_event_id((select event_base from identity)), 'store_restored');
  delete from advert_change;
  delete from reader where owner is not null and to_regrole(quote_ident(name)) is null;
  -- What these have yet to report may be of later jobs, whose ids will now be given out again.
  update agent set sequence = -1, lapsed = true, lease_until = least(lease_until, now());
  perform grant_members();
end $$;
