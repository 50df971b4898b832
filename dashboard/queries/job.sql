-- A job with up to 300 parts of its graph, and about 2,000 of their tasks: its own from the position `from`,
-- and otherwise those where the work is.
with recursive own as materialized (
  select part, tasks from faust_views.parts where job = ($1::json ->> 'job')::bigint and kind <> 'overseer' order by part limit 300),
reached(part) as (
  select part from own
  union
  select near.part from reached r, lateral (
    (select parent_part from faust_views.dependencies where child_part = r.part limit 300)
    union all
    (select child_part from faust_views.dependencies where parent_part = r.part limit 300)) near(part)),
nodes as materialized (select p.part, p.kind from (select part from reached limit 300) r, lateral (
                         select * from faust_views.parts where part = r.part offset 0) p),
-- A DAG's node may only have started the jobs that do its work.
shown(part, node) as (
  select part, null::bigint from nodes
  union all
  (select w.part, n.part from nodes n, lateral (
     select part from faust_views.parts where started_by = n.part and kind <> 'overseer' order by part desc limit 20) w
   where n.kind in ('node', 'final') limit 300)),
parts as materialized (
  select p.job, p.part, s.node, p.name, left(p.command, 200) as command, p.kind, p.state, p.tasks, p.done, p.failed, p.canceled,
         p.first_index, p.index_step, p.end_position
  from shown s, lateral (select * from faust_views.parts where part = s.part offset 0) p),
starts as (
  select part, width, end_position, coalesce(case when job = ($1::json ->> 'job')::bigint then ($1::json ->> 'from')::bigint end,
                                             greatest(least(done + failed + canceled - width * 3 / 4, tasks - width), 0)) as start
  from parts, (select 2000 / greatest(count(*) filter (where tasks > 1), 1) as width from parts) share),
-- Positions have gaps in an array such as 1,5000.
windows as materialized (
  select part, width, start, coalesce((
    select min(end_position - (so_far - width))::bigint from (
      select end_position, sum(end_position - greatest(first_position, start)) over (order by end_position) as so_far
      from (select * from faust_views.task_ranges where part = s.part and end_position > start order by end_position limit width) ahead) counted
    where so_far >= width), end_position) as stop
  from starts s)
select json_build_object(
  'now', now(),
  'job', (select to_json(j) from faust_views.jobs j where job = ($1::json ->> 'job')::bigint),
  'parts', array(select to_jsonb(p) || to_jsonb(w) from parts p join windows w using (part) order by part),
  'edges', array(select distinct jsonb_build_array(d.parent_part, d.child_part) from parts p, lateral (
                   select * from faust_views.dependencies where child_part = p.part limit 300) d
                 where d.parent_part in (select part from parts)),
  'callees', array(select to_json(c) from (
                     select p.job, p.name, left(p.command, 200) as command, p.state from own, lateral (
                       select * from faust_views.parts where started_by = own.part and job = part limit 20) p
                     where own.part not in (select node from shown where node is not null) limit 20) c),
  'attempts', array(select to_json(a) from windows w, lateral (
                      select part, position, attempt, host, cause, started_at, ended_at, wall_s from faust_views.attempts
                      where part = w.part and locator between w.start + 1 and w.stop + 512
                        and position >= w.start and position < w.stop limit 2 * w.width) a),
  'ranges', array(select to_json(r) from windows w, lateral (
                    select * from (
                      select part, first_position, end_position, state, cause, host, started_at, planned_host, planned_start, planned_finish
                      from faust_views.task_ranges where part = w.part and end_position > w.start order by end_position limit w.width) ahead
                    where first_position < w.stop) r))
