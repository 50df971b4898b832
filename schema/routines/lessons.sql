-- Learning how long tasks take, and how much they make, from like jobs.

create or replace function command_hash(j job) returns bigint language sql immutable as $$
  select hashtextextended(concat(j.name, '/', encode(substring(j.command for 2048), 'escape')), j.class)
$$;

-- Jobs are alike if their names and commands differ only in numbers.
create or replace function kind_hash(j job) returns bigint language sql immutable as $$
  select hashtextextended(
    translate(concat(j.name, '/', encode(substring(j.command for 2048), 'escape')), '0123456789.', ''), 0)
$$;

create or replace function speed_of(host_name text) returns float8 language sql stable as $$
  select coalesce((
    select nullif(substring(attributes ->> 'speed' from '^\d{1,9}(?:\.\d{1,9})?')::float8, 0) from advert
    where path = '/resources/' || host_name || '/monitor'), 1)
$$;

create or replace function learn(me agent, timings timing[]) returns void language plpgsql as $$
declare
  speed float8 := speed_of(me.host);
begin
  insert into lesson (kind, command, work, walltime, bytes)
  select kind_hash(j), command_hash(j), t.wall * speed, j.walltime, case when hands_on_files(j) then (
    select sum(f.size) from output o join file f using (listing) where o.job = j.id and o.position = t.position) end
  from unnest(timings) t join job j on j.id = t.job;
  delete from lesson where id = any (array(
    select id from lesson where id <= (select max(id) from lesson) - 20000 for update skip locked));
end $$;

-- Null unless this very command has been run.
create or replace function known_command(j job) returns bigint language sql stable as $$
  select command from lesson where command = command_hash(j) limit 1
$$;

-- Medians of the last 15 tasks with the command, or with none of the kind. `error` is their work over
-- their walltime; the 50 ms keep the start of a process from counting as that.
create or replace function experience_of(of_command bigint, of_kind bigint) returns experience
language sql stable as $$
  select of_command is not null, percentile_cont(0.5) within group (order by work),
         percentile_cont(0.5) within group (order by (work + 0.05) / (walltime + 0.05)),
         array_agg(distinct walltime), percentile_disc(0.5) within group (order by bytes)
  from ((select * from lesson where command = of_command order by id desc limit 15)
        union all
        (select * from lesson where of_command is null and kind = of_kind order by id desc limit 15)) recent
$$;

-- With other numbers and another walltime, as after a small trial, its user knows more than they tell.
create or replace function expected_work(walltime float8, e experience) returns float8 language sql immutable as $$
  select case
    when walltime is null or e.error is null then coalesce(walltime, e.work)
    when e.is_of_command or walltime = any (e.walltimes) then greatest((walltime + 0.05) * e.error - 0.05, 0)
    else walltime * least(greatest(e.error, 0.25), 4) end
$$;

-- Null if nothing is known.
create or replace function expected_seconds(j job, speed float8) returns float8 language plpgsql stable as $$
declare
  e experience := experience_of(known_command(j), kind_hash(j));
begin
  return least(expected_work(j.walltime, e) / speed, j.time_limit);
end $$;
