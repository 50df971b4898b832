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
