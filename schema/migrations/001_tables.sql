-- Positions number a job's tasks from 0, and every (lo, hi) pair is the half-open range [lo, hi).
-- The tables that each task writes have no foreign keys, which would cost more than the writes
-- themselves; check_store() verifies those references.

-- The ended states come last, so that "state >= 'done'" means ended.
create type task_state as enum (
  'blocked',    -- waits for a parent
  'throttled',  -- waits for its array's limit on tasks at once
  'ready',
  'reserved',   -- prefetched by an agent, perhaps with its parent; losing it costs no attempt
  'running',
  'held',
  'suspended',
  'done',
  'failed',
  'canceled'
);

create type cause as enum (
  'success', 'exit_code', 'signal', 'time_limit', 'out_of_memory', 'program_not_found',
  'not_executable', 'bad_interpreter', 'folder_not_found', 'setup_failed', 'output_failed',
  'launch_failed', 'preempted', 'lost', 'killed_agent', 'canceled', 'dependency', 'max_fails'
);

create type edge_kind as enum ('done', 'any', 'each');
create type edge_state as enum ('waiting', 'met', 'broken');

create table application (
  id integer generated always as identity primary key,
  owner name not null default session_user,
  name text not null,
  created_at timestamptz not null default now(),
  constraint application_name_is_unique unique (owner, name)
);

-- Apart from the jobs, because environments hold secrets and many jobs share one.
create table environment (
  id bigint generated always as identity primary key,
  owner name not null default session_user,
  digest bytea not null,
  variables bytea not null,  -- NAME=VALUE, each ended by NUL
  constraint environment_is_unique unique (owner, digest)
);

-- What a task needs of a host. Matching is done once per class.
create table class (
  id integer generated always as identity primary key,
  owner name not null default session_user,
  cores integer not null,
  memory bigint not null,
  gpus integer not null,
  resources jsonb not null,  -- {name: amount}
  constraint class_is_unique unique (owner, cores, memory, gpus, resources),
  constraint class_needs_a_core check (cores > 0 and memory >= 0 and gpus >= 0)
);

-- A row describes tasks that are alike. A group of unlike members takes several rows, and users
-- know them all by the id of the first, their leader. Locking a row locks its tasks and the edges
-- to its children.
create table job (
  id bigint primary key,
  leader bigint not null,
  application integer not null,
  name text,
  key text,
  key_part integer,  -- tells apart the rows of one group that share a key

  positions int8multirange not null,  -- has gaps for an array such as 1,5-7
  size bigint not null,
  first_index bigint not null,  -- a task's index is first_index + position * index_step
  index_step bigint not null,
  is_array boolean not null,

  command bytea not null,  -- arguments, each ended by NUL
  columns bytea,  -- names of the parameters, each ended by NUL
  folder bytea not null,
  subfolder bytea,  -- has placeholders, unlike the folder that it starts from
  shell boolean,
  setup bytea,
  output bytea,
  error_output bytea,
  machine text not null,  -- the submitter's, where its environment applies
  environment bigint not null,
  added_environment bigint,
  umask integer not null,

  class integer not null,
  priority integer not null,
  walltime float8,
  data_volume bigint,
  time_limit float8,
  warning_signal integer,
  warning_lead float8,
  throttle bigint,
  retries integer,
  max_fails bigint,
  requeue_exits integer[],
  no_rerun boolean,
  submitted_held boolean,

  rank float8 not null,  -- longest path of walltime from here to the end of the graph
  unmet integer not null,  -- edges from parents that are not met, 'each' edges aside
  broken integer not null,
  each_width bigint,  -- of the widest 'each' edge from a parent, if there is one
  widest_edge bigint,  -- null with no children; 0 if all of them wait for the whole job

  done bigint not null,
  failed bigint not null,
  canceled bigint not null,
  watchers bigint[],
  submitted_at timestamptz not null,
  ended_at timestamptz,
  constraint job_ends_with_its_last_task
    check ((done + failed + canceled = size) = (ended_at is not null))
) with (fillfactor = 80);
create sequence job_id owned by job.id;
create index job_by_application on job (application, id);
create index job_by_leader on job (leader) where leader <> id;
create index job_by_name on job (name) where name is not null;
create unique index job_key_is_unique on job (application, key, key_part) where key is not null;

create table parameter (
  job bigint not null,
  lo bigint not null,
  hi bigint not null,
  cells bytea not null,  -- row after row, each cell ended by NUL
  primary key (job, hi)
);

-- Neighbouring tasks in the same condition. A job's spans cover its positions exactly once, and a
-- new array is one span. They are keyed by hi so that taking from the front changes no index.
create table span (
  job bigint not null,
  lo bigint not null,
  hi bigint not null,
  rank float8 not null,
  state task_state not null,
  class integer not null,
  priority integer not null,
  generation integer not null default 0,  -- grows with each `retry`, and fences older attempts
  attempts integer not null default 0,
  failures integer not null default 0,
  losses integer not null default 0,
  preemptions integer not null default 0,
  cautious boolean not null default false,  -- was with an agent that died: never prefetched
  agent bigint,  -- stays on a canceled task until its processes are gone
  -- A reserved task stays its agent's until that gives it back, as it may have started already.
  recalled_to task_state,
  started_at timestamptz,
  last_attempt bigint,
  cause cause,
  failed_parent bigint,
  primary key (job, hi),
  constraint span_has_a_cause_once_ended check ((state >= 'done') = (cause is not null))
) with (
  fillfactor = 80, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000,
  autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on
);
create index span_ready on span (class, priority desc, rank desc, job, hi) where state = 'ready';
create index span_by_state on span (job, state, hi) where state <> 'done';
create index span_by_agent on span (agent) where agent is not null;

