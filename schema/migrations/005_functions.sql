alter type cause add value 'exception';
alter type cause add value 'caller';
alter type cause add value 'sibling';
alter type cause add value 'outrun';

-- Such an edge is broken by a parent that has a result, and met by one that ends without.
alter type edge_kind add value 'choice';

-- Functions --------------------------------------------------------------------------------------

-- framework/function/cell.hpp says how arguments and values are written.
create type form as enum (
  'calls',  -- each task has its own arguments, and its own future
  'map',    -- each task has its own first argument
  'loop',   -- each task is a block of iterations, from its index up to the next task's
  'fold',   -- combines the values of a loop's blocks
  'all',    -- these two take no agent: they end when their parents do
  'first'
);

alter table job
  add form form,  -- null if its tasks are processes; otherwise its command names functions
  add program bigint,  -- the listing of the executable and its libraries
  add arguments bytea,  -- that its tasks share
  add argument_size integer,  -- of a task's own, on average; null if they have none
  add end_index bigint,
  add scheme text,
  add duplicates boolean,
  add callee_hosts text[],  -- for the jobs that its tasks start, unless those name their own
  add caller bigint,  -- the task that started it
  add caller_position bigint,
  add caller_generation integer,
  add fingerprints bigint[],  -- by which that task knows its futures when it runs again
  add has_callees boolean,
  add cancellation text,
  add retry_delay float8;
create index job_by_program on job (program) where program is not null;
create index job_by_caller on job (caller, caller_position) where caller is not null;
create index job_by_cancellation on job (cancellation) where cancellation is not null;

-- Of functions' successes, `started_ago`, `wall` and the like have one element for the whole row.
alter table attempt
  add value bytea,  -- each task's, or the exception
  add has_result boolean;  -- none of the values is nil
alter table attempt alter value set storage external;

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

alter type submission add attribute value_listings input[];

-- Loops ------------------------------------------------------------------------------------------

-- The supermaster's memory, from a loop's first chunk to its end.
create table supermaster (
  job bigint primary key,
  power float8,  -- of all workers, for which the rest was worked out
  size bigint,  -- of what was left then
  served float8,  -- power, since then or since the round began
  unit bigint  -- of the round
);

alter table span add duplicated boolean;
alter table agent add cores integer, add power float8;  -- of the cores that are not set aside
update agent set (cores, power) = (select cores, cores from host where name = agent.host);
alter table nudge add taken tasks;  -- it had reserved them, and another has them now
alter type room add attribute usable_cores integer, add attribute power float8, add attribute has_chunks boolean;
