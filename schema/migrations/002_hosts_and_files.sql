alter type cause add value 'input_failed';
alter type cause add value 'input_lost';
alter type cause add value 'output_missing';

-- Hosts ------------------------------------------------------------------------------------------

-- Tells this store from others that use the same host, and lets its agents know each other.
create table identity (
  single boolean primary key default true constraint identity_has_one_row check (single),
  id text not null default left(md5(gen_random_uuid()::text), 12),
  peer_key text not null default encode(sha256((gen_random_uuid()::text || gen_random_uuid())::bytea), 'hex')
);
insert into identity default values;

alter table class
  add hosts text[] not null default '{}',  -- names or sites; none means any
  drop constraint class_is_unique,
  add constraint class_is_unique unique (owner, cores, memory, gpus, resources, hosts);

alter table host
  add site text,
  add endpoint text,  -- where its agent serves files to others
  add drained boolean,
  add removed boolean,
  add problem text;  -- why its agent would not start

alter table agent
  add machine text,  -- whose submitters' environments its tasks get; null if it came over SSH
  add site text,
  add drained boolean,
  add heard_at timestamptz not null default now(),
  add succeeded_at timestamptz,
  add strikes tasks[],  -- its quick failures since, of tasks that another host could have run
  add struck_at timestamptz;

update agent set machine = (select machine from host where name = agent.host);

-- An agent that fails all it gets. It takes no work while other hosts show whose fault that is.
create type verdict_on_host as enum ('open', 'guilty', 'cleared');
create table suspicion (
  agent bigint primary key,
  verdict verdict_on_host not null,
  strikes tasks[] not null,
  since timestamptz not null,
  until timestamptz not null
);

alter table nudge add for_courier boolean;

-- A keeper holds the connections to its hosts. Its name tells its machine and folder.
create table keeper (name text primary key, token bigint not null);

create type deployment_state as enum ('deploying', 'running', 'unreachable', 'needs login', 'failed');
create sequence deployment_request;
create table deployment (
  host text primary key references host,
  keeper text not null,
  description text not null,  -- a host file
  access jsonb not null,  -- how to log in, beyond that; never a secret
  wanted boolean not null,
  given_up_at timestamptz,  -- once it is removed: when the keeper stops trying to end its agent
  request bigint not null,  -- grows whenever a user asks for it again
  watcher bigint,
  answered bigint not null default 0,  -- the request that the rest is about
  state deployment_state not null default 'deploying',
  problem text,
  route text,  -- to the store: local, direct or tunnel
  copied bigint  -- bytes
);

create table host_sample (host text, at timestamptz, state jsonb not null, primary key (host, at));

-- What a host file declared between two hosts or sites, or what `target` measured from `source`.
create type link_origin as enum ('declared', 'probe', 'transfer');
create table host_link (
  source text not null,
  target text not null,
  origin link_origin not null,
  route text,  -- direct or store
  bandwidth float8,
  latency float8,
  at timestamptz not null default now()
);
create unique index host_link_is_unique on host_link (target, source, (origin = 'declared'));

-- Files ------------------------------------------------------------------------------------------

alter table job
  add folder_mark text,  -- by which a host knows whether it sees the submitter's folder
  add inputs bytea,  -- as they were given, each ended by NUL
  add outputs bytea,
  add input_listing bigint,  -- what all its tasks get
  add more_inputs boolean,  -- its tasks get files of their own, or their parents'
  add purged_parent bigint,  -- whose files it can no longer get
  add travels boolean;  -- at its submission, some host did not see its folder
create index job_by_listing on job (input_listing) where input_listing is not null;

-- Several tasks of a child may wait for one of its parent's, whose output was lost.
alter table edge drop constraint edge_pkey, add primary key (parent, lo, child, hi, kind, shift);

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
  deposit integer not null  -- to be sent to the store: 0 no, 1 if there is room, 2 by all means
);
create unique index copy_is_unique on copy (digest, host, md5(path));
create index copy_to_deposit on copy (host, deposit) where deposit > 0;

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

-- A piece of a host's file on its way through the store.
drop table parcel;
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

-- Shapes of the routines' arguments.
create type listed_file as (name bytea, mode integer, size bigint, digest text, path bytea, data bytea);
create type made as (
  job bigint, position bigint, generation integer, number integer, listing bigint, folder bytea,
  files listed_file[]
);
create type lost_input as (
  job bigint, position bigint, producer bigint, producer_position bigint, producer_generation integer
);
alter type submission add attribute listings bigint[], add attribute inputs input[];
alter type report add attribute made made[], add attribute lost_inputs lost_input[];
