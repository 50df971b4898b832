-- The batch systems' queues, with their newest `most` allocations.
select json_build_object(
  'now', now(),
  'queues', array(
    select to_jsonb(q) || jsonb_build_object('allocations', array(
      select to_jsonb(a) from faust_views.allocations a where queue = q.name
      order by state = 'ended', allocation desc limit coalesce(($1::json ->> 'most')::integer, 20)))
    from faust_views.queues q order by name))
