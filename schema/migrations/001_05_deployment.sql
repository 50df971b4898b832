-- A keeper holds the connections to its hosts. Its name tells its machine and folder.
create table keeper (name text primary key, token bigint not null);

create type deployment_state as enum ('deploying', 'running', 'unreachable', 'needs login', 'failed');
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
create sequence deployment_request;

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
