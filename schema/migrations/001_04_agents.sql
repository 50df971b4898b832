create table host (
  name text primary key,
  owner name not null default session_user,
  machine text not null,
  folder bytea not null,  -- the agent's own, which tells apart the hosts on one machine
  cores integer not null,
  memory bigint not null,
  gpus integer not null,
  resources jsonb not null,
  site text,
  endpoint text,  -- where its agent serves files to others
  drained boolean,
  removed boolean,
  problem text,  -- why its agent would not start
  head text,  -- of a node: it has the node's logs, and inherits its files
  shares boolean,  -- its owner lets other users' tasks run on it
  guests name[] not null default '{}'  -- the other users whose tasks it runs
);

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

-- What an agent offers. `tails` are jobs that it holds, and `environments` those that it has.
create type room as (
  cores integer, memory bigint, gpus integer, resources jsonb, suspects integer,
  reserve integer, reserve_class integer, tails bigint[], environments bigint[],
  matches match[], usable_cores integer, power float8, has_chunks boolean, with_nice jsonb,
  takes_errands boolean
);

-- Room that an agent lets fall free for a class which does not fit yet.
create type booking as (class integer, since timestamptz, until timestamptz);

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
  ended_at timestamptz,

  machine text,  -- whose submitters' environments its tasks get; null if it came over SSH
  site text,
  drained boolean,
  heard_at timestamptz not null default now(),
  succeeded_at timestamptz,
  strikes tasks[],  -- its quick failures since, of tasks that another host could have run
  struck_at timestamptz,

  is_choosy boolean,  -- its host has requirements or a rank
  knows_gangs boolean,
  booking booking,
  books_after timestamptz,  -- until then, only for a class whose turn it is

  allocation bigint,
  pool text,  -- as classes name it; batch:NAME for a batch job of one job's own
  only_job bigint,
  ends_at timestamptz,

  cores integer,  -- that are not set aside
  power float8,  -- of those cores

  is_shared boolean,  -- it has guests
  guests name[] not null default '{}',
  push_key text  -- signs work in a notification, which any login could send
) with (fillfactor = 20);
create unique index one_agent_per_host on agent (host) where ended_at is null;
create index agent_by_allocation on agent (allocation) where allocation is not null;

-- Tells a host's agent to look again at its tasks and commands. A row of its own, because the
-- agent's row is locked before jobs are, never after.
create table nudge (
  host text not null,
  purged_job bigint,
  for_courier boolean,
  for_planner boolean,
  for_steward boolean,
  taken tasks,  -- it had reserved them, and another has them now
  for_shards boolean
);
create index nudge_by_host on nudge (host);

-- An agent that fails all it gets. It takes no work while other hosts show whose fault that is.
create type verdict_on_host as enum ('open', 'guilty', 'cleared');
create table suspicion (
  agent bigint primary key,
  verdict verdict_on_host not null,
  strikes tasks[] not null,
  since timestamptz not null,
  until timestamptz not null
);
