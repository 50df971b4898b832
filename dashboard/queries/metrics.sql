-- In Prometheus's text format. With `prefix`, only the metrics whose names begin so.
with hosts as materialized (select * from faust_views.hosts),
work as materialized (
  select owner, sum(tasks - done - failed - canceled) as unfinished, sum(done) as done, sum(failed) as failed, sum(canceled) as canceled
  from faust_views.parts where kind <> 'overseer' group by owner),
samples(name, help, labels, value) as (
  select 'tasks', 'Tasks in the store, which purging lowers.', array['owner', owner, 'state', state], n::float8
  from work, lateral (values ('unfinished', unfinished), ('done', done), ('failed', failed), ('canceled', canceled)) v(state, n)
  union all
  select 'hosts', 'Hosts in each state.', array['state', state], count(name)
  from hosts full join (values ('up')) always(state) using (state) group by state
  union all
  select v.name, help, array['host', h.name], n from hosts h, lateral (values
    ('host_up', 'Whether the host takes work.', (state = 'up')::integer::float8),
    ('host_cores', 'Cores that the host offers.', cores),
    ('host_busy_cores', 'Cores that tasks hold.', busy_cores),
    ('host_running_tasks', 'Tasks that run on the host.', running),
    ('host_load', 'The load average of its machine.', load),
    ('host_available_memory_bytes', 'Memory that its machine has to spare.', memory_available)) v(name, help, n)
  union all
  select 'queue_nodes', 'Nodes of a batch queue.', array['queue', name, 'state', v.state], n from faust_views.queues, lateral (values
    ('total', nodes_total), ('busy', nodes_busy), ('down', nodes_down), ('queued', nodes_queued),
    ('own_running', own_running), ('own_queued', own_queued)) v(state, n)
  union all
  select 'queue_wait_seconds', 'How long allocations have waited to start.', array['queue', name], wait_s from faust_views.queues),
lines as (
  select name, help, format(e'faust_%s{%s} %s\n', name, (
    select string_agg(format('%s="%s"', labels[n], replace(replace(replace(labels[n + 1], '\', '\\'), '"', '\"'), e'\n', '\n')), ',')
    from generate_series(1, cardinality(labels), 2) n), value) as line
  from samples where value is not null and starts_with('faust_' || name, coalesce($1::json ->> 'prefix', '')))
select coalesce(string_agg(family, '' order by family), e'\n') from (
  select format(e'# HELP faust_%1$s %2$s\n# TYPE faust_%1$s gauge\n', name, help) || string_agg(line, '' order by line) as family
  from lines group by name, help) families
