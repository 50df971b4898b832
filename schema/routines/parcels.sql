-- Pieces of a host's files, passed through the store on request.

create or replace function fill_parcel(parcel_id bigint, content bytea, failure text) returns void
language sql security definer set search_path = faust, pg_temp as $$
  update parcel set data = content, problem = failure where id = parcel_id
$$;

create or replace function ask_for_parcel(
  parcel_id bigint, host_name text, path bytea, from_byte bigint) returns void
language plpgsql security definer set search_path = faust, pg_temp as $$
begin
  insert into parcel (id, host, file, start) values (parcel_id, host_name, path, from_byte)
  on conflict do nothing;
  perform nudge_host(host_name);
end $$;

create or replace function discard_parcel(parcel_id bigint) returns void
language sql security definer set search_path = faust, pg_temp as $$
  delete from parcel where id = parcel_id
$$;

create or replace function read_parcel(parcel_id bigint)
returns table (data bytea, problem text, agent_is_up boolean)
language sql stable security definer set search_path = faust, pg_temp as $$
  select data, problem, exists (
    select from agent where host = parcel.host and ended_at is null and lease_until > now())
  from parcel where id = parcel_id
$$;
