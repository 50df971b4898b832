-- The newest jobs before `before` whose name, application or owner has `q` in it, and the pace of all.
with newest as (
  select part from faust_views.parts
  where job = part and started_by is null and part < coalesce(($1::json ->> 'before')::bigint, 9223372036854775807)
    and ($1::json ->> 'q' is null or strpos(lower(concat_ws(' ', part, name, application, owner)), lower($1::json ->> 'q')) > 0)
  order by part desc limit 25),
recent as (
  select at, tasks, detail = 'success' as succeeded from (select * from faust_views.events order by id desc limit 10000) e
  where kind = 'attempt_ended' and at > now() - interval '15 minutes'),
scale as (select least(ceil(extract(epoch from now() - min(at)) / 60) + 1, 15) as step from recent)
select json_build_object(
  'now', now(),
  'jobs', array(select to_json(j) from newest, lateral (select * from faust_views.jobs where job = newest.part offset 0) j order by j.job desc),
  'unfinished', (select coalesce(sum(tasks - done - failed - canceled), 0) from faust_views.parts where ended_at is null and kind <> 'overseer'),
  'fleet', (select json_build_object('hosts', count(*), 'up', count(*) filter (where state = 'up'), 'running', coalesce(sum(running), 0),
                                     'cores', coalesce(sum(cores) filter (where state in ('up', 'draining')), 0),
                                     'busy_cores', coalesce(sum(busy_cores), 0)) from faust_views.hosts),
  'step_s', (select step from scale),
  'pace', array(select json_build_object('ago', floor(extract(epoch from now() - at) / step), 'done', coalesce(sum(tasks) filter (where succeeded), 0),
                                         'failed', coalesce(sum(tasks) filter (where not succeeded), 0))
                from recent, scale group by floor(extract(epoch from now() - at) / step)))
