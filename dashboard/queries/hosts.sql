-- 48 hosts after the name `after`, each with its last `minutes` in 120 steps.
with asked as (select least(greatest(coalesce(($1::json ->> 'minutes')::float8, 60), 1), 1440) * 60 as seconds)
select json_build_object(
  'now', now(),
  'seconds', seconds,
  'hosts', array(
    select to_jsonb(h) || jsonb_build_object('history', array(
      select jsonb_build_object('at', max(at), 'busy_cores', avg(busy_cores), 'load', avg(load)) from faust_views.host_history
      where host = h.name and at > now() - seconds * interval '1s'
      group by floor(extract(epoch from at) * 120 / seconds) order by max(at)))
    from (select * from faust_views.hosts where name > coalesce($1::json ->> 'after', '') order by name limit 48) h))
from asked
