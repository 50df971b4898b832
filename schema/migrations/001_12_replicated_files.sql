-- The namespace ----------------------------------------------------------------------------------

create table fs_entry (
  path text collate "C" primary key,
  parent text collate "C",
  owner name not null,
  edition bigint,  -- null for a folder
  modified_at timestamptz not null default now(),
  access jsonb,  -- {user or "*": none, read or write}
  quota bigint,
  quota_by name,
  used bigint,  -- kept only while it has a quota
  job bigint,  -- the flow that works in this folder
  made_by text  -- the flow whose output it is, so that a repeat knows it
);
create index fs_entry_by_parent on fs_entry (parent, path);
create index fs_entry_by_edition on fs_entry (edition) where edition is not null;
insert into fs_entry (path, owner) values ('/', current_user);

-- A file's content. It only grows, and snapshots share it until one of them would. Its id is random,
-- so only those who were let open the file know it.
create table edition (
  id bigint primary key,
  size bigint not null default 0,
  replicas integer not null,
  is_scratch boolean not null,  -- it can be made again, so any host may keep it, and without a flush
  chunked bigint not null default 0,  -- the rest is in `appended`
  records integer not null default 0,  -- in that rest
  demand float8 not null default 0,  -- openings, which halve in ten minutes
  demand_at timestamptz not null default now(),
  extra integer not null default 0  -- copies for that demand
);
create index edition_in_demand on edition (id) where extra > 0;

create table extent (
  edition bigint not null,
  start bigint not null,
  digest text collate "C" not null,
  primary key (edition, start)
);
create index extent_by_digest on extent (digest);

-- Records that are too few yet for a chunk.
create table appended (edition bigint not null, start bigint not null, data bytea not null, primary key (edition, start));

-- Keeps an edition for a reader, or for the writer of `path`. An attempt's has no term: its win publishes it.
create table fs_lease (
  token bigint primary key,
  edition bigint not null,
  path text collate "C",
  owner name not null,
  holder text not null,
  until timestamptz,
  watcher bigint,
  job bigint,
  position bigint,
  generation integer,
  number integer,
  host text
);
create index fs_lease_by_path on fs_lease (path) where path is not null;
create index fs_lease_by_edition on fs_lease (edition);
create index fs_lease_by_task on fs_lease (job, position) where job is not null;

-- Chunks -----------------------------------------------------------------------------------------

create table chunk (
  digest text collate "C" primary key,
  size bigint not null,
  sums bytea,  -- XXH3 of each 64 KiB; without them it is read whole, and checked by its digest
  owner name not null,
  due_at timestamptz,  -- when its copies are to be looked at
  is_short boolean not null default false,  -- so another host would help
  surplus_since timestamptz,  -- it has had copies that it is not to keep
  lost_from text[]
);
alter table chunk alter sums set storage external;
create index chunk_by_due on chunk (due_at) where due_at is not null;
create index chunk_that_is_short on chunk (digest) where is_short;

-- A host is to bring a chunk into its cache, and keep it.
create table chunk_order (
  digest text collate "C" not null,
  host text not null,
  at timestamptz not null default clock_timestamp(),
  problem text,
  primary key (digest, host)
);
create index chunk_order_by_host on chunk_order (host, at);

-- The hosts that keep chunks, as they were when last looked at.
create table shelf (
  host text primary key,
  site text not null,
  machine text not null,
  cores integer not null,
  is_up boolean not null,  -- otherwise its agent has just stopped, and may be starting again
  turn float8 not null,  -- bytes for each core that it was given; the least is next
  users name[] not null default '{}'
);
