-- HTCondor's jobs and DAGs -----------------------------------------------------------------------

alter type cause add value 'requeued';
alter type cause add value 'held';
alter type cause add value 'removed';
alter type cause add value 'aborted';
alter type cause add value 'outdated';
alter type cause add value 'waiting';

create type job_role as enum (
  'node',
  'final',    -- these two outlive the cancellation of their job, once
  'overseer'  -- leads a DAG, or jobs whose files have to come home; the whole job ends as it does
);

-- A row with a role and no `condor` is a step: a task on the submitter's host that does what is
-- due, says what it waits for, and exits until that has ended.
alter table job
  add condor bytea,  -- names and values, each ended by NUL; framework/condor/settings.hpp has them
  add role job_role,
  add step bytea,  -- all that its step must know
  add category bigint;

-- A class with no cores has a negative id. Its tasks are errands, which need no room on their host.
alter table class
  add nice boolean not null default false,
  add folder bytea not null default '',  -- that a host must see
  add folder_mark text not null default '',
  add machine text not null default '',  -- which is sure to
  drop constraint class_needs_a_core,
  add constraint class_has_needs check (cores >= 0 and memory >= 0 and gpus >= 0 and (cores = 0) = (id < 0));
drop index class_is_unique;
create unique index class_is_unique on class (
  owner, cores, memory, gpus, resources, hosts, members, md5(requirements), md5(preference), md5(attributes),
  nice, md5(folder), folder_mark, machine);

alter table span
  add holds integer,  -- by its policies
  add hold_reason text,  -- null if its user held it
  add changed_at timestamptz;  -- when it was last held or released

create table step (
  job bigint primary key,
  generation integer not null,
  memory bytea,
  number integer,  -- of the attempt whose end the next three tell
  cause cause,
  exit_code integer,
  message text,
  not_before timestamptz,
  wake_at timestamptz  -- even if what it waits for has not ended
);
create index step_by_alarm on step (wake_at) where wake_at is not null;

-- A job with an overseer that is to end early.
create table halt (job bigint primary key, is_abort boolean not null, exit_code integer);

-- A task's files, until a step has put them where its submit file says.
create table homeward (job bigint, position bigint, attempt bigint not null, primary key (job, position));

-- A limit on how many of some rows are under way at once.
create table category (id bigint primary key, job bigint not null, most integer not null);
create index category_by_job on category (job);
create table turn (
  job bigint primary key,
  category bigint not null,
  priority integer not null,
  admitted boolean not null default false
);
create index turn_in_line on turn (category, admitted, priority desc, job);
-- Has rows only within a transaction, at whose end their categories admit what they can.
create unlogged table stirred (category bigint not null);

alter type submission add attribute categories category[];

-- Sharing ----------------------------------------------------------------------------------------

-- Usage is in core seconds, and halves in each half-life.
alter table identity add half_life float8 not null default 86400;
create table member (
  name name primary key,
  factor float8 not null default 1 constraint member_has_a_factor check (factor > 0),
  has_own_role boolean not null,  -- that was made for it
  usage float8 not null default 0,  -- on agents that are gone
  at timestamptz not null default now()
);

-- Each agent keeps its own accounts, so none waits for another.
create table charge (
  agent bigint not null,
  owner name not null,
  cores integer not null,  -- since `at`
  usage float8 not null,
  at timestamptz not null,
  primary key (agent, owner)
) with (fillfactor = 20);

alter table host add shares boolean;  -- its owner lets other users' tasks run on it
alter table agent add is_shared boolean;  -- and there are other users

-- Shapes of the routines' arguments. A `scope` narrows a claim, and a `haul` is what that brings.
create type scope as (owner name, nice boolean, displaces boolean, most integer);
alter type room add attribute with_nice jsonb, add attribute takes_errands boolean;
create type haul as (
  r room, made booking, work text[], environments bigint[], more text, must_flush boolean,
  knows_gangs boolean, has_nice boolean
);
