-- A batch system's queue, as the agent of its head node uses it. Times are seconds.
create table pool (
  name text primary key,
  owner name not null default session_user,
  host text not null references host,
  queue text,  -- its name in a host file, if it comes from one

  system text not null,  -- '' until the head has found out which it has
  partition text not null,
  arguments text[] not null,
  walltime float8 not null,
  max_nodes integer,  -- null if allocations do not follow the backlog
  nodes_per_allocation integer not null,
  idle float8 not null,
  budget float8,  -- node seconds
  cores integer,  -- these three are asked for on each node
  memory bigint,
  gpus integer,
  survey_interval float8,

  request bigint not null,  -- grows whenever a user changes the above, or resumes it
  answered bigint,  -- the request that the head has looked at
  refusal text,  -- why its head cannot use it
  removed boolean,

  census jsonb,  -- what the batch system says of the partition
  counted_at timestamptz,
  node jsonb,  -- what the latest node was granted, and how much of its walltime was lost
  wait float8,  -- from submission to start, averaged
  spent float8 not null default 0,  -- node seconds of the allocations that have ended
  failures integer not null default 0,  -- in a row
  failed_at timestamptz,
  problem text,  -- the latest failure
  silence text  -- why the batch system cannot be asked at present
);
create sequence pool_request;

create type allocation_state as enum (
  'wanted',      -- reserved by hand, and waits for the pool's limits
  'submitting',  -- the batch system may or may not have it
  'queued',
  'running',
  'releasing',
  'ended'
);

create table allocation (
  id bigint generated always as identity primary key,
  token bigint not null constraint allocation_is_asked_for_once unique,
  pool text not null references pool on delete cascade,
  state allocation_state not null,
  nodes integer not null,
  walltime float8 not null,
  margin float8,  -- the end of its walltime, in which its tasks are stopped and saved
  idle float8,  -- null if it is kept while idle
  by_hand boolean not null,
  only_job bigint,  -- it is a batch job for one task, or the gang, of this job
  batch_id text,
  reason text,  -- the batch system's latest word
  problem text,
  submitted_at timestamptz,
  started_at timestamptz,
  ends_at timestamptz,  -- for its tasks
  ended_at timestamptz,
  constraint allocation_has_a_node check (nodes > 0 and walltime > 0)
);
create index allocation_by_pool on allocation (pool, id);
