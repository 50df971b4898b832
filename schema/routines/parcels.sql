-- Pieces of a host's files, passed through the store on request.

-- Takes the parcel at `at` if it has come, and asks for those up to `until`. An agent's log or a
-- user's file has only a path, a cached file only a digest, and a probe neither.
create or replace function take_parcel(
  relay_id bigint, holder text, of_digest text, at_path bytea, at bigint, until bigint, step integer,
  watcher_token bigint)
returns table (data bytea, problem text, reach text)
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  perform expect_readable(holder, of_digest, at_path);
  perform set_config('synchronous_commit', 'off', true);
  insert into parcel (relay, start, size, host, digest, path, watcher)
  select relay_id, s, least(step, until - s), holder, of_digest, at_path, watcher_token
  from generate_series(at, until - 1, step) s
  where not exists (select from parcel where relay = relay_id and start = s) on conflict do nothing;
  if found then
    perform call_courier(holder);
  end if;
  delete from parcel p where relay = relay_id and start = at and (p.data is not null or p.problem is not null)
  returning p.data, p.problem into data, problem;
  reach := reach_of(holder);
  return next;
end $$;

create or replace function end_relay(relay_id bigint) returns void
language sql security definer set search_path = faust, pg_temp as $$
  delete from parcel where relay = relay_id
$$;

-- Fills one, if any is given, and returns the next that the host is asked for.
create or replace function fill_parcel(holder text, relay_id bigint, at bigint, bytes bytea, failure text)
returns table (relay bigint, start bigint, size integer, digest text, path bytea)
language plpgsql security definer set search_path = faust, pg_temp as $$
declare
  asker bigint;
begin
  perform expect_own_host(holder);
  perform set_config('synchronous_commit', 'off', true);
  update parcel p set data = bytes, problem = failure where p.relay = relay_id and p.start = at
  returning watcher into asker;
  if found then
    perform pg_notify('faust_' || asker, '');
  end if;
  return query
    select p.relay, p.start, p.size, p.digest, p.path from parcel p
    where host = holder and data is null and problem is null order by asked_at, p.start limit 1;
end $$;
