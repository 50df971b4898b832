-- Shapes of the routines' arguments and results.

-- Submissions ------------------------------------------------------------------------------------

-- Edges are read one by one, as jobs are. As arrays, each would hold 20 kB until all were read.
create type submission as (
  application integer, watcher bigint, environments bigint[], job json, edges json,
  parameters tasks[], listings bigint[], inputs input[], awaits_plan boolean, value_listings input[],
  categories category[]
);

-- Reports ----------------------------------------------------------------------------------------

create type start as (
  job bigint, position bigint, generation integer, number integer, started_ago float8
);
create type unstarted as (job bigint, lo bigint, hi bigint, generation integer);
create type listed_file as (name bytea, mode integer, size bigint, digest text, path bytea, data bytea);
create type made as (
  job bigint, position bigint, generation integer, number integer, listing bigint, folder bytea,
  files listed_file[]
);
create type lost_input as (
  job bigint, position bigint, producer bigint, producer_position bigint, producer_generation integer
);
create type timing as (job bigint, position bigint, wall float8);
create type report as (
  jobs bigint[], ended attempt[], started start[], returned unstarted[], resync boolean,
  made made[], lost_inputs lost_input[], timings timing[], checkpoints made[]
);
create type ending as (job bigint, lo bigint, hi bigint, widest_edge bigint, job_state task_state);

-- Claims -----------------------------------------------------------------------------------------

create type offer as (s span, c class);

-- What tasks up to this priority may do beside a booking: end within `wait` seconds, or fit in
-- `spare`. One of unknown length counts as `unknown` seconds.
create type leeway as (priority integer, spare room, wait float8, unknown float8);

-- A `scope` narrows a claim, and a `haul` is what that brings.
create type scope as (owner name, nice boolean, displaces boolean, most integer);
create type haul as (
  r room, made booking, work text[], environments bigint[], more text, must_flush boolean,
  knows_gangs boolean, has_nice boolean
);

-- Plans ------------------------------------------------------------------------------------------

create type direction as (
  job bigint, lo bigint, hi bigint, rank float8, lane text, not_before float8, helpers text[],
  open_at float8, host text, start float8, finish float8
);
create type experience as (is_of_command boolean, work float8, error float8, walltimes float8[], bytes bigint);
