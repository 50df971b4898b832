-- The task of `part` at `position`, with its latest attempts and what they wrote.
with asked as (select ($1::json ->> 'part')::bigint as part, ($1::json ->> 'position')::bigint as position)
select json_build_object(
  'now', now(),
  'part', (select to_json(p) from (
             select job, part, name, command, kind, tasks, first_index, index_step from faust_views.parts where part = asked.part) p),
  'range', (select to_json(r) from (
              select * from faust_views.task_ranges where part = asked.part and end_position > asked.position order by end_position limit 1) r
            where first_position <= asked.position),
  'callees', array(select to_json(c) from (
                     select job, name, left(command, 200) as command, state from faust_views.parts
                     where started_by = asked.part and job = part and (select tasks = 1 from faust_views.parts where part = asked.part)
                     order by part desc limit 20) c),
  'attempts', array(
    select to_jsonb(a) || jsonb_build_object('log', (
      select to_jsonb(l) from faust_views.logs l where part = a.part and locator = a.position + 1 and attempt = a.attempt limit 1))
    from (select * from faust_views.attempts
          where part = asked.part and position = asked.position and locator between asked.position + 1 and asked.position + 512
          order by attempt desc, started_at desc limit 20) a))
from asked
