alter type cause add value 'gang';

-- Matchmaking ------------------------------------------------------------------------------------

alter table class
  add requirements text not null default '',  -- these three are in the ClassAd language
  add preference text not null default '',
  add attributes text not null default '',
  add members integer not null default 0,  -- of the gangs that its tasks belong to
  drop constraint class_is_unique;
create unique index class_is_unique on class (
  owner, cores, memory, gpus, resources, hosts, members, md5(requirements), md5(preference), md5(attributes));

-- An agent's judgement of a class. Hosts change, so it holds only for seconds.
create unlogged table match (
  agent bigint not null,
  class integer not null,
  allowed boolean not null,
  job_preference float8 not null,
  host_preference float8 not null,
  at timestamptz not null,
  primary key (agent, class)
);

-- Plans ------------------------------------------------------------------------------------------

alter table span
  add lane text not null default '',  -- the host that is to run it; '' any, '?' its plan is being made
  add not_before timestamptz,
  add helpers text[],  -- may take it while its own host has no room
  add open_at timestamptz,  -- from then on any host may
  add planned_host text,
  add planned_start timestamptz,
  add planned_finish timestamptz;
drop index span_ready;
create index span_ready on span (class, lane, priority desc, rank desc, job, hi) where state = 'ready';
create index span_awaiting_plan on span (job) where lane = '?' and state = 'ready';

alter table edge add bytes bigint;  -- from each task, if not all that it makes

alter table job
  add takes bytea,  -- the only files that it gets from its parents, each ended by NUL
  add gang_size integer,
  add is_mpi boolean,
  add comm_ratio float8,
  add comm_pattern text;

create table planner (
  owner name primary key default session_user,
  wanted boolean not null,
  agent bigint,
  until timestamptz,  -- of that agent's lease on planning
  basis text,  -- the hosts that the last plan was for; null if it no longer holds
  planned_at timestamptz,
  cost float8  -- seconds that it took
);

-- What recent tasks took. Work is seconds on a host of speed 1.
create table lesson (
  id bigint generated always as identity primary key,
  kind bigint not null,
  command bigint not null,
  work float8 not null,
  walltime float8,
  bytes bigint
);
create index lesson_by_kind on lesson (kind, id);
create index lesson_by_command on lesson (command, id);

-- Files that a host is to fetch ahead of the tasks that are planned for it.
create unlogged table staging (
  host text not null,
  digest text collate "C" not null,
  job bigint not null,
  size bigint not null,
  due timestamptz,
  primary key (host, digest, job)
);
create index staging_in_order on staging (host, due);

alter table nudge add for_planner boolean;

-- Room that an agent lets fall free for a class which does not fit yet.
create type booking as (class integer, since timestamptz, until timestamptz);
alter table agent
  add is_choosy boolean,  -- its host has requirements or a rank
  add knows_gangs boolean,
  add booking booking,
  add books_after timestamptz;  -- until then, only for a class whose turn it is

-- Gangs ------------------------------------------------------------------------------------------

create type gang_phase as enum ('waiting', 'seated', 'started', 'broken');
create table gang (
  id bigint primary key,  -- its jobs' leader
  phase gang_phase not null default 'waiting',
  try_at timestamptz,  -- when to look for seats, or for better ones
  awaited_until timestamptz,  -- agents keep their room for that long while its first seats are sought
  seated_at timestamptz,
  start_at timestamptz,  -- as expected
  shunned text[],  -- hosts on which a member failed at once
  hosts text[],  -- by rank
  peers text[],
  key text  -- a secret of this start
);
create index gang_in_line on gang (id) where phase <= 'seated' and try_at is not null;

-- A member's place, until its agent has been sent the task.
create table seat (
  gang bigint not null,
  job bigint not null,
  position bigint not null,
  agent bigint not null,
  acknowledged boolean not null default false,  -- the agent has room for all its seats, and keeps it
  primary key (gang, job, position)
);
create index seat_by_agent on seat (agent);

-- Shapes of the routines' arguments.
create type offer as (s span, c class);
-- What tasks up to this priority may do beside a booking: end within `wait` seconds, or fit in
-- `spare`. One of unknown length counts as `unknown` seconds.
create type leeway as (priority integer, spare room, wait float8, unknown float8);
create type direction as (
  job bigint, lo bigint, hi bigint, rank float8, lane text, not_before float8, helpers text[],
  open_at float8, host text, start float8, finish float8
);
create type experience as (is_of_command boolean, work float8, error float8, walltimes float8[], bytes bigint);
create type timing as (job bigint, position bigint, wall float8);
alter type room add attribute matches match[];
alter type report add attribute timings timing[];
alter type submission add attribute awaits_plan boolean;