-- The child waits for the parent's positions [lo, hi); lo is -1 if those are all, which keeps such
-- edges out of the way until the parent ends. On an 'each' edge, the child's position p + shift
-- waits for the parent's position p, and the edge's own state is not used.
create table edge (
  parent bigint not null,
  child bigint not null,
  lo bigint not null,
  hi bigint not null,
  shift bigint not null,
  kind edge_kind not null,
  state edge_state not null,
  primary key (parent, lo, child, hi, kind)
) with (fillfactor = 80);
create index edge_by_child on edge (child);
create index each_edge_by_child on edge (child, (hi + shift)) where kind = 'each';

-- Jobs whose rank has grown and whose parents have yet to learn of it.
create table rank_change (job bigint primary key);

-- The store keeps a stream's end. A longer stream's first file_size bytes are in a file on its host.
create type stream as (size bigint, tail bytea, file bytea, file_size bigint);

-- Silent successes of up to 512 neighbouring tasks share a row, with an array element each.
create table attempt (
  id bigint not null,
  job bigint not null,
  lo bigint not null,
  hi bigint not null,
  generation integer not null,
  number integer not null,
  agent bigint not null,
  cause cause not null,
  exit_code integer,
  signal integer,
  stale boolean not null,  -- came too late to count
  reported_at timestamptz not null,
  started_ago float8[] not null,  -- seconds before reported_at; no agent's clock is trusted
  wall float8[],
  cpu float8[],
  peak_memory bigint[],
  message text,
  stdout stream,
  stderr stream,
  primary key (job, hi, id)
);
create sequence attempt_id owned by attempt.id;

create table host (
  name text primary key,
  owner name not null default session_user,
  machine text not null,
  folder bytea not null,  -- the agent's own, which tells apart the hosts on one machine
  cores integer not null,
  memory bigint not null,
  gpus integer not null,
  resources jsonb not null
);

-- What an agent offers. `tails` are jobs that it holds, and `environments` those that it has.
create type room as (
  cores integer, memory bigint, gpus integer, resources jsonb, suspects integer,
  reserve integer, reserve_class integer, tails bigint[], environments bigint[]
);

-- One life of an agent process. Its id is random, so it means nothing to any other store.
create table agent (
  id bigint primary key,
  host text not null references host,
  owner name not null default session_user,
  lease interval not null,
  lease_until timestamptz not null,
  sequence bigint not null default 0,
  reply text,  -- to the exchange numbered `sequence`, in case that is repeated
  hungry boolean not null default false,  -- has a free core, so wants to hear of new work
  room room,  -- what the last exchange left free, if it is hungry
  pushed text,  -- work put into that room by a submission, until the next exchange
  draining boolean not null default false,
  lapsed boolean not null default false,
  started_at timestamptz not null default now(),
  ended_at timestamptz
) with (fillfactor = 20);
create unique index one_agent_per_host on agent (host) where ended_at is null;

-- Tells a host's agent to look again at its tasks and commands. A row of its own, because the
-- agent's row is locked before jobs are, never after.
create table nudge (host text not null, purged_job bigint);
create index nudge_by_host on nudge (host);

-- A piece of a host's file on its way to an application.
create unlogged table parcel (
  id bigint primary key,
  host text not null,
  file bytea not null,
  start bigint not null,
  data bytea,
  problem text,
  asked_at timestamptz not null default now()
);
alter table parcel alter data set storage external;

-- The store's own heartbeat.
create table pulse (
  single boolean primary key default true constraint pulse_has_one_row check (single),
  at timestamptz not null,
  server_started_at timestamptz not null
);
insert into pulse values (true, now(), pg_postmaster_start_time());

-- Replies to recent changes, for callers who lost theirs. Tokens begin with the time, which keeps
-- the index's writes together.
create table receipt (token uuid primary key, at timestamptz not null, reply text not null);
create index receipt_by_age on receipt (at);

create sequence advert_version;
create table advert (
  path text collate "C" primary key,
  owner name not null default session_user,
  attributes jsonb not null,
  version bigint not null,
  expires_at timestamptz
);
create index advert_by_expiry on advert (expires_at) where expires_at is not null;

-- Versions commit out of order, so a watcher's cursor is a snapshot of transaction ids.
create table advert_change (
  version bigint primary key,
  path text collate "C" not null,
  attributes jsonb,  -- null for a removal
  made_in xid8 not null default pg_current_xact_id(),
  at timestamptz not null default now()
);
create index advert_change_by_transaction on advert_change (made_in);

create table advert_watcher (
  token bigint not null,
  path text collate "C" not null,
  until timestamptz not null,
  primary key (token, path)
);

-- Shapes of the routines' arguments.
create type tasks as (job bigint, lo bigint, hi bigint);
create type ending as (job bigint, lo bigint, hi bigint, widest_edge bigint, job_state task_state);
create type submission as (
  application integer, watcher bigint, environments bigint[], jobs job[], edges edge[],
  parameters tasks[]
);
create type start as (
  job bigint, position bigint, generation integer, number integer, started_ago float8
);
create type unstarted as (job bigint, lo bigint, hi bigint, generation integer);
create type report as (
  jobs bigint[], ended attempt[], started start[], returned unstarted[], resync boolean
);
