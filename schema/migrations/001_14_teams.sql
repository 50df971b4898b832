create type member_role as enum ('administrator', 'user', 'agent');
create table member (
  name name primary key,
  factor float8 not null default 1 constraint member_has_a_factor check (factor > 0),
  has_own_role boolean not null,  -- that was made for it
  usage float8 not null default 0,  -- core seconds, on agents that are gone
  at timestamptz not null default now(),
  role member_role not null default 'user',
  trusts name[] not null default '{}'  -- the users on whose shared hosts its tasks may run
);

-- A login that sees the views alone.
create table reader (
  name name primary key,
  owner name constraint one_reader_per_user unique,  -- it sees what this user does; if null, what all do
  password text,  -- of a user's own, who may ask for it again
  has_own_role boolean not null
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
