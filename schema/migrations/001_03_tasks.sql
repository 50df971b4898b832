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
  'launch_failed', 'preempted', 'lost', 'killed_agent', 'canceled', 'dependency', 'max_fails',
  'input_failed', 'input_lost', 'output_missing', 'gang',
  'exception', 'caller', 'sibling', 'outrun',  -- of functions
  'requeued', 'held', 'removed', 'aborted', 'outdated', 'waiting'  -- of HTCondor's jobs, and of steps
);

create type tasks as (job bigint, lo bigint, hi bigint);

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

  lane text not null default '',  -- the host that is to run it; '' any, '?' its plan is being made
  not_before timestamptz,
  helpers text[],  -- may take it while its own host has no room
  open_at timestamptz,  -- from then on any host may
  planned_host text,
  planned_start timestamptz,
  planned_finish timestamptz,

  lasted float8,  -- without ending or saving anything, until its time ran out
  duplicated boolean,

  holds integer,  -- by its policies
  hold_reason text,  -- null if its user held it
  changed_at timestamptz,  -- when it was last held or released

  -- The last plan before it started; later ones only guess when it will end.
  due_start timestamptz,
  due_finish timestamptz,
  primary key (job, hi),
  constraint span_has_a_cause_once_ended check ((state >= 'done') = (cause is not null))
) with (
  fillfactor = 80, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000,
  autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on
);
create index span_by_state on span (job, state, hi) where state <> 'done';
create index span_by_agent on span (agent) where agent is not null;
create index span_ready on span (class, lane, priority desc, rank desc, job, hi) where state = 'ready';
create index span_awaiting_plan on span (job) where lane = '?' and state = 'ready';

-- The store keeps a stream's end. A longer stream's first file_size bytes are in a file on its host.
create type stream as (size bigint, tail bytea, file bytea, file_size bigint);

-- Silent successes of up to 512 neighbouring tasks share a row, with an array element each.
-- Of functions' successes, `started_ago`, `wall` and the like have one element for the whole row.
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
  value bytea,  -- each task's, or the exception
  has_result boolean,  -- none of the values is nil
  cores integer,  -- if its task's have been edited since
  primary key (job, hi, id)
);
create sequence attempt_id owned by attempt.id;
alter table attempt alter value set storage external;
