-- A set of named files. Its id comes from its content, so many jobs share one.
create table listing (id bigint primary key, used_at timestamptz not null default now());
create table file (
  listing bigint not null,
  place integer not null,
  name bytea not null,
  mode integer not null,
  size bigint not null,
  digest text collate "C",  -- SHA-256; null for a folder
  primary key (listing, place)
);
create index file_by_digest on file (digest);

create table input (job bigint, position bigint, listing bigint not null, primary key (job, position));
create index input_by_listing on input (listing);

-- Written only for the attempt that wins.
create table output (
  job bigint not null,
  position bigint not null,
  generation integer not null,
  listing bigint not null,
  host text not null,
  folder bytea,  -- where the files lie, unless the task had a sandbox
  made_at timestamptz not null default clock_timestamp(),
  primary key (job, position)
);
create index output_by_listing on output (listing);

-- Where a file's content is to be had. A copy may be gone without the store's knowing.
create table copy (
  digest text collate "C" not null,
  host text not null,
  path bytea not null,  -- a user's own file; empty for the host's cache
  pinned boolean not null,  -- the cache must keep it
  deposit integer not null,  -- to be sent to the store: 0 no, 1 if there is room, 2 by all means
  is_replica boolean not null default false,  -- of a chunk, which the cache must keep
  checked_at timestamptz  -- null while it is in doubt
);
create unique index copy_is_unique on copy (digest, host, md5(path));
create index copy_to_deposit on copy (host, deposit) where deposit > 0;
create index replica_by_host on copy (host, digest) where is_replica;
create index replica_to_check on copy (host, checked_at nulls first) where is_replica;

-- Content that the store itself holds.
create table content (digest text collate "C" primary key, size bigint not null, received bigint not null);
create index content_by_size on content (size) where size > 16384;
create table piece (
  digest text collate "C" not null,
  start bigint not null,
  data bytea not null,
  primary key (digest, start)
);
alter table piece alter data set storage external;

create unlogged table parcel (
  relay bigint not null,
  start bigint not null,
  size integer not null,
  host text not null,
  digest text,
  path bytea not null,
  watcher bigint not null,
  data bytea,
  problem text,
  asked_at timestamptz not null default clock_timestamp(),
  primary key (relay, start)
);
alter table parcel alter data set storage external;
create index parcel_to_fill on parcel (host, asked_at, start) where data is null and problem is null;

-- The latest 10,000. No source is the store, and no target an application.
create table transfer (
  id bigint generated always as identity primary key,
  at timestamptz not null default now(),
  digest text not null,
  source text,
  target text,
  route text not null,
  start bigint not null,  -- above 0 if it resumed
  bytes bigint not null,
  seconds float8 not null
);

create table checkpoint (
  job bigint not null,
  position bigint not null,
  listing bigint not null,
  folder bytea,  -- where the files lie, unless the task had a sandbox
  fallback bigint,  -- an earlier listing, which the store holds whole
  number integer not null,  -- of the attempt that last changed it
  saved_at timestamptz not null,
  primary key (job, position)
);
create index checkpoint_by_listing on checkpoint (listing);
create index checkpoint_by_fallback on checkpoint (fallback);

-- Listings of earlier checkpoints, whose contents are yet to be removed.
create table spent_listing (id bigint primary key);
