-- Up to 2,000 failed tasks of `job`, or of the newest jobs, by cause. Numbers in their last words make no difference.
with failing as materialized (
  select part, failed from faust_views.parts
  where failed > 0 and kind <> 'overseer' and (job = ($1::json ->> 'job')::bigint or $1::json ->> 'job' is null and started_by is null)),
sample as materialized (
  select f.* from (select part from failing order by part desc limit 2000) p, lateral (
    select * from faust_views.failures where part = p.part limit (select greatest(2000 / greatest(count(*), 1), 20) from failing)) f
  limit 2000)
select json_build_object(
  'failed', (select coalesce(sum(failed), 0) from failing),
  'sampled', (select count(*) from sample),
  'groups', array(
    select json_build_object(
      'tasks', count(*), 'cause', cause, 'exit_code', exit_code, 'signal', signal, 'message', min(message), 'last_words', min(last_words),
      'hosts', (array_agg(distinct host) filter (where host is not null))[1:5],
      'jobs', array_agg(distinct job),
      'examples', (array_agg(json_build_object('job', job, 'part', part, 'position', position, 'index', index, 'name', name)
                             order by part desc, position))[1:6])
    from sample group by cause, exit_code, signal, regexp_replace(concat(message, last_words), '\d+', '', 'g')
    order by count(*) desc, cause, exit_code limit 50))
