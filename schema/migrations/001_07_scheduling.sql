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
  key text,  -- a secret of this start
  ends_at timestamptz,  -- the first end of its members' allocations
  is_leaving boolean  -- some members have stopped for that, and the others are saving
);
create index gang_in_line on gang (id) where phase <= 'seated' and try_at is not null;
create index gang_leaving on gang (id) where is_leaving;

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
