-- The keys of the store-wide advisory locks: "faust" and a number. Migrations take number 1.

-- Shared by submissions; purge() takes it alone while it removes unused environments and files.
create or replace function environment_lock() returns bigint language sql immutable as $$
  select x'6661757374000002'::bigint
$$;

-- For adding a parent to a job that is in the store.
create or replace function cycle_lock() returns bigint language sql immutable as $$
  select x'6661757374000003'::bigint
$$;

-- For the replicas of hosted spaces.
create or replace function placement_lock() returns bigint language sql immutable as $$
  select x'6661757374000004'::bigint
$$;

-- For the seats of gangs.
create or replace function seating_lock() returns bigint language sql immutable as $$
  select x'6661757374000005'::bigint
$$;

-- All changes to names, editions and chunks take it, and readers share it while they open a file.
create or replace function fs_lock() returns bigint language sql immutable as $$
  select x'6661757374000008'::bigint
$$;

-- For making a user's own reader.
create or replace function reader_lock() returns bigint language sql immutable as $$
  select x'6661757374000009'::bigint
$$;

-- Lets 32 transactions in at once, and queues the rest in as many lines. Hundreds that wait for one row
-- would all wake whenever it changes, and PostgreSQL's search for deadlocks is cubic in a line's length.
-- It is taken before any job or task is locked.
create or replace function pass_turnstile(who bigint) returns boolean language plpgsql as $$
declare
  first constant bigint := x'6661757374000100'::bigint;
begin
  for step in 0..31 loop
    if pg_try_advisory_xact_lock(first + (((who & 31) + step) & 31)) then
      return true;
    end if;
  end loop;
  perform pg_advisory_xact_lock(first + (who & 31));
  return true;
end $$;
