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
-- A class with no cores has a negative id. Its tasks are errands, which need no room on their host.
create table class (
  id integer generated always as identity primary key,
  owner name not null default session_user,
  cores integer not null,
  memory bigint not null,
  gpus integer not null,
  resources jsonb not null,  -- {name: amount}
  hosts text[] not null default '{}',  -- names or sites; none means any

  requirements text not null default '',  -- these three are in the ClassAd language
  preference text not null default '',
  attributes text not null default '',
  members integer not null default 0,  -- of the gangs that its tasks belong to

  nice boolean not null default false,
  folder bytea not null default '',  -- that a host must see
  folder_mark text not null default '',
  machine text not null default '',  -- which is sure to
  only_shared boolean not null default false,  -- another's agent submitted its tasks
  constraint class_has_needs check (cores >= 0 and memory >= 0 and gpus >= 0 and (cores = 0) = (id < 0))
);
create unique index class_is_unique on class (
  owner, cores, memory, gpus, resources, hosts, members, md5(requirements), md5(preference), md5(attributes),
  nice, md5(folder), folder_mark, machine, only_shared);

-- framework/function/cell.hpp says how arguments and values are written.
create type form as enum (
  'calls',  -- each task has its own arguments, and its own future
  'map',    -- each task has its own first argument
  'loop',   -- each task is a block of iterations, from its index up to the next task's
  'fold',   -- combines the values of a loop's blocks
  'all',    -- these two take no agent: they end when their parents do
  'first'
);

create type job_role as enum (
  'node',
  'final',    -- these two outlive the cancellation of their job, once
  'overseer'  -- leads a DAG, or jobs whose files have to come home; the whole job ends as it does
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

  folder_mark text,  -- by which a host knows whether it sees the submitter's folder
  inputs bytea,  -- as they were given, each ended by NUL
  outputs bytea,
  input_listing bigint,  -- what all its tasks get
  more_inputs boolean,  -- its tasks get files of their own, or their parents'
  purged_parent bigint,  -- whose files it can no longer get
  travels boolean,  -- at its submission, some host did not see its folder

  takes bytea,  -- the only files that it gets from its parents, each ended by NUL
  gang_size integer,
  is_mpi boolean,
  comm_ratio float8,
  comm_pattern text,

  checkpoints bytea,  -- as they were given, each ended by NUL
  checkpoint_every float8,

  form form,  -- null if its tasks are processes; otherwise its command names functions
  program bigint,  -- the listing of the executable and its libraries
  arguments bytea,  -- that its tasks share
  argument_size integer,  -- of a task's own, on average; null if they have none
  end_index bigint,
  scheme text,
  duplicates boolean,
  callee_hosts text[],  -- for the jobs that its tasks start, unless those name their own
  caller bigint,  -- the task that started it
  caller_position bigint,
  caller_generation integer,
  fingerprints bigint[],  -- by which that task knows its futures when it runs again
  has_callees boolean,
  has_edited_cores boolean,
  cancellation text,
  retry_delay float8,

  -- A row with a role and no `condor` is a step: a task on the submitter's host that does what is
  -- due, says what it waits for, and exits until that has ended.
  condor bytea,  -- names and values, each ended by NUL; framework/condor/settings.hpp has them
  role job_role,
  step bytea,  -- all that its step must know
  category bigint,
  constraint job_ends_with_its_last_task
    check ((done + failed + canceled = size) = (ended_at is not null))
) with (fillfactor = 80);
create sequence job_id owned by job.id;
create index job_by_application on job (application, id);
create index job_by_name on job (name) where name is not null;
create unique index job_key_is_unique on job (application, key, key_part) where key is not null;
create index job_by_listing on job (input_listing) where input_listing is not null;
create index job_by_program on job (program) where program is not null;
create index job_by_caller on job (caller, caller_position) where caller is not null;
create index job_by_cancellation on job (cancellation) where cancellation is not null;
create index job_by_leader on job (leader);

create table parameter (
  job bigint not null,
  lo bigint not null,
  hi bigint not null,
  cells bytea not null,  -- row after row, each cell ended by NUL
  primary key (job, hi)
);

-- A 'choice' is broken by a parent that has a result, and met by one that ends without.
create type edge_kind as enum ('done', 'any', 'each', 'choice');
create type edge_state as enum ('waiting', 'met', 'broken');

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
  bytes bigint,  -- from each task, if not all that it makes
  -- With `shift`, since several tasks of a child may wait for one of its parent's, whose output was lost.
  primary key (parent, lo, child, hi, kind, shift)
) with (fillfactor = 80);
create index edge_by_child on edge (child);
create index each_edge_by_child on edge (child, (hi + shift)) where kind = 'each';

-- Jobs whose rank has grown and whose parents have yet to learn of it.
create table rank_change (job bigint primary key);
