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
end $$;

-- Medians of the last 15 tasks with this very command, or else of this kind. A stated walltime is
-- corrected by how wrong theirs were; the 50 ms keep the start of a process from counting as that.
-- With other numbers and another walltime, as after a small trial, its user knows more than they tell.
create or replace function expectation(j job, out work float8, out bytes bigint) language plpgsql stable as $$
declare
  recent lesson[] := array(select l from lesson l where command = command_hash(j) order by id desc limit 15);
  is_same boolean := recent <> '{}';
begin
  if not is_same then
    recent := array(select l from lesson l where kind = kind_hash(j) order by id desc limit 15);
  end if;
  if recent <> '{}' then
    select percentile_cont(0.5) within group (order by case
             when j.walltime is null then l.work
             when is_same or j.walltime = l.walltime then corrected
             else least(greatest(corrected, j.walltime / 4), j.walltime * 4) end)
           filter (where j.walltime is null or l.walltime is not null),
           percentile_disc(0.5) within group (order by l.bytes)
    into work, bytes
    from unnest(recent) l, lateral (select greatest((j.walltime + 0.05) * (l.work + 0.05) / (l.walltime + 0.05) - 0.05, 0)) c(corrected);
  end if;
  work := coalesce(work, j.walltime);
  bytes := case when hands_on_files(j) then coalesce(j.data_volume, bytes) end;
end $$;

-- Null if nothing is known.
create or replace function expected_seconds(j job, speed float8) returns float8 language sql stable as $$
  select least((expectation(j)).work / speed, j.time_limit)
$$;
