-- Positions number a job's tasks from 0, and every (lo, hi) pair is the half-open range [lo, hi).
-- The tables that each task writes have no foreign keys, which would cost more than the writes
-- themselves; check_store() verifies those references.

-- Tells this store from others that use the same host, and lets its agents know each other.
-- It also has the store's settings.
create table identity (
  single boolean primary key default true constraint identity_has_one_row check (single),
  id text not null default left(md5(gen_random_uuid()::text), 12),
  peer_key text not null default encode(sha256((gen_random_uuid()::text || gen_random_uuid())::bytea), 'hex'),
  half_life float8 not null default 86400,  -- seconds in which a member's usage halves
  event_base numeric not null default 0,  -- added to transactions' ids, which a restore sets back
  restored_at timestamptz,
  events_pruned_to numeric not null default 0,
  keeps_events interval not null default '7 days',
  keeps_jobs interval  -- null for ever
);
insert into identity default values;

-- The store's own heartbeat.
create table pulse (
  single boolean primary key default true constraint pulse_has_one_row check (single),
  at timestamptz not null,
  server_started_at timestamptz not null,
  swept_at timestamptz not null default now(),
  shortest_lease float8
);
insert into pulse values (true, now(), pg_postmaster_start_time());

-- Replies to recent changes, for callers who lost theirs. Tokens begin with the time, which keeps
-- the index's writes together.
create table receipt (token uuid primary key, at timestamptz not null, reply text not null);
create index receipt_by_age on receipt (at);
