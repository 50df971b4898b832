-- Whoever changes a space's tuples holds space_lock(). Its id is random, so a name that is used again
-- is another space.
create table space (
  id bigint primary key,
  owner name not null default session_user,
  name text not null,
  object text,  -- what kind of shared object it is, if it is one
  job bigint,  -- with which it is purged
  generation integer,  -- of the gang whose modules it couples
  shards integer,  -- null if it is durable, as the rest are then
  replicas integer,
  memory bigint,  -- of each shard
  hosts text[],
  is_pinned boolean,  -- each shard starts on the host at its place in `hosts`
  secret text,
  created_at timestamptz not null default now(),
  constraint space_name_is_unique unique (owner, name)
);
create index space_by_job on space (job) where job is not null;

-- An attempt that has taken tuples on condition that it succeeds.
create table tie (
  id bigint generated always as identity primary key,
  space bigint not null,
  job bigint not null,
  position bigint not null,
  generation integer not null,
  number integer not null,
  agent bigint not null,
  succeeded boolean,  -- null while it runs
  ended_at timestamptz,
  constraint tie_is_unique unique (job, position, generation, number, agent, space)
);
create index tie_by_end on tie (ended_at);

-- Durable spaces ---------------------------------------------------------------------------------

create type holding as enum ('queue', 'stack', 'set');
create type item as (key bytea, holds holding, value bytea);

-- A key's tuples have the places [front, back), with no gap. So taking the first never has to pass
-- the rows that earlier takes left dead.
create table tuple_key (
  space bigint not null,
  key bytea not null,
  holds holding not null,
  front bigint not null,
  back bigint not null,
  primary key (space, key)
) with (
  fillfactor = 80, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 5000,
  vacuum_index_cleanup = on
);

create table tuple (
  space bigint not null,
  key bytea not null,
  place bigint not null,
  value bytea not null,
  digest bytea,  -- in a set
  primary key (space, key, place)
);
alter table tuple alter value set storage external;
create index tuple_by_digest on tuple (space, digest) where digest is not null;

-- A caller is one thread's way to a space. It numbers its requests, and has one under way at a time.
create table tuple_receipt (
  space bigint not null,
  caller bigint not null,
  number bigint not null,
  status text not null,
  items item[],
  at timestamptz not null default now(),
  primary key (space, caller)
) with (fillfactor = 50);
alter table tuple_receipt alter items set storage external;

-- No key has both tuples and waiters.
create table tuple_waiter (
  space bigint not null,
  caller bigint not null,
  key bytea not null,
  is_prefix boolean not null,
  ticket bigint not null,
  takes boolean not null,
  most integer not null,
  watcher bigint,
  until timestamptz not null,  -- then it is taken for dead, unless it has looked again
  primary key (space, caller)
);
create index tuple_waiter_in_line on tuple_waiter (space, is_prefix, key, ticket);
create sequence tuple_ticket owned by tuple_waiter.ticket;

-- What is kept for a waiter. It goes back to its key if the waiter does not come for it.
create table tuple_offer (
  space bigint not null,
  caller bigint not null,
  items item[] not null,
  is_copy boolean not null,
  until timestamptz not null,
  primary key (space, caller)
);
create index tuple_offer_by_age on tuple_offer (space, until);

create table tuple_hold (
  tie bigint not null,
  id bigint generated always as identity,
  space bigint not null,
  caller bigint not null,
  items item[] not null,
  primary key (tie, id)
);

create type tuple_request as (
  verb text, caller bigint, number bigint, repeated boolean, key bytea, is_prefix boolean, after bytea,
  most integer, tie bigint, ticket bigint, stays boolean, watcher bigint, job bigint, position bigint
);

-- Hosted spaces ----------------------------------------------------------------------------------

-- A shard in one agent's memory. The primary answers nobody until all its followers have the change.
create table replica (
  id bigint generated always as identity primary key,
  space bigint not null,
  shard integer not null,
  agent bigint not null,
  is_primary boolean not null,
  is_whole boolean not null,  -- has all that was ever acknowledged
  epoch integer not null,  -- grows with each new primary, and fences the one before
  constraint replica_is_unique unique (space, shard, agent)
);
create index replica_by_agent on replica (agent);

create table shard_host (agent bigint primary key, endpoint text not null);

-- Requests on their way to a shard's agent, from whoever has no route to it.
create unlogged table tuple_errand (
  id bigint primary key,
  agent bigint not null,
  space bigint not null,
  watcher bigint not null,
  request bytea,  -- until the agent has taken it
  reply bytea,
  at timestamptz not null default now()
);
alter table tuple_errand alter request set storage external, alter reply set storage external;
create index tuple_errand_by_agent on tuple_errand (agent) where request is not null;
