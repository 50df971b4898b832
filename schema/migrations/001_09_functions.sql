-- Arguments and values that are too large for a row.
create table value_listing (job bigint, listing bigint, primary key (job, listing));
create index value_listing_by_listing on value_listing (listing);

-- Tasks that are to be canceled, once their job can be locked.
create table unwanted (
  id bigint generated always as identity primary key,
  job bigint not null,
  lo bigint not null,
  hi bigint not null,
  why cause not null
);

create table canceled_source (
  owner name not null default session_user,
  name text not null,
  primary key (owner, name)
);

-- The supermaster's memory, from a loop's first chunk to its end.
create table supermaster (
  job bigint primary key,
  power float8,  -- of all workers, for which the rest was worked out
  size bigint,  -- of what was left then
  served float8,  -- power, since then or since the round began
  unit bigint  -- of the round
);
